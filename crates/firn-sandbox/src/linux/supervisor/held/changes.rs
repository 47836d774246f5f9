//! A resolved call, in the holder's terms.

use firn_grant::internal::enforcer::triggers::{Change, Found};
use rustix::fs::{FileType, OFlags, RenameFlags, fstat};

use crate::linux::decide::{Lookup, Peer, Place, Resolved, Zone};
use crate::linux::supervisor::handle::Handle;
use crate::linux::syscalls::{self, New};

const ACCESS_LISTS: &[u8] = b"system.posix_acl_";

fn place(lookup: &Lookup<Handle>) -> Option<&Place<Handle>> {
    let place = lookup.inside.as_ref().ok();
    place.filter(|place| place.zone != Zone::Nameless)
}

/// What the call would make, if it makes a name.
pub(super) fn made_by(resolved: &Resolved<'_, Handle>) -> Found {
    match resolved {
        Resolved::Make(_, New::Directory(_)) => Found::Directory,
        Resolved::Make(_, New::Symlink(text)) => Found::Link(text.into()),
        Resolved::Make(
            _,
            New::Node {
                kind: None | Some(FileType::RegularFile),
                ..
            },
        ) => Found::File,
        _ => Found::Special,
    }
}

/// `None` for a call that changes nothing that a tool would notice.
pub(super) fn change_of<'a>(
    resolved: &'a Resolved<'_, Handle>,
    made: &'a Found,
) -> Option<Change<'a>> {
    let path = |lookup| place(lookup).map(|place| &*place.path);
    Some(match resolved {
        Resolved::Open(_, how) if how.is_nameless() => return None,
        Resolved::Open(file, how)
            if how.writes() || (how.creates() && place(file)?.found.is_err()) =>
        {
            (how.creates() || place(file)?.found.is_ok()).then_some(())?;
            Change::Write {
                path: path(file)?,
                is_exclusive: how.is_exclusive(),
                appends: how.flags.contains(OFlags::APPEND) && !how.flags.contains(OFlags::TRUNC),
            }
        }
        Resolved::Make(name, _) | Resolved::Bind(_, _, Peer::Named(name)) => {
            Change::Make(path(name)?, made)
        }
        Resolved::Link { from, to } => Change::Link {
            from: &from.inside.as_ref().ok()?.path,
            to: path(to)?,
        },
        Resolved::Remove(name, _) => Change::Remove(path(name)?),
        Resolved::Rename {
            from, to, flags, ..
        } if flags.contains(RenameFlags::EXCHANGE) => Change::Exchange(path(from)?, path(to)?),
        Resolved::Rename { from, to, .. } => Change::Rename {
            from: path(from)?,
            to: path(to)?,
        },
        Resolved::Change(object, syscalls::Change::Length(_)) => Change::Truncate(path(object)?),
        Resolved::Change(object, syscalls::Change::Mode(new)) => Change::Mode {
            path: path(object)?,
            old: fstat(&place(object)?.handle.anchor).map_or(0, |it| it.st_mode & 0o7777),
            new: new.bits(),
        },
        Resolved::Change(object, syscalls::Change::SetAttribute { name, .. })
            if name.as_encoded_bytes().starts_with(ACCESS_LISTS) =>
        {
            Change::AccessList(path(object)?)
        }
        _ => return None,
    })
}

/// Whether it could make a directory unsearchable, and so hide a role from a holder that is looking.
pub(super) fn may_close_a_directory(resolved: &Resolved<'_, Handle>) -> bool {
    match resolved {
        Resolved::Change(_, syscalls::Change::Times(_)) => false,
        Resolved::Change(object, _) => place(object).is_some_and(Place::is_directory),
        _ => false,
    }
}

/// The error with which the kernel would refuse the call before it changed anything. The holder
/// must not take such a call for done.
pub(super) fn is_bound_to_fail(resolved: &Resolved<'_, Handle>) -> Option<rustix::io::Errno> {
    use rustix::fs::AtFlags;
    use rustix::io::Errno;
    match resolved {
        Resolved::Remove(name, flags) => {
            let name = place(name).filter(|it| it.found.is_ok())?;
            match (name.is_directory(), flags.contains(AtFlags::REMOVEDIR)) {
                (true, false) => Some(Errno::ISDIR),
                (false, true) => Some(Errno::NOTDIR),
                _ => None,
            }
        }
        Resolved::Rename {
            from, to, flags, ..
        } => {
            if let Err(errno) = place(from)?.found {
                return Some(errno);
            }
            let is_taken = place(to)?.found.is_ok();
            (flags.contains(RenameFlags::NOREPLACE) && is_taken).then_some(Errno::EXIST)
        }
        _ => None,
    }
}
