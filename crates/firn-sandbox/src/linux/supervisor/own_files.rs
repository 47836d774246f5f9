//! Gives programs the sandbox's own `/etc/hosts` and its kind, where no mount can.

use std::fs::File;
use std::io::Write;

use rustix::fs::{MemfdFlags, Mode, OFlags, memfd_create};
use rustix::io::{Errno, Result};

use super::handle::reopen;
use super::listener::Reply;
use crate::linux::plan::Plan;
use crate::linux::syscalls::Call;

/// The answer to a call that opens one for reading, spelled as its readers spell it.
pub(super) fn open(plan: &Plan, call: &Call) -> Option<Result<Reply>> {
    let Call::Open(path, how) = call else {
        return None;
    };
    let only_reads = !(how.writes() || how.creates() || how.only_locates());
    if !(plan.supplies_own_files()
        && only_reads
        && path.text.as_encoded_bytes().starts_with(b"/etc/"))
    {
        return None;
    }
    let (name, text) = plan
        .own_files()
        .into_iter()
        .find(|(name, _)| path.text == **name)?;
    let copy = || {
        let mut file = File::from(memfd_create(name, MemfdFlags::CLOEXEC)?);
        file.write_all(text.as_bytes()).map_err(|_| Errno::NOMEM)?;
        reopen(file, how.flags, Mode::empty())
    };
    Some(copy().map(|file| Reply::Descriptor {
        file,
        close_on_exec: how.flags.contains(OFlags::CLOEXEC),
        is_new: false,
        number: None,
    }))
}
