//! The floor's files, as this host has them.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::table::{FILES, LOADERS};
use crate::path::{Allowance, Link, Region, Resolver};

pub(crate) struct Floor {
    pub files: Region,
    pub loaders: Vec<PathBuf>,
    pub links: Vec<Link>,
}

pub(crate) static FLOOR: LazyLock<Floor> = LazyLock::new(|| {
    let mut disk = Resolver::default();
    let mut resolve = |paths: &[&str]| {
        paths
            .iter()
            .map(|path| disk.resolve(Path::new(path)))
            .collect()
    };
    let (files, loaders): (Vec<_>, Vec<_>) = (resolve(FILES), resolve(LOADERS));
    let loaders = loaders.into_iter().filter(|loader| loader.is_program());
    Floor {
        files: files
            .iter()
            .map(|file| Allowance::tree(&file.real))
            .collect(),
        loaders: loaders.map(|loader| loader.real).collect(),
        links: files
            .iter()
            .flat_map(|file| file.links())
            .cloned()
            .collect(),
    }
});
