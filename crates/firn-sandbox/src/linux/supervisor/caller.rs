//! The thread that made a trapped call: its memory, its descriptors and its state.

use std::ffi::{OsString, c_void};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use firn_process::descendants;
use rustix::fs::{AtFlags, Dir, Mode, OFlags, fcntl_getfl, openat, statat};
use rustix::io::{Errno, Result};
use rustix::path::DecInt;
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};
use rustix::thread::{CapabilitySet, capabilities};

use super::busy_thread::BusyThread;
use super::listener::{Listener, Notification};
use crate::linux::paths::{checked, pin, pin_under, read_link};
use crate::linux::syscalls::{Memory, RawCall};

const PATH_MAX: usize = libc::PATH_MAX as usize;
/// Most paths fit in one read of this size, and no page is smaller, so none crosses into a gap.
const CHUNK: usize = 512;

/// `/proc`, held open because it is walked on every call.
pub(super) struct Procfs {
    root: OwnedFd,
    own_descriptors: OwnedFd,
    busy_thread: BusyThread,
}

pub(super) struct Caller<'a> {
    procfs: &'a Procfs,
    listener: &'a Listener,
    pub(super) id: u64,
    pub(super) thread: i32,
    pub(super) call: RawCall,
}

/// The text of `/proc/N/status`.
pub(super) struct Status(String);

impl Procfs {
    pub(super) fn open() -> Result<Self> {
        Self::at(pin(Path::new("/proc"))?)
    }

    /// The one that commands see, if `root` is their `/`.
    pub(super) fn under(root: impl AsFd) -> Result<Self> {
        Self::at(pin_under(root, Path::new("/proc"))?)
    }

    fn at(root: OwnedFd) -> Result<Self> {
        let own_descriptors = openat(
            &root,
            c"self/fd",
            OFlags::PATH | OFlags::CLOEXEC,
            Mode::empty(),
        )?;
        Ok(Self {
            root,
            own_descriptors,
            busy_thread: BusyThread::default(),
        })
    }

    /// Yama can forbid a process to read even its own descendants.
    pub(super) fn may_read_callers(&self) -> bool {
        match self
            .read("sys/kernel/yama/ptrace_scope")
            .as_deref()
            .map(str::trim)
        {
            Ok("2") => capabilities(None)
                .is_ok_and(|held| held.effective.contains(CapabilitySet::SYS_PTRACE)),
            Ok("3") => false,
            _ => true,
        }
    }

    pub(super) fn path_of(&self, object: BorrowedFd<'_>) -> Result<PathBuf> {
        read_link(&self.own_descriptors, DecInt::from_fd(object).as_ref())
    }

    /// The flags of the descriptor that `link` stands for, if that is open on `object` and is more
    /// than a handle. One read gives all that, as another descriptor may take its number at any time.
    pub(super) fn flags_on(&self, link: &Path, object: BorrowedFd<'_>) -> Option<OFlags> {
        let info = |name: &str| self.read(name).map(Status).ok();
        let identity = |info: &Status| {
            info.number("mnt_id", 10)
                .ok()
                .zip(info.number("ino", 10).ok())
        };
        let theirs = info(&link.to_str()?.replace("/fd/", "/fdinfo/"))?;
        let own = info(&format!("self/fdinfo/{}", DecInt::from_fd(object).as_str()))?;
        let flags = OFlags::from_bits_retain(theirs.number("flags", 8).ok()? as u32);
        (!flags.contains(OFlags::PATH) && identity(&theirs)? == identity(&own)?).then_some(flags)
    }

    /// The flags that one of a thread's descriptors was opened with.
    pub(super) fn flags_of(&self, thread: i32, descriptor: i32) -> Result<OFlags> {
        let info = self.about(thread, descriptor)?;
        Ok(OFlags::from_bits_retain(info.number("flags", 8)? as u32))
    }

    pub(super) fn about(&self, thread: i32, descriptor: i32) -> Result<Status> {
        self.read(&format!("{thread}/fdinfo/{descriptor}"))
            .map(Status)
    }

    /// Every thread of the process that `thread` belongs to.
    pub(super) fn threads_beside(&self, thread: i32) -> Result<Vec<i32>> {
        let tasks = format!("{thread}/task");
        let tasks = Dir::new(openat(&self.root, tasks, OFlags::CLOEXEC, Mode::empty())?)?;
        let id = |entry: rustix::fs::DirEntry| entry.file_name().to_str().ok()?.parse().ok();
        Ok(tasks.flatten().filter_map(id).collect())
    }

    /// The keeper's child that a thread descends from or belongs to.
    fn eldest_of(&self, mut thread: i32) -> Option<u64> {
        let keeper = u64::from(std::process::id());
        loop {
            let status = self.status(thread).ok()?;
            match status.number("PPid", 10).ok()? {
                parent if parent == keeper => return status.number("Tgid", 10).ok(),
                parent => thread = parent as i32,
            }
        }
    }

