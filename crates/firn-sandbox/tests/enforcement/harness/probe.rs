//! A copy of this program that runs closures for a test.
//!
//! Both ends are the same executable, so a closure that captures nothing travels as its distance
//! from a known function. Arguments and results travel on a socket, the probe's standard output.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::ExitStatus;

use firn_sandbox::Child;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::PATIENCE;

pub(crate) trait Portable: Serialize + DeserializeOwned {}
impl<T: Serialize + DeserializeOwned> Portable for T {}

pub(crate) struct Probe {
    pub child: Child,
    socket: UnixStream,
}

/// An error's number, or else its text.
type Reply<R> = Result<R, Result<i32, String>>;
type Entry = fn(usize, &[u8]) -> Vec<u8>;

impl Probe {
    pub(super) fn sockets() -> (UnixStream, OwnedFd) {
        let (near, far) = UnixStream::pair().unwrap();
        near.set_read_timeout(Some(PATIENCE * 5)).unwrap();
        (near, far.into())
    }

    pub(super) fn new(child: Child, socket: UnixStream) -> Self {
        Self { child, socket }
    }

    /// Whether it is there to answer.
    pub(crate) fn answers(&mut self) -> bool {
        self.send((), |()| Ok(())).is_ok() && receive(&mut self.socket).is_ok()
    }

    #[track_caller]
    pub(crate) fn run<R: Portable>(&mut self, action: fn() -> io::Result<R>) -> io::Result<R> {
        self.with(offset(action as *const ()), call::<R>)
    }

    /// Whether the action succeeded; `None` if the probe has ended.
    pub(crate) fn attempt(&mut self, action: fn() -> io::Result<()>) -> Option<bool> {
        self.send(offset(action as *const ()), call::<()>).ok()?;
        let reply: Reply<()> = postcard::from_bytes(&receive(&mut self.socket).ok()?).unwrap();
        Some(reply.is_ok())
    }

    #[track_caller]
    pub(crate) fn with<A: Portable, R: Portable>(
        &mut self,
        argument: A,
        action: fn(A) -> io::Result<R>,
    ) -> io::Result<R> {
        self.begin(argument, action);
        self.finish()
    }

    /// Starts an action whose result [`Self::finish`] collects.
    #[track_caller]
    pub(crate) fn begin<A: Portable, R: Portable>(
        &mut self,
        argument: A,
        action: fn(A) -> io::Result<R>,
    ) {
        self.send(argument, action).expect("the probe is gone");
    }

    #[track_caller]
    pub(crate) fn finish<R: Portable>(&mut self) -> io::Result<R> {
        let reply = match receive(&mut self.socket) {
            Ok(reply) => reply,
            Err(error) => {
                self.child.kill();
                panic!(
                    "the probe did not answer ({error}), and ended with {:?}",
                    self.child.wait()
                );
            }
        };
        let reply: Reply<R> = postcard::from_bytes(&reply).unwrap();
        reply.map_err(|error| error.map_or_else(io::Error::other, io::Error::from_raw_os_error))
    }

    /// Lets it exit, and waits.
    pub(crate) fn end(&mut self) -> ExitStatus {
        self.try_end().unwrap()
    }

    pub(crate) fn try_end(&mut self) -> io::Result<ExitStatus> {
        self.socket.shutdown(std::net::Shutdown::Write)?;
        self.await_silence();
        self.child.wait()
    }

    /// Waits until the probe and every process that it forked have ended.
    #[track_caller]
    pub(crate) fn await_silence(&mut self) {
        await_silence(&mut self.socket);
    }

    /// Drops its `Child`, and waits likewise.
    #[track_caller]
    pub(crate) fn abandon(mut self) {
        drop(self.child);
        await_silence(&mut self.socket);
    }

    fn send<A: Portable, R: Portable>(
        &mut self,
        argument: A,
        action: fn(A) -> io::Result<R>,
    ) -> io::Result<()> {
        let entry: Entry = enter::<A, R>;
        let call = (
            offset(entry as *const ()),
            offset(action as *const ()),
            argument,
        );
        send(&mut self.socket, &postcard::to_stdvec(&call).unwrap())
    }
}

#[track_caller]
fn await_silence(socket: &mut UnixStream) {
    socket.set_read_timeout(Some(PATIENCE / 4)).unwrap();
    let rest = socket.read_to_end(&mut Vec::new());
    assert!(
        !rest.is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock),
        "a process outlived the run"
    );
}

pub(super) fn serve() {
    let mut socket = UnixStream::from(io::stdout().as_fd().try_clone_to_owned().unwrap());
    while let Ok(call) = receive(&mut socket) {
        let ((entry, action), argument) = postcard::take_from_bytes(&call).unwrap();
        // SAFETY: the other end took this offset from an `Entry`.
        let entry = unsafe { std::mem::transmute::<*const (), Entry>(address(entry)) };
        if send(&mut socket, &entry(action, argument)).is_err() {
            return;
        }
    }
}

fn enter<A: Portable, R: Portable>(action: usize, argument: &[u8]) -> Vec<u8> {
    // SAFETY: the other end took this offset from a function of this type.
    let action =
        unsafe { std::mem::transmute::<*const (), fn(A) -> io::Result<R>>(address(action)) };
    let result = action(postcard::from_bytes(argument).unwrap());
    let reply: Reply<R> =
        result.map_err(|error| error.raw_os_error().ok_or_else(|| error.to_string()));
    postcard::to_stdvec(&reply).unwrap()
}

fn call<R>(action: usize) -> io::Result<R> {
    // SAFETY: the other end took this offset from a function of this type.
    unsafe { std::mem::transmute::<*const (), fn() -> io::Result<R>>(address(action))() }
}

static LANDMARK: u8 = 0;

fn offset(function: *const ()) -> usize {
    function.addr().wrapping_sub((&raw const LANDMARK).addr())
}

fn address(offset: usize) -> *const () {
    std::ptr::with_exposed_provenance(offset.wrapping_add((&raw const LANDMARK).addr()))
}

fn send(socket: &mut UnixStream, message: &[u8]) -> io::Result<()> {
    socket.write_all(&[&message.len().to_ne_bytes(), message].concat())
}

fn receive(socket: &mut UnixStream) -> io::Result<Vec<u8>> {
    let mut length = [0; size_of::<usize>()];
    socket.read_exact(&mut length)?;
    let mut message = vec![0; usize::from_ne_bytes(length)];
    socket.read_exact(&mut message).map(|()| message)
}
