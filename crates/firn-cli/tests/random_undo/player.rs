//! The program that makes the random calls. Most of them fail, which is tried too.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;

use fastrand::Rng;
use rustix::fs::{
    AtFlags, CWD, FallocateFlags, FileType, Mode, OFlags, RenameFlags, Timespec, Timestamps,
    XattrFlags, chmod, fallocate, fchmod, fsetxattr, futimens, linkat, lremovexattr, lsetxattr,
    mknodat, open, renameat_with, utimensat,
};

pub(crate) const WORD: &str = "play";

const DIRECTORIES: [&str; 8] = [".", ".", ".", "d", "d", "e", "d/e", "e/d"];
const NAMES: [&str; 5] = ["a", "b", "c", "d", "e"];
const MODES: [u32; 10] = [
    0, 0o200, 0o300, 0o444, 0o555, 0o600, 0o644, 0o755, 0o755, 0o1777,
];

pub(crate) fn is_wanted() -> bool {
    std::env::args().nth(1).is_some_and(|word| word == WORD)
}

/// Its arguments are a seed, a number of calls, and any unrecorded directories that it may use.
pub(crate) fn main() {
    let mut words = std::env::args().skip(2);
    let mut number = || words.next().unwrap().parse().unwrap();
    let (seed, calls): (u64, u64) = (number(), number());
    // Sandboxes that race there can make firn blame another program, and so leave a path alone.
    let elsewhere: Vec<_> = words
        .map(|directory| format!("{directory}/{seed}"))
        .collect();
    elsewhere.iter().for_each(|it| fs::create_dir(it).unwrap());
    let mut player = Player {
        dice: Rng::with_seed(seed),
        elsewhere,
        open: Vec::new(),
    };
    for _ in 0..calls {
        let _ = player.call();
    }
}

struct Player {
    dice: Rng,
    elsewhere: Vec<String>,
    open: Vec<File>,
}

impl Player {
    fn pick<T: Copy>(&mut self, all: &[T]) -> T {
        all[self.dice.usize(..all.len())]
    }

    fn path(&mut self) -> String {
        let name = self.pick(&NAMES);
        match self.dice.choice(&self.elsewhere) {
            Some(directory) if self.dice.u8(..8) == 0 => format!("{directory}/{name}"),
            _ => format!("{}/{name}", self.pick(&DIRECTORIES)),
        }
    }

    /// Some are too long for the log.
    fn bytes(&mut self) -> Vec<u8> {
        let length = self.pick(&[0, 4, 4, 4, 9, 5000, 90_000]);
        vec![self.dice.alphabetic() as u8; length]
    }

    fn mode(&mut self) -> Mode {
        Mode::from_raw_mode(self.pick(&MODES))
    }

    fn times(&mut self) -> Timestamps {
        let time = Timespec {
            tv_sec: self.pick(&[1_000_000_000, 1_500_000_000]),
            tv_nsec: 7,
        };
        Timestamps {
            last_access: time,
            last_modification: time,
        }
    }

    fn open(&mut self, path: &str, flags: OFlags) -> io::Result<File> {
        Ok(open(path, flags | OFlags::NONBLOCK, Mode::from_raw_mode(0o644))?.into())
    }

    fn call(&mut self) -> io::Result<()> {
        let (path, other) = (self.path(), self.path());
        let attribute = self.pick(&["user.x", "user.y"]);
        match self.dice.u8(..30) {
            0..4 => {
                let how =
                    self.pick(&[OFlags::TRUNC, OFlags::APPEND, OFlags::EXCL, OFlags::empty()]);
                let file = self.open(&path, OFlags::WRONLY | OFlags::CREATE | how)?;
                file.write_all_at(&self.bytes(), 0)?;
            }
            4..6 => {
                let nameless = OFlags::RDWR | OFlags::TMPFILE;
                let truncating = OFlags::RDONLY | OFlags::TRUNC;
                let flags = self.pick(&[
                    OFlags::RDONLY,
                    OFlags::RDWR,
                    OFlags::RDWR,
                    nameless,
                    truncating,
                ]);
                let file = self.open(&path, flags)?;
                self.open.push(file);
            }
            6..8 => fs::create_dir(path)?,
            8 => fs::remove_dir(path)?,
            9 => fs::remove_dir_all(path)?,
            10..12 => fs::remove_file(path)?,
            12..16 => {
                let (plain, exchange) = (RenameFlags::empty(), RenameFlags::EXCHANGE);
                let flags = self.pick(&[plain, plain, exchange, RenameFlags::NOREPLACE]);
                renameat_with(CWD, path, CWD, other, flags)?;
            }
            16..18 => fs::hard_link(path, other)?,
            18 => std::os::unix::fs::symlink(self.pick(&NAMES), path)?,
            19 if self.dice.bool() => mknodat(CWD, path, FileType::Fifo, Mode::RWXU, 0)?,
            19 => lremovexattr(path, attribute)?,
            20 => chmod(path, self.mode())?,
            21 => utimensat(CWD, path, &self.times(), AtFlags::SYMLINK_NOFOLLOW)?,
            22 => lsetxattr(path, attribute, other.as_bytes(), XattrFlags::empty())?,
            _ if self.open.is_empty() => {}
            _ => {
                let file = self.open.swap_remove(self.dice.usize(..self.open.len()));
                let done = self.call_on(&file, &path, attribute);
                self.open.extend((self.dice.u8(..4) != 0).then_some(file));
                done?;
            }
        }
        Ok(())
    }

    /// The file may have been moved or removed since it was opened.
    fn call_on(&mut self, file: &File, path: &str, attribute: &str) -> io::Result<()> {
        let again = format!("/proc/self/fd/{}", file.as_raw_fd());
        let hole = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
        match self.dice.u8(..9) {
            0 | 1 => file.write_all_at(&self.bytes(), self.pick(&[0, 2, 40_000]))?,
            2 => file.set_len(self.pick(&[0, 3, 200_000]))?,
            3 => fallocate(file, hole, self.pick(&[0, 36_864]), 4096)?,
            4 => fchmod(file, self.mode())?,
            5 => futimens(file, &self.times())?,
            6 => fsetxattr(file, attribute, b"open", XattrFlags::empty())?,
            7 => self
                .open(&again, OFlags::WRONLY)?
                .write_all_at(&self.bytes(), 1)?,
            _ => linkat(CWD, again, CWD, path, AtFlags::SYMLINK_FOLLOW)?,
        }
        Ok(())
    }
}
