//! Which mount shows what in an envelope, and which of them the supervisor answers for.

mod covers;
mod widening;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use firn_grant::internal::enforcer::floor::{
    CONSOLE, DEVICES, PROCESSES, SHARED_MEMORY, TERMINALS,
};
use firn_grant::internal::enforcer::{Access, Excluded, Projection, within};

use super::doubles::TMP;
use super::host::{Attendance, Disk, Host};
use super::path_map::PathMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::linux) enum Source {
    /// Read-only directories that lead to the other mounts.
    Skeleton,
    /// Writable memory that ends with the envelope.
    Scratch,
    /// The host's object at the same path.
    Host {
        writable: bool,
    },
    Device,
    Processes,
    Terminals,
}

#[derive(Clone)]
pub(in crate::linux) struct Mount {
    pub(in crate::linux) source: Source,
    /// Why Landlock withholds writing here, and the supervisor performs it.
    pub(in crate::linux) supervised: Option<Supervised>,
    /// It is a place to write that the host does not have yet.
    awaited: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
pub(in crate::linux) enum Supervised {
    #[strum(to_string = "holds an exclusion")]
    HoldsExclusion,
    /// A rule on the scratch would reach that allowance too.
    #[strum(to_string = "is a scratch with an allowance in it")]
    SheltersAllowance,
    /// No rule can be added later.
    #[strum(to_string = "does not exist yet")]
    Absent,
    /// The kernel would not remove it, and a rule would not pass to its successor.
    #[strum(to_string = "may be removed and made again")]
    Replaceable,
    #[strum(to_string = "needs renames that this Landlock forbids")]
    NoRenames,
    #[strum(to_string = "is recorded")]
    Recorded,
    /// No rule can be added for it, and a rule on a scratch would reach it.
    #[strum(to_string = "is or may hold an approved place")]
    Approved,
}

#[derive(Clone)]
pub(in crate::linux) struct Layout {
    root: Mount,
    others: PathMap<Mount>,
    /// The host's directories that firn made for the run, and that the policy does not name.
    own: Vec<PathBuf>,
    /// The scratch mounts that are only there for names beside a granted file.
    beside_files: BTreeSet<PathBuf>,
    /// The scratch mounts that an outer envelope has too.
    inherited: Vec<PathBuf>,
}

const READ_ONLY: Source = Source::Host { writable: false };
const WRITABLE: Source = Source::Host { writable: true };

impl Source {
    /// Whether the keeper makes the directories in it.
    pub(in crate::linux) fn is_staged(self) -> bool {
        matches!(self, Self::Skeleton | Self::Scratch)
    }

    pub(in crate::linux) fn is_writable(self) -> bool {
        matches!(self, Self::Scratch | Self::Host { writable: true })
    }
}

impl Mount {
    fn of(source: Source) -> Self {
        Self {
            source,
            supervised: None,
            awaited: false,
        }
    }

    pub(in crate::linux) fn is_awaited(&self) -> bool {
        self.awaited
    }
}

impl Layout {
    pub(super) fn new(projection: &Projection, disk: &Disk, host: &Host) -> Self {
        let mut layout = Self {
            root: Mount::of(Source::Skeleton),
            others: PathMap::new(),
            own: (projection.session_scratch().into_iter())
                .chain(projection.loan())
                .filter(|_| projection.restricts_fs())
                .map(Path::to_owned)
                .collect(),
            beside_files: BTreeSet::new(),
            inherited: Vec::new(),
        };
        if projection.restricts_fs() {
            layout.add_allowances(projection);
            layout.add_own_directories(disk.has_console);
            if let Some(inherited) = &host.inherited {
                layout.inherit(inherited);
            }
            layout.add_room_beside_files(projection, disk);
            // A mount that came later would not reach the commands that stand there.
            let here = &disk.working_directory;
            if host.attendance == Attendance::Widening && layout.source_at(here) == READ_ONLY {
                layout.add(here, READ_ONLY);
            }
        } else {
            layout.root = Mount::of(Source::Host { writable: true });
        }
        layout.add(PROCESSES, Source::Processes);
        layout.note_absent(|place| disk.absent.contains(place));
        layout.assign_supervisor(projection, disk, host);
        layout
    }

    fn add_allowances(&mut self, projection: &Projection) {
        let listed = [Access::Read, Access::Write]
            .into_iter()
            .flat_map(|access| projection.allowances(access));
        for path in listed
            .map(|allowance| allowance.path())
            .chain(projection.session_scratch())
        {
            let source = Source::Host {
                writable: projection.permits(Access::Write, path),
            };
            let shown = self.enclosing(path).1.source == source;
            if !shown
                && !within(PROCESSES.as_ref(), path)
                && !projection.excludes(Access::Read, path)
            {
                self.add(path, source);
            }
        }
    }

