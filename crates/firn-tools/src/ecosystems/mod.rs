//! What firn knows of each tool. `docs/tools.md` says how to add one.

mod browsers;
mod c;
mod conda;
mod dotnet;
mod go;
mod javascript;
mod jvm;
mod python;
mod ruby;
mod rust;
mod shell;
mod system;

pub(crate) use self::jvm::java_trust;
use crate::fact::{Ecosystem, Fact, Tool};

pub(crate) static ECOSYSTEMS: &[Ecosystem] = &[
    ecosystem("cargo", rust::TOOLS),
    ecosystem("go", go::TOOLS),
    ecosystem("python", python::TOOLS),
    ecosystem("node", javascript::TOOLS),
    ecosystem("conda", conda::TOOLS),
    ecosystem("ruby", ruby::TOOLS),
    ecosystem("jvm", jvm::TOOLS),
    ecosystem("dotnet", dotnet::TOOLS),
    ecosystem("c", c::TOOLS),
    ecosystem("browser", browsers::TOOLS),
    ecosystem("shell", shell::TOOLS),
    ecosystem("system", system::TOOLS),
];

const fn ecosystem(name: &'static str, tools: &'static [Tool]) -> Ecosystem {
    Ecosystem { name, tools }
}

pub(crate) fn tools() -> impl Iterator<Item = Tool> {
    ECOSYSTEMS.iter().flat_map(|it| it.tools).copied()
}

pub(crate) fn facts() -> impl Iterator<Item = &'static Fact> {
    tools().flatten()
}

/// The words in which an ecosystem is described.
mod words {
    pub(super) use std::path::PathBuf;

    pub(super) use crate::account::Account;
    pub(super) use crate::fact::Fact::{self, *};
    pub(super) use crate::fact::Tool;
    pub(super) use crate::mirrors::Spelling::*;
    pub(super) use crate::mirrors::{self, Setting};
    pub(super) use crate::public_files::Public::*;
    pub(super) use crate::settings::{Format, SettingsFiles, has_no_login, has_only};
    pub(super) use crate::spot::{
        Spot, absolute, cache, config, data, found, home, named_by, state, system_config,
    };

    pub(super) const fn mirrors(
        variables: &'static [Setting],
        files: &'static SettingsFiles,
        keys: &'static [Setting],
    ) -> Fact {
        Mirrors(mirrors::Mirrors {
            variables,
            files,
            keys,
        })
    }
}
