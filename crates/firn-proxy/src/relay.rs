//! Copying between the sandbox's end of a connection and the outside's.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use super::connections::{Connection, STACK};
use super::head::is_timeout;

const BUFFER: usize = 32 * 1024;

pub(super) struct Relay<'a> {
    connection: &'a Connection,
    outer: Arc<TcpStream>,
    half_closed: AtomicBool,
}

impl<'a> Relay<'a> {
    pub(super) fn new(connection: &'a Connection, outer: TcpStream) -> io::Result<Self> {
        let outer = connection.attach(outer)?;
        for stream in [connection.inner(), &outer] {
            stream.set_nodelay(true)?;
            stream.set_read_timeout(Some(connection.limits().half_closed))?;
        }
        Ok(Self {
            connection,
            outer,
            half_closed: AtomicBool::new(false),
        })
    }

    pub(super) fn inner(&self) -> &TcpStream {
        self.connection.inner()
    }

    pub(super) fn outer(&self) -> &TcpStream {
        &self.outer
    }

    pub(super) fn both_ways(&self) -> io::Result<()> {
        self.run(
            || self.copy(self.inner(), self.outer()),
            || self.copy_inwards(),
        )
    }

    pub(super) fn copy_inwards(&self) -> io::Result<()> {
        self.copy(self.outer(), self.inner())
    }

    /// Runs both directions to their ends. Each passes its end of file on, so that the other can
    /// still finish.
    pub(super) fn run(
        &self,
        outwards: impl FnOnce() -> io::Result<()> + Send,
        inwards: impl FnOnce() -> io::Result<()>,
    ) -> io::Result<()> {
        thread::scope(|scope| {
            thread::Builder::new()
                .stack_size(STACK)
                .spawn_scoped(scope, || {
                    self.finish(outwards(), self.outer());
                    self.connection.mark_delivered();
                })?;
            self.finish(inwards(), self.inner());
            Ok(())
        })
    }

    fn finish(&self, outcome: io::Result<()>, receiver: &TcpStream) {
        self.half_closed.store(true, Ordering::Relaxed);
        // After a failure the other direction still delivers what has already arrived.
        let how = if outcome.is_ok() {
            Shutdown::Write
        } else {
            Shutdown::Both
        };
        let _ = receiver.shutdown(how);
    }

    /// Silence is no fault while both sides are open.
    pub(super) fn patiently<T>(&self, mut read: impl FnMut() -> io::Result<T>) -> io::Result<T> {
        loop {
            let was_half_closed = self.half_closed.load(Ordering::Relaxed);
            match read() {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) if is_timeout(&error) && !was_half_closed => {}
                outcome => return outcome,
            }
        }
    }

    pub(super) fn patient(&'a self, stream: &'a TcpStream) -> impl Read + 'a {
        RetryingReader(self, stream)
    }

    fn copy(&self, from: &TcpStream, mut to: &TcpStream) -> io::Result<()> {
        let mut buffer = vec![0; BUFFER];
        loop {
            let count = self.patient(from).read(&mut buffer)?;
            if count == 0 {
                return Ok(());
            }
            to.write_all(&buffer[..count])?;
            #[cfg(target_os = "linux")]
            if count == BUFFER
                && let Some(pipe) = splice::SplicePipe::take()
            {
                return pipe.copy(self, from, to);
            }
        }
    }
}

struct RetryingReader<'a>(&'a Relay<'a>, &'a TcpStream);

impl Read for RetryingReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Self(relay, mut stream) = *self;
        relay.patiently(|| stream.read(buffer))
    }
}

/// Bulk transfers stay in the kernel. `std::io::copy` does that only when one end is a pipe.
#[cfg(target_os = "linux")]
mod splice {
    use std::io::{self, PipeReader, PipeWriter};
    use std::net::TcpStream;
    use std::sync::atomic::{AtomicUsize, Ordering};

    use rustix::io::retry_on_intr;
    use rustix::net::sockopt::set_tcp_congestion;
    use rustix::pipe::{SpliceFlags, fcntl_setpipe_size, splice};

    /// Pipe buffers come out of a quota that all of a user's processes share.
    static FREE_PIPES: AtomicUsize = AtomicUsize::new(8);
    const CAPACITY: usize = 1024 * 1024;

    pub(super) struct SplicePipe(PipeReader, PipeWriter);

    impl SplicePipe {
        pub(super) fn take() -> Option<Self> {
            FREE_PIPES
                .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |free| {
                    free.checked_sub(1)
                })
                .ok()?;
            let Ok((reader, writer)) = io::pipe() else {
                FREE_PIPES.fetch_add(1, Ordering::Relaxed);
                return None;
            };
            // A smaller pipe is only slower.
            let _ = fcntl_setpipe_size(&writer, CAPACITY);
            Some(Self(reader, writer))
        }

        pub(super) fn copy(
            &self,
            relay: &super::Relay<'_>,
            from: &TcpStream,
            to: &TcpStream,
        ) -> io::Result<()> {
            // That leg is always loopback, where a default such as BBR would only pace it.
            let _ = set_tcp_congestion(relay.inner(), "reno");
            let flags = SpliceFlags::empty();
            loop {
                let mut held =
                    relay.patiently(|| Ok(splice(from, None, &self.1, None, CAPACITY, flags)?))?;
                if held == 0 {
                    return Ok(());
                }
                while held > 0 {
                    held -= retry_on_intr(|| splice(&self.0, None, to, None, held, flags))?;
                }
            }
        }
    }

    impl Drop for SplicePipe {
        fn drop(&mut self) {
            FREE_PIPES.fetch_add(1, Ordering::Relaxed);
        }
    }
}
