//! npm, pnpm, Yarn, Corepack, Bun and Deno.

use super::words::*;

pub(super) const TOOLS: &[Tool] = &[NODE, NPM, PNPM, YARN, COREPACK, BUN, DENO];

const NODE: Tool = &[
    Cache(cache("node-gyp").in_library("Caches/node-gyp")),
    NamedByVariables(Certificates, &["NODE_EXTRA_CA_CERTS"]),
    TrustsAlso(&["NODE_EXTRA_CA_CERTS"]),
];

const NPM_CACHE: Spot = home(".npm").moved_by(&["npm_config_cache", "NPM_CONFIG_CACHE"]);
const NAMED_NPMRC: Spot = named_by(&["npm_config_userconfig", "NPM_CONFIG_USERCONFIG"]);

const NPM_FILES: SettingsFiles = SettingsFiles {
    files: &[
        NAMED_NPMRC,
        home(".npmrc"),
        named_by(&["npm_config_globalconfig", "NPM_CONFIG_GLOBALCONFIG"]),
        named_by(&["npm_config_prefix", "NPM_CONFIG_PREFIX"]).at("etc/npmrc"),
        absolute("/etc/npmrc"),
        absolute("/usr/etc/npmrc"),
        absolute("/usr/local/etc/npmrc"),
        absolute("/opt/homebrew/etc/npmrc"),
    ],
    format: Format::Npmrc,
};

const NPM: Tool = &[
    Cache(NPM_CACHE),
    // npx runs what it finds there, and no variable moves it alone.
    Obeys(NPM_CACHE.at("_npx")),
    StandIn(NPM_CACHE, "npm"),
    Linked(NPM_CACHE.at("_cacache")),
    Reads(home(".npmrc")),
    Reads(NAMED_NPMRC),
    NamedByVariables(Certificates, &["npm_config_cafile", "NPM_CONFIG_CAFILE"]),
    TrustsInstead(&["npm_config_cafile", "NPM_CONFIG_CAFILE"]),
    CertificatesIn(&NPM_FILES, &["cafile"]),
    mirrors(
        &[
            ("npm_config_registry", Words),
            ("npm_config_@*:registry", Words),
        ],
        &NPM_FILES,
        &[("registry", Words), ("@*:registry", Words)],
    ),
];

const PNPM_HOME: Spot = data("pnpm").in_library("pnpm").moved_by(&["PNPM_HOME"]);
const PNPM_CACHE: Spot = cache("pnpm")
    .in_library("Caches/pnpm")
    .moved_by(&["npm_config_cache_dir", "pnpm_config_cache_dir"]);
const PNPM_SETTINGS: Spot = config("pnpm").in_library("Preferences/pnpm");
const STORE_VARIABLES: &[&str] = &[
    "npm_config_store_dir",
    "NPM_CONFIG_STORE_DIR",
    "pnpm_config_store_dir",
];

const PNPM_FILES: SettingsFiles = SettingsFiles {
    files: &[NAMED_NPMRC, home(".npmrc"), PNPM_SETTINGS.at("rc")],
    format: Format::Npmrc,
};

const PNPM: Tool = &[
    Cache(PNPM_HOME.at("store")),
    Cache(found(configured_pnpm_stores).moved_by(STORE_VARIABLES)),
    Cache(PNPM_CACHE.at("metadata-v1.3")),
    Cache(PNPM_CACHE.at("metadata-full-v1.3")),
    Reads(PNPM_SETTINGS),
    CertificatesIn(&PNPM_FILES, &["cafile"]),
    TrustsInstead(&["npm_config_cafile"]),
    // npm warns of each of pnpm's variables.
    OnlyIf(|account| {
        account.project_has("pnpm-lock.yaml")
            || (account.has_program("pnpm") && !account.project_has("package-lock.json"))
    }),
    // `pnpm dlx` runs what it finds there.
    StandIn(PNPM_CACHE, "pnpm-cache"),
    // The versions of itself that projects ask for.
    StandIn(PNPM_HOME.at(".tools"), "pnpm"),
    Installed(PNPM_HOME.at(".tools"), 2),
    Sets("npm_config_store_dir", usual_pnpm_store),
    Sets("pnpm_config_store_dir", usual_pnpm_store),
];

fn configured_pnpm_stores(account: &Account) -> Vec<PathBuf> {
    let values = PNPM_FILES.values_of(&["store-dir"], account);
    values.iter().map(|it| account.expanded(it)).collect()
}

/// Unless it is told, pnpm takes the store in home only if it can make a hard link beside it. It
/// then refuses a `node_modules` that was filled from another.
fn usual_pnpm_store(account: &Account) -> Option<String> {
    let mut projects = account
        .project_directories()
        .filter_map(|it| account.text(&it.join(".npmrc")));
    let is_told = STORE_VARIABLES
        .iter()
        .any(|it| account.variable(it).is_some())
        || !configured_pnpm_stores(account).is_empty()
        || projects.any(|text| text.contains("store-dir"));
    let store = PNPM_HOME.at("store").path(account).filter(|_| !is_told)?;
    store.to_str().map(str::to_owned)
}

const YARN_FILES: SettingsFiles = SettingsFiles {
    files: &[home(".yarnrc"), home(".yarnrc.yml")],
    format: Format::Lines,
};

const YARN: Tool = &[
    Cache(cache("yarn").in_library("Caches/Yarn")),
    Cache(home(".yarn/berry").moved_by(&["YARN_GLOBAL_FOLDER"])),
    // For Yarn 1, that variable names where global programs are installed.
    Obeys(named_by(&["YARN_GLOBAL_FOLDER"]).at("node_modules")),
    Obeys(named_by(&["YARN_GLOBAL_FOLDER"]).at("package.json")),
    Cache(named_by(&["XDG_DATA_HOME"]).at("yarn/berry")),
    Cache(named_by(&["YARN_CACHE_FOLDER"])),
    Reads(home(".yarnrc")),
    Reads(home(".yarnrc.yml")),
    NamedByVariables(Certificates, &["YARN_HTTPS_CA_FILE_PATH", "YARN_CAFILE"]),
    TrustsInstead(&["YARN_HTTPS_CA_FILE_PATH"]),
    CertificatesIn(&YARN_FILES, &["cafile", "httpsCaFilePath", "caFilePath"]),
];

const MANAGERS: Spot = cache("node/corepack").moved_by(&["COREPACK_HOME"]);

const COREPACK: Tool = &[
    StandIn(MANAGERS, "corepack"),
    Installed(MANAGERS.at("v1"), 2),
    Copied(MANAGERS.at("lastKnownGood.json")),
];

const BUN_FILES: SettingsFiles = SettingsFiles {
    files: &[home(".bunfig.toml")],
    format: Format::Toml,
};

const BUN: Tool = &[
    // Installed tools are hard links into it.
    StandIn(
        home(".bun/install/cache").moved_by(&["BUN_INSTALL_CACHE_DIR"]),
        "bun",
    ),
    Reads(home(".bunfig.toml")),
    CertificatesIn(&BUN_FILES, &["install/cafile"]),
];

const DENO: Tool = &[
    Cache(
        cache("deno")
            .in_library("Caches/deno")
            .moved_by(&["DENO_DIR"]),
    ),
    // It is often set to `~/.deno`, which holds Deno itself and the script that shells load.
    Obeys(named_by(&["DENO_DIR"]).at("bin")),
    Obeys(named_by(&["DENO_DIR"]).at("env")),
    NamedByVariables(Certificates, &["DENO_CERT"]),
    TrustsAlso(&["DENO_CERT"]),
];
