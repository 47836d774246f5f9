//! Launches that give the kernel nothing to hold.

use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::ExitStatus;
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};

use firn_process::{Change, Group};
use rustix::io::retry_on_intr;
use rustix::process::{
    Pid, Signal, WaitId, WaitIdOptions, WaitOptions, kill_process, waitid, waitpid,
};

use crate::error::Cause;
use crate::launch_spec::LaunchSpec;
use crate::{LaunchError, hardening};

pub(crate) struct Process {
    pid: Pid,
    target: Target,
}

/// The process's id until it is reaped, then zero, so that a reused id is never signalled.
#[derive(Clone)]
pub(crate) struct Target(Arc<AtomicI32>);

pub(crate) fn spawn(spec: &mut LaunchSpec) -> Result<Process, LaunchError> {
    match prepare(spec).spawn() {
        Ok(child) => Ok(Process::new(&child)),
        Err(error) => Err(failure(spec, error)),
    }
}

/// The launch with its streams, group and hardening, and no sandbox.
pub(crate) fn prepare(spec: &mut LaunchSpec) -> std::process::Command {
    let mut process = std::process::Command::new(spec.admitted.path());
    process
        .arg0(&spec.arg0)
        .args(&spec.args)
        .env_clear()
        .envs(spec.environment());
    if let Some(directory) = &spec.directory {
        process.current_dir(directory);
    }
    let [input, output, errors] = std::mem::take(&mut spec.streams);
    input.map(|stream| process.stdin(stream));
    output.map(|stream| process.stdout(stream));
    errors.map(|stream| process.stderr(stream));

    let (group, hardened) = (spec.group, spec.projection().is_restrictive());
    // A hook costs a full fork, so the common cases do without.
    match (group, hardened) {
        (Group::Inherit, false) => {}
        (Group::New, false) => drop(process.process_group(0)),
        // SAFETY: the hook makes only system calls, and neither allocates nor locks.
        _ => unsafe {
            process.pre_exec(move || {
                if hardened {
                    hardening::lower_limits()?;
                }
                Ok(group.enter()?)
            });
        },
    }
    process
}

pub(crate) fn failure(spec: &LaunchSpec, error: io::Error) -> LaunchError {
    let program = spec.admitted.path().to_owned();
    match spec.directory.clone().filter(|path| !path.is_dir()) {
        Some(directory) => Cause::Directory { directory, error }.into(),
        None => Cause::Exec { program, error }.into(),
    }
}

impl Process {
    pub(crate) fn new(child: &std::process::Child) -> Self {
        Self::with_id(Pid::from_child(child))
    }

    /// For a child of this process.
    pub(crate) fn with_id(pid: Pid) -> Self {
        Self {
            pid,
            target: Target(Arc::new(AtomicI32::new(pid.as_raw_pid()))),
        }
    }

    pub(crate) fn id(&self) -> u32 {
        self.pid.as_raw_pid().unsigned_abs()
    }

    pub(crate) fn target(&self) -> Target {
        self.target.clone()
    }

    /// Kills it, and waits for that.
    pub(crate) fn end(&mut self) {
        self.target.send(Signal::KILL);
        while let Ok(Change::Stopped(_)) = self.wait_change() {}
    }

    pub(crate) fn wait_change(&mut self) -> io::Result<Change> {
        let peek = WaitIdOptions::EXITED | WaitIdOptions::STOPPED | WaitIdOptions::NOWAIT;
        let seen = retry_on_intr(|| waitid(WaitId::Pid(self.pid), peek))?;
        if let Some(stop) = seen.filter(|status| status.stopped()) {
            // This only takes the report, and fails if the process has gone on and ended since.
            let _ = waitid(
                WaitId::Pid(self.pid),
                WaitIdOptions::STOPPED | WaitIdOptions::NOHANG,
            );
            return Ok(Change::stopped_by(stop.stopping_signal()));
        }
        self.target.0.store(0, Ordering::SeqCst);
        let (_, status) = retry_on_intr(|| waitpid(Some(self.pid), WaitOptions::empty()))?
            .ok_or(rustix::io::Errno::CHILD)?;
        Ok(Change::Exited(ExitStatus::from_raw(status.as_raw())))
    }
}

impl Target {
    pub(crate) fn send(&self, signal: Signal) {
        if let Some(pid) = Pid::from_raw(self.0.load(Ordering::SeqCst)) {
            let _ = kill_process(pid, signal);
        }
    }
}
