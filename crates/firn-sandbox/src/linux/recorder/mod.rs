//! Having a recorded run's witness hear of each change before the keeper makes it.
//!
//! The witness is in the caller's process, so no process of a sandbox can reach what it saves.

mod pipes;
mod seat;

use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use firn_grant::internal::enforcer::lossless;
use firn_grant::internal::recording::{Change, Outcome, Target, Witness};
use firn_process::signals::SignalSet;
use rustix::io::{Errno, Result};
use serde::{Deserialize, Serialize};

use self::pipes::Pipes;
use self::seat::{Seat, Stay};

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
    witness: Mutex<Pipes>,
    _presence: OwnedFd,
}

impl Recorder {
    pub(super) fn new([input, output, presence]: [OwnedFd; 3]) -> Self {
        Self(Some(Line {
            witness: Mutex::new(Pipes::new([input, output])),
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
        let mut witness = line.witness.lock().unwrap_or_else(PoisonError::into_inner);
        let stay = Stay::here();
        let request = Request {
            change,
            program: program.map(Path::to_owned),
            processor: stay.processor,
        };
        let asked = witness.send(&request).and_then(|()| witness.receive());
        let answer: Answer = asked.map_err(|_| Errno::IO)?;
        answer.map_err(Errno::from_raw_os_error)?;
        let made = make();
        let _ = witness.send(&Outcome::of(&made));
        if awaits_witness(&request.change) {
            let _ = witness.receive::<()>();
        }
        made
    }
}

/// Passes a keeper's changes to `witness` on a new thread, until the keeper has gone. Gives the
/// descriptors for its [`Recorder`].
pub(super) fn serve(witness: &Arc<dyn Witness>) -> io::Result<[OwnedFd; 3]> {
    let (mut keeper, [input, output]) = Pipes::pair()?;
    let (presence, witness) = (witness.presence().try_clone()?, Arc::clone(witness));
    let serve = move || {
        let mut seat = Seat::default();
        while let Ok(request) = keeper.receive::<Request>() {
            seat.follow(request.processor);
            let mut make = || {
                let told = keeper.send(&Answer::Ok(()));
                let heard = told.and_then(|()| keeper.receive());
                heard.unwrap_or(Outcome::Unknown)
            };
            let _ = match witness.around(&request.change, request.program.as_deref(), &mut make) {
                Ok(()) if awaits_witness(&request.change) => keeper.send(&()),
                Ok(()) => Ok(()),
                Err(error) => keeper.send(&Answer::Err(error.raw_os_error().unwrap_or(libc::EIO))),
            };
        }
    };
    let thread = std::thread::Builder::new();
    SignalSet::all().blocked(|| thread.spawn(serve))?;
    Ok([input, output, presence.into()])
}
