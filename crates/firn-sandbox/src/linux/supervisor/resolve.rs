//! Walking a path as the caller would, to a descriptor and the real path that it stands for.
//!
//! A verdict on that path stays true while the call is performed: no confined program can move a
//! directory into or out of an exclusion.

use std::ffi::{OsStr, OsString};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use firn_grant::internal::enforcer::within;
use rustix::fs::{AtFlags, CWD, Mode, OFlags, ResolveFlags, Stat, fstat, openat, openat2, statat};
use rustix::io::{Errno, Result};

use super::Case;
use super::call::{Spelled, Target};
use super::open::Open;
use super::system_files::process_at;
use crate::linux::paths::{Identity, pin, read_link};

const MOST_LINKS: u32 = 40;
const HANDLE: OFlags = OFlags::PATH.union(OFlags::CLOEXEC);
const DIRECTORY: OFlags = HANDLE.union(OFlags::DIRECTORY);
/// The kernel can apply these to the directories of a path only if it walks them all at once.
const SCOPES: ResolveFlags = ResolveFlags::BENEATH
    .union(ResolveFlags::IN_ROOT)
    .union(ResolveFlags::NO_XDEV);

/// A name in a directory. It may not exist.
pub(super) struct Named {
    pub(super) parent: OwnedFd,
    /// With its trailing slash, if it was spelled with one.
    pub(super) name: OsString,
    pub(super) path: PathBuf,
    /// Whether it was reached without a link or a `..`.
    pub(super) literal: bool,
}

pub(super) enum Found {
    Named(Named),
    /// Reached through a descriptor. A pipe, a socket or a memory file has no path.
    Object(OwnedFd, Option<PathBuf>),
}

impl Named {
    pub(super) fn has_slash(&self) -> bool {
        self.name.as_bytes().ends_with(b"/")
    }

    /// What has the name now, without following it.
    pub(super) fn stat(&self) -> Result<Stat> {
        statat(
            &self.parent,
            without_slashes(self.name.as_bytes()),
            AtFlags::SYMLINK_NOFOLLOW,
        )
    }
}

impl Found {
    pub(super) fn path(&self) -> Option<&Path> {
        match self {
            Self::Named(named) => Some(&named.path),
            Self::Object(_, path) => path.as_deref(),
        }
    }

    /// The object or its parent.
    pub(super) fn anchor(&self) -> BorrowedFd<'_> {
        match self {
            Self::Named(Named { parent: anchor, .. }) | Self::Object(anchor, _) => anchor.as_fd(),
        }
    }

    /// A handle on the object itself, even if that is a link.
    pub(super) fn pin(&self) -> Result<OwnedFd> {
        match self {
            Self::Named(Named { parent, name, .. }) => openat2(
                parent,
                name,
                HANDLE | OFlags::NOFOLLOW,
                Mode::empty(),
                ResolveFlags::NO_SYMLINKS,
            ),
            Self::Object(object, _) => rustix::io::fcntl_dupfd_cloexec(object, 0),
        }
    }
}

impl Case<'_> {
    /// For calls that act on a name, and never follow it.
    pub(super) fn name(&self, spelled: &Spelled) -> Result<Named> {
        let base = self.base(spelled, ResolveFlags::empty())?;
        let (directory, name) = split(spelled.text.as_bytes());
        Walk::new(self, ResolveFlags::empty()).named(base, directory, name)
    }

    pub(super) fn find(&self, target: &Target) -> Result<Found> {
        match target {
            Target::Path { path, follow } => self.look_up(path, *follow),
            Target::OpenFile(descriptor) if !self.caller.has_open(*descriptor) => Err(Errno::BADF),
            Target::Descriptor(descriptor) | Target::OpenFile(descriptor) => {
                self.object(self.caller.object(*descriptor)?)
            }
        }
    }

    pub(super) fn look_up(&self, spelled: &Spelled, follow: bool) -> Result<Found> {
        let rules = ResolveFlags::empty();
        Walk::new(self, rules).find(self.base(spelled, rules)?, spelled.text.as_bytes(), follow)
    }

    pub(super) fn look_up_to_open(&self, open: &Open) -> Result<Found> {
        let mut walk = Walk {
            creates: open.creates(),
            ..Walk::new(self, open.resolve)
        };
        walk.find(
            self.base(&open.path, open.resolve)?,
            open.path.text.as_bytes(),
            open.follows(),
        )
    }

    fn base(
        &self,
        Spelled { base, text }: &Spelled,
        rules: ResolveFlags,
    ) -> Result<Option<OwnedFd>> {
        match text.as_bytes() {
            [] => Err(Errno::NOENT),
            [b'/', ..] if !rules.contains(ResolveFlags::IN_ROOT) => Ok(None),
            _ => self.caller.object(*base).map(Some),
        }
    }

    fn object(&self, object: OwnedFd) -> Result<Found> {
        let shown = self.real_path(object.as_fd())?;
        let path = match shown.as_os_str().as_bytes().strip_suffix(b" (deleted)") {
            Some(unlinked) if pin(&shown).and_then(Identity::of_fd) != Identity::of_fd(&object) => {
                (!unlinked.starts_with(b"/memfd:")).then(|| OsStr::from_bytes(unlinked).into())
            }
            _ => shown.is_absolute().then_some(shown),
        };
        Ok(Found::Object(object, path))
    }

    fn real_path(&self, object: BorrowedFd<'_>) -> Result<PathBuf> {
        let path_of = |object: BorrowedFd<'_>| self.supervisor.procfs.path_of(object);
        let (mut path, mut above) = (path_of(object), None::<OwnedFd>);
        // No entry of a policy is that long, so any name under the nearest ancestor is judged alike.
        while path == Err(Errno::NAMETOOLONG) {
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
}

struct Walk<'a> {
    case: &'a Case<'a>,
    /// What an `openat2` asked for.
    rules: ResolveFlags,
    /// Whether the last name may become a file.
    creates: bool,
    links: u32,
}

