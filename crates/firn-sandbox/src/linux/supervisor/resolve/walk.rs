//! Walking a path as the caller would, to a descriptor and the real path that it stands for.
//!
//! A verdict on that path stays true while the call is performed: no confined program can move a
//! directory into or out of an exclusion, or so that a name in it matches otherwise.

use std::ffi::OsStr;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use firn_grant::internal::enforcer::floor::process_at;
use rustix::fs::{
    AtFlags, CWD, FileType, Mode, OFlags, ResolveFlags, Stat, fstat, openat, openat2, statat,
};
use rustix::io::{Errno, Result};

use super::detours;
use crate::decision::FileKind;
use crate::linux::live_plan::LivePlan;
use crate::linux::paths::{Identity, pin, read_link};
use crate::linux::plan::Plan;
use crate::linux::supervisor::caller::Caller;
use crate::linux::supervisor::handle::Handle;
use crate::linux::syscalls::{Open, Spelled, Target};

pub(super) const MOST_LINKS: usize = 40;
const HANDLE: OFlags = OFlags::PATH.union(OFlags::CLOEXEC);
const DIRECTORY: OFlags = HANDLE.union(OFlags::DIRECTORY);
/// The kernel can apply these to the directories of a path only if it walks them all at once.
const SCOPES: ResolveFlags = ResolveFlags::BENEATH
    .union(ResolveFlags::IN_ROOT)
    .union(ResolveFlags::NO_XDEV);

/// Where a walk ended.
pub(super) struct Found {
    pub(super) handle: Handle,
    pub(super) path: PathBuf,
    /// What was there, without following it.
    pub(super) stat: Result<Stat>,
    /// A pipe, a socket or a memory file has no real path.
    pub(super) is_nameless: bool,
    /// `path` is the name that it had, in a directory that may have moved since.
    pub(super) is_deleted: bool,
    /// The links that were followed.
    pub(super) links: Vec<PathBuf>,
    /// Whether the way went through a double.
    pub(super) is_diverted: bool,
    /// Whether a name led to it, and not a descriptor.
    pub(super) is_named: bool,
}

impl Found {
    /// The link in some process's `fd` that led to it.
    pub(super) fn descriptor(&self) -> Option<&Path> {
        let link = self.links.last().filter(|_| self.handle.is_on_object())?;
        link.parent()?.ends_with("fd").then_some(link)
    }

    /// With a handle on the object that is there now, if there is one.
    pub(super) fn pinned(self) -> Self {
        if self.handle.is_on_object() || self.stat.is_err() {
            return self;
        }
        match self.handle.pin() {
            Ok(object) => Self {
                stat: fstat(&object),
                handle: Handle::on(object),
                ..self
            },
            Err(errno) => Self {
                stat: Err(errno),
                ..self
            },
        }
    }
}

pub(super) struct Walk<'a> {
    caller: &'a Caller<'a>,
    plan: &'a LivePlan,
    /// Set if it has doubles, which no later plan changes.
    diverting: Option<&'a Plan>,
    is_diverted: bool,
    /// What an `openat2` asked for.
    rules: ResolveFlags,
    /// Whether the last name may become a file.
    creates: bool,
    links: Vec<PathBuf>,
}

enum LinkTarget {
    Text(Vec<u8>),
    /// The links in a process's directory lead straight to an object.
    Object(OwnedFd),
}

impl<'a> Walk<'a> {
    pub(super) fn new(caller: &'a Caller<'a>, plan: &'a LivePlan, current: &'a Plan) -> Self {
        Self {
            caller,
            plan,
            diverting: current.rewrites_names().then_some(current),
            is_diverted: false,
            rules: ResolveFlags::empty(),
            creates: false,
            links: Vec::new(),
        }
    }

    /// The last name itself, which is never followed.
    pub(super) fn name(mut self, spelled: &Spelled) -> Result<Found> {
        let (directory, name) = split(spelled.text.as_bytes());
        self.named(self.base(spelled)?, directory, name)
    }

    pub(super) fn target(mut self, target: &Target) -> Result<Found> {
        match target {
            Target::Path { path, follow } => {
                self.find(self.base(path)?, path.text.as_bytes(), *follow)
            }
            Target::OpenFile(descriptor) => self.object(self.caller.open_file(*descriptor)?),
            Target::Descriptor(descriptor) => self.object(self.caller.object(*descriptor)?),
        }
    }

