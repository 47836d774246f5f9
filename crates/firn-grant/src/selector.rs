//! Selectors: names for the directories where the system and package managers keep programs.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

/// A name for directories of programs that the environment chooses: `` `dir `cargo ``.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Display,
    EnumString,
    IntoStaticStr,
    VariantArray,
    Serialize,
    Deserialize,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum Selector {
    System,
    Path,
    Scratch,
    Homebrew,
    Macports,
    Nix,
    Rustup,
    Cargo,
    Go,
    Nvm,
    Fnm,
    Volta,
    Npm,
    Pnpm,
    Bun,
    Deno,
    Pyenv,
    Uv,
    Pipx,
    Conda,
    Rbenv,
    Sdkman,
    Jdk,
    Asdf,
    Mise,
    Ghcup,
    Opam,
    Dotnet,
}

/// One installation directory of a package manager.
pub(crate) struct Install {
    /// The variable that moves it, if there is one.
    pub variable: Option<&'static str>,
    /// Where it is otherwise. `~/` is home and `$DATA/` the XDG data directory.
    pub defaults: &'static [&'static str],
    /// The parts of it that hold programs. They become readable, so none may hold credentials.
    pub programs: &'static [&'static str],
}

type Paths = &'static [&'static str];

const fn movable(variable: &'static str, defaults: Paths, programs: Paths) -> Install {
    Install {
        variable: Some(variable),
        defaults,
        programs,
    }
}

const fn fixed(defaults: Paths) -> Install {
    Install {
        variable: None,
        defaults,
        programs: WHOLE,
    }
}

const WHOLE: Paths = &["."];
const BIN: Paths = &["bin"];

/// Distributions link `/usr/bin` into `lib` and `share`, and keep helpers and compilers there.
#[cfg(not(target_os = "macos"))]
#[rustfmt::skip]
const SYSTEM: Paths = &[
    "/bin", "/sbin", "/lib", "/lib64", "/usr/bin", "/usr/sbin", "/usr/libexec", "/usr/lib",
    "/usr/lib64", "/usr/share", "/usr/local/bin", "/usr/local/sbin", "/usr/local/libexec",
    "/usr/local/lib",
];

#[cfg(target_os = "macos")]
#[rustfmt::skip]
const SYSTEM: Paths = &[
    "/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/libexec", "/System/Library",
    "/System/Cryptexes", "/Library/Developer/CommandLineTools", "/Applications/Xcode.app",
];

