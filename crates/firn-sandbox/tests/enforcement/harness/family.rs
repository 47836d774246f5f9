//! The worker's own descendants. It adopts orphans, so none is lost from sight.

use rustix::io::Errno;
use rustix::process::{Pid, WaitOptions, wait};

use super::eventually;

pub(crate) fn pid(id: u32) -> Pid {
    Pid::from_raw(id.cast_signed()).unwrap()
}

/// Waits until every descendant has ended.
#[track_caller]
pub(crate) fn await_none() {
    eventually("every process of the run had ended", || {
        loop {
            match wait(WaitOptions::NOHANG) {
                Ok(Some(_)) => {}
                left => return left.err() == Some(Errno::CHILD),
            }
        }
    });
}
