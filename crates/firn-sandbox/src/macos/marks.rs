//! The two files by which a launch's sandbox is recognised, from inside and from outside.

use std::ffi::{CString, c_int};
use std::fs;
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use rustix::process::Pid;

use super::libsandbox::may_read;
use crate::seatbelt::LaunchDirectory;

/// macOS gives out no more process ids than this.
const MOST_PROCESSES: usize = 100_000;

#[derive(Clone)]
pub(super) struct MarkerFiles {
    badge: CString,
    canary: CString,
}

impl MarkerFiles {
    /// Writing each also shows that, unconfined, it opens.
    pub(super) fn create(launch_directory: &LaunchDirectory) -> io::Result<Self> {
        let create = |path: PathBuf| -> io::Result<_> {
            fs::write(&path, "")?;
            Ok(CString::new(path.into_os_string().into_vec())?)
        };
        Ok(Self {
            badge: create(launch_directory.badge())?,
            canary: create(launch_directory.canary())?,
        })
    }

    /// Whether the kernel holds the calling process to the profile's rules for them.
    pub(super) fn bind_this_process(&self) -> bool {
        let open = |path: &CString, mode| {
            rustix::fs::open(path.as_c_str(), mode | OFlags::CLOEXEC, Mode::empty())
        };
        let refused = |path, mode| matches!(open(path, mode), Err(Errno::PERM));
        open(&self.badge, OFlags::RDONLY).is_ok()
            && refused(&self.badge, OFlags::WRONLY)
            && refused(&self.canary, OFlags::RDONLY)
    }

    /// The processes in the sandbox.
    pub(super) fn members(&self) -> Vec<Pid> {
        let mut ids: Vec<c_int> = vec![0; MOST_PROCESSES];
        let bytes = size_of_val(&*ids) as c_int;
        // SAFETY: the buffer holds `bytes` bytes.
        let count = unsafe { libc::proc_listallpids(ids.as_mut_ptr().cast(), bytes) };
        let listed = ids.iter().take(count.try_into().unwrap_or(0));
        listed
            .filter_map(|id| Pid::from_raw(*id))
            .filter(|pid| self.identify(*pid))
            .collect()
    }

    /// A process can leave its group, session and parent, but not its sandbox.
    fn identify(&self, pid: Pid) -> bool {
        may_read(pid, &self.canary) == Some(false) && may_read(pid, &self.badge) == Some(true)
    }
}