    pub(super) fn for_open(mut self, path: &Spelled, how: &Open) -> Result<Found> {
        (self.rules, self.creates) = (how.resolve, how.creates());
        self.find(self.base(path)?, path.text.as_bytes(), how.follows())
    }

    fn base(&self, Spelled { base, text }: &Spelled) -> Result<Option<OwnedFd>> {
        match text.as_bytes() {
            [] => Err(Errno::NOENT),
            [b'/', ..] if !self.rules.contains(ResolveFlags::IN_ROOT) => Ok(None),
            _ => self.caller.object(*base).map(Some),
        }
    }

    fn object(&mut self, object: OwnedFd) -> Result<Found> {
        let shown = self.real_path(object.as_fd())?;
        let (object, shown) = self.in_place_of(&shown)?.unwrap_or((object, shown));
        let stat = fstat(&object)?;
        let (path, is_nameless) = match shown.as_os_str().as_bytes().strip_suffix(b" (deleted)") {
            Some(unlinked) if pin(&shown).and_then(Identity::of_fd) != Ok(Identity::of(&stat)) => {
                let is_memory = unlinked.starts_with(b"/memfd:");
                (OsStr::from_bytes(unlinked).into(), is_memory)
            }
            _ => (shown.clone(), !shown.is_absolute()),
        };
        Ok(Found {
            handle: Handle::on(object),
            is_deleted: !is_nameless && path != shown,
            path,
            stat: Ok(stat),
            is_nameless,
            links: self.links.clone(),
            is_diverted: self.is_diverted,
            is_named: false,
        })
    }

    fn in_place_of(&mut self, real: &Path) -> Result<Option<detours::Directory>> {
        let detour = self.diverting.and_then(|plan| plan.in_place_of(real));
        self.is_diverted |= detour.is_some();
        detour.map(detours::take).transpose()
    }

    /// The directory in which `name` is looked up, if that is not `given`.
    fn holder(&mut self, given: &Path, name: &[u8]) -> Result<Option<detours::Directory>> {
        let Some(plan) = self.diverting else {
            return Ok(None);
        };
        let holder = detours::holder(plan, given, OsStr::from_bytes(name))?;
        self.is_diverted |= holder.is_some();
        Ok(holder)
    }

    fn real_path(&self, object: BorrowedFd<'_>) -> Result<PathBuf> {
        let path_of = |object: BorrowedFd<'_>| self.caller.procfs().path_of(object);
        let (mut path, mut above) = (path_of(object), None::<OwnedFd>);
        // No entry of a policy is that long, so any name under the nearest ancestor is judged alike.
        // But a pattern could match one of the names between.
        while path == Err(Errno::NAMETOOLONG) && !self.plan.current().has_patterns() {
            let parent = openat(
                above.as_ref().map_or(object, AsFd::as_fd),
                c"..",
                DIRECTORY,
                Mode::empty(),
            )?;
            path = path_of(above.insert(parent).as_fd()).map(|path| path.join("deeper"));
        }
        path
    }

    fn find(&mut self, base: Option<OwnedFd>, text: &[u8], follow: bool) -> Result<Found> {
        let (directory, name) = match split(text) {
            (_, name) if matches!(without_slashes(name), b"." | b"..") => (text, &b"."[..]),
            parts => parts,
        };
        let scope = base.as_ref().filter(|_| self.rules.intersects(SCOPES));
        let scope = scope
            .map(|base| rustix::io::fcntl_dupfd_cloexec(base, 0))
            .transpose()?;
        let mut found = self.named(base, directory, name)?;
        let parent = found.handle.anchor.as_fd();
        if self.creates && found.handle.has_slash() {
            // The kernel says so before it looks at the name.
            return statat(parent, c".", AtFlags::empty()).and(Err(Errno::ISDIR));
        }
        let (bare, slash) = name.split_at(without_slashes(name).len());
        let link = match found.stat.as_ref().map(file_kind) {
            Ok(FileKind::Link) if follow || !slash.is_empty() => {
                read_link(parent, OsStr::from_bytes(bare).as_ref()).ok()
            }
            Ok(kind) if kind != FileKind::Directory && !slash.is_empty() => {
                found.stat = Err(Errno::NOTDIR);
                None
            }
            _ => None,
        };
        let Some(link) = link else {
            return Ok(found);
        };
        match self.follow(parent, &found.path, link)? {
            LinkTarget::Object(object) => self.object(object),
            LinkTarget::Text(text) if text.starts_with(b"/") => {
                self.find(scope, &[&text, slash].concat(), true)
            }
            LinkTarget::Text(text) if self.rules.intersects(SCOPES) => {
                self.find(scope, &[directory, &text, slash].concat(), true)
            }
            LinkTarget::Text(text) => {
                self.find(Some(found.handle.anchor), &[&text, slash].concat(), true)
            }
        }
    }

