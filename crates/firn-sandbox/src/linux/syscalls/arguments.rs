//! Copying a trapped call's arguments out of the caller.

use std::ffi::OsString;

use libc::{AT_EMPTY_PATH, AT_FDCWD, AT_SYMLINK_FOLLOW, AT_SYMLINK_NOFOLLOW};
use rustix::fs::{Mode, OFlags, ResolveFlags, Timespec, Timestamps, UTIME_NOW, XattrFlags};
use rustix::io::{Errno, Result};

use super::address::Address;
use super::call::{Change, KNOWN_OPEN_FLAGS, Open, TracingCall};
use super::spelling::{Spelled, Target};

pub(in crate::linux) const LONGEST_ATTRIBUTE: usize = 65_536;
const OPEN_HOW_BYTES: u64 = 24;
const LONGEST_OPEN_HOW: u64 = 4096;
/// From `RESOLVE_NO_XDEV` to `RESOLVE_CACHED`.
const KNOWN_RESOLVE_FLAGS: u32 = 0x3f;

/// The memory of the process that made a call.
pub(in crate::linux) trait Memory {
    /// The string at `address`, which is no longer than a path may be.
    fn text(&self, address: u64) -> Result<OsString>;
    fn read(&self, address: u64, into: &mut [u8]) -> Result<()>;
}

/// Each method fails as the kernel would on the same argument.
pub(super) struct Reader<'a>(pub(super) &'a dyn Memory);

