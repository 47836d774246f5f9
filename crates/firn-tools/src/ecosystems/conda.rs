//! conda, mamba and micromamba.

use super::words::*;

pub(super) const TOOLS: &[Tool] = &[CONDA];

const FILES: SettingsFiles = SettingsFiles {
    files: &[home(".condarc"), home(".mambarc")],
    format: Format::Lines,
};

const CONDA: Tool = &[
    Runs(named_by(&["CONDA_PREFIX"])),
    Runs(found(parts_of_installs)),
    Reads(home(".condarc")),
    ReadsIf(home(".mambarc"), has_no_login),
    ReadsIf(found(settings_of_installs), has_no_login),
    // Every environment is made of hard links into it.
    StandIn(named_by(&["CONDA_PKGS_DIRS"]), "conda/pkgs"),
    StandIn(
        named_by(&["CONDA_ENVS_PATH", "CONDA_ENVS_DIRS"]),
        "conda/envs",
    ),
    // It only lists environments. micromamba fails without it, and no variable moves it.
    Cache(home(".conda/environments.txt")),
    NamedByVariables(Certificates, &["CONDA_SSL_VERIFY", "MAMBA_SSL_VERIFY"]),
    TrustsInstead(&["CONDA_SSL_VERIFY", "MAMBA_SSL_VERIFY"]),
    CertificatesIn(&FILES, &["ssl_verify"]),
];

/// The prefixes that are on `PATH` or that variables name, apart from the system's.
fn installs(account: &Account) -> Vec<PathBuf> {
    let named = ["MAMBA_ROOT_PREFIX", "CONDA_ROOT"]
        .into_iter()
        .filter_map(|it| account.variable(it));
    let on_path = account
        .search_path()
        .filter_map(|it| Some(it.parent()?.to_owned()));
    let mut prefixes: Vec<_> = named.map(PathBuf::from).chain(on_path).collect();
    prefixes.sort();
    prefixes.dedup();
    prefixes.retain(|it| !it.starts_with("/usr") && it.join("conda-meta").is_dir());
    // What a project holds is readable, and is no reason to read anything else.
    prefixes.retain(|it| !account.project_controls(it));
    prefixes
}

/// What an install's programs need beside them. Its package cache and `etc` may hold logins.
fn parts_of_installs(account: &Account) -> Vec<PathBuf> {
    #[rustfmt::skip]
    const PARTS: &[&str] = &[
        "bin", "condabin", "envs", "lib", "libexec", "include", "share", "conda-meta",
        "etc/profile.d", "etc/fonts", "ssl/cacert.pem", "ssl/cert.pem", "ssl/certs", "ssl/openssl.cnf",
    ];
    let prefixes = installs(account).into_iter();
    let parts = prefixes.flat_map(|prefix| PARTS.iter().map(move |part| prefix.join(part)));
    parts.filter(|it| it.exists()).collect()
}

fn settings_of_installs(account: &Account) -> Vec<PathBuf> {
    installs(account)
        .iter()
        .map(|it| it.join(".condarc"))
        .collect()
}
