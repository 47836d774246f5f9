//! Measuring some trees against their limits, as often as is needed and can be afforded.

use std::os::fd::BorrowedFd;
use std::sync::Arc;
use std::time::{Duration, Instant};

use firn_grant::internal::enforcer::{Limit, Limits};
use firn_process::Census;
use rustix::fs::{Dev, fstat, fstatvfs};

use super::footprint::Footprint;
use super::proportional;
use crate::linux::sandbox::Sandbox;

const SHORTEST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);
/// About as fast as programs can fill memory, and start processes.
const BYTES_PER_MILLISECOND: u64 = 16 << 20;
const PROCESSES_PER_MILLISECOND: u64 = 40;
/// A measurement is followed by a rest of this many times its length.
const REST_FOR_WORK: u32 = 10;

#[derive(Default)]
pub(super) struct Measurer {
    census: Census,
    last_cost: Duration,
    acquittal: Option<Acquittal>,
}

/// A finding that the trees were within their limit, although the cheap figure was past it.
struct Acquittal {
    /// The cheap figure at which the room that they had would be used up.
    up_to: u64,
    /// Writing to a shared page copies it, which the cheap figure does not show.
    until: Instant,
}

impl Measurer {
    /// Gives the limit that has been passed, or else how soon to look again.
    pub(super) fn look(
        &mut self,
        limits: Limits,
        trees: impl Fn() -> Vec<Arc<Sandbox>>,
    ) -> Result<Duration, Limit> {
        let start = Instant::now();
        let keepers = || trees().iter().map(|tree| tree.keeper).collect();
        let members = self.census.take(keepers).iter().copied();
        // One too many settles it, and a tree that forks without end will not wait.
        let enough = limits
            .processes
            .map_or(usize::MAX, |most| (most as usize).saturating_add(1));
        let processes: Vec<_> = members.filter_map(Footprint::of).take(enough).collect();
        // One slow look, such as the first, says little of the next.
        let cost = std::mem::replace(&mut self.last_cost, start.elapsed()).min(self.last_cost);

        let mut safe_milliseconds = u64::MAX;
        if let Some(most) = limits.processes {
            let threads = processes.iter().map(|process| process.threads).sum();
            let room = u64::from(most).checked_sub(threads);
            safe_milliseconds = room.ok_or(Limit::Processes(most))? / PROCESSES_PER_MILLISECOND;
        }
        if let Some(most) = limits.memory {
            let trees = trees();
            let scratches = trees.iter().filter_map(|tree| stored_on(tree.scratch()?));
            let (devices, sizes): (Vec<_>, Vec<_>) = scratches.unzip();
            let stored: u64 = sizes.iter().sum();
            // This spares a walk of tables that a fast allocator keeps locked.
            if processes.iter().any(|it| stored + it.anonymous > most) {
                return Err(Limit::Memory(most));
            }
            let at_most = stored + processes.iter().map(|it| it.memory).sum::<u64>();
            let exactly = || stored + proportional::memory_of(&processes, &devices);
            let room = self.room_in_memory(most, at_most, exactly);
            let milliseconds = room.ok_or(Limit::Memory(most))? / BYTES_PER_MILLISECOND;
            safe_milliseconds = safe_milliseconds.min(milliseconds);
        }
        let pause = Duration::from_millis(safe_milliseconds).max(cost * REST_FOR_WORK);
        Ok(pause.clamp(SHORTEST_PAUSE, LONGEST_PAUSE))
    }

    /// `None` past the limit, which the cheap figure alone never shows.
    fn room_in_memory(
        &mut self,
        limit: u64,
        at_most: u64,
        exactly: impl FnOnce() -> u64,
    ) -> Option<u64> {
        let start = Instant::now();
        let acquittal = self.acquittal.as_ref().filter(|it| start < it.until);
        let bound = acquittal.map_or(limit, |acquittal| acquittal.up_to);
        bound.checked_sub(at_most).or_else(|| {
            let room = limit.checked_sub(exactly())?;
            self.acquittal = Some(Acquittal {
                up_to: at_most.saturating_add(room),
                until: Instant::now() + start.elapsed() * REST_FOR_WORK,
            });
            Some(room)
        })
    }
}

/// The device of a tmpfs, and the bytes in its files.
fn stored_on(tmpfs: BorrowedFd<'_>) -> Option<(Dev, u64)> {
    let space = fstatvfs(tmpfs).ok()?;
    let used = space.f_blocks.saturating_sub(space.f_bfree) * space.f_frsize;
    Some((fstat(tmpfs).ok()?.st_dev, used))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn acquitted(up_to: u64, lasting: Duration) -> Measurer {
        let until = Instant::now() + lasting;
        Measurer {
            acquittal: Some(Acquittal { up_to, until }),
            ..Measurer::default()
        }
    }

    #[test]
    fn the_costly_figure_is_taken_only_past_the_limit_and_then_decides() {
        let room = |at_most, exactly: fn() -> u64| {
            Measurer::default().room_in_memory(100, at_most, exactly)
        };
        assert_eq!(room(100, || panic!("it was not needed")), Some(0));
        assert_eq!(room(900, || 70), Some(30));
        assert_eq!(room(900, || 101), None);
    }

    #[test]
    fn an_acquittal_lasts_until_its_room_is_used_or_it_is_old() {
        let hour = Duration::from_secs(3600);
        assert_eq!(
            acquitted(930, hour).room_in_memory(100, 920, || 101),
            Some(10)
        );
        assert_eq!(acquitted(930, hour).room_in_memory(100, 931, || 101), None);
        let mut old = acquitted(930, Duration::ZERO);
        assert_eq!(old.room_in_memory(100, 900, || 101), None);
    }
}
