//! Holding a budget's limits on memory and processes.
//!
//! A control group holds them exactly, where the user has one. The trees are measured in any case,
//! since a program that may write `/sys/fs/cgroup` can leave its group.

mod control_group;
mod footprint;
mod measurer;
mod proportional;

use std::os::fd::{AsFd, BorrowedFd};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use firn_grant::internal::enforcer::{Limit, Limits};
use rustix::process::getpid;

use self::control_group::ControlGroup;
use self::footprint::Footprint;
use self::measurer::Measurer;
use super::sandbox::Sandbox;
use crate::diagnosis::LimitHolder;
use crate::error::Cause;

pub(crate) struct Gauge {
    limits: Limits,
    measurer: Mutex<Measurer>,
    /// Made for the first command.
    group: OnceLock<Option<ControlGroup>>,
    /// After the group, which lies in this one's.
    outer: Option<Arc<Self>>,
}

impl Gauge {
    /// `None` if the limits leave nothing to measure.
    pub(crate) fn new(limits: Limits, outer: Option<&Arc<Self>>) -> Result<Option<Self>, Cause> {
        if limits.memory.is_none() && limits.processes.is_none() {
            return Ok(None);
        }
        if Footprint::of(getpid()).is_none() {
            return Err(Cause::Unsupported {
                rule: "a limit on memory or processes",
                missing: "/proc does not show this process".into(),
                remedy: "mount /proc for this process namespace",
            });
        }
        Ok(Some(Self {
            limits,
            measurer: Mutex::default(),
            group: OnceLock::new(),
            outer: outer.cloned(),
        }))
    }

    /// Gives the limit that has been passed, or else how soon to look again.
    pub(crate) fn look(&self, trees: impl Fn() -> Vec<Arc<Sandbox>>) -> Result<Duration, Limit> {
        self.passed_in_kernel().map_or(Ok(()), Err)?;
        let mut measurer = self.measurer.lock().unwrap_or_else(PoisonError::into_inner);
        measurer.look(self.limits, trees)
    }

    pub(crate) fn passed_in_kernel(&self) -> Option<Limit> {
        let group = self.group.get()?.as_ref()?;
        self.limits.each().find(|&limit| group.has_passed(limit))
    }

    /// The file through which a command's process enters the innermost control group.
    pub(super) fn entrance(&self) -> Option<BorrowedFd<'_>> {
        self.nearest_group().map(|group| group.entrance().as_fd())
    }

    fn nearest_group(&self) -> Option<&ControlGroup> {
        let outer = self.outer.as_deref().and_then(Self::nearest_group);
        let own = self
            .group
            .get_or_init(|| ControlGroup::make(self.limits, outer).ok());
        own.as_ref().or(outer)
    }
}

/// Found by making a control group.
pub(super) fn limit_holder() -> LimitHolder {
    match ControlGroup::make(Limits::default(), None) {
        Ok(_) => LimitHolder::ControlGroup,
        Err(_) => LimitHolder::Measuring,
    }
}
