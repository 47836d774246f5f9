//! The `/proc` directories of the thread that is making one call after another.
//!
//! Walking to them costs more than most calls do. They stay with their thread, so if its id has
//! gone to another, a look-up in them fails, and never finds a stranger's file.

use std::os::fd::OwnedFd;
use std::path::Path;
use std::sync::Mutex;

use rustix::fs::{Mode, OFlags, openat};
use rustix::path::DecInt;

/// Opening them pays only for a thread that goes on calling.
const CALLS_IN_A_ROW: u32 = 8;

#[derive(Default)]
pub(super) struct BusyThread(Mutex<Streak>);

#[derive(Default)]
struct Streak {
    thread: i32,
    calls: u32,
    /// Its own directory, and that of its descriptors.
    directories: Option<(OwnedFd, OwnedFd)>,
}

impl BusyThread {
    /// The object behind a descriptor, or the working directory for `AT_FDCWD`. `None` means only
    /// that it must be looked up the long way.
    pub(super) fn object(&self, procfs: &OwnedFd, thread: i32, descriptor: i32) -> Option<OwnedFd> {
        let mut streak = self.0.try_lock().ok()?;
        if streak.thread != thread {
            *streak = Streak {
                thread,
                ..Streak::default()
            };
        }
        streak.calls = streak.calls.saturating_add(1);
        if streak.calls == CALLS_IN_A_ROW {
            let own = handle(procfs, DecInt::new(thread).as_ref())?;
            let descriptors = handle(&own, "fd".as_ref())?;
            streak.directories = Some((own, descriptors));
        }
        let (own, descriptors) = streak.directories.as_ref()?;
        let object = match descriptor {
            libc::AT_FDCWD => handle(own, "cwd".as_ref()),
            _ => handle(descriptors, DecInt::new(descriptor).as_ref()),
        };
        if object.is_none() {
            *streak = Streak::default();
        }
        object
    }
}

fn handle(directory: &OwnedFd, name: &Path) -> Option<OwnedFd> {
    openat(
        directory,
        name,
        OFlags::PATH | OFlags::CLOEXEC,
        Mode::empty(),
    )
    .ok()
}
