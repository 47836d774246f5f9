//! Telling one caller at a time from several at once.
//!
//! One is served fastest on its own processor, by a thread that the kernel switches to directly.
//! That would draw several onto one processor, so they get the usual wake-ups and more threads.

use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::lock;

/// Each call takes one off the pressure, and each that overlaps another adds this.
const OVERLAP: u32 = 16;
/// One overlap alone makes no crowd.
const CROWDED_ABOVE: u32 = OVERLAP + OVERLAP / 2;
/// A crowd is taken to have gone after at most this many calls without an overlap.
const MOST_PRESSURE: u32 = 128;
/// Asking the kernel whether a call is waiting is not worth its cost after this many from one thread.
const STREAK: u32 = 8;

#[derive(Default)]
pub(super) struct Crowd {
    recent: Mutex<Recent>,
    is_here: AtomicBool,
}

#[derive(Default)]
struct Recent {
    caller: i32,
    streak: u32,
    pressure: u32,
}

impl Crowd {
    pub(super) fn is_here(&self) -> bool {
        self.is_here.load(Relaxed)
    }

    /// Notes a call. `overlaps` says whether another is waiting or being answered. `announce` hears
    /// when a crowd comes or goes.
    pub(super) fn note(
        &self,
        caller: i32,
        overlaps: impl FnOnce() -> bool,
        announce: impl FnOnce(bool),
    ) {
        let mut recent = lock(&self.recent);
        recent.streak = match std::mem::replace(&mut recent.caller, caller) == caller {
            true => recent.streak.saturating_add(1),
            false => 0,
        };
        recent.pressure = match recent.streak < STREAK && overlaps() {
            true => MOST_PRESSURE.min(recent.pressure + OVERLAP),
            false => recent.pressure.saturating_sub(1),
        };
        let least = if self.is_here() { 0 } else { CROWDED_ABOVE };
        let is_here = recent.pressure > least;
        if self.is_here.swap(is_here, Relaxed) != is_here {
            announce(is_here);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What was announced for these calls, each with its caller and whether it overlaps.
    fn heard(crowd: &Crowd, calls: impl IntoIterator<Item = (i32, bool)>) -> Vec<bool> {
        let mut heard = Vec::new();
        for (caller, overlaps) in calls {
            crowd.note(caller, || overlaps, |is_here| heard.push(is_here));
        }
        heard
    }

    #[test]
    fn callers_that_overlap_are_a_crowd_until_they_stop() {
        let crowd = Crowd::default();
        assert_eq!(
            heard(&crowd, (0..1000).map(|n| (n % 2, n % 8 == 0))),
            [true]
        );
        assert!(crowd.is_here());
        assert_eq!(heard(&crowd, (0..200).map(|n| (n % 2, false))), [false]);
    }

    #[test]
    fn callers_in_turn_and_rare_overlaps_are_none() {
        let crowd = Crowd::default();
        assert_eq!(heard(&crowd, (0..1000).map(|n| (n, n % 50 == 0))), []);
    }

    #[test]
    fn a_call_that_stays_blocked_makes_no_crowd_of_one_busy_thread() {
        let crowd = Crowd::default();
        heard(&crowd, (0..200).map(|_| (7, true)));
        assert!(!crowd.is_here());
    }
}
