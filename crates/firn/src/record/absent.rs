//! Records on a system that cannot keep any. No value of these types exists.

use std::ffi::OsString;
use std::path::Path;

use firn_grant::FreezeCtx;
use firn_host::Ceiling;

use super::{Change, Record, RecordPlan, Undo};
use crate::ErrorKind;
use crate::advice::Advice;
use crate::error::Cause;

fn unsupported() -> Cause {
    ErrorKind::Unsupported.because(format_args!(
        "{} cannot be used here, as only on Linux does firn see each change before it is made; leave it out, or run in a Linux machine",
        Advice::Record
    ))
}

impl RecordPlan {
    pub(crate) fn settled(&self, _: &FreezeCtx) -> Result<Self, Cause> {
        Err(unsupported())
    }
}

#[doc(hidden)]
pub enum Recording {}

#[doc(hidden)]
impl Recording {
    pub(crate) fn begin(
        _: &mut Ceiling,
        _: &RecordPlan,
        _: &[OsString],
        _: impl Fn(&Path, &str),
    ) -> Result<Self, Cause> {
        Err(unsupported())
    }

    pub(crate) fn record(&self) -> Record {
        match *self {}
    }

    pub fn finish(&self) -> Result<bool, Cause> {
        match *self {}
    }
}

#[derive(Clone)]
pub(super) enum Stored {}

impl Stored {
    pub(super) fn changes(&self, _: &str) -> Result<Vec<Change>, Cause> {
        match *self {}
    }

    pub(super) fn undo(&self, _: &str) -> Result<Undo, Cause> {
        match *self {}
    }

    pub(super) fn forget(&self, _: &str) -> Result<(), Cause> {
        match *self {}
    }
}
