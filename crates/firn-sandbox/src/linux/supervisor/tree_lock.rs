//! Keeping the file tree in shape between a call's walk and its act.

use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use rustix::fs::FileType;

use crate::linux::family::Family;
use crate::linux::plan::Plan;
use crate::linux::syscalls::{Call, Destination, New, SocketCall};

#[derive(Default)]
pub(super) struct TreeLock(RwLock<()>);

#[derive(Clone, Copy)]
pub(super) enum Need {
    Alone,
    Shared,
}

pub(super) enum Turn<'a> {
    Alone { _guard: RwLockWriteGuard<'a, ()> },
    Shared { _guard: RwLockReadGuard<'a, ()> },
}

impl TreeLock {
    pub(super) fn turn(&self, need: Need) -> Turn<'_> {
        match need {
            Need::Alone => Turn::Alone {
                _guard: self.0.write().unwrap_or_else(PoisonError::into_inner),
            },
            Need::Shared => Turn::Shared {
                _guard: self.0.read().unwrap_or_else(PoisonError::into_inner),
            },
        }
    }
}

impl Need {
    /// Binding a named socket walks its path a second time, and a rename under patterns is judged
    /// by all that it moves. So no other name may be made or changed meanwhile. Where triggers are
    /// held, a change is judged by the files around it, unless it turns out to be commonplace. A
    /// witness must hear where each one leads.
    pub(super) fn of(plan: &Plan, call: &Call, family: &Family) -> Option<Self> {
        let in_turn = plan.changes_in_turn();
        // Turns that overlap without a pause would leave none for a relative's keeper.
        let if_commonplace = || in_turn && (plan.is_recorded() || family.has_relatives());
        let is_alone = match call {
            Call::Socket(SocketCall::Bind(_, address)) => {
                matches!(address.destination(), Destination::Named(_)).then_some(true)?
            }
            Call::Rename { .. } => plan.has_patterns() || in_turn,
            Call::Make(
                _,
                New::Directory(_)
                | New::Node {
                    kind: None | Some(FileType::RegularFile),
                    ..
                },
            )
            | Call::Remove(..) => if_commonplace(),
            Call::Make(..) | Call::Link { .. } => in_turn,
            Call::Open(_, how) if (how.writes() || how.creates()) && in_turn => if_commonplace(),
            Call::Change(..) if in_turn => if_commonplace(),
            Call::Open(_, how) if how.creates() && plan.has_patterns() => false,
            _ => return None,
        };
        Some(if is_alone { Self::Alone } else { Self::Shared })
    }
}
