//! pip, uv, pipx, Poetry, Hatch, pre-commit and pyenv.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE;
use sha2::{Digest, Sha256};

use super::words::*;

pub(super) const TOOLS: &[Tool] = &[
    PYTHON,
    PIP,
    UV,
    PIPX,
    POETRY,
    HATCH,
    HATCH_SETTINGS,
    PRE_COMMIT,
];

const PYTHON: Tool = &[
    Toolchain(home(".pyenv").moved_by(&["PYENV_ROOT"])),
    Toolchain(home(".local/lib")),
    Runs(named_by(&["VIRTUAL_ENV"])),
    Credentials(home(".pypirc")),
    NamedByVariables(Certificates, &["REQUESTS_CA_BUNDLE"]),
    TrustsOnly(&["REQUESTS_CA_BUNDLE"]),
];

const PIP_FILES: SettingsFiles = SettingsFiles {
    files: &[
        named_by(&["PIP_CONFIG_FILE"]),
        config("pip/pip.conf").in_library("Application Support/pip/pip.conf"),
        home(".pip/pip.conf"),
        system_config("pip/pip.conf"),
        absolute("/etc/pip.conf"),
        absolute("/Library/Application Support/pip/pip.conf"),
    ],
    format: Format::PipIni,
};

const PIP: Tool = &[
    Cache(
        cache("pip")
            .in_library("Caches/pip")
            .moved_by(&["PIP_CACHE_DIR"]),
    ),
    Reads(home(".pip")),
    Reads(config("pip").in_library("Application Support/pip")),
    Reads(named_by(&["PIP_CONFIG_FILE"])),
    NamedByVariables(Certificates, &["PIP_CERT"]),
    TrustsInstead(&["PIP_CERT"]),
    CertificatesIn(&PIP_FILES, &["*/cert"]),
    mirrors(
        &[
            ("PIP_INDEX_URL", Words),
            ("PIP_EXTRA_INDEX_URL", Words),
            ("PIP_FIND_LINKS", Words),
        ],
        &PIP_FILES,
        &[
            ("*/index-url", Words),
            ("*/extra-index-url", Words),
            ("*/find-links", Words),
        ],
    ),
];

const UV_PYTHONS: Spot = data("uv/python").moved_by(&["UV_PYTHON_INSTALL_DIR"]);
const UV_TOOLS: Spot = data("uv/tools").moved_by(&["UV_TOOL_DIR"]);

const UV_FILES: SettingsFiles = SettingsFiles {
    files: &[
        named_by(&["UV_CONFIG_FILE"]),
        config("uv/uv.toml"),
        system_config("uv/uv.toml"),
        absolute("/etc/uv/uv.toml"),
    ],
    format: Format::Toml,
};

const UV: Tool = &[
    // It holds the environments of uvx, and installed tools are hard links into it.
    StandIn(cache("uv").moved_by(&["UV_CACHE_DIR"]), "uv"),
    StandIn(UV_PYTHONS, "uv-python"),
    Installed(UV_PYTHONS, 2),
    StandIn(UV_TOOLS, "uv-tools"),
    Installed(UV_TOOLS, 2),
    StandIn(named_by(&["UV_TOOL_BIN_DIR"]), "bin"),
    Reads(config("uv")),
    Reads(named_by(&["UV_CONFIG_FILE"])),
    Credentials(data("uv/credentials").if_present()),
    mirrors(
        &[
            ("UV_INDEX", Words),
            ("UV_DEFAULT_INDEX", Words),
            ("UV_INDEX_URL", Words),
            ("UV_EXTRA_INDEX_URL", Words),
            ("UV_FIND_LINKS", CommaSeparated),
        ],
        &UV_FILES,
        &[
            ("index/url", Words),
            ("index-url", Words),
            ("extra-index-url", Words),
            ("find-links", Words),
            ("pip/index-url", Words),
            ("pip/extra-index-url", Words),
            ("pip/find-links", Words),
        ],
    ),
];

const PIPX: Tool = &[
    StandIn(data("pipx").moved_by(&["PIPX_HOME"]), "pipx"),
    StandIn(named_by(&["PIPX_BIN_DIR"]), "bin"),
    StandIn(named_by(&["PIPX_MAN_DIR"]), "share/man"),
    StandIn(named_by(&["PIPX_COMPLETION_DIR"]), "share"),
];

const POETRY_CACHE: Spot = cache("pypoetry")
    .in_library("Caches/pypoetry")
    .moved_by(&["POETRY_CACHE_DIR"]);
const POETRY_SETTINGS: Spot = config("pypoetry")
    .in_library("Application Support/pypoetry")
    .moved_by(&["POETRY_CONFIG_DIR"]);

const POETRY: Tool = &[
    StandIn(POETRY_CACHE, "poetry"),
    Cache(POETRY_CACHE.at("cache")),
    Cache(POETRY_CACHE.at("artifacts")),
    Cache(found(poetry_environments)),
    Runs(found(poetry_environments)),
    Runs(
        data("pypoetry")
            .moved_by(&["POETRY_HOME"])
            .at("venv")
            .if_present(),
    ),
    Reads(POETRY_SETTINGS.at("config.toml")),
    Credentials(POETRY_SETTINGS.at("auth.toml").if_present()),
];

/// Those that Poetry has made for this project. They are as much the project's as a `.venv` is.
fn poetry_environments(account: &Account) -> Vec<PathBuf> {
    let all = POETRY_CACHE.at("virtualenvs").path(account);
    let mut environments = all.map(|it| account.members(&it)).unwrap_or_default();
    environments.retain(|environment| {
        // Poetry calls one PROJECT-DIGEST-pyVERSION, with a digest of the project's path.
        let name = environment.to_string_lossy();
        let stem = name.rsplit_once("-py").unwrap_or_default().0;
        account.project_directories().any(|project| {
            let digest = Sha256::digest(project.as_os_str().as_encoded_bytes());
            stem.ends_with(&format!("-{}", URL_SAFE.encode(&digest[..6])))
        })
    });
    environments
}

const HATCH: Tool = &[
    StandIn(
        data("hatch")
            .in_library("Application Support/hatch")
            .moved_by(&["HATCH_DATA_DIR"]),
        "hatch",
    ),
    StandIn(
        cache("hatch")
            .in_library("Caches/hatch")
            .moved_by(&["HATCH_CACHE_DIR"]),
        "hatch-cache",
    ),
];

const HATCH_FILE: Spot = config("hatch/config.toml")
    .in_library("Application Support/hatch/config.toml")
    .moved_by(&["HATCH_CONFIG"]);

const HATCH_SETTINGS: Tool = &[
    ReadsIf(HATCH_FILE, has_no_login),
    OnlyIf(|account| account.has_program("hatch") || account.project_has("hatch.toml")),
    BlankFile(HATCH_FILE, "hatch.toml"),
];

const HOOKS: Spot = cache("pre-commit").moved_by(&["PRE_COMMIT_HOME"]);

const PRE_COMMIT: Tool = &[
    StandIn(HOOKS, "pre-commit"),
    // It gives the full path of each hook's environment, so the user's own go on being used.
    Copied(HOOKS.at("db.db")),
    Runs(HOOKS),
];
