//! The plan of a running sandbox that its user has given more.
//!
//! A filter and a Landlock domain are fixed at launch. So a plan that may be widened has the
//! supervisor make every change that Landlock has no rule for, and leaves its own domain open.

use std::sync::Arc;

use firn_grant::internal::enforcer::Projection;

use super::host::{Attendance, Disk};
use super::inherited::Cover;
use super::{Ground, Plan};

impl Plan {
    /// Whether a program can reach the firn outside.
    pub(in crate::linux) fn has_door(&self) -> bool {
        self.attendance != Attendance::None
    }

    pub(in crate::linux) fn may_gain_files(&self) -> bool {
        self.attendance == Attendance::Widening && self.projection.restricts_fs()
    }

    /// `disk` is as `projection` finds it.
    pub(in crate::linux) fn widened(
        &self,
        projection: Projection,
        disk: &Disk,
        covers: &[Cover],
    ) -> Self {
        let mut next = self.with_projection(Arc::new(projection));
        if !self.may_gain_files() {
            return next;
        }
        match &mut next.ground {
            Ground::Envelope { layout, .. } => {
                Arc::make_mut(layout).widen(&next.projection, disk, covers)
            }
            Ground::Host { absent, .. } => {
                Arc::make_mut(absent).extend(disk.absent.iter().cloned())
            }
        }
        next.sight = Arc::new(
            self.sight
                .widened(&next.projection, disk, self.private_directory()),
        );
        next
    }
}
