//! The variables that `name` entries and selectors depend on, and what `docs/grants.md` makes of them.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use firn_grant::FreezeCtx;

use super::world::is_program;
use crate::harness::walk::Walk;

#[derive(Debug)]
pub(super) struct Environment {
    pub home: PathBuf,
    pub path: Vec<PathBuf>,
    pub rustup_home: Option<PathBuf>,
    pub cargo_home: Option<PathBuf>,
    pub cargo_install_root: Option<PathBuf>,
}

impl Environment {
    pub(super) fn context(&self, cwd: &Path) -> FreezeCtx {
        let variables = [
            ("HOME", Some(self.home.clone())),
            ("PATH", Some(env::join_paths(&self.path).unwrap().into())),
            ("RUSTUP_HOME", self.rustup_home.clone()),
            ("CARGO_HOME", self.cargo_home.clone()),
            ("CARGO_INSTALL_ROOT", self.cargo_install_root.clone()),
        ];
        let set = variables
            .into_iter()
            .filter_map(|(name, value)| Some((name, value?)));
        FreezeCtx::new(cwd, set)
    }

    pub(super) fn searched(&self) -> impl Iterator<Item = &PathBuf> {
        self.path.iter().filter(|entry| entry.is_absolute())
    }

    /// The program that `PATH` finds now, as spelled.
    pub(super) fn find(&self, name: &OsStr) -> Option<PathBuf> {
        self.searched()
            .map(|directory| directory.join(name))
            .find(|path| is_program(path))
    }

    /// The directories in the arena that a selector stands for now, as spelled.
    pub(super) fn select(&self, selector: &str, allows: bool) -> Vec<PathBuf> {
        let or_default =
            |moved: &Option<PathBuf>, default| moved.clone().unwrap_or(self.home.join(default));
        let mut directories = match selector {
            "path" => self.searched().cloned().collect(),
            "rustup" => vec![or_default(&self.rustup_home, ".rustup")],
            "cargo" => [
                Some(or_default(&self.cargo_home, ".cargo")),
                self.cargo_install_root.clone(),
            ]
            .into_iter()
            .flatten()
            .map(|root| root.join("bin"))
            .collect(),
            _ => Vec::new(),
        };
        let home = Walk::of(&self.home, true).real;
        directories.retain(|directory| {
            let real = Walk::of(directory, true).real;
            directory.is_dir() && real.to_str().is_some() && !(allows && home.starts_with(real))
        });
        directories
    }
}
