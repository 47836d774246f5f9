//! Cargo and rustup.

use super::words::*;

pub(super) const TOOLS: &[Tool] = &[CARGO, RUSTUP];

const CARGO_HOME: Spot = home(".cargo").moved_by(&["CARGO_HOME"]);

const CARGO_FILES: SettingsFiles = SettingsFiles {
    files: &[CARGO_HOME.at("config.toml"), CARGO_HOME.at("config")],
    format: Format::Toml,
};

const CARGO: Tool = &[
    Cache(CARGO_HOME.at("registry")),
    Cache(CARGO_HOME.at("git")),
    Cache(CARGO_HOME.at(".package-cache")),
    Cache(CARGO_HOME.at(".package-cache-mutate")),
    Cache(CARGO_HOME.at(".global-cache")),
    Cache(CARGO_HOME.at(".global-cache-journal")),
    Reads(CARGO_HOME.at("config.toml")),
    Reads(CARGO_HOME.at("config")),
    Credentials(CARGO_HOME.at("credentials.toml")),
    Credentials(CARGO_HOME.at("credentials")),
    NamedByVariables(Certificates, &["CARGO_HTTP_CAINFO"]),
    TrustsOnly(&["CARGO_HTTP_CAINFO"]),
    CertificatesIn(&CARGO_FILES, &["http/cainfo"]),
    mirrors(
        &[
            ("CARGO_REGISTRIES_*_INDEX", Words),
            ("RUSTUP_DIST_SERVER", Words),
            ("RUSTUP_UPDATE_ROOT", Words),
        ],
        &CARGO_FILES,
        &[("source/*/registry", Words), ("registries/*/index", Words)],
    ),
];

// A toolchain under another path would make Cargo build everything again, so it has no stand-in.
const RUSTUP: Tool = &[Toolchain(home(".rustup").moved_by(&["RUSTUP_HOME"]))];