    /// Whether a thread is stopped for its tracer, and not on its way into or out of a call. It
    /// stays so until that tracer resumes it.
    pub(super) fn is_held_between_calls(&self, thread: i32) -> bool {
        let call = || self.read(&format!("{thread}/syscall"));
        (self.status(thread)).is_ok_and(|status| status.0.contains("\nState:\tt"))
            && call().is_ok_and(|call| call.starts_with("-1 "))
    }

    pub(super) fn status(&self, thread: i32) -> Result<Status> {
        self.read(&format!("{thread}/status")).map(Status)
    }

    /// The object behind one of a thread's descriptors, or its working directory for `AT_FDCWD`.
    pub(super) fn object(&self, thread: i32, descriptor: i32) -> Result<OwnedFd> {
        openat(
            &self.root,
            link_to(thread, descriptor),
            OFlags::PATH | OFlags::CLOEXEC,
            Mode::empty(),
        )
    }

    pub(super) fn write(&self, name: &str, text: &str) -> Result<()> {
        let flags = OFlags::WRONLY | OFlags::CLOEXEC;
        let file = openat(&self.root, name, flags, Mode::empty())?;
        rustix::io::write(file, text.as_bytes()).map(drop)
    }

    pub(super) fn read(&self, name: &str) -> Result<String> {
        let text = self.read_bytes(name)?;
        Ok(String::from_utf8_lossy(&text).into_owned())
    }

    pub(super) fn read_bytes(&self, name: &str) -> Result<Vec<u8>> {
        let file = openat(&self.root, name, OFlags::CLOEXEC, Mode::empty())?;
        let mut text = Vec::with_capacity(4096);
        while rustix::io::read(&file, rustix::buffer::spare_capacity(&mut text))? > 0 {
            text.reserve(1024);
        }
        Ok(text)
    }
}

fn link_to(thread: i32, descriptor: i32) -> String {
    match descriptor {
        libc::AT_FDCWD => format!("{thread}/cwd"),
        _ => format!("{thread}/fd/{descriptor}"),
    }
}

impl Status {
    pub(super) fn number(&self, field: &str, radix: u32) -> Result<u64> {
        let value = self
            .0
            .split('\n')
            .find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
        value
            .and_then(|value| u64::from_str_radix(value.trim(), radix).ok())
            .ok_or(Errno::SRCH)
    }

    pub(super) fn is_stopped(&self) -> bool {
        self.0.contains("\nState:\tT")
    }

    pub(super) fn has_one_thread(&self) -> bool {
        self.number("Threads", 10) == Ok(1)
    }
}

impl<'a> Caller<'a> {
    pub(super) fn new(
        procfs: &'a Procfs,
        listener: &'a Listener,
        notification: &Notification,
    ) -> Self {
        Self {
            procfs,
            listener,
            id: notification.id,
            thread: notification.thread,
            call: notification.call,
        }
    }

    /// Fails if the caller has gone, in which case what was read may be another process's.
    pub(super) fn confirm(&self) -> Result<()> {
        self.listener
            .is_waiting(self.id)
            .then_some(())
            .ok_or(Errno::SRCH)
    }

