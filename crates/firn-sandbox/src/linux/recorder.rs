//! Having a recorded run's witness hear of each change before the keeper makes it.
//!
//! The witness is in the caller's process, so no process of a sandbox can reach what it saves.

use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use firn_grant::internal::enforcer::lossless;
use firn_grant::internal::recording::{Change, Outcome, Target, Witness};
use firn_process::signals::SignalSet;
use rustix::io::{Errno, Result};
use rustix::thread::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};
use serde::{Deserialize, Serialize};

use super::channel::Channel;

/// After this many requests in a row from one processor, the witness's thread stays on that one.
const STREAK: u32 = 3;

#[derive(Serialize, Deserialize)]
struct Request {
    change: Change,
    #[serde(with = "lossless")]
    program: Option<PathBuf>,
    processor: usize,
}

type Answer = std::result::Result<(), i32>;

/// Whether the witness must have seen a new file before its opener can close it.
fn awaits_witness(change: &Change) -> bool {
    match change {
        Change::Open(target) => target.object().is_none(),
        Change::Link(link) => matches!(link.from, Target::Unnamed(_)),
        _ => false,
    }
}

/// The keeper's end. It has no line in a run that is not recorded.
#[derive(Default)]
pub(super) struct Recorder(Option<Line>);

struct Line {
    witness: Mutex<Channel>,
    _presence: OwnedFd,
}

impl Recorder {
    pub(super) fn new(witness: OwnedFd, presence: OwnedFd) -> Self {
        Self(Some(Line {
            witness: Mutex::new(witness.into()),
            _presence: presence,
        }))
    }

    /// It is `ESTALE` if another sandbox, or the host, has changed a path since it was resolved.
    pub(super) fn around<T>(
        &self,
        change: Change,
        program: Option<&Path>,
        make: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let line = self.0.as_ref().ok_or(Errno::IO)?;
        let request = Request {
            change,
            program: program.map(Path::to_owned),
            processor: sched_getcpu(),
        };
        let witness = line.witness.lock().unwrap_or_else(PoisonError::into_inner);
        let asked = (witness.send(&request, &[])).and_then(|()| witness.receive::<Answer>());
        let (answer, _) = asked.map_err(|_| Errno::IO)?;
        answer.map_err(Errno::from_raw_os_error)?;
        let made = make();
        let _ = witness.send(&Outcome::of(&made), &[]);
        if awaits_witness(&request.change) {
            let _ = witness.receive::<()>();
        }
        made
    }
}

/// Passes a keeper's changes to `witness` on a new thread, until the keeper has gone.
pub(super) fn serve(keeper: Channel, witness: Arc<dyn Witness>) -> io::Result<()> {
    let serve = move || {
        let mut seat = Seat::default();
        while let Ok((request, _)) = keeper.receive::<Request>() {
            seat.follow(request.processor);
            let mut make = || {
                let told = keeper.send(&Answer::Ok(()), &[]);
                let heard = told.and_then(|()| keeper.receive());
                heard.map_or(Outcome::Unknown, |(outcome, _)| outcome)
            };
            let _ = match witness.around(&request.change, request.program.as_deref(), &mut make) {
                Ok(()) if awaits_witness(&request.change) => keeper.send(&(), &[]),
                Ok(()) => Ok(()),
                Err(error) => {
                    keeper.send(&Answer::Err(error.raw_os_error().unwrap_or(libc::EIO)), &[])
                }
            };
        }
    };
    let thread = std::thread::Builder::new();
    SignalSet::all().blocked(|| thread.spawn(serve)).map(drop)
}

/// The keeper waits while the witness works, and waking another processor costs more than that work.
#[derive(Default)]
struct Seat {
    processor: usize,
    streak: u32,
    /// Where the thread could run before it settled on one processor.
    all: Option<CpuSet>,
}

impl Seat {
    fn follow(&mut self, processor: usize) {
        if processor != self.processor {
            (self.processor, self.streak) = (processor, 0);
            self.all
                .take()
                .inspect(|all| _ = sched_setaffinity(None, all));
        }
        self.streak = self.streak.saturating_add(1);
        if self.streak == STREAK && processor < CpuSet::MAX_CPU {
            let mut one = CpuSet::new();
            one.set(processor);
            self.all = sched_getaffinity(None).ok();
            let _ = sched_setaffinity(None, &one);
        }
    }
}
