//! Refuses every confined launch.

use std::io;

use rustix::process::Signal;

use crate::child::Change;
use crate::diagnosis::Diagnosis;
use crate::error::Cause;
pub(crate) use crate::plain::Target;
use crate::{Command, LaunchError};

#[derive(Clone, Default)]
pub struct Residents;

pub(crate) enum Confined {}

impl Confined {
    pub(crate) fn id(&self) -> u32 {
        match *self {}
    }

    pub(crate) fn wait_change(&mut self) -> io::Result<Change> {
        match *self {}
    }

    pub(crate) fn target(&self) -> Target {
        match *self {}
    }

    pub(crate) fn terminal_signal(&self) -> Option<Signal> {
        match *self {}
    }
}

pub fn diagnose() -> Diagnosis {
    Diagnosis {
        system: "Linux".into(),
        enforcer: None,
        findings: Vec::new(),
        limits: Vec::new(),
    }
}

pub(crate) fn spawn(_: &Command) -> Result<Confined, LaunchError> {
    Err(Cause::Unsupported {
        rule: "the policy",
        missing: "this build has no enforcer".into(),
        remedy: "use a later build",
    }
    .into())
}
