//! What any program may use: the cache directory, certificates, terminals and locales.

use firn_grant::internal::authoring::git_certificates;

use super::words::*;
use crate::authorities::TrustSetting;

pub(super) const TOOLS: &[Tool] = &[XDG, TLS, GIT, CURL, WGET, TERMINALS, LOCALES];

// This serves every tool that follows the convention, whether or not firn knows it.
const XDG: Tool = &[CommonStandIn(
    cache(".").moved_by(&["XDG_CACHE_HOME"]),
    "cache",
)];

const BUNDLES: &[&str] = &[
    "SSL_CERT_FILE",
    "NIX_SSL_CERT_FILE",
    "AWS_CA_BUNDLE",
    "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
];

const TLS: Tool = &[
    NamedByVariables(Certificates, BUNDLES),
    NamedByVariables(Certificates, &["SSL_CERT_DIR"]),
    TrustsOnly(BUNDLES),
];

const GIT: Tool = &[
    NamedByVariables(
        Certificates,
        &["GIT_SSL_CAINFO", "GIT_SSL_CAPATH", "GIT_PROXY_SSL_CAINFO"],
    ),
    CertificatesAt(|account| git_certificates(account.ctx)),
    TrustsOnly(&["GIT_SSL_CAINFO"]),
];

const CURLRC: Spot = home(".").moved_by(&["CURL_HOME"]).at(".curlrc");

const CURL_FILES: SettingsFiles = SettingsFiles {
    files: &[CURLRC],
    format: Format::Lines,
};

#[rustfmt::skip]
const HARMLESS_FOR_CURL: &[&str] = &[
    "cacert", "capath", "proxy-cacert", "silent", "show-error", "location", "fail", "compressed",
    "retry", "connect-timeout", "max-time", "progress-bar", "ipv4", "ipv6", "user-agent",
];

const CURL: Tool = &[
    NamedByVariables(Certificates, &["CURL_CA_BUNDLE"]),
    TrustsOnly(&["CURL_CA_BUNDLE"]),
    ReadsIf(CURLRC, |text| has_only(HARMLESS_FOR_CURL, text)),
    CertificatesIn(&CURL_FILES, &["cacert", "capath", "proxy-cacert"]),
];

const WGETRC: Spot = home(".wgetrc").moved_by(&["WGETRC"]);

const WGET_FILES: SettingsFiles = SettingsFiles {
    files: &[WGETRC],
    format: Format::Lines,
};

#[rustfmt::skip]
const HARMLESS_FOR_WGET: &[&str] = &[
    "ca_certificate", "ca-certificate", "ca_directory", "ca-directory", "tries", "timeout", "quiet",
    "timestamping", "continue",
];

const WGET: Tool = &[
    ReadsIf(WGETRC, |text| has_only(HARMLESS_FOR_WGET, text)),
    CertificatesIn(&WGET_FILES, &["ca*certificate", "ca*directory"]),
    TrustsBySetting(TrustSetting {
        variable: "SYSTEM_WGETRC",
        usual_file: "/etc/wgetrc",
        start: "ca_certificate = ",
    }),
];

const TERMINALS: Tool = &[
    Reads(home(".terminfo").if_present()),
    NamedByVariables(Terminals, &["TERMINFO", "TERMINFO_DIRS"]),
];

const LOCALES: Tool = &[NamedByVariables(
    Locales,
    &["LOCPATH", "LOCALE_ARCHIVE", "LOCALE_ARCHIVE_2_27"],
)];