    fn add_own_directories(&mut self, has_console: bool) {
        if self.source_at(TMP) == Source::Skeleton {
            self.add(TMP, Source::Scratch);
        }
        // Reading the whole disk does not ask for the host's devices. Naming `/dev` does.
        let host_devices =
            self.others.contains(Path::new("/dev")) || self.root.source.is_writable();
        if !host_devices {
            if self.root.source != Source::Skeleton {
                self.add("/dev", Source::Skeleton);
            }
            let own = DEVICES.into_iter().chain(has_console.then_some(CONSOLE));
            for (path, source) in own
                .map(|device| (device, Source::Device))
                .chain([(TERMINALS, Source::Terminals)])
            {
                self.add(path, source);
            }
        }
        if !self.source_at(SHARED_MEMORY).is_writable() {
            self.add(SHARED_MEMORY, Source::Scratch);
        }
    }

    fn add_room_beside_files(&mut self, projection: &Projection, disk: &Disk) {
        for directory in disk.directories_of_files(projection) {
            let (top, mount) = self.enclosing(directory);
            let is_staged = mount.source == Source::Skeleton || self.is_beside_files(top);
            if is_staged && !within("/dev".as_ref(), directory) {
                self.add(directory, Source::Scratch);
                self.beside_files.insert(directory.into());
            }
        }
    }

    pub(in crate::linux) fn is_beside_files(&self, mount: &Path) -> bool {
        self.beside_files.contains(mount)
    }

    pub(in crate::linux) fn has_room_beside_files(&self) -> bool {
        !self.beside_files.is_empty()
    }

    fn add(&mut self, path: impl AsRef<Path>, source: Source) {
        match path.as_ref() {
            root if root.parent().is_none() => self.root = Mount::of(source),
            path => self.others.insert(path, Mount::of(source)),
        }
    }

    fn assign_supervisor(&mut self, projection: &Projection, disk: &Disk, host: &Host) {
        let holding: BTreeSet<_> = self.holding_exclusions(projection).collect();
        // Such a place is most often a build's output, which the build removes and makes again.
        let is_output = |place: &Path| {
            let parent = place.parent();
            parent.is_some_and(|parent| parent.starts_with(&disk.working_directory))
        };
        let is_recorded = |place: &Path| {
            let mut trees = host.recorded.iter();
            trees.any(|tree| within(tree, place) || within(place, tree))
        };
        let reason = |path: &Path, mount: &Mount| match mount.source {
            _ if holding.contains(path) => Some(Supervised::HoldsExclusion),
            _ if !host.abi.reparents() => Some(Supervised::NoRenames),
            Source::Host { .. } if is_recorded(path) => Some(Supervised::Recorded),
            Source::Scratch if host.attendance == Attendance::Widening => {
                Some(Supervised::Approved)
            }
            Source::Scratch
                if self.is_inherited(path)
                    && projection.followed().any(|it| within(path, it.real())) =>
            {
                Some(Supervised::HoldsExclusion)
            }
            Source::Scratch => self
                .shelters_allowance(path)
                .then_some(Supervised::SheltersAllowance),
            _ if mount.awaited => (!self.inherits_from_scratch(path)).then_some(Supervised::Absent),
            _ => (is_output(path) || disk.files.contains(path)).then_some(Supervised::Replaceable),
        };
        let writable = self.mounts().filter(|(_, m)| m.source.is_writable());
        let reasons: Vec<_> = writable
            .filter_map(|(path, mount)| Some((path.to_owned(), reason(path, mount)?)))
            .collect();
        for (path, reason) in reasons {
            self.mount_at(&path).supervised = Some(reason);
        }
    }

    /// Takes note of which places to write the host lacks.
    pub(in crate::linux) fn note_absent(&mut self, is_absent: impl Fn(&Path) -> bool) {
        for (path, mount) in self.others.iter_mut() {
            mount.awaited = mount.source == WRITABLE && is_absent(path);
        }
    }

    /// Landlock's rule for a place to write went with the object, so its successor needs a supervisor.
    pub(in crate::linux) fn note_replaced(&mut self, place: &Path) {
        let mount = self.mount_at(place);
        mount.supervised.get_or_insert(Supervised::Replaceable);
    }

    fn mount_at(&mut self, path: &Path) -> &mut Mount {
        self.others.get_mut(path).unwrap_or(&mut self.root)
    }