enum Lead {
    Text(Vec<u8>),
    /// The links in a process's directory lead straight to an object.
    Object(OwnedFd),
}

impl<'a> Walk<'a> {
    fn new(case: &'a Case<'a>, rules: ResolveFlags) -> Self {
        Self {
            case,
            rules,
            creates: false,
            links: 0,
        }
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
        let named = self.named(base, directory, name)?;
        if self.creates && named.has_slash() {
            // The kernel says so before it looks at the name.
            return statat(&named.parent, c".", AtFlags::empty()).and(Err(Errno::ISDIR));
        }
        let (bare, slash) = name.split_at(without_slashes(name).len());
        let link = (follow || !slash.is_empty())
            .then(|| read_link(&named.parent, OsStr::from_bytes(bare).as_ref()));
        let Some(Ok(link)) = link else {
            return Ok(Found::Named(named));
        };
        match self.follow(named.parent.as_fd(), &named.path, link)? {
            Lead::Object(object) => self.case.object(object),
            Lead::Text(text) if text.starts_with(b"/") => {
                self.find(scope, &[&text, slash].concat(), true)
            }
            Lead::Text(text) if self.rules.intersects(SCOPES) => {
                self.find(scope, &[directory, &text, slash].concat(), true)
            }
            Lead::Text(text) => self.find(Some(named.parent), &[&text, slash].concat(), true),
        }
    }

    fn named(&mut self, base: Option<OwnedFd>, directory: &[u8], name: &[u8]) -> Result<Named> {
        let (absolute, links) = (base.is_none(), self.links);
        let parent = match (base, directory) {
            (Some(base), []) => base,
            (base, _) => self.directory(base.as_ref().map_or(CWD, AsFd::as_fd), directory)?,
        };
        let spelling = Path::new(OsStr::from_bytes(directory));
        let direct = self.links == links
            && !spelling
                .components()
                .any(|part| part == Component::ParentDir);
        let mut path = match absolute && direct && !self.rules.intersects(SCOPES) {
            true => spelling.components().collect(),
            false => self.case.real_path(parent.as_fd())?,
        };
        match without_slashes(name) {
            b"." => {}
            b".." => drop(path.pop()),
            name => path.push(OsStr::from_bytes(name)),
        }
        Ok(Named {
            parent,
            name: OsStr::from_bytes(name).into(),
            path,
            literal: direct && self.links == 0,
        })
    }

    fn directory(&mut self, base: BorrowedFd<'_>, text: &[u8]) -> Result<OwnedFd> {
        if self.rules.intersects(SCOPES) {
            return openat2(
                base,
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
        match enter(base, text) {
            Err(Errno::LOOP) => {}
            entered => return entered,
        }
        // Up to the first link, through it, and on.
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
        let path = self.case.real_path(parent)?.join(name);
        // If it has just stopped being a link, it leads to itself.
        let text = read_link(parent, name).unwrap_or_else(|_| name.into());
        let beyond = match self.follow(parent, &path, text)? {
            Lead::Text(text) => self.directory(parent, &text)?,
            Lead::Object(object) => object,
        };
        self.directory(beyond.as_fd(), &[b".", rest].concat())
    }

    fn follow(&mut self, parent: BorrowedFd<'_>, link: &Path, text: PathBuf) -> Result<Lead> {
        self.links += 1;
        if self.links > MOST_LINKS || self.rules.contains(ResolveFlags::NO_SYMLINKS) {
            return Err(Errno::LOOP);
        }
        let (caller, name) = (&self.case.caller, link.file_name().unwrap_or_default());
        let text = match process_at(link) {
            Some(_) if self.rules.intersects(SCOPES | ResolveFlags::NO_MAGICLINKS) => {
                return Err(Errno::LOOP);
            }
            Some(process) if !self.case.is_family(process) => return Err(Errno::ACCESS),
            Some(_) => return openat(parent, name, HANDLE, Mode::empty()).map(Lead::Object),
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
        let bounds = self.case.bounds;
        if bounds
            .projection()
            .exclusions()
            .iter()
            .any(|exclusion| within(link, exclusion.real()))
        {
            // The host has only just made this link, and the exclusion now leads elsewhere.
            bounds.refresh();
        }
        Ok(Lead::Text(text.into_os_string().into_encoded_bytes()))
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
