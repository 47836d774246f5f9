//! The thread that follows one command to its end.
//!
//! A sandbox must be listened to while it lasts, and cleared away afterwards. A thread of its own
//! does both, so that the caller may wait in any way, or not at all.

use std::process::ExitStatus;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, mpsc};
use std::task::{Poll, Waker};
use std::thread;

use firn_host::LiveRun;
use firn_process::reaping::await_ending;
use firn_process::signals::SignalSet;

use super::Limit;
use crate::ErrorKind;
use crate::error::Cause;
use crate::hearing::Hearing;
use crate::record::Recording;

/// What lasts as long as a command's run.
pub(crate) struct Aftermath {
    pub(crate) live: Option<Arc<LiveRun>>,
    pub(crate) recording: Option<Recording>,
    pub(crate) hearing: Arc<Hearing>,
}

pub(super) struct End {
    pub(super) status: Result<ExitStatus, (ErrorKind, String)>,
    pub(super) passed_limit: Option<Limit>,
}

/// Where the end is announced.
#[derive(Default)]
pub(super) struct Notice {
    end: OnceLock<End>,
    waker: Mutex<Option<Waker>>,
}

impl Notice {
    pub(super) fn get(&self) -> Option<&End> {
        self.end.get()
    }

    pub(super) fn wait(&self) -> &End {
        self.end.wait()
    }

    pub(super) fn poll(&self, waker: &Waker) -> Poll<&End> {
        // Before the look, so that an end which comes between the two finds the waker.
        *self.waker() = Some(waker.clone());
        self.get().map_or(Poll::Pending, Poll::Ready)
    }

    fn post(&self, end: End) {
        self.end.get_or_init(|| end);
        let waker = self.waker().take();
        waker.into_iter().for_each(Waker::wake);
    }

    fn waker(&self) -> MutexGuard<'_, Option<Waker>> {
        self.waker.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A thread that has nothing to follow yet. It comes first, so that no program runs without one.
pub(super) struct Follower(mpsc::Sender<(firn_sandbox::Child, Aftermath)>);

impl Follower {
    pub(super) fn start(notice: Arc<Notice>) -> Result<Self, Cause> {
        let (hand_over, handed) = mpsc::channel();
        let follow = move || {
            if let Ok((program, aftermath)) = handed.recv() {
                notice.post(see_out(program, aftermath));
            }
        };
        let thread = thread::Builder::new().name("firn-command".into());
        // The process's signals are for its own threads.
        let started = SignalSet::all().blocked(|| thread.spawn(follow));
        started.map(|_| Self(hand_over)).map_err(|error| {
            let advice = "run fewer commands at once";
            ErrorKind::Launch.because(format_args!("cannot start a thread: {error}; {advice}"))
        })
    }

    pub(super) fn follow(self, program: firn_sandbox::Child, aftermath: Aftermath) {
        let _ = self.0.send((program, aftermath));
    }
}

fn see_out(mut program: firn_sandbox::Child, aftermath: Aftermath) -> End {
    let status = program.wait();
    let passed_limit = program.passed_limit().map(Limit::of);
    aftermath.live.inspect(|live| drop(live.end()));
    drop(program);
    await_ending();
    let recorded = aftermath.recording.map(|it| it.finish()).transpose();
    aftermath.hearing.close();
    let status = match (status, recorded) {
        (Err(error), _) => Err((ErrorKind::Lost, error.to_string())),
        (Ok(status), Err(error)) => Err((
            ErrorKind::Record,
            format!("the command ended with {status}, but {error}"),
        )),
        (Ok(status), Ok(_)) => Ok(status),
    };
    End {
        status,
        passed_limit,
    }
}

impl Aftermath {
    /// For a command that did not start.
    pub(super) fn abandon(self) {
        await_ending();
        self.hearing.close();
        if let Some(recording) = self.recording {
            let _ = recording.finish();
            let _ = recording.record().forget();
        }
    }
}