    fn named(&mut self, base: Option<OwnedFd>, directory: &[u8], name: &[u8]) -> Result<Found> {
        let (absolute, links) = (base.is_none(), self.links.len());
        let parent = match (base, directory) {
            (Some(base), []) => base,
            (base, _) => self.directory(base.as_ref().map_or(CWD, AsFd::as_fd), directory)?,
        };
        let spelling = Path::new(OsStr::from_bytes(directory));
        let direct = self.links.len() == links
            && !self.is_diverted
            && !spelling
                .components()
                .any(|part| part == Component::ParentDir);
        // Under patterns a directory on the way may move during the walk, and take a match with it.
        let is_as_spelled = absolute
            && direct
            && !self.rules.intersects(SCOPES)
            && !self.plan.current().has_patterns();
        let path: PathBuf = match is_as_spelled {
            true => spelling.components().collect(),
            false => self.real_path(parent.as_fd())?,
        };
        let bare = without_slashes(name);
        let (mut parent, mut path) = self.holder(&path, bare)?.unwrap_or((parent, path));
        detours::step(&mut path, OsStr::from_bytes(bare));
        let mut name = name;
        if let Some(other) = self.in_place_of(&path)? {
            ((parent, path), name) = (other, b".");
        }
        Ok(Found {
            stat: statat(&parent, without_slashes(name), AtFlags::SYMLINK_NOFOLLOW),
            handle: Handle {
                anchor: parent,
                name: OsStr::from_bytes(name).into(),
                is_literal: direct && self.links.is_empty() && !self.is_diverted,
                identity: None,
                is_deleted: false,
            },
            path,
            is_nameless: false,
            is_deleted: false,
            links: self.links.clone(),
            is_diverted: self.is_diverted,
            is_named: true,
        })
    }

    fn directory(&mut self, base: BorrowedFd<'_>, text: &[u8]) -> Result<OwnedFd> {
        let is_absolute = text.starts_with(b"/") && !self.rules.contains(ResolveFlags::IN_ROOT);
        let start = self.diverting.map(|_| match is_absolute {
            true => Ok("/".into()),
            false => self.real_path(base),
        });
        let mut path = start.transpose()?.filter(|start: &PathBuf| {
            (self.diverting).is_some_and(|plan| detours::lies_on(plan, start, text))
        });
        if self.rules.intersects(SCOPES) {
            let first = text.split(|byte| *byte == b'/').next().unwrap_or_default();
            let holder = path
                .filter(|_| !is_absolute)
                .map(|start| self.holder(&start, first));
            let holder = holder.transpose()?.flatten();
            return openat2(
                holder.as_ref().map_or(base, |(other, _)| other.as_fd()),
                text,
                DIRECTORY,
                Mode::empty(),
                self.rules | ResolveFlags::NO_MAGICLINKS,
            );
        }
        let enter = |base, text: &[u8]| {
            openat2(
                base,
                text,
                DIRECTORY,
                Mode::empty(),
                self.rules | ResolveFlags::NO_SYMLINKS,
            )
        };
        match path.is_none().then(|| enter(base, text)) {
            None | Some(Err(Errno::LOOP)) => {}
            Some(entered) => return entered,
        }
        // Name by name, up to the first link, through it, and on.
        let (mut here, mut rest) = (
            enter(base, if text.starts_with(b"/") { b"/" } else { b"." })?,
            text,
        );
        loop {
            rest = &rest[rest.iter().take_while(|byte| **byte == b'/').count()..];
            let name;
            (name, rest) = rest.split_at(rest.iter().take_while(|byte| **byte != b'/').count());
            if name.is_empty() {
                return Ok(here);
            }
            if let Some(path) = &mut path {
                if let Some(holder) = self.holder(path, name)? {
                    (here, *path) = holder;
                }
                detours::step(path, OsStr::from_bytes(name));
            }
            let name = Path::new(OsStr::from_bytes(name));
            match openat2(
                &here,
                name,
                DIRECTORY,
                Mode::empty(),
                ResolveFlags::NO_SYMLINKS,
            ) {
                Err(Errno::LOOP) => return self.through_link(here.as_fd(), name, rest),
                entered => here = entered?,
            }
        }
    }

