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
