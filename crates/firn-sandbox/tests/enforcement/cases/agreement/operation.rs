//! What a confined child attempts, and what the policy must permit for it.

use std::ffi::OsString;
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use firn_grant::internal::enforcer::Access;
use serde::{Deserialize, Serialize};

use super::world::{World, is_directory, is_program};
use crate::harness::calls::{c, run};
use crate::harness::walk::Walk;
use crate::harness::{pick, tree};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Kind {
    Read,
    List,
    Run,
    Append,
    Truncate,
    Chmod,
    Create,
    Build,
    Mkdir,
    Symlink,
    Link,
    Rename,
    Exchange,
    Remove,
}

impl Kind {
    pub(super) fn changes_names(self) -> bool {
        use Kind::*;
        matches!(
            self,
            Create | Build | Mkdir | Symlink | Link | Rename | Exchange | Remove
        )
    }

    /// Each object that it moves: its real path, and the one that it gets.
    pub(super) fn moves(self, needs: &[Need]) -> Vec<(&Path, &Path)> {
        let real = |index: usize| &*needs[index].walk.real;
        match self {
            Self::Rename => vec![(real(1), real(0))],
            Self::Exchange => vec![(real(1), real(0)), (real(0), real(1))],
            _ => Vec::new(),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Operation {
    pub kind: Kind,
    path: OsString,
    /// The source of a rename or a link.
    source: OsString,
    /// The mode and length of what was at the path, so that the child needs only one call.
    mode: u32,
    length: u64,
}

/// One thing that an operation needs of the policy.
pub(super) struct Need {
    pub access: Access,
    pub spelled: PathBuf,
    pub walk: Walk,
    /// For the object that has the name and the one that gets it, whether that is a directory.
    pub as_directory: Vec<bool>,
}

impl Operation {
    /// Nine in ten are possible: they would succeed unconfined.
    pub(super) fn random(world: &mut World) -> Self {
        use Kind::*;
        let kinds = [
            Read, Read, List, Run, Run, Run, Append, Truncate, Chmod, Create, Build, Mkdir, Mkdir,
            Symlink, Link, Rename, Rename, Rename, Exchange, Remove, Remove,
        ];
        let kind = pick(&mut world.random, &kinds);
        world.survey();
        Self::of_kind(kind, world)
    }

    /// The first of some operations of one kind that is wanted, or else any of that kind.
    pub(super) fn random_among(world: &mut World, is_wanted: impl Fn(&Self) -> bool) -> Self {
        let first = Self::random(world);
        let others = (0..12).map(|_| Self::of_kind(first.kind, world));
        others.into_iter().find(is_wanted).unwrap_or(first)
    }

    /// The first of some renames and exchanges that is wanted, or else any operation.
    pub(super) fn random_move(world: &mut World, is_wanted: impl Fn(&Self) -> bool) -> Self {
        world.survey();
        let kind = pick(
            &mut world.random,
            &[Kind::Rename, Kind::Rename, Kind::Exchange],
        );
        let wanted = (0..12).map(|_| Self::of_kind(kind, world)).find(is_wanted);
        wanted.unwrap_or_else(|| Self::random(world))
    }

    fn of_kind(kind: Kind, world: &mut World) -> Self {
        use Kind::*;
        loop {
            let path = match kind {
                Exchange if world.random.bool() => world.full_directory(),
                Exchange | Remove => world.spelling(false),
                _ => world.spelling(kind.changes_names()),
            };
            let source = match kind {
                Symlink => world.link_text(&path),
                Rename | Exchange if world.random.bool() => world.full_directory(),
                Link | Rename | Exchange => world.spelling(false),
                _ => PathBuf::new(),
            };
            let found = Walk::of(&path, kind != Remove).real.symlink_metadata();
            let (mode, length) = found.map_or((0, 0), |found| (found.mode(), found.len()));
            let operation = Self {
                kind,
                mode,
                length,
                path: path.into(),
                source: source.into(),
            };
            if operation.is_possible() || world.random.u8(..20) == 0 {
                return operation;
            }
        }
    }

    pub(super) fn path(&self) -> &Path {
        self.path.as_ref()
    }

    pub(super) fn needs(&self) -> Vec<Need> {
        use Kind::*;
        let found = |real: &Path| real.symlink_metadata().ok().map(|found| found.is_dir());
        let at = |path: &OsString| found(&Walk::of(path.as_ref(), false).real);
        let need = |access, path: &OsString, follow| {
            let walk = Walk::of(path.as_ref(), follow);
            let arriving = match self.kind {
                Mkdir => Some(true),
                Rename | Exchange if *path == self.path => at(&self.source),
                Exchange => at(&self.path),
                _ => None,
            };
            let mut as_directory = Vec::from_iter(found(&walk.real).into_iter().chain(arriving));
            as_directory.resize(as_directory.len().max(1), false);
            Need {
                access,
                spelled: path.into(),
                walk,
                as_directory,
            }
        };
        match self.kind {
            Read | List => vec![need(Access::Read, &self.path, true)],
            Run => vec![need(Access::Run, &self.path, true)],
            Append | Truncate | Chmod | Create => vec![need(Access::Write, &self.path, true)],
            Build | Mkdir | Symlink | Remove => vec![need(Access::Write, &self.path, false)],
            Link | Rename | Exchange => vec![
                need(Access::Write, &self.path, false),
                need(Access::Write, &self.source, false),
            ],
        }
    }

    pub(super) fn is_possible(&self) -> bool {
        use Kind::*;
        let (path, source) = (self.path(), Path::new(&self.source));
        let real = |path| Walk::of(path, false).real;
        let is_free = |path: &Path| {
            path.symlink_metadata().is_err() && path.parent().is_some_and(Path::is_dir)
        };
        let is_empty = |path: &Path| is_directory(path) && tree::children(path).is_empty();
        let is_leaf = |path: &Path| path.symlink_metadata().is_ok_and(|found| !found.is_dir());
        match self.kind {
            Read | Append | Truncate => path.is_file(),
            List => path.is_dir(),
            Run => is_program(path),
            Chmod => path.exists(),
            Create => {
                path.is_file() || is_free(path) || (is_leaf(path) && leads_to_free_name(path))
            }
            Build | Mkdir | Symlink => is_free(path),
            Link => is_free(path) && is_leaf(source),
            Rename if is_directory(source) => {
                (path.exists() && real(path) == real(source))
                    || ((is_free(path) || is_empty(path)) && !real(path).starts_with(real(source)))
            }
            Rename => is_leaf(source) && (is_free(path) || is_leaf(path)),
            Exchange => [(path, source), (source, path)].iter().all(|(one, other)| {
                one.symlink_metadata().is_ok()
                    && !real(one)
                        .ancestors()
                        .skip(1)
                        .any(|above| above == real(other))
            }),
            Remove => is_leaf(path) || is_empty(path),
        }
    }

    /// Returns what was read. A program stays one, as nothing here shortens a file.
    pub(super) fn perform(self) -> io::Result<Vec<Vec<u8>>> {
        let (path, source) = (self.path(), &self.source);
        match self.kind {
            Kind::Read => {
                return fs::read(path)
                    .map(|contents| vec![contents.into_iter().take(200).collect()]);
            }
            Kind::List => {
                let names = fs::read_dir(path)?.map(|entry| Ok(entry?.file_name().into_vec()));
                return names
                    .collect::<io::Result<std::collections::BTreeSet<_>>>()
                    .map(Vec::from_iter);
            }
            Kind::Run => run(path),
            Kind::Append => File::options().append(true).open(path)?.write_all(b"more"),
            Kind::Truncate => sys!(libc::SYS_truncate, c(path), self.length + 1).map(drop),
            Kind::Chmod => fs::set_permissions(path, Permissions::from_mode(self.mode ^ 0o020)),
            Kind::Create => File::options()
                .append(true)
                .create(true)
                .open(path)?
                .write_all(b"new"),
            Kind::Build => {
                use std::os::unix::fs::OpenOptionsExt;
                let mut program = File::options()
                    .write(true)
                    .create_new(true)
                    .mode(0o755)
                    .open(path)?;
                program.write_all(&fs::read(tree::TRUE)?)
            }
            Kind::Mkdir => fs::create_dir(path),
            Kind::Symlink => symlink(source, path),
            Kind::Link => fs::hard_link(source, path),
            Kind::Rename => fs::rename(source, path),
            Kind::Exchange => {
                let (here, flags) = (libc::AT_FDCWD, libc::RENAME_EXCHANGE);
                sys!(libc::SYS_renameat2, here, c(source), here, c(path), flags).map(drop)
            }
            Kind::Remove if self.mode & libc::S_IFMT == libc::S_IFDIR => fs::remove_dir(path),
            Kind::Remove => fs::remove_file(path),
        }
        .map(|()| Vec::new())
    }
}

/// Follows links as the kernel does, which stops at a missing directory.
fn leads_to_free_name(path: &Path) -> bool {
    let Some(parent) = path.parent().filter(|parent| parent.is_dir()) else {
        return false;
    };
    match path.read_link() {
        Ok(target) => leads_to_free_name(&parent.join(target)),
        Err(_) => !path.exists() && !path.as_os_str().as_encoded_bytes().ends_with(b"/"),
    }
}