    fn through_link(
        &mut self,
        parent: BorrowedFd<'_>,
        name: &Path,
        rest: &[u8],
    ) -> Result<OwnedFd> {
        let path = self.real_path(parent)?.join(name);
        // If it has just stopped being a link, it leads to itself.
        let text = read_link(parent, name).unwrap_or_else(|_| name.into());
        let beyond = match self.follow(parent, &path, text)? {
            LinkTarget::Text(text) => self.directory(parent, &text)?,
            LinkTarget::Object(object) => object,
        };
        self.directory(beyond.as_fd(), &[b".", rest].concat())
    }

    /// Whether the caller may have a process's descriptors, memory and variables.
    pub(super) fn may_look_into(&self, process: i32) -> bool {
        match self.plan.current().opens_for_commands() {
            true => self.caller.shares_command_with(process),
            false => self.caller.is_family(process),
        }
    }

    fn follow(&mut self, parent: BorrowedFd<'_>, link: &Path, text: PathBuf) -> Result<LinkTarget> {
        self.links.push(link.into());
        if self.links.len() > MOST_LINKS || self.rules.contains(ResolveFlags::NO_SYMLINKS) {
            return Err(Errno::LOOP);
        }
        let (caller, name) = (self.caller, link.file_name().unwrap_or_default());
        let text = match process_at(link) {
            Some(_) if self.rules.intersects(SCOPES | ResolveFlags::NO_MAGICLINKS) => {
                return Err(Errno::LOOP);
            }
            Some(process) if !self.may_look_into(process.cast_signed()) => {
                return Err(Errno::ACCESS);
            }
            Some(_) => return openat(parent, name, HANDLE, Mode::empty()).map(LinkTarget::Object),
            None if link == Path::new("/proc/self") => caller.process()?.to_string().into(),
            None if link == Path::new("/proc/thread-self") => {
                format!("{}/task/{}", caller.process()?, caller.thread).into()
            }
            None => text,
        };
        // The kernel refuses to follow a stranger's link in a directory like `/tmp`.
        if fstat(parent)?.st_mode & libc::S_ISVTX != 0
            && matches!(statat(parent, name, AtFlags::empty()), Err(Errno::ACCESS))
        {
            return Err(Errno::ACCESS);
        }
        if self.plan.current().projection().expects_no_link_at(link) {
            // The host has only just made this link, and the exclusion now leads elsewhere.
            self.plan.refresh();
        }
        Ok(LinkTarget::Text(text.into_os_string().into_encoded_bytes()))
    }
}

pub(in crate::linux::supervisor) fn file_kind(stat: &Stat) -> FileKind {
    match FileType::from_raw_mode(stat.st_mode) {
        FileType::RegularFile if stat.st_mode & 0o111 != 0 => FileKind::Program,
        FileType::RegularFile => FileKind::File,
        FileType::Directory => FileKind::Directory,
        FileType::Symlink => FileKind::Link,
        _ => FileKind::Special,
    }
}

/// The directories of a path, and its last name with any slashes after it.
fn split(text: &[u8]) -> (&[u8], &[u8]) {
    match without_slashes(text) {
        [] => (text, b"."),
        bare => text.split_at(
            bare.iter()
                .rposition(|byte| *byte == b'/')
                .map_or(0, |slash| slash + 1),
        ),
    }
}

fn without_slashes(text: &[u8]) -> &[u8] {
    &text[..text
        .iter()
        .rposition(|byte| *byte != b'/')
        .map_or(0, |last| last + 1)]
}
