//! The kernel's side of seccomp user notification.

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Result;

use super::same_processor::Seat;
use crate::linux::paths::{checked, remove_file};
use crate::linux::syscalls::RawCall;

const RECEIVE: u32 = 0xc050_2100;
const SEND: u32 = 0xc018_2101;
const ID_VALID: u32 = 0x4008_2102;
const ADD_DESCRIPTOR: u32 = 0x4018_2103;
const SET_FLAGS: u32 = 0x4008_2104;
/// Runs the supervisor on the caller's processor, and the caller on the supervisor's.
const SYNCHRONOUS_WAKE_UP: usize = 1;
/// Makes the kernel run the caller's signal handler, then restart or fail the call as it asks.
const ERESTARTSYS: i32 = 512;
/// The same, but the call is always restarted.
const ERESTARTNOINTR: i32 = 513;

pub(super) struct Listener(OwnedFd);

pub(super) struct Notification {
    pub(super) id: u64,
    pub(super) thread: i32,
    pub(super) call: RawCall,
}

pub(super) enum Reply {
    /// The kernel makes the call, under its own rules.
    HandBack,
    Done,
    Value(i32),
    Descriptor {
        file: OwnedFd,
        close_on_exec: bool,
        /// It was made for this call, and must not stay if the caller has no room for it.
        is_new: bool,
        /// The number that it is to get, if the caller may have one so high.
        number: Option<i32>,
    },
    /// A signal is waiting for the caller's thread.
    Restart,
    /// No thread can be spared to wait for it. This gives the reply, once there is one.
    Later(Retry),
    /// The tracer is waiting for it. It makes the call again afterwards.
    Repeat,
}

pub(super) type Retry = Box<dyn FnMut() -> Option<Result<Reply>> + Send>;

impl Listener {
    pub(super) fn new(listener: OwnedFd) -> Self {
        let listener = Self(listener);
        listener.wake_in_place(true);
        listener
    }

    /// Whether a caller and the thread that answers it wake each other on one processor.
    pub(super) fn wake_in_place(&self, wanted: bool) {
        let flags = if wanted { SYNCHRONOUS_WAKE_UP } else { 0 };
        // SAFETY: this request takes its flags by value. Before Linux 6.6 it fails, and is only slower.
        unsafe { libc::ioctl(self.0.as_raw_fd(), SET_FLAGS as _, flags) };
    }

    /// Waits for a call. It is `ENOENT` if the caller has gone meanwhile.
    pub(super) fn receive(&self) -> Result<Notification> {
        let data = libc::seccomp_data {
            nr: 0,
            arch: 0,
            instruction_pointer: 0,
            args: [0; 6],
        };
        let mut trapped = libc::seccomp_notif {
            id: 0,
            pid: 0,
            flags: 0,
            data,
        };
        // SAFETY: this request fills one zeroed `seccomp_notif`.
        unsafe { self.request(RECEIVE, &mut trapped) }?;
        Ok(Notification {
            id: trapped.id,
            thread: trapped.pid.cast_signed(),
            call: RawCall {
                number: trapped.data.nr.into(),
                arguments: trapped.data.args,
            },
        })
    }

    /// Whether a call is waiting to be received.
    pub(super) fn has_backlog(&self) -> bool {
        self.has_call_within(Duration::ZERO)
    }

    pub(super) fn has_call_within(&self, wait: Duration) -> bool {
        self.readiness(wait).contains(PollFlags::IN)
    }

    /// Whether no thread is left under the filter.
    pub(super) fn is_deserted(&self) -> bool {
        self.readiness(Duration::ZERO).contains(PollFlags::HUP)
    }

    fn readiness(&self, wait: Duration) -> PollFlags {
        let mut polled = [PollFd::new(&self.0, PollFlags::IN)];
        let _ = poll(
            &mut polled,
            Some(&Timespec::try_from(wait).unwrap_or_default()),
        );
        polled[0].revents()
    }

    /// Whether the caller is still waiting, so that its thread id is still its own.
    pub(super) fn is_waiting(&self, mut id: u64) -> bool {
        // SAFETY: this request reads one `u64`.
        unsafe { self.request(ID_VALID, &mut id) }.is_ok()
    }

    /// Gives the caller a copy of `file`, and returns its number there.
    pub(super) fn install(
        &self,
        id: u64,
        file: BorrowedFd<'_>,
        close_on_exec: bool,
        number: Option<i32>,
    ) -> Result<i32> {
        let newfd_flags = if close_on_exec {
            libc::O_CLOEXEC.cast_unsigned()
        } else {
            0
        };
        let mut addition = libc::seccomp_notif_addfd {
            id,
            flags: number.map_or(0, |_| libc::SECCOMP_ADDFD_FLAG_SETFD as u32),
            srcfd: file.as_raw_fd().cast_unsigned(),
            newfd: number.unwrap_or(0).cast_unsigned(),
            newfd_flags,
        };
        // SAFETY: this request reads one `seccomp_notif_addfd`.
        unsafe { self.request(ADD_DESCRIPTOR, &mut addition) }
    }

    pub(super) fn reply(&self, call: &Notification, outcome: Result<Reply>) {
        self.reply_from(None, call, outcome);
    }

    /// A descriptor passes on the processor of `seat`, which is the calling thread's.
    pub(super) fn reply_from(
        &self,
        seat: Option<&Seat>,
        call: &Notification,
        outcome: Result<Reply>,
    ) {
        let id = call.id;
        let (value, errno, flags) = match outcome {
            Ok(Reply::Descriptor {
                file,
                close_on_exec,
                is_new,
                number,
            }) => {
                let together = seat.and_then(|seat| seat.share_with(call.thread));
                let install = |number| self.install(id, file.as_fd(), close_on_exec, number);
                let installed =
                    install(number).or_else(|errno| number.map_or(Err(errno), |_| install(None)));
                if is_new && installed.is_err() {
                    let _ = remove_file(file.as_fd());
                }
                // While this copy is open, the caller could not free a lock on the file, or run it.
                drop((file, together));
                return self.reply(call, installed.map(Reply::Value));
            }
            Ok(Reply::HandBack) => (0, 0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Ok(Reply::Done) => (0, 0, 0),
            Ok(Reply::Value(value)) => (value, 0, 0),
            Ok(Reply::Restart) => (0, ERESTARTSYS, 0),
            Ok(Reply::Later(_)) => return,
            Ok(Reply::Repeat) => (0, ERESTARTNOINTR, 0),
            Err(errno) => (0, errno.raw_os_error(), 0),
        };
        let mut response = libc::seccomp_notif_resp {
            id,
            val: value.into(),
            error: -errno,
            flags,
        };
        // SAFETY: this request reads one `seccomp_notif_resp`. It fails only if the caller has gone.
        let _ = unsafe { self.request(SEND, &mut response) };
    }

    /// # Safety
    /// `T` must be the type that `request` reads or fills.
    unsafe fn request<T>(&self, request: u32, argument: &mut T) -> Result<i32> {
        // SAFETY: the pointer is valid for one `T`, which is what the caller says the kernel uses.
        checked(unsafe {
            libc::ioctl(
                self.0.as_raw_fd(),
                request as _,
                std::ptr::from_mut(argument),
            )
        })
        .map(|value| value as i32)
    }
}
