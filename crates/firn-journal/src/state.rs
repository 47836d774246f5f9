//! All that undo restores of an object but its contents, and the stamp that tells of a change.

use std::cell::Cell;
use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;

use firn_grant::internal::recording::Identity;
use rustix::buffer::spare_capacity;
use rustix::fs::{
    self, AtFlags, CWD, FileType, Gid, Mode, OFlags, StatxFlags, StatxTimestamp, Timespec,
    Timestamps, Uid, XattrFlags,
};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::contents::{Contents, SMALL, Sample};
use crate::log::Time;
use crate::spot::{Spot, name_for};

/// The kernel's limit on one value, and on the list of names.
const LONGEST_ATTRIBUTE: usize = 1 << 16;
/// The system sets these, and a user may neither copy nor remove them.
const LABELS: &[u8] = b"security.";

const OVERLAY: fs::FsWord = 0x794c_7630;

type Attribute = (Box<[u8]>, Box<[u8]>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Kind {
    File,
    Directory,
    Link(Box<[u8]>),
    Special { format: u32, device: u64 },
}

/// A number is used again, so it goes with the time of birth, where the file system keeps that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Inode {
    pub(crate) number: u64,
    pub(crate) born: Time,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct State {
    pub(crate) kind: Kind,
    pub(crate) mode: u32,
    owner: (u32, u32),
    pub(crate) modified: Time,
    pub(crate) size: u64,
    pub(crate) links: u32,
    pub(crate) inode: Inode,
    /// Sorted. `None` if the mode keeps them from being read.
    pub(crate) attributes: Option<Box<[Attribute]>>,
    /// It can change when the machine starts again, so it is not stored.
    #[serde(skip)]
    device: u64,
    #[serde(skip)]
    pub(crate) changed: Time,
}

/// It has no inode or time of change, so a file that an undo has put back has its old stamp.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Stamp {
    pub(crate) shape: Shape,
    /// Of the kind, the mode, the owner and the attributes.
    description: u64,
    pub(crate) size: u64,
    /// Of a file or a link. Ordinary use changes that of anything else.
    pub(crate) modified: Option<Time>,
    pub(crate) sample: Option<Sample>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Shape {
    File,
    Directory,
    Link,
    Special,
}

impl Stamp {
    pub(crate) fn matches(&self, other: &Self) -> bool {
        let is_as_old = (self.size, self.modified) == (other.size, other.modified);
        self.description == other.description
            && match self.sample.zip(other.sample) {
                Some((ours @ Sample::Staged(_), theirs)) => ours == theirs,
                Some((ours, theirs)) => is_as_old && ours == theirs,
                None => is_as_old,
            }
    }

    pub(crate) fn describes(&self, state: &State) -> bool {
        self.description == state.stamp(None).description
    }

    pub(crate) fn is_of_an_index(&self) -> bool {
        matches!(self.sample, Some(Sample::Staged(_)))
    }

    /// Whether only the time differs. The stamps of large files cannot tell.
    pub(crate) fn matches_but_for_time(&self, other: &Self) -> bool {
        let modified = other.modified;
        self.size <= SMALL && Self { modified, ..*self }.matches(other)
    }
}

impl State {
    pub(crate) fn read(spot: &Spot) -> io::Result<Option<Self>> {
        match Self::of(spot) {
            Err(Errno::NOENT) => Ok(None),
            state => Ok(Some(state?)),
        }
    }

    fn of(spot: &Spot) -> rustix::io::Result<Self> {
        let (directory, name) = spot.parts();
        let wanted = StatxFlags::BASIC_STATS | StatxFlags::BTIME;
        let found = fs::statx(directory, name, AtFlags::SYMLINK_NOFOLLOW, wanted)?;
        let time = |it: StatxTimestamp| Time::new(it.tv_sec, it.tv_nsec);
        let device = fs::makedev(found.stx_dev_major, found.stx_dev_minor);
        let kind = match FileType::from_raw_mode(found.stx_mode.into()) {
            FileType::RegularFile => Kind::File,
            FileType::Directory => Kind::Directory,
            FileType::Symlink => Kind::Link(fs::readlinkat(directory, name, [])?.as_bytes().into()),
            format => Kind::Special {
                format: format.as_raw_mode(),
                device: fs::makedev(found.stx_rdev_major, found.stx_rdev_minor),
            },
        };
        Ok(Self {
            size: if kind == Kind::File {
                found.stx_size
            } else {
                0
            },
            kind,
            mode: u32::from(found.stx_mode) & 0o7777,
            owner: (found.stx_uid, found.stx_gid),
            modified: time(found.stx_mtime),
            links: found.stx_nlink,
            inode: Inode {
                number: found.stx_ino,
                born: match keeps_births(spot, device) {
                    true => time(found.stx_btime),
                    false => Time::default(),
                },
            },
            attributes: match attributes_at(spot) {
                Err(Errno::ACCESS) => None,
                attributes => Some(attributes?),
            },
            device,
            changed: time(found.stx_ctime),
        })
    }

    pub(crate) fn identity(&self) -> Identity {
        Identity {
            device: self.device,
            inode: self.inode.number,
        }
    }

    pub(crate) fn is_file(&self) -> bool {
        self.kind == Kind::File
    }

    pub(crate) fn is_directory(&self) -> bool {
        self.kind == Kind::Directory
    }

    pub(crate) fn is_older_than(&self, time: Time) -> bool {
        let born = Some(self.inode.born).filter(|it| *it != Time::default());
        born.unwrap_or(self.modified) < time
    }

    /// Whether a change through one name shows at another.
    pub(crate) fn has_other_names(&self) -> bool {
        self.links > 1 && !self.is_directory()
    }

    pub(crate) fn shape(&self) -> Shape {
        match self.kind {
            Kind::File => Shape::File,
            Kind::Directory => Shape::Directory,
            Kind::Link(_) => Shape::Link,
            Kind::Special { .. } => Shape::Special,
        }
    }

    /// Unlike stamps, this cannot be led to say yes by a crafted file.
    pub(crate) fn is_described_as(&self, other: &Self) -> bool {
        (&self.kind, self.mode, self.owner, &self.attributes)
            == (&other.kind, other.mode, other.owner, &other.attributes)
    }

    pub(crate) fn stamp(&self, sample: Option<Sample>) -> Stamp {
        // The stamp must not depend on whether they were read in spite of the mode.
        let attributes = self.attributes.as_ref().filter(|_| self.mode & 0o400 != 0);
        let description = (&self.kind, self.mode, self.owner, attributes);
        Stamp {
            shape: self.shape(),
            description: xxh3_64(&postcard::to_stdvec(&description).unwrap_or_default()),
            size: self.size,
            modified: matches!(self.kind, Kind::File | Kind::Link(_)).then_some(self.modified),
            sample,
        }
    }

    /// With a sample of the file that was found at `spot`, if it may be read.
    pub(crate) fn stamp_at(&self, spot: &Spot) -> Stamp {
        let sample = || Contents::at(spot, self).and_then(|it| it.sample()).ok();
        self.stamp(self.is_file().then(sample).flatten())
    }

    /// Whether the object that was found at `spot` has this stamp.
    pub(crate) fn bears(&self, stamp: &Stamp, spot: &Spot) -> bool {
        match stamp.sample {
            Some(_) => stamp.matches(&self.stamp_at(spot)),
            None => stamp.matches(&self.stamp(None)),
        }
    }

    /// Makes the object that was found at `spot` look like this, but for its contents.
    pub(crate) fn apply(&self, spot: &Spot, found: &Self) -> io::Result<()> {
        let object = spot.open(found.inode, OFlags::PATH)?;
        let name = name_for(&object);
        let set_mode = |mode| match self.kind {
            Kind::Link(_) => Ok(()),
            _ => fs::chmod(&name, Mode::from_raw_mode(mode)),
        };
        if found.owner != self.owner {
            let (user, group) = (Uid::from_raw(self.owner.0), Gid::from_raw(self.owner.1));
            // Only root may give a file away.
            let _ = fs::chown(&name, Some(user), Some(group))
                .or_else(|_| fs::chown(&name, None, Some(group)));
        }
        let differing = |wanted: &&[Attribute]| found.attributes.as_deref() != Some(wanted);
        let attributes = self.attributes.as_deref().filter(differing);
        if let Some(wanted) = attributes {
            set_mode(found.mode | 0o600)?;
            for (stray, _) in attributes_at(spot)? {
                fs::removexattr(&name, OsStr::from_bytes(&stray))?;
            }
            // An access list sets the mode too, which the others need as it is. It sorts first.
            for (key, value) in wanted.iter().rev() {
                fs::setxattr(&name, OsStr::from_bytes(key), value, XattrFlags::empty())?;
            }
        }
        if attributes.is_some() || (found.mode, found.owner) != (self.mode, self.owner) {
            set_mode(self.mode)?;
        }
        let times = Timestamps {
            last_access: Timespec {
                tv_sec: 0,
                tv_nsec: fs::UTIME_OMIT,
            },
            last_modification: self.modified.into(),
        };
        Ok(fs::utimensat(CWD, &name, &times, AtFlags::empty())?)
    }
}

/// On an overlay, as in a container, a file is born again when it first changes.
fn keeps_births(spot: &Spot, device: u64) -> bool {
    thread_local!(static LAST: Cell<Option<(u64, bool)>> = const { Cell::new(None) });
    let (directory, name) = spot.parts();
    let open = || {
        fs::openat(
            directory,
            name,
            OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC,
            Mode::empty(),
        )
    };
    let ask = || {
        !open()
            .and_then(fs::fstatfs)
            .is_ok_and(|it| it.f_type == OVERLAY)
    };
    let known = LAST.get().filter(|(last, _)| *last == device);
    let answer = known.map_or_else(ask, |(_, answer)| answer);
    LAST.set(Some((device, answer)));
    answer
}

fn attributes_at(spot: &Spot) -> rustix::io::Result<Box<[Attribute]>> {
    let has_none = |path| matches!(fs::llistxattr_query(path), Ok(0) | Err(Errno::NOTSUP));
    if has_none(spot.former_path()) || has_none(spot.spelling()) {
        return Ok(Box::default());
    }
    let path = &spot.spelling();
    let (mut names, mut all) = (Vec::with_capacity(LONGEST_ATTRIBUTE), Vec::new());
    fs::llistxattr(path, spare_capacity(&mut names))?;
    let names = names.split(|byte| *byte == 0);
    for name in names.filter(|name| !name.is_empty() && !name.starts_with(LABELS)) {
        let mut value = Vec::with_capacity(LONGEST_ATTRIBUTE);
        match fs::lgetxattr(path, OsStr::from_bytes(name), spare_capacity(&mut value)) {
            Err(Errno::NODATA) => {}
            read => all.push(read.map(|_| (name.into(), value.as_slice().into()))?),
        }
    }
    all.sort();
    Ok(all.into())
}