    /// The writable mounts that an exclusion, a link on the way to one, a match or a trigger can lie in.
    pub(in crate::linux) fn holding_exclusions<'a>(
        &'a self,
        projection: &'a Projection,
    ) -> impl Iterator<Item = &'a Path> {
        let exclusions = projection
            .followed()
            .filter(|it| it.kind() != Excluded::Run);
        let names =
            exclusions.flat_map(|it| it.route().iter().map(PathBuf::as_path).chain([it.real()]));
        let trees = projection.pattern_trees().iter();
        let under_patterns = trees.flat_map(|tree| self.beneath(tree.under().real()));
        let projects = || projection.projects().iter().flat_map(|it| it.trees());
        names
            .chain(projects())
            .map(|path| self.enclosing(path))
            .chain(under_patterns)
            .chain(projects().flat_map(|tree| self.beneath(tree)))
            .filter(|(_, mount)| mount.source == WRITABLE)
            .map(|(path, _)| path)
    }

    /// Whether nothing depends on this mount: no other lies in it, and it is never supervised.
    pub(in crate::linux) fn can_wait(&self, path: &Path, mount: &Mount) -> bool {
        !mount.source.is_writable()
            && mount.source != Source::Processes
            && self.beneath(path).nth(1).is_none()
    }

    /// Whether a place of the policy's own lies under this scratch.
    pub(in crate::linux) fn shelters_allowance(&self, scratch: &Path) -> bool {
        self.beneath(scratch)
            .any(|(path, _)| path != scratch && !self.is_own(path))
    }

    fn is_own(&self, path: &Path) -> bool {
        self.own.iter().any(|own| within(own, path))
    }

    /// Whether this is a directory of firn's own, with the rights of the private scratch that it lies in.
    fn inherits_from_scratch(&self, path: &Path) -> bool {
        let Some(parent) = path.parent().filter(|_| self.is_own(path)) else {
            return false;
        };
        let (above, mount) = self.enclosing(parent);
        mount.source == Source::Scratch && !self.shelters_allowance(above)
    }

    /// Every mount, each after those above it.
    pub(in crate::linux) fn mounts(&self) -> impl Iterator<Item = (&Path, &Mount)> {
        let root = Path::new("/");
        std::iter::once((root, &self.root)).chain(self.beneath(root))
    }

    /// The mounts at or under `path`, other than the root.
    pub(in crate::linux) fn beneath<'a>(
        &'a self,
        path: &'a Path,
    ) -> impl Iterator<Item = (&'a Path, &'a Mount)> {
        self.others.beneath(path)
    }

    pub(in crate::linux) fn enclosing(&self, path: &Path) -> (&Path, &Mount) {
        self.others
            .enclosing(path)
            .unwrap_or((Path::new("/"), &self.root))
    }

    pub(in crate::linux) fn source_at(&self, path: impl AsRef<Path>) -> Source {
        self.enclosing(path.as_ref()).1.source
    }

    pub(in crate::linux) fn supervises(&self, path: &Path) -> bool {
        self.enclosing(path).1.supervised.is_some()
    }

    pub(in crate::linux) fn supervises_any(&self) -> bool {
        self.mounts().any(|(_, mount)| mount.supervised.is_some())
    }

    /// Whether `path` is itself a place to write, so that removing it takes the keeper.
    pub(in crate::linux) fn is_write_place(&self, path: &Path) -> bool {
        let (place, mount) = self.enclosing(path);
        place == path && mount.source == WRITABLE
    }

    /// Whether making `path` takes the keeper: it is an absent place to write, or a parent of one.
    pub(in crate::linux) fn awaits(&self, path: &Path, is_directory: bool) -> bool {
        self.awaited(path)
            .any(|place| is_directory || place == path)
    }

    /// The absent places to write at or under `path`.
    pub(in crate::linux) fn awaited<'a>(
        &'a self,
        path: &'a Path,
    ) -> impl Iterator<Item = &'a Path> {
        self.beneath(path)
            .filter(|(_, mount)| mount.awaited)
            .map(|(place, _)| place)
    }

    /// The directory for `TMPDIR`: the private `/tmp`, unless something of the host's is in it.
    pub(in crate::linux) fn scratch(&self) -> Option<&Path> {
        let mut private = [TMP, SHARED_MEMORY]
            .map(Path::new)
            .into_iter()
            .filter(|path| self.source_at(path) == Source::Scratch);
        private
            .clone()
            .find(|path| !self.shelters_allowance(path))
            .or_else(|| private.next())
    }
}
