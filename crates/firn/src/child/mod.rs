//! A running command.

mod follower;

use std::future::poll_fn;
use std::io::{self, Read};
use std::process::{ChildStderr, ChildStdin, ChildStdout, ExitStatus};
use std::sync::Arc;
use std::{fmt, thread};

use firn_grant::internal::enforcer;
use firn_process::Signaller;

pub(crate) use self::follower::Aftermath;
use self::follower::{End, Follower, Notice};
use crate::error::Cause;
use crate::record::Recording;
use crate::{Error, ErrorKind, Record};

/// A command that has started.
///
/// Everything that a confined command starts ends when it does. Unlike a [`std::process::Child`],
/// it is killed when it is dropped. Dropping does not wait, so wait for a child before your program
/// exits, or its record will lack its end.
pub struct Child {
    /// The way to its standard input, if that is [piped](crate::Stdio::piped).
    pub stdin: Option<ChildStdin>,
    /// Its standard output, if that is piped.
    pub stdout: Option<ChildStdout>,
    /// Its standard error, if that is piped.
    pub stderr: Option<ChildStderr>,
    id: u32,
    signaller: Signaller,
    notice: Arc<Notice>,
    record: Option<Record>,
}

/// What a command that has ended left.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Output {
    /// As [`Child::wait`] gives it.
    pub status: ExitStatus,
    /// What it wrote to its standard output, if that was piped.
    pub stdout: Vec<u8>,
    /// What it wrote to its standard error, if that was piped.
    pub stderr: Vec<u8>,
    /// The limit that ended it, if one did.
    pub passed_limit: Option<Limit>,
    /// What it changed, if its policy keeps records.
    pub record: Option<Record>,
}

/// A limit that can end a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Limit {
    /// The time that it may take.
    Time,
    /// The memory that its processes may use together.
    Memory,
    /// How many processes and threads it may have at once.
    Processes,
}

impl Limit {
    fn of(limit: enforcer::Limit) -> Self {
        match limit {
            enforcer::Limit::Time(_) => Self::Time,
            enforcer::Limit::Memory(_) => Self::Memory,
            enforcer::Limit::Processes(_) => Self::Processes,
        }
    }
}

impl Child {
    pub(crate) fn launch(
        launch: impl FnOnce() -> Result<firn_sandbox::Child, Cause>,
        aftermath: Aftermath,
    ) -> Result<Self, Cause> {
        let notice = Arc::<Notice>::default();
        let started = Follower::start(notice.clone()).and_then(|it| Ok((it, launch()?)));
        let (follower, program) = match started {
            Ok(both) => both,
            Err(cause) => {
                aftermath.abandon();
                return Err(cause);
            }
        };
        let child = Self {
            stdin: None,
            stdout: None,
            stderr: None,
            id: program.id(),
            signaller: program.signaller(),
            record: aftermath.recording.as_ref().map(Recording::record),
            notice,
        };
        follower.follow(program, aftermath);
        Ok(child)
    }

    /// The id of the process that stands for the command on this machine. On Linux that is the
    /// sandbox's keeper, and not the program itself.
    pub fn id(&self) -> u32 {
        self.id
    }

    /// Kills the command, and with a confined one everything that it started. It does not wait, and
    /// it succeeds if the command has ended already.
    pub fn kill(&mut self) -> Result<(), Error> {
        self.signaller.kill();
        Ok(())
    }

    /// Closes the command's input, and waits until it has ended, with all that a confined one started.
    ///
    /// Past its time limit, the status is 124. Past a limit on memory or processes, it is that of a
    /// death by SIGKILL.
    pub fn wait(&mut self) -> Result<ExitStatus, Error> {
        drop(self.stdin.take());
        status_of(self.notice.wait())
    }

    /// As [`wait`](Self::wait), but it blocks no thread. It works under any async runtime, and
    /// cancelling it leaves the command running.
    pub async fn wait_async(&mut self) -> Result<ExitStatus, Error> {
        drop(self.stdin.take());
        poll_fn(|context| self.notice.poll(context.waker()).map(status_of)).await
    }

    /// The command's status if it has ended. It never blocks.
    pub fn try_wait(&mut self) -> Result<Option<ExitStatus>, Error> {
        self.notice.get().map(status_of).transpose()
    }

    /// Closes the command's input, reads its piped outputs to their ends, and waits for it.
    pub fn wait_with_output(mut self) -> Result<Output, Error> {
        drop(self.stdin.take());
        let (stdout, stderr) = self.read_both().map_err(|error| {
            ErrorKind::Lost.because(format_args!("cannot read the command's output: {error}"))
        })?;
        Ok(Output {
            status: self.wait()?,
            stdout,
            stderr,
            passed_limit: self.passed_limit(),
            record: self.record.take(),
        })
    }

    /// The limit that has ended the command, if one has.
    pub fn passed_limit(&self) -> Option<Limit> {
        self.notice.get()?.passed_limit
    }

    /// What the command changes, if its policy keeps records.
    pub fn record(&self) -> Option<&Record> {
        self.record.as_ref()
    }

    /// At once, since a command that has filled one pipe writes no more to the other.
    fn read_both(&mut self) -> io::Result<(Vec<u8>, Vec<u8>)> {
        let (stdout, stderr) = (self.stdout.take(), self.stderr.take());
        thread::scope(|scope| {
            let errors = thread::Builder::new().spawn_scoped(scope, || read_all(stderr))?;
            let output = read_all(stdout).inspect_err(|_| self.signaller.kill());
            let errors = errors.join().map_err(|_| io::ErrorKind::Other)?;
            Ok((output?, errors?))
        })
    }
}

fn read_all(pipe: Option<impl Read>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    (pipe.map(|mut it| it.read_to_end(&mut bytes))).transpose()?;
    Ok(bytes)
}

fn status_of(end: &End) -> Result<ExitStatus, Error> {
    (end.status.clone()).map_err(|(kind, message)| kind.because(message).into())
}

impl Drop for Child {
    fn drop(&mut self) {
        self.signaller.kill();
    }
}

impl fmt::Debug for Child {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Child").field("id", &self.id)).finish_non_exhaustive()
    }
}
