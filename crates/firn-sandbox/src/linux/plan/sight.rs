//! Which names a command sees, and which of them are the run's own.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use firn_grant::internal::enforcer::{Access, Projection, floor, within};

use super::doubles::*;
use super::host::Disk;
use super::inherited::{Inherited, SharedScratch};
use super::layout::{Layout, Source};
use super::ways::{SHARED_TREES, Ways};
use super::{Guarantee, Plan};
use crate::linux::paths::relative;

/// How the names end that SQLite keeps beside a database. That would be corrupt if they were lost,
/// so they are refused, and it stops before it writes.
const COMPANIONS: [&str; 3] = ["-journal", "-wal", "-shm"];

/// What a plan knows of names, which only an approval changes.
pub(super) struct Sight {
    ways: Ways,
    doubles: Doubles,
    /// The places to write that are regular files.
    single_files: BTreeSet<PathBuf>,
    /// Without namespaces: the directories that a command may use in the sandbox's private one.
    scratches: Vec<PathBuf>,
}

/// The directory in which a name is looked up, where that is not the one that it was given in.
pub(in crate::linux) enum Detour<'a> {
    ToHost(PathBuf),
    ToDouble(&'a Path),
    /// Unless the host's directory has the name.
    IfFree {
        host: &'a Path,
        own: &'a Path,
    },
}

impl Sight {
    pub(super) fn in_envelope(projection: &Projection, disk: &Disk, layout: &Layout) -> Self {
        let mut sight = Self::new(disk, None);
        if let Some(scratch) = layout.scratch() {
            // Elsewhere a mount holds them.
            let is_hosts =
                |directory: &&Path| matches!(layout.source_at(directory), Source::Host { .. });
            let directories = disk.directories_of_files(projection).filter(is_hosts);
            sight.doubles.neighbours = numbered(directories, &scratch.join(HIDDEN_NEIGHBOURS));
        }
        sight
    }

    /// `private` is the sandbox's own directory.
    pub(super) fn on_host(
        projection: &Projection,
        disk: &Disk,
        private: Option<&Path>,
        inherited: Option<&Inherited>,
    ) -> Self {
        let (tmpdir, shared_tmp) = match inherited.map(|it| &it.scratch) {
            Some(SharedScratch::Directories { tmpdir, tmp }) => (Some(tmpdir.clone()), tmp.clone()),
            _ => (private.map(|it| it.join(FOR_TMPDIR)), None),
        };
        let mut sight = Self::new(disk, tmpdir.clone());
        let Some(private) = private else {
            return sight;
        };
        // A script's commands share one, as they do in a resident envelope.
        let tmp = match projection.session_scratch() {
            Some(session) if !disk.absent.contains(session) => session.join(HIDDEN_TMP),
            _ => private.join(FOR_TMP),
        };
        let tmp = shared_tmp.clone().unwrap_or(tmp);
        let tmp = (!projection.allows(Access::Read, TMP.as_ref())).then_some(tmp);
        let directories = disk.directories_of_files(projection);
        let directories = directories.filter(|it| tmp.is_none() || *it != Path::new(TMP));
        sight.doubles = Doubles {
            neighbours: numbered(directories, &private.join(FOR_NEIGHBOURS)),
            listings: (!projection.allows(Access::Read, "/".as_ref()))
                .then(|| private.join(FOR_LISTINGS)),
            tmp,
        };
        let own = [FOR_TMP, FOR_NEIGHBOURS].map(|it| private.join(it));
        sight.scratches = tmpdir.into_iter().chain(own).chain(shared_tmp).collect();
        sight
    }

    fn new(disk: &Disk, scratch: Option<PathBuf>) -> Self {
        let others = scratch.into_iter().chain([disk.working_directory.clone()]);
        Self {
            ways: Ways::new(others.collect()),
            doubles: Doubles::default(),
            single_files: disk.files.clone(),
            scratches: Vec::new(),
        }
    }

