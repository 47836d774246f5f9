//! Random arguments. One of the two runs is not confined, so paths must stay in the arena.

use std::ffi::{CString, OsStr};
use std::fs::File;
use std::io::ErrorKind;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use fastrand::Rng;

use crate::harness::calls::*;
use crate::harness::pick;
use crate::harness::walk::Walk;

const NOT_OPEN: i32 = 900;

pub(super) struct Dice {
    pub random: Rng,
    pub arena: PathBuf,
    pub files: Vec<File>,
}

impl Dice {
    pub(super) fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        pick(&mut self.random, choices)
    }

    pub(super) fn some_of(&mut self, flags: &[i32]) -> i32 {
        let chosen = flags.iter().filter(|_| self.random.u8(..7) == 0);
        chosen.fold(0, |all, flag| all | flag)
    }

    pub(super) fn mode(&mut self) -> u32 {
        self.pick(&[
            0o777, 0o777, 0o755, 0o755, 0o700, 0o666, 0o500, 0o300, 0o2775, 0o1777, 0o4755,
            0o170_755, 0,
        ])
    }

    pub(super) fn descriptor(&mut self) -> i32 {
        let open = self.files.iter().map(AsRawFd::as_raw_fd);
        self.pick(&open.chain([NOT_OPEN]).collect::<Vec<_>>())
    }

    pub(super) fn text(&mut self) -> CString {
        let mut text = match self.random.u8(..24) {
            0..3 => [self.arena.as_os_str().as_bytes(), b"/"].concat(),
            3 => b"/proc/self/cwd/".to_vec(),
            4 => format!("{}/", by_number(self.descriptor())).into(),
            5 | 6 => return CString::new(by_number(self.descriptor())).unwrap(),
            7 => return CString::default(),
            _ => Vec::new(),
        };
        for index in 0..self.pick(&[1, 1, 1, 1, 2, 2, 3]) {
            if index > 0 {
                text.extend(self.pick(&["/", "/", "/", "//"]).bytes());
            }
            text.extend(match self.random.u8(..16) {
                0 => self.pick(&[&b"\xff\n*"[..], b"a (deleted)", &[b'n'; 255], &[b'n'; 256]]),
                1 => b".",
                2 => b"..",
                _ => self.pick(&[b"a", b"a", b"b", b"c", b"d", b"e"]),
            });
        }
        text.extend((self.random.u8(..10) == 0).then_some(b'/'));
        CString::new(text).unwrap()
    }

    /// A path from the working directory, for a call that does or may not follow a last link.
    pub(super) fn path(&mut self, follows: bool) -> CString {
        loop {
            if let (AT_FDCWD, path) = self.at(follows) {
                return path;
            }
        }
    }

    /// The same, with the descriptor that it starts from.
    pub(super) fn at(&mut self, follows: bool) -> (i32, CString) {
        loop {
            let base = if self.random.u8(..6) == 0 {
                self.descriptor()
            } else {
                AT_FDCWD
            };
            let text = self.text();
            let start = if base == AT_FDCWD {
                "/proc/self/cwd".into()
            } else {
                by_number(base)
            };
            let spelled = Path::new(OsStr::from_bytes(text.as_bytes()));
            let path = Path::new(&start)
                .join(spelled)
                .components()
                .collect::<PathBuf>();
            let follows = follows || text.is_empty();
            if (base == NOT_OPEN && spelled.is_relative())
                || (self.stays(&path, true) && self.stays(&path, follows))
            {
                return (base, text);
            }
        }
    }

    fn stays(&self, path: &Path, follow: bool) -> bool {
        let walk = Walk::of(path, follow);
        let is_locked = |name: &PathBuf| {
            name.symlink_metadata()
                .is_err_and(|error| error.kind() == ErrorKind::PermissionDenied)
        };
        // From a descriptor, the kernel may be past a locked directory, where this walk is blind.
        let is_blind = walk.passed.iter().any(is_locked)
            && walk.passed.iter().any(|name| name.starts_with("/proc"));
        walk.real.starts_with(&self.arena) && walk.real != self.arena && !is_blind
    }
}