impl Reader<'_> {
    pub(super) fn text(&self, address: u64) -> Result<OsString> {
        self.0.text(address)
    }

    pub(super) fn bytes(&self, address: u64, length: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        self.0.read(address, &mut bytes).map(|()| bytes)
    }

    pub(super) fn words<const N: usize>(&self, address: u64) -> Result<[u64; N]> {
        let mut words = [[0; 8]; N];
        self.0.read(address, words.as_flattened_mut())?;
        Ok(words.map(u64::from_ne_bytes))
    }

    pub(super) fn address(&self, address: u64, length: u64) -> Result<Address> {
        let length = usize::try_from(length as i32)
            .ok()
            .filter(|length| *length <= size_of::<libc::sockaddr_storage>());
        self.bytes(address, length.ok_or(Errno::INVAL)?)
            .map(Address)
    }

    pub(super) fn path(&self, base: u64, text: u64) -> Result<Spelled> {
        Ok(Spelled {
            base: base as i32,
            text: self.0.text(text)?,
        })
    }

    pub(super) fn plain(&self, text: u64) -> Result<Spelled> {
        self.path(AT_FDCWD as u64, text)
    }

    pub(super) fn followed(&self, text: u64) -> Result<Target> {
        Ok(Target::Path {
            path: self.plain(text)?,
            follow: true,
        })
    }

    pub(super) fn unfollowed(&self, text: u64) -> Result<Target> {
        Ok(Target::Path {
            path: self.plain(text)?,
            follow: false,
        })
    }

    pub(super) fn target(&self, base: u64, text: u64, flags: u64) -> Result<Target> {
        let flags = known(flags, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH)?;
        Ok(match self.path(base, text)? {
            path if path.text.is_empty() && flags & AT_EMPTY_PATH != 0 => {
                Target::Descriptor(path.base)
            }
            path => Target::Path {
                path,
                follow: flags & AT_SYMLINK_NOFOLLOW == 0,
            },
        })
    }

    /// The first name of `linkat`, which follows a link only if it is asked to.
    pub(super) fn linked(&self, base: u64, text: u64, flags: u64) -> Result<Target> {
        let flags = known(flags, AT_SYMLINK_FOLLOW | AT_EMPTY_PATH)?;
        let stop = match flags & AT_SYMLINK_FOLLOW {
            0 => AT_SYMLINK_NOFOLLOW,
            _ => 0,
        };
        self.target(base, text, ((flags & AT_EMPTY_PATH) | stop) as u64)
    }

    /// What a call that only looks is about. The kernel checks its other flags.
    pub(super) fn looked_at(&self, base: u64, text: u64, flags: u64) -> Result<Target> {
        self.target(
            base,
            text,
            flags & (AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) as u64,
        )
    }

    /// What `readlinkat` is about.
    pub(super) fn link(&self, base: u64, text: u64) -> Result<Target> {
        self.target(base, text, (AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) as u64)
    }

    /// The calls that set times take a null path to mean the descriptor.
    pub(super) fn timed(&self, base: u64, text: u64, flags: u64) -> Result<Target> {
        match (text, base as i32) {
            (0, descriptor) if descriptor != AT_FDCWD => {
                known(flags, 0).map(|_| Target::OpenFile(descriptor))
            }
            _ => self.target(base, text, flags),
        }
    }

    pub(super) fn times(&self, address: u64, nanoseconds_per_unit: i64) -> Result<Change> {
        if address == 0 {
            return Ok(times([0, UTIME_NOW, 0, UTIME_NOW]));
        }
        let [accessed, its_part, modified, part] = self.words(address)?.map(u64::cast_signed);
        let scaled = |part: i64| part.saturating_mul(nanoseconds_per_unit);
        Ok(times([accessed, scaled(its_part), modified, scaled(part)]))
    }

    /// The whole seconds of `utime`.
    #[cfg(target_arch = "x86_64")]
    pub(super) fn seconds(&self, address: u64) -> Result<Change> {
        if address == 0 {
            return self.times(0, 1);
        }
        let [accessed, modified] = self.words(address)?.map(u64::cast_signed);
        Ok(times([accessed, 0, modified, 0]))
    }

    pub(super) fn removal(&self, name: u64) -> Result<Change> {
        self.text(name).map(Change::RemoveAttribute)
    }

    pub(super) fn attribute(
        &self,
        name: u64,
        value: u64,
        length: u64,
        flags: u64,
    ) -> Result<Change> {
        let length = usize::try_from(length)
            .ok()
            .filter(|length| *length <= LONGEST_ATTRIBUTE)
            .ok_or(Errno::TOOBIG)?;
        let flags = XattrFlags::from_bits_retain(flags as u32);
        Ok(Change::SetAttribute {
            name: self.0.text(name)?,
            value: self.bytes(value, length)?,
            flags,
        })
    }

    pub(super) fn handler(&self, address: u64) -> Result<TracingCall> {
        let [handler, flags] = self.words(address)?;
        let is_none = [libc::SIG_DFL, libc::SIG_IGN].contains(&(handler as usize));
        Ok(TracingCall::SetHandler {
            restarts: is_none || flags & libc::SA_RESTART as u64 != 0,
        })
    }

    pub(super) fn open_how(&self, address: u64, size: u64) -> Result<Open> {
        let extension = size.checked_sub(OPEN_HOW_BYTES).ok_or(Errno::INVAL)?;
        if size > LONGEST_OPEN_HOW
            || self
                .bytes(address.wrapping_add(OPEN_HOW_BYTES), extension as usize)?
                .iter()
                .any(|byte| *byte != 0)
        {
            return Err(Errno::TOOBIG);
        }
        let [flags, mode, resolve] = self.words(address)?;
        // A newer kernel could act on another bit, and no decision would have allowed for it.
        let within = |word, all: u32| {
            let narrow = u32::try_from(word).ok();
            narrow.filter(|it| it & !all == 0).ok_or(Errno::INVAL)
        };
        let how = Open {
            flags: OFlags::from_bits_retain(within(flags, KNOWN_OPEN_FLAGS)?),
            mode: Mode::from_bits_retain(within(mode, 0o7777)?),
            resolve: ResolveFlags::from_bits_retain(within(resolve, KNOWN_RESOLVE_FLAGS)?.into()),
            is_in_memory: true,
        };
        let changes = how.creates() || how.is_nameless() || how.flags.contains(OFlags::TRUNC);
        match changes && how.resolve.contains(ResolveFlags::CACHED) {
            true => Err(Errno::AGAIN),
            false => Ok(how),
        }
    }
}

pub(super) fn known(flags: u64, all: i32) -> Result<i32> {
    Some(flags as i32)
        .filter(|flags| flags & !all == 0)
        .ok_or(Errno::INVAL)
}

fn times([accessed, its_part, modified, part]: [i64; 4]) -> Change {
    Change::Times(Timestamps {
        last_access: Timespec {
            tv_sec: accessed,
            tv_nsec: its_part,
        },
        last_modification: Timespec {
            tv_sec: modified,
            tv_nsec: part,
        },
    })
}
