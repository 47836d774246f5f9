//! Stopping a piece of work together with the processes that it started.

use std::io::{self, PipeReader, PipeWriter};
use std::iter::successors;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use firn_process::signals::Flag;
use firn_process::{Pid, Programs, Signal, Signaller};
use firn_sandbox::internal::Overrun;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;

use crate::error::{Error, Result};
use crate::{locked, new_thread};

/// Stops a running script from another thread.
#[derive(Clone, Default)]
pub struct Cancel(Arc<Token>);

#[derive(Default)]
struct Token {
    /// The signal that stopped the work. A signal handler may store it.
    signal: Flag,
    /// The limit that stopped the work. Its budget ends the programs.
    overrun: OnceLock<Overrun>,
    parent: Option<Cancel>,
    /// Clean-ups run under a token of their own, so that they outlive this one.
    clean_up: OnceLock<Cancel>,
    is_for_clean_up: bool,
    is_for_line: bool,
    programs: Programs,
    wake_up: Mutex<Option<WakeUp>>,
    programs_ended: OnceLock<()>,
}

/// A pipe that is closed to wake whoever polls it.
struct WakeUp {
    reader: Arc<PipeReader>,
    writer: Option<PipeWriter>,
}

impl Cancel {
    /// A handle that has not been cancelled.
    pub fn new() -> Self {
        Self::default()
    }

    /// Stops the script and returns once its programs have ended, which takes at most a few
    /// seconds. Its `guard` clean-ups then run. A second call stops those too.
    pub fn cancel(&self) {
        self.cancel_with(Signal::TERM);
    }

    /// The same, as if the script had been sent `signal`.
    pub fn cancel_with(&self, signal: Signal) {
        self.first_live().stop(signal);
    }

    /// This token, or else the one of the clean-ups that are running.
    pub(crate) fn first_live(&self) -> Self {
        match self.signal() {
            Some(_) => self.for_clean_up(),
            None => self.clone(),
        }
    }

    /// A token that stops with this one, and can also be stopped alone.
    pub(crate) fn child(&self) -> Self {
        Self(Arc::new(Token {
            parent: Some(self.clone()),
            ..Token::default()
        }))
    }

    pub(crate) fn for_clean_up(&self) -> Self {
        if self.0.is_for_clean_up {
            return self.clone();
        }
        let token = self.0.clean_up.get_or_init(|| {
            let parent = self.0.parent.as_ref().map(Self::for_clean_up);
            let clean_up = Self(Arc::new(Token {
                parent,
                is_for_clean_up: true,
                is_for_line: self.0.is_for_line,
                ..Token::default()
            }));
            if self.programs().includes_orphans() {
                clean_up.programs().include_orphans();
            }
            clean_up
        });
        token.clone()
    }

    /// A token for one line at the prompt, which is as far as Ctrl-C reaches.
    pub(crate) fn for_line(&self) -> Self {
        Self(Arc::new(Token {
            parent: Some(self.clone()),
            is_for_line: true,
            ..Token::default()
        }))
    }

    /// Stops the whole script or line, or its clean-ups if this token is theirs, as Ctrl-C does.
    pub(crate) fn interrupt_run(&self) {
        let run = self
            .lineage()
            .find(|token| token.0.is_for_line || token.0.parent.is_none());
        run.unwrap_or(self).stop(Signal::INT);
    }

    pub(crate) fn stop(&self, signal: Signal) {
        self.0.signal.set_if_empty(signal);
        self.0.programs_ended.get_or_init(|| {
            let clean_ups = self.0.clean_up.get().map(Self::programs);
            self.programs().end(signal, clean_ups);
            self.wake();
        });
    }

    /// Never blocks.
    pub(crate) fn stop_at(&self, overrun: &Overrun) {
        self.0.overrun.get_or_init(|| overrun.clone());
        self.wake();
    }

    fn wake(&self) {
        if let Some(wake_up) = &mut *locked(&self.0.wake_up) {
            wake_up.writer = None;
        }
    }

    fn is_stopped(&self) -> bool {
        self.signal().is_some() || self.0.overrun.get().is_some()
    }

