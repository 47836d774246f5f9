//! Telling a program, or the reader of a command's output, what was left undone.

use std::fs::File;
use std::io::Write;
use std::os::fd::{AsFd, OwnedFd};

use firn_process::terminal;
use rustix::fs::{Mode, OFlags};
use rustix::io::{Errno, Result};

use crate::linux::errands::{Errand, Errands};
use crate::linux::supervisor::caller::Caller;
use crate::linux::supervisor::handle::reopen;

pub(super) fn lines(sentences: impl IntoIterator<Item = String>) -> String {
    sentences
        .into_iter()
        .map(|it| format!("firn: {it}\n"))
        .collect()
}

/// Nobody may be listening, and then there is nobody to tell of that.
pub(super) fn tell(stream: OwnedFd, text: &str, errands: &Errands) {
    let hold_back = || errands.run(&Errand::HoldBack(text.into()), None);
    let is_held_back = || terminal::is_raw(&stream) && matches!(hold_back(), Some(Ok(_)));
    if !(text.is_empty() || is_held_back()) {
        let _ = File::from(stream).write_all(text.as_bytes());
    }
}

/// Where the kernel lends no descriptor, it is opened again, if the caller may write it.
pub(super) fn of(caller: &Caller<'_>) -> Result<OwnedFd> {
    let stream = caller.borrow(libc::STDERR_FILENO).or_else(|_| {
        let object = caller.object(libc::STDERR_FILENO)?;
        let link = format!("{}/fd/{}", caller.thread, libc::STDERR_FILENO);
        let flags = caller.procfs().flags_on(link.as_ref(), object.as_fd());
        let writes = flags
            .is_some_and(|it| [OFlags::WRONLY, OFlags::RDWR].contains(&(it & OFlags::ACCMODE)));
        writes.then_some(()).ok_or(Errno::BADF)?;
        reopen(
            object,
            OFlags::WRONLY | OFlags::APPEND | OFlags::NONBLOCK,
            Mode::empty(),
        )
    })?;
    caller.confirm().map(|()| stream)
}