    pub(super) fn procfs(&self) -> &'a Procfs {
        self.procfs
    }

    /// The keeper is not of the family: the kernel would let the supervisor open all of its own.
    pub(super) fn is_family(&self, process: i32) -> bool {
        process == self.thread || descendants::includes(process)
    }

    /// Nothing shows which command an orphan came from, so it counts as a command of its own.
    pub(super) fn shares_command_with(&self, process: i32) -> bool {
        let eldest = |thread| self.procfs.eldest_of(thread);
        let is_own = process == self.thread || self.process() == Ok(process);
        is_own || eldest(process).is_some_and(|theirs| Some(theirs) == eldest(self.thread))
    }

    pub(super) fn status(&self) -> Result<Status> {
        self.procfs.status(self.thread)
    }

    pub(super) fn process(&self) -> Result<i32> {
        self.status()?.number("Tgid", 10).map(|id| id as i32)
    }

    pub(super) fn program(&self) -> Result<PathBuf> {
        read_link(&self.procfs.root, format!("{}/exe", self.thread).as_ref())
    }

    /// Where a descriptor leads now, or the working directory for `AT_FDCWD`.
    pub(super) fn path_of(&self, descriptor: i32) -> Result<PathBuf> {
        let Procfs {
            root, busy_thread, ..
        } = self.procfs;
        let long_way = || read_link(root, link_to(self.thread, descriptor).as_ref());
        (busy_thread.path(root, self.thread, descriptor)).map_or_else(long_way, Ok)
    }

    pub(super) fn object(&self, descriptor: i32) -> Result<OwnedFd> {
        let Procfs {
            root, busy_thread, ..
        } = self.procfs;
        if let Some(object) = busy_thread.object(root, self.thread, descriptor) {
            return Ok(object);
        }
        match self.procfs.object(self.thread, descriptor) {
            Err(Errno::NOENT) => Err(Errno::BADF),
            // The directory of an undumpable process is root's.
            Err(Errno::ACCESS) => self.borrow(descriptor),
            object => object,
        }
    }

    /// The same, but `EBADF` for `AT_FDCWD` and for a handle opened with `O_PATH`.
    pub(super) fn open_file(&self, descriptor: i32) -> Result<OwnedFd> {
        match self.procfs.busy_thread.borrow(self.thread, descriptor) {
            Some(file) if !fcntl_getfl(&file)?.contains(OFlags::PATH) => Ok(file),
            None if self.has_open(descriptor) => self.object(descriptor),
            _ => Err(Errno::BADF),
        }
    }

    fn has_open(&self, descriptor: i32) -> bool {
        // The link's mode shows whether it reads or writes, and is quicker to get than its flags.
        let link = statat(
            &self.procfs.root,
            link_to(self.thread, descriptor),
            AtFlags::SYMLINK_NOFOLLOW,
        );
        let flags = || self.procfs.flags_of(self.thread, descriptor);
        let is_handle = link.is_ok_and(|link| link.st_mode & 0o600 == 0)
            && flags().is_ok_and(|flags| flags.contains(OFlags::PATH));
        descriptor >= 0 && !is_handle
    }

    /// A copy of the descriptor itself.
    pub(super) fn borrow(&self, descriptor: i32) -> Result<OwnedFd> {
        let open = |id, flags| pidfd_open(Pid::from_raw(id).ok_or(Errno::SRCH)?, flags);
        // The first thread may have ended. Before Linux 6.9 no other has a pidfd.
        let process = open(
            self.thread,
            PidfdFlags::from_bits_retain(libc::PIDFD_THREAD),
        )
        .or_else(|_| open(self.thread, PidfdFlags::empty()))
        .or_else(|_| open(self.process()?, PidfdFlags::empty()))?;
        pidfd_getfd(process.as_fd(), descriptor, PidfdGetfdFlags::empty())
    }

    /// Whether it could run out of descriptors before this call ends, if its other threads go on
    /// opening. Its table of them doubles whenever it is full, and never shrinks.
    pub(super) fn is_short_of_descriptors(&self) -> bool {
        let mut limits = [0_u64; 2];
        // SAFETY: with no new limit, the call only fills one pair of numbers.
        let asked = checked(unsafe {
            let (none, old) = (std::ptr::null::<c_void>(), limits.as_mut_ptr());
            libc::syscall(
                libc::SYS_prlimit64,
                self.thread,
                libc::RLIMIT_NOFILE,
                none,
                old,
            )
        });
        let table = asked.and_then(|_| self.status()?.number("FDSize", 10));
        !table.is_ok_and(|size| 2 * size <= limits[0])
    }

    /// Gives the caller a copy of `file`, and returns its number there.
    pub(super) fn give(&self, file: BorrowedFd<'_>, close_on_exec: bool) -> Result<i32> {
        self.listener.install(self.id, file, close_on_exec, None)
    }

    pub(super) fn write(&self, address: u64, bytes: &[u8]) -> Result<()> {
        self.confirm()?;
        write_memory(self.thread, address, bytes)
    }
}

pub(super) fn write_memory(thread: i32, address: u64, bytes: &[u8]) -> Result<()> {
    let (near, far) = spans(bytes.as_ptr().cast_mut(), address, bytes.len());
    // SAFETY: the kernel only reads the local span, which is `bytes`.
    whole(bytes.len(), unsafe {
        libc::process_vm_writev(thread, &near, 1, &far, 1, 0)
    })
}

impl Memory for Caller<'_> {
    fn text(&self, address: u64) -> Result<OsString> {
        let mut text = Vec::with_capacity(CHUNK);
        while text.len() < PATH_MAX {
            let (start, next) = (text.len(), address.wrapping_add(text.len() as u64));
            text.resize(PATH_MAX.min(start + CHUNK - next as usize % CHUNK), 0);
            self.read(next, &mut text[start..])?;
            if let Some(end) = text[start..].iter().position(|byte| *byte == 0) {
                text.truncate(start + end);
                return Ok(OsString::from_vec(text));
            }
        }
        Err(Errno::NAMETOOLONG)
    }

    fn read(&self, address: u64, into: &mut [u8]) -> Result<()> {
        let (near, far) = spans(into.as_mut_ptr(), address, into.len());
        // SAFETY: the local span is `into`, which is ours to write. The kernel checks the other.
        whole(into.len(), unsafe {
            libc::process_vm_readv(self.thread, &near, 1, &far, 1, 0)
        })
    }
}

fn spans(near: *mut u8, far: u64, length: usize) -> (libc::iovec, libc::iovec) {
    let span = |start: *mut c_void| libc::iovec {
        iov_base: start,
        iov_len: length,
    };
    (
        span(near.cast()),
        span(std::ptr::without_provenance_mut(far as usize)),
    )
}

fn whole(length: usize, copied: isize) -> Result<()> {
    (checked(copied as i64)? == length as i64)
        .then_some(())
        .ok_or(Errno::FAULT)
}