#[rustfmt::skip]
static INSTALLS: &[(Selector, Install)] = {
    use Selector::*;
    const KEG: Paths = &["bin", "sbin", "opt", "lib", "Cellar", "Caskroom", "Homebrew", "Library"];
    const CONDA: Paths = &["bin", "condabin", "envs", "lib", "libexec"];
    const SHIMMED: Paths = &["bin", "shims", "versions", "libexec", "plugins"];
    &[
        (System, fixed(SYSTEM)),
        (Homebrew, movable("HOMEBREW_PREFIX", &["/opt/homebrew", "/home/linuxbrew/.linuxbrew"], KEG)),
        (Homebrew, fixed(&["/usr/local/Cellar", "/usr/local/Homebrew"])),
        (Macports, fixed(&["/opt/local/bin", "/opt/local/sbin", "/opt/local/libexec", "/opt/local/lib", "/opt/local/Library"])),
        (Nix, movable("NIX_STORE_DIR", &["/nix/store"], WHOLE)),
        (Nix, fixed(&["~/.nix-profile/bin", "/nix/var/nix/profiles/default/bin", "/run/current-system/sw/bin"])),
        (Rustup, movable("RUSTUP_HOME", &["~/.rustup"], WHOLE)),
        (Cargo, movable("CARGO_HOME", &["~/.cargo"], BIN)),
        (Cargo, movable("CARGO_INSTALL_ROOT", &[], BIN)),
        (Go, movable("GOROOT", &["/usr/local/go"], WHOLE)),
        (Go, movable("GOPATH", &["~/go"], &["bin", "pkg/mod/golang.org"])),
        (Go, movable("GOBIN", &[], WHOLE)),
        (Nvm, movable("NVM_DIR", &["~/.nvm", "~/.config/nvm"], &["versions"])),
        (Fnm, movable("FNM_DIR", &["$DATA/fnm", "~/.fnm", "~/Library/Application Support/fnm"], &["node-versions", "aliases"])),
        (Volta, movable("VOLTA_HOME", &["~/.volta"], &["bin", "tools"])),
        (Npm, movable("NPM_CONFIG_PREFIX", &["~/.npm-global"], &["bin", "lib/node_modules"])),
        (Npm, movable("npm_config_prefix", &[], &["bin", "lib/node_modules"])),
        (Npm, fixed(&["/usr/local/lib/node_modules"])),
        (Pnpm, movable("PNPM_HOME", &["$DATA/pnpm", "~/Library/pnpm"], WHOLE)),
        (Bun, movable("BUN_INSTALL", &["~/.bun"], &["bin", "install/global/node_modules"])),
        (Deno, movable("DENO_INSTALL", &["~/.deno"], BIN)),
        (Deno, movable("DENO_INSTALL_ROOT", &[], BIN)),
        (Pyenv, movable("PYENV_ROOT", &["~/.pyenv"], SHIMMED)),
        (Uv, movable("UV_PYTHON_INSTALL_DIR", &["$DATA/uv/python"], WHOLE)),
        (Uv, movable("UV_TOOL_DIR", &["$DATA/uv/tools"], WHOLE)),
        (Uv, movable("UV_TOOL_BIN_DIR", &["~/.local/bin"], WHOLE)),
        (Pipx, movable("PIPX_HOME", &["$DATA/pipx", "~/.local/pipx"], &["venvs", "shared"])),
        (Pipx, movable("PIPX_BIN_DIR", &["~/.local/bin"], WHOLE)),
        (Conda, movable("CONDA_PREFIX", &[], CONDA)),
        (Conda, movable("MAMBA_ROOT_PREFIX", &["~/micromamba"], CONDA)),
        (Conda, movable("CONDA_ROOT", &["~/miniconda3", "~/anaconda3", "~/miniforge3", "/opt/conda"], CONDA)),
        (Conda, fixed(&["~/.conda/envs"])),
        (Rbenv, movable("RBENV_ROOT", &["~/.rbenv"], SHIMMED)),
        (Sdkman, movable("SDKMAN_DIR", &["~/.sdkman"], &["candidates"])),
        (Jdk, movable("JAVA_HOME", &[], WHOLE)),
        (Jdk, fixed(&["/usr/lib/jvm", "/Library/Java/JavaVirtualMachines", "~/.jdks"])),
        (Asdf, movable("ASDF_DATA_DIR", &["~/.asdf"], &["bin", "shims", "installs", "plugins", "lib"])),
        (Mise, movable("MISE_DATA_DIR", &["$DATA/mise"], &["shims", "installs"])),
        (Ghcup, movable("GHCUP_INSTALL_BASE_PREFIX", &["~/"], &[".ghcup/bin", ".ghcup/ghc", ".ghcup/hls"])),
        (Opam, movable("OPAMROOT", &["~/.opam"], WHOLE)),
        (Dotnet, movable("DOTNET_ROOT", &["/usr/share/dotnet", "/usr/lib/dotnet", "/usr/local/share/dotnet"], WHOLE)),
        (Dotnet, movable("DOTNET_CLI_HOME", &["~/"], &[".dotnet/tools"])),
    ]
};

impl Selector {
    pub(crate) fn installs(self) -> impl Iterator<Item = &'static Install> {
        let rows = INSTALLS
            .iter()
            .filter(move |(selector, _)| *selector == self);
        rows.map(|(_, install)| install)
    }
}
