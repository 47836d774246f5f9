//! Where each package manager keeps its settings, and which of them name a server.

use self::Location::{Absolute, Beneath, Home, NamedBy, SystemConfig, UserConfig};
use super::address::Spelling::{self, CommaSeparated, GoChecksums, GoProxies, Words};
use super::format::Format;

pub(super) struct Tool {
    pub(super) variables: &'static [Setting],
    /// All of them count, even where the tool lets one override another.
    pub(super) files: &'static [Location],
    pub(super) format: Format,
    /// A key in a file, after the tables, sections or elements around it and a `/` for each.
    pub(super) keys: &'static [Setting],
    pub(super) ignores_case: bool,
}

/// A name, in which `*` stands for any text, and how its value is written.
pub(super) type Setting = (&'static str, Spelling);

pub(super) enum Location {
    Absolute(&'static str),
    Home(&'static str),
    /// In `$XDG_CONFIG_HOME`.
    UserConfig(&'static str),
    /// In each of `$XDG_CONFIG_DIRS`.
    SystemConfig(&'static str),
    /// The file that a variable names.
    NamedBy(&'static str),
    /// In the directory that a variable names.
    Beneath(&'static str, &'static str),
}

pub(super) const TOOLS: &[Tool] = &[CARGO, PIP, UV, NPM, GO, MAVEN];

const CARGO: Tool = Tool {
    variables: &[
        ("CARGO_REGISTRIES_*_INDEX", Words),
        ("RUSTUP_DIST_SERVER", Words),
        ("RUSTUP_UPDATE_ROOT", Words),
    ],
    files: &[
        Beneath("CARGO_HOME", "config.toml"),
        Beneath("CARGO_HOME", "config"),
        Home(".cargo/config.toml"),
        Home(".cargo/config"),
    ],
    format: Format::Toml,
    keys: &[("source/*/registry", Words), ("registries/*/index", Words)],
    ignores_case: false,
};

const PIP: Tool = Tool {
    variables: &[
        ("PIP_INDEX_URL", Words),
        ("PIP_EXTRA_INDEX_URL", Words),
        ("PIP_FIND_LINKS", Words),
    ],
    files: &[
        NamedBy("PIP_CONFIG_FILE"),
        UserConfig("pip/pip.conf"),
        Home(".pip/pip.conf"),
        Home("Library/Application Support/pip/pip.conf"),
        SystemConfig("pip/pip.conf"),
        Absolute("/etc/pip.conf"),
        Absolute("/Library/Application Support/pip/pip.conf"),
    ],
    format: Format::PipIni,
    keys: &[
        ("*/index-url", Words),
        ("*/extra-index-url", Words),
        ("*/find-links", Words),
    ],
    ignores_case: false,
};

const UV: Tool = Tool {
    variables: &[
        ("UV_INDEX", Words),
        ("UV_DEFAULT_INDEX", Words),
        ("UV_INDEX_URL", Words),
        ("UV_EXTRA_INDEX_URL", Words),
        ("UV_FIND_LINKS", CommaSeparated),
    ],
    files: &[
        NamedBy("UV_CONFIG_FILE"),
        UserConfig("uv/uv.toml"),
        SystemConfig("uv/uv.toml"),
        Absolute("/etc/uv/uv.toml"),
    ],
    format: Format::Toml,
    keys: &[
        ("index/url", Words),
        ("index-url", Words),
        ("extra-index-url", Words),
        ("find-links", Words),
        ("pip/index-url", Words),
        ("pip/extra-index-url", Words),
        ("pip/find-links", Words),
    ],
    ignores_case: false,
};

const NPM: Tool = Tool {
    variables: &[
        ("npm_config_registry", Words),
        ("npm_config_@*:registry", Words),
    ],
    files: &[
        NamedBy("npm_config_userconfig"),
        Home(".npmrc"),
        NamedBy("npm_config_globalconfig"),
        Beneath("npm_config_prefix", "etc/npmrc"),
        Absolute("/etc/npmrc"),
        Absolute("/usr/etc/npmrc"),
        Absolute("/usr/local/etc/npmrc"),
        Absolute("/opt/homebrew/etc/npmrc"),
    ],
    format: Format::Npmrc,
    keys: &[("registry", Words), ("@*:registry", Words)],
    ignores_case: true,
};

const GO_SETTINGS: &[Setting] = &[("GOPROXY", GoProxies), ("GOSUMDB", GoChecksums)];

const GO: Tool = Tool {
    variables: GO_SETTINGS,
    files: &[
        NamedBy("GOENV"),
        UserConfig("go/env"),
        Home("Library/Application Support/go/env"),
        Beneath("GOROOT", "go.env"),
    ],
    format: Format::GoEnv,
    keys: GO_SETTINGS,
    ignores_case: false,
};

const MAVEN: Tool = Tool {
    variables: &[],
    files: &[
        Home(".m2/settings.xml"),
        Beneath("MAVEN_HOME", "conf/settings.xml"),
        Beneath("M2_HOME", "conf/settings.xml"),
        Absolute("/etc/maven/settings.xml"),
    ],
    format: Format::MavenXml,
    keys: &[
        ("settings/mirrors/mirror/url", Words),
        ("settings/*/repository/url", Words),
        ("settings/*/pluginRepository/url", Words),
    ],
    ignores_case: false,
};
