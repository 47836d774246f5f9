//! Reaching the outer firn from inside its sandbox.

use std::io;
use std::os::fd::{BorrowedFd, FromRawFd, OwnedFd};
use std::sync::LazyLock;

use rustix::io::{Errno, retry_on_intr};
use serde::de::DeserializeOwned;

use super::protocol::{LONGEST_VISIT, OuterPolicy, Visit};
use super::reception::MOST_VISITORS;
use crate::attendant::Petition;
use crate::linux::channel::Channel;
use crate::linux::paths::checked;
use crate::linux::syscalls::door::{self, DOOR, DOOR_VERSION};

/// Whether this process is confined by a firn that it can speak to. No variable has a say in this.
pub fn is_inside_a_run() -> bool {
    static ANSWER: LazyLock<bool> = LazyLock::new(|| at_door(door::LOOK).is_ok());
    *ANSWER
}

/// The policy of this process's sandbox, as it is now.
pub fn outer_policy() -> io::Result<OuterPolicy> {
    answer_to(&Visit::Describe)
}

/// The inner error says why the request is not allowed.
pub fn ask_outside(petition: Petition) -> io::Result<Result<(), String>> {
    answer_to(&Visit::Ask(petition))
}

/// Has the outer firn make a keeper, while this one reads its profile.
pub(in crate::linux) fn announce_launch() {
    let _ = visit(&Visit::Announce, &[]);
}

fn answer_to<T: DeserializeOwned>(request: &Visit) -> io::Result<T> {
    let answer = visit(request, &[])?.receive();
    answer.map(|(answer, _)| answer).map_err(|_| hung_up())
}

pub(super) fn hung_up() -> io::Error {
    io::Error::other("the outer firn has hung up")
}

/// Gives the line that the answer comes on.
pub(super) fn visit(request: &Visit, attached: &[BorrowedFd<'_>]) -> io::Result<Channel> {
    let size = postcard::experimental::serialized_size(request).map_err(io::Error::other)?;
    if size > LONGEST_VISIT {
        let most = LONGEST_VISIT >> 20;
        let why =
            format!("a command and its layers can take {most} MiB inside a run; shorten them");
        return Err(io::Error::other(why));
    }
    let number = retry_on_intr(|| at_door(door::KNOCK)).map_err(explain)?;
    // SAFETY: the keeper answers a knock with a new descriptor, which nothing else owns.
    let line = Channel::from(unsafe { OwnedFd::from_raw_fd(number as i32) });
    line.send(request, attached)?;
    Ok(line)
}

fn at_door(action: i32) -> rustix::io::Result<i64> {
    let [action, version] = [action, DOOR_VERSION].map(libc::c_long::from);
    // SAFETY: no pointer is involved, and the kernel itself knows no such option.
    checked(unsafe { libc::prctl(DOOR, action, version, 0_usize, 0_usize) })
}

fn explain(errno: Errno) -> io::Error {
    let why = match errno {
        Errno::NOSYS => "the outer firn has gone, or another sandbox keeps it from listening".into(),
        Errno::PROTO => "the outer firn is of another release; use the same one inside and outside".into(),
        Errno::PERM => "a program in this run has made a sandbox of its own, which the outer firn could not keep; switch that sandbox off".into(),
        Errno::AGAIN => format!("a run serves {MOST_VISITORS} inner commands and questions at once; start fewer"),
        _ => format!("cannot reach the outer firn: {}", io::Error::from(errno)),
    };
    io::Error::other(why)
}
