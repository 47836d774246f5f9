//! RubyGems and Bundler.

use super::words::*;

pub(super) const TOOLS: &[Tool] = &[RUBY, GEM, BUNDLER];

const RUBY: Tool = &[
    Runs(home(".rubies").if_present()),
    Runs(home(".rvm/rubies").if_present()),
    Runs(home(".rvm/gems").if_present()),
];

const FILES: SettingsFiles = SettingsFiles {
    files: &[home(".gemrc"), home(".bundle/config")],
    format: Format::Lines,
};

const GEM: Tool = &[
    StandIn(named_by(&["GEM_HOME"]), "gems"),
    Sets("GEM_PATH", installed_gems),
    Runs(named_by(&["GEM_HOME"])),
    Runs(home(".gem/ruby").if_present()),
    Runs(data("gem/ruby").if_present()),
    Runs(absolute("/var/lib/gems").if_present()),
    StandIn(named_by(&["GEM_SPEC_CACHE"]), "gem-specs"),
    Reads(home(".gemrc")),
    Credentials(home(".gem/credentials").if_present()),
    Credentials(data("gem/credentials").if_present()),
    CertificatesIn(&FILES, &["ssl_ca_cert", "BUNDLE_SSL_CA_CERT"]),
];

/// The user's own `GEM_HOME` is still searched. A last `:` stands for the default directories.
fn installed_gems(account: &Account) -> Option<String> {
    let others = account.variable("GEM_PATH").unwrap_or_default();
    Some(format!("{}:{others}", account.variable("GEM_HOME")?))
}

const BUNDLER_HOME: Spot = home(".bundle").moved_by(&["BUNDLE_USER_HOME"]);

const BUNDLER: Tool = &[
    StandIn(BUNDLER_HOME, "bundler"),
    Reads(BUNDLER_HOME.at("config")),
    NamedByVariables(Certificates, &["BUNDLE_SSL_CA_CERT"]),
    TrustsInstead(&["BUNDLE_SSL_CA_CERT"]),
];
