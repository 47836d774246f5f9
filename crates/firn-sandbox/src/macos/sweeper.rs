//! An unconfined process that ends a sandbox, and removes its directory, once the program or its
//! caller has gone. macOS has neither a pid namespace nor a signal for a parent's death.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::AsRawFd;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::time::Duration;
use std::{ptr, thread};

use firn_process::signals::SignalSet;
use rustix::event::kqueue::{Event, EventFilter, EventFlags, ProcessEvents, kevent, kqueue};
use rustix::io::retry_on_intr;
use rustix::process::{Pid, Signal, WaitOptions, kill_process, setsid, waitpid};

use super::entry::descriptors;
use super::marks::MarkerFiles;

/// A killed process may linger in the kernel, so a sweep gives up after this many.
const MOST_ROUNDS: usize = 500;
const PAUSE: Duration = Duration::from_millis(2);

/// The caller's handle. Dropping it ends the sandbox, unless that is detached.
pub(super) struct Sweeper {
    pid: Pid,
    orders: PipeWriter,
    /// Kept so that writing to a sweeper that has ended raises no `SIGPIPE`.
    _reader: PipeReader,
    detached: bool,
}

impl Sweeper {
    /// Start it before the program, so that there is no moment when nothing would end that.
    pub(super) fn start(
        marks: &MarkerFiles,
        launch_directory: &Path,
        detached: bool,
    ) -> io::Result<Self> {
        let (reader, orders) = io::pipe()?;
        // SAFETY: the child takes no lock but the allocator's, which libSystem resets in a fork. It
        // runs none of the caller's handlers, and leaves by `_exit`.
        let id = SignalSet::all().blocked(|| unsafe {
            let id = libc::fork();
            if id == 0 {
                let _ = catch_unwind(AssertUnwindSafe(|| {
                    keep(&reader, marks, launch_directory, detached)
                }));
                libc::_exit(0);
            }
            if id < 0 {
                Err(io::Error::last_os_error())
            } else {
                Ok(id)
            }
        })?;
        let pid = Pid::from_raw(id).ok_or(io::ErrorKind::NotFound)?;
        Ok(Self {
            pid,
            orders,
            _reader: reader,
            detached,
        })
    }

    /// Names the program, at whose end the rest is ended. Zero says that there is none, or that it
    /// should end now. Until it is told, it waits.
    pub(super) fn tell(&self, program: u32) {
        let _ = (&self.orders).write_all(&program.to_ne_bytes());
    }
}

impl Drop for Sweeper {
    fn drop(&mut self) {
        self.tell(0);
        let pid = self.pid;
        let reap = move || _ = retry_on_intr(|| waitpid(Some(pid), WaitOptions::empty()));
        if self.detached {
            let _ = thread::Builder::new().spawn(reap);
        } else {
            reap();
        }
    }
}

fn keep(mut orders: &PipeReader, marks: &MarkerFiles, launch_directory: &Path, detached: bool) {
    let _ = setsid();
    for descriptor in descriptors().unwrap_or_default() {
        if descriptor != orders.as_raw_fd() {
            // SAFETY: these belong to values of the caller's, which this process never uses or drops.
            unsafe { libc::close(descriptor) };
        }
    }
    let mut id = [0; size_of::<u32>()];
    if orders.read_exact(&mut id).is_ok()
        && let Some(program) = Pid::from_raw(i32::from_ne_bytes(id))
    {
        // It fails at once for a program that has already ended.
        let _ = await_end(program, (!detached).then_some(orders));
    }
    sweep(marks);
    crate::scratch::remove_scratch(launch_directory);
}

/// Waits until the program ends, or `orders` has more to read or is closed.
fn await_end(program: Pid, orders: Option<&PipeReader>) -> io::Result<()> {
    let exit = EventFilter::Proc {
        pid: program,
        flags: ProcessEvents::EXIT,
    };
    let filters = orders
        .map(|pipe| EventFilter::Read(pipe.as_raw_fd()))
        .into_iter()
        .chain([exit]);
    let wanted: Vec<_> = filters
        .map(|filter| Event::new(filter, EventFlags::ADD, ptr::null_mut()))
        .collect();
    let (queue, mut seen) = (kqueue()?, Vec::with_capacity(1));
    retry_on_intr(|| {
        // SAFETY: the pipe outlives the queue.
        unsafe { kevent(&queue, &wanted, seen.spare_capacity_mut(), None) }.map(drop)
    })?;
    Ok(())
}

fn sweep(marks: &MarkerFiles) {
    for _ in 0..MOST_ROUNDS {
        let members = marks.members().into_iter();
        if members
            .filter(|pid| kill_process(*pid, Signal::KILL).is_ok())
            .count()
            == 0
        {
            return;
        }
        thread::sleep(PAUSE);
    }
}