    pub(super) fn scratches(&self) -> &[PathBuf] {
        &self.scratches
    }

    /// After an approval. The filter traps what a double needs only if there was one at launch.
    pub(super) fn widened(
        &self,
        projection: &Projection,
        disk: &Disk,
        private: Option<&Path>,
    ) -> Self {
        let mut doubles = self.doubles.clone();
        if let Some(private) = private.filter(|_| self.has_doubles()) {
            for directory in disk.directories_of_files(projection) {
                if !doubles.pairs().any(|(seen, _)| seen == directory) {
                    let own = private
                        .join(FOR_NEIGHBOURS)
                        .join(doubles.neighbours.len().to_string());
                    doubles.neighbours.push((directory.into(), own));
                }
            }
        }
        Self {
            ways: self.ways.afresh(),
            doubles,
            single_files: &self.single_files | &disk.files,
            scratches: self.scratches.clone(),
        }
    }

    pub(super) fn double_for_tmp(&self) -> Option<&Path> {
        self.doubles.tmp.as_deref()
    }

    pub(super) fn has_doubles(&self) -> bool {
        !self.doubles.is_empty()
    }
}

fn numbered<'a>(
    directories: impl Iterator<Item = &'a Path>,
    parent: &Path,
) -> Vec<(PathBuf, PathBuf)> {
    let own = (0u32..).map(|number| parent.join(number.to_string()));
    directories.map(Path::to_owned).zip(own).collect()
}

/// Names outside the grant.
impl Plan {
    /// Whether a name can lead elsewhere, or nowhere, for a command than it does for the kernel.
    pub(in crate::linux) fn rewrites_names(&self) -> bool {
        self.sight.has_doubles()
    }

    /// Whether the supervisor must say that nothing is there, as an envelope would.
    pub(in crate::linux) fn hides(&self, path: &Path) -> bool {
        self.sight.doubles.listings.is_some()
            && !self.projection.allows(Access::Read, path)
            && !SHARED_TREES.iter().any(|tree| within(tree.as_ref(), path))
            && !self.is_scratch(path)
            && !self.is_on_a_way(path)
    }

    /// Whether a command that spells `path`, with no link in it, finds what the kernel does.
    pub(in crate::linux) fn shows_plainly(&self, path: &Path) -> bool {
        let meets_double = |(seen, own): (&Path, &Path)| {
            let name = within(seen, path).then(|| path.strip_prefix(seen).ok()?.iter().next());
            within(own, path)
                || name.is_some_and(|name| name.is_some_and(|it| self.detour(seen, it).is_some()))
        };
        self.projection.allows(Access::Read, path)
            && !within(floor::PROCESSES.as_ref(), path)
            && !self.private_directory().is_some_and(|it| within(it, path))
            && !self.sight.doubles.pairs().any(meets_double)
    }

    /// Where to list the ways through a directory that may not be read.
    pub(in crate::linux) fn listing_for(&self, directory: &Path) -> Option<PathBuf> {
        let listings = self.sight.doubles.listings.as_ref()?;
        let is_way = !self.projection.allows(Access::Read, directory)
            && !self.projection.excludes(Access::Read, directory)
            && !SHARED_TREES
                .iter()
                .any(|tree| within(tree.as_ref(), directory))
            && !self.is_scratch(directory)
            && self.is_on_a_way(directory);
        is_way.then(|| listings.join(relative(directory)))
    }

    pub(in crate::linux) fn ways_through<'a>(&'a self, directory: &'a Path) -> BTreeSet<&'a OsStr> {
        self.sight.ways.names_in(&self.projection, directory)
    }

    fn is_on_a_way(&self, path: &Path) -> bool {
        self.sight.ways.include(&self.projection, path)
    }
}

