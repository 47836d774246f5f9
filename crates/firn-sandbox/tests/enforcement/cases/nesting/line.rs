//! A confined program's end of a line to the firn outside. It shares no code with firn's.

use std::ffi::OsString;
use std::io::{self, IoSlice, Read};
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;

use firn_grant::GrantStack;
use firn_grant::internal::enforcer::{Limits, SentStack};
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};
use serde::Serialize;

use crate::harness::PATIENCE;
use crate::harness::calls::{SYS_prctl, owned};

const DOOR: i32 = i32::from_be_bytes(*b"firn");
const KNOCK: i32 = 1;
pub(super) const VERSION: i32 = 1;
/// The most that Linux lets one message carry.
pub(super) const MOST_ATTACHED: usize = 253;

/// The first bytes of requests.
pub(super) const DESCRIBE: u8 = 0;
const LAUNCH: u8 = 3;
/// The first bytes of the news of a launch.
pub(super) const STARTED: u8 = 0;
pub(super) const FAILED: u8 = 1;

pub(super) struct Line(pub UnixStream);

impl Line {
    pub(super) fn open() -> io::Result<Self> {
        Self::speaking(VERSION)
    }

    pub(super) fn speaking(version: i32) -> io::Result<Self> {
        let socket = OwnedFd::from(owned(sys!(SYS_prctl, DOOR, KNOCK, version))?);
        let socket = UnixStream::from(socket);
        socket.set_read_timeout(Some(PATIENCE))?;
        Ok(Self(socket))
    }

    /// The other end may hang up before it has all.
    pub(super) fn send(&self, mut bytes: &[u8], attached: &[BorrowedFd<'_>]) {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MOST_ATTACHED))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        assert!(attached.is_empty() || control.push(SendAncillaryMessage::ScmRights(attached)));
        while !bytes.is_empty() {
            let parts = [IoSlice::new(bytes)];
            match sendmsg(&self.0, &parts, &mut control, SendFlags::NOSIGNAL) {
                Ok(sent) => bytes = &bytes[sent..],
                Err(rustix::io::Errno::PIPE | rustix::io::Errno::CONNRESET) => return,
                Err(errno) => panic!("{errno}"),
            }
            control.clear();
        }
    }

    /// Waits for the other end to hang up. Gives the first byte of its first message, if any.
    pub(super) fn answer(&self) -> io::Result<Option<u8>> {
        let mut all = Vec::new();
        match (&self.0).read_to_end(&mut all) {
            Err(error) if error.kind() != io::ErrorKind::ConnectionReset => Err(error),
            _ => Ok(all.get(size_of::<u32>()).copied()),
        }
    }
}

pub(super) fn framed(body: &[u8]) -> Vec<u8> {
    [&(body.len() as u32).to_ne_bytes(), body].concat()
}

#[derive(Serialize)]
pub(super) struct Launch {
    pub layers: SentStack,
    pub program: OsString,
    name: OsString,
    arguments: Vec<OsString>,
    environment: Vec<(OsString, OsString)>,
    pub directory: OsString,
    umask: u32,
    pub pipes: Vec<i32>,
    pub budgets: Vec<(u64, Limits)>,
    wants_namespaces: Option<bool>,
    is_observed: bool,
    is_detached: bool,
}

impl Launch {
    pub(super) fn sound() -> Self {
        Self::of_script("echo >launched")
    }

    pub(super) fn of_script(script: &str) -> Self {
        Self {
            layers: SentStack::of(&GrantStack::root()),
            program: "/bin/sh".into(),
            name: "sh".into(),
            arguments: vec!["-c".into(), script.into()],
            environment: Vec::new(),
            directory: std::env::current_dir().unwrap().into(),
            umask: 0o022,
            pipes: Vec::new(),
            budgets: Vec::new(),
            wants_namespaces: None,
            is_observed: false,
            is_detached: false,
        }
    }

    pub(super) fn body(&self) -> Vec<u8> {
        postcard::to_extend(self, vec![LAUNCH]).unwrap()
    }
}