    /// Fails if the work was stopped, but only once its processes are gone.
    pub(crate) fn check(&self) -> Result<()> {
        let Some(token) = self.lineage().filter(|token| token.is_stopped()).last() else {
            return Ok(());
        };
        if let Some(signal) = token.signal() {
            token.stop(signal);
            return Err(Error::interrupted(signal));
        }
        let await_end = || token.programs().await_end();
        token.0.programs_ended.get_or_init(await_end);
        Err(Error::overrun(token.0.overrun.wait()))
    }

    /// Blocks until the descriptor is ready or the work is stopped.
    pub(crate) fn wait_for(&self, fd: BorrowedFd<'_>, ready: PollFlags) -> Result<()> {
        self.check()?;
        if poll(
            &mut [PollFd::from_borrowed_fd(fd, ready)],
            Some(&Timespec::default()),
        ) == Ok(1)
        {
            return Ok(());
        }
        while !self.watch(Some((fd, ready)), None)? {}
        Ok(())
    }

    /// Blocks for this long, or until the work is stopped.
    pub(crate) fn sleep(&self, time: Duration) -> Result<()> {
        let start = Instant::now();
        while let Some(left) = time.checked_sub(start.elapsed()) {
            self.watch(None, Timespec::try_from(left).ok())?;
        }
        self.check()
    }

    /// Waits once, and tells whether the descriptor is what ended that.
    fn watch(
        &self,
        fd: Option<(BorrowedFd<'_>, PollFlags)>,
        most: Option<Timespec>,
    ) -> Result<bool> {
        let wake_ups = self.lineage().map(Self::wake_up);
        let wake_ups = wake_ups.collect::<io::Result<Vec<_>>>()?;
        let all = wake_ups
            .iter()
            .map(|it| (it.as_fd(), PollFlags::IN))
            .chain(fd);
        let mut fds: Vec<_> = all
            .map(|(fd, ready)| PollFd::from_borrowed_fd(fd, ready))
            .collect();
        self.check()?;
        match poll(&mut fds, most.as_ref()) {
            Ok(_) | Err(Errno::INTR) => Ok(fds
                .get(wake_ups.len())
                .is_some_and(|it| !it.revents().is_empty())),
            Err(error) => Err(io::Error::from(error).into()),
        }
    }

    /// Does work that may block for ever on a thread, which is abandoned if this is stopped.
    pub(crate) fn wait_for_thread<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        let (ended, running) = io::pipe()?;
        let thread = new_thread().spawn(move || {
            let _running = running;
            work()
        })?;
        self.wait_for(ended.as_fd(), PollFlags::IN)?;
        Ok(thread
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    }

    /// From now on, stopping the work ends this program and its descendants.
    pub(crate) fn enlist(&self, pid: Pid, group: Option<Pid>, signaller: &Signaller) {
        for token in self.lineage() {
            token.programs().add(pid, group, signaller.clone());
        }
        if self.lineage().any(Self::is_stopped) {
            signaller.kill();
            // It may have started others already.
            if group == Some(pid) {
                let _ = rustix::process::kill_process_group(pid, Signal::KILL);
            }
        }
    }

    pub(crate) fn discharge(&self, pid: Pid) {
        self.lineage()
            .for_each(|token| token.programs().remove(pid));
    }

    pub(crate) fn programs(&self) -> &Programs {
        &self.0.programs
    }

    pub(crate) fn flag(&self) -> &Flag {
        &self.0.signal
    }

    pub(crate) fn signal(&self) -> Option<Signal> {
        self.0.signal.get()
    }

    fn lineage(&self) -> impl Iterator<Item = &Self> {
        successors(Some(self), |token| token.0.parent.as_ref())
    }

    fn wake_up(&self) -> io::Result<Arc<PipeReader>> {
        let mut wake_up = locked(&self.0.wake_up);
        if let Some(wake_up) = &*wake_up {
            return Ok(wake_up.reader.clone());
        }
        let (reader, writer) = io::pipe()?;
        let reader = Arc::new(reader);
        *wake_up = Some(WakeUp {
            reader: reader.clone(),
            writer: Some(writer),
        });
        Ok(reader)
    }
}