/// Doubles.
impl Plan {
    /// `directory` is a real path.
    pub(in crate::linux) fn detour(&self, directory: &Path, name: &OsStr) -> Option<Detour<'_>> {
        let doubles = &self.sight.doubles;
        let is = |other: &Path| other.as_os_str() == directory.as_os_str();
        let listed = doubles.listed_by(directory);
        let is_for = |seen: &Path, own| is(seen) || is(own) || listed.as_deref() == Some(seen);
        match doubles.pairs().find(|(seen, own)| is_for(seen, own)) {
            None => listed.map(Detour::ToHost),
            Some((_, own)) if name == "." && is(own) => None,
            Some((seen, _))
                if name == "." || name == ".." || !self.is_own_name(&seen.join(name)) =>
            {
                (!is(seen)).then(|| Detour::ToHost(seen.into()))
            }
            Some((_, own)) if Some(own) == doubles.tmp.as_deref() => {
                (!is(own)).then_some(Detour::ToDouble(own))
            }
            Some((host, own)) => Some(Detour::IfFree { host, own }),
        }
    }

    /// The directory that a command gets when it asks for the one at `real`, if that is another.
    pub(in crate::linux) fn in_place_of(&self, real: &Path) -> Option<Detour<'_>> {
        let doubles = &self.sight.doubles;
        let mut neighbours = doubles.neighbours.iter();
        match &doubles.tmp {
            Some(own) if real.as_os_str() == TMP => Some(Detour::ToDouble(own)),
            _ => (neighbours
                .find(|(_, own)| own == real)
                .map(|(host, _)| host.clone()))
            .or_else(|| doubles.listed_by(real))
            .map(Detour::ToHost),
        }
    }

    /// What a command knows `real` as, if that is another path.
    pub(in crate::linux) fn as_seen(&self, real: &Path) -> Option<PathBuf> {
        self.sight.doubles.as_seen(real)
    }

    /// Whether the policy says nothing of a name, so that the run may have one of its own.
    pub(in crate::linux) fn is_own_name(&self, path: &Path) -> bool {
        let projection = &self.projection;
        let text = path.as_os_str().as_bytes();
        let mut stems = COMPANIONS
            .iter()
            .filter_map(|end| text.strip_suffix(end.as_bytes()));
        !self.is_on_a_way(path)
            && !projection.allows(Access::Write, path)
            && !projection.excludes(Access::Write, path)
            && !stems.any(|stem| {
                self.sight
                    .single_files
                    .contains(Path::new(OsStr::from_bytes(stem)))
            })
    }
}

/// Files that are granted alone.
impl Plan {
    pub(in crate::linux) fn has_single_files(&self) -> bool {
        !self.sight.single_files.is_empty()
    }

    pub(in crate::linux) fn is_single_file(&self, path: &Path) -> bool {
        self.sight.single_files.contains(path) && self.supervises(Guarantee::Writes)
    }

    /// Whether a command may make names of its own in a directory that it may not write.
    pub(in crate::linux) fn lets_names_be_made_in(&self, directory: &Path) -> bool {
        let is_shared_memory = !self.has_namespaces() && directory == floor::SHARED_MEMORY;
        is_shared_memory
            || self
                .neighbourhoods()
                .iter()
                .any(|(seen, _)| *seen == directory)
    }

    /// Each directory that has one, with the directory that holds the names made beside it.
    pub(in crate::linux) fn neighbourhoods(&self) -> BTreeSet<(&Path, &Path)> {
        let parents = self.sight.single_files.iter().filter_map(|it| it.parent());
        let is_staged = |it: &&Path| {
            self.layout()
                .is_some_and(|l| l.source_at(it) == Source::Scratch)
        };
        let staged = parents.filter(|it| is_staged(it) && *it != Path::new(TMP));
        let apart = self.sight.doubles.neighbours.iter();
        (staged.map(|it| (it, it)))
            .chain(apart.map(|(seen, own)| (&**seen, &**own)))
            .collect()
    }
}
