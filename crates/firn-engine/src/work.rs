//! Running one program or script to its end, under a [`Control`].

use std::ffi::{OsStr, OsString};
use std::fmt::Display;
use std::io::{PipeWriter, Write};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;

use firn_grant::{AdmitError, GrantStack};
use firn_host::{Ceiling, Launcher};
use firn_process::Group;
use firn_sandbox::Command;
use firn_sandbox::internal::{Overrun, Residents};
use firn_shell::{Answer, Cancel, Script, Session, Streams};
use rustix::process::{Pid, Signal, kill_process_group};

use super::{Control, Stop};

/// The status of a job that firn itself could not see through.
const NOT_LAUNCHED: u8 = 125;
/// Linux's limit, which an agent's here-document can pass.
const LONGEST_ARGUMENT: usize = (128 << 10) - 1;

/// A job's ends of its three streams.
pub(super) struct JobStreams {
    pub(super) stdin: OwnedFd,
    pub(super) stdout: PipeWriter,
    pub(super) stderr: PipeWriter,
}

pub(super) fn system_shell(
    launcher: &Launcher,
    line: &str,
    scratch: &Path,
) -> Result<Command, AdmitError> {
    let Ceiling { stack, ctx, .. } = launcher.ceiling();
    let admit = |name| stack.admit(name, ctx.cwd(), ctx.var("PATH"));
    let shell = match admit("bash") {
        Ok(_) => "bash",
        // When neither may run, the remedy should be for the one that was promised.
        Err(AdmitError::Refused(_)) if admit("sh").is_err() => "bash",
        Err(_) => "sh",
    };
    let mut command = launcher.command(OsStr::new(shell), &arguments_for(shell, line))?;
    // bash looks at its `OLDPWD`, which would be listed as a refusal of every call.
    command.env("TMPDIR", scratch).env_remove("OLDPWD");
    Ok(command)
}

fn arguments_for(shell: &str, line: &str) -> Vec<OsString> {
    // Without `--`, a line that starts with a dash would be taken for options.
    if line.len() <= LONGEST_ARGUMENT {
        return ["-c", "--", line].map(Into::into).into();
    }
    let join = ["-c", r#"eval "set --; $(printf %s "$@")""#, shell].map(OsStr::new);
    let pieces = line
        .as_bytes()
        .chunks(LONGEST_ARGUMENT)
        .map(OsStr::from_bytes);
    join.into_iter().chain(pieces).map(Into::into).collect()
}

/// Gives the status that `firn run` would.
pub(super) fn program(
    command: Result<Command, AdmitError>,
    stack: &GrantStack,
    residents: &Residents,
    ends: JobStreams,
    control: &Control,
) -> u8 {
    let JobStreams {
        stdin,
        stdout,
        stderr,
    } = ends;
    let failed = |error: &dyn Display, status| {
        let _ = writeln!(&stderr, "firn: {error}");
        status
    };
    let mut command = match command {
        Ok(command) => command,
        Err(error) => return failed(&error, error.exit_code()),
    };
    match stderr.try_clone() {
        Ok(stderr) => command.stdin(stdin).stdout(stdout).stderr(stderr),
        Err(error) => return failed(&error, NOT_LAUNCHED),
    };
    // A sandbox ends whatever its program leaves. Without one, a process group must do.
    let is_bare = !command.needs_sandbox();
    command
        .reuse(residents)
        .group(if is_bare { Group::New } else { Group::Inherit });
    let mut child = match command.spawn() {
        Ok(child) => child,
        Err(error) => return failed(&error, error.exit_code()),
    };
    let group = Pid::from_raw(child.id().cast_signed()).filter(|_| is_bare);
    let signaller = child.signaller();
    let send = |signal| match group {
        Some(group) => drop(kill_process_group(group, signal)),
        None => signaller.send(signal),
    };
    let status = control.during(|how| send(how.signal()), || child.wait());
    send(Signal::KILL);
    if let Some(limit) = child.passed_limit() {
        let overrun = Overrun::under(stack, limit);
        return failed(&overrun, overrun.status());
    }
    match status {
        Ok(status) => {
            let code = status.code().or(status.signal().map(|signal| 128 + signal));
            code.and_then(|code| code.try_into().ok())
                .unwrap_or(u8::MAX)
        }
        Err(error) => failed(&error, NOT_LAUNCHED),
    }
}

/// Gives the status that `firn FILE` would. `shown` says what to print of the script's value.
pub(super) fn script(
    session: &mut Session,
    script: &Script,
    ends: JobStreams,
    control: &Control,
    shown: impl FnOnce(Answer) -> Option<String>,
) -> u8 {
    let JobStreams {
        stdin,
        stdout,
        stderr,
    } = ends;
    let cancel = Cancel::new();
    let obey = |how: Stop| {
        // The second time stops its clean-ups.
        let times = if how == Stop::Kill { 2 } else { 1 };
        (0..times).for_each(|_| cancel.cancel_with(how.signal()));
    };
    let result = control.during(obey, || {
        let streams = Streams::new(stdin, stdout.try_clone()?, stderr.try_clone()?);
        session.run(script, streams, &cancel)
    });
    match result.map(shown) {
        Ok(value) => {
            let _ = value.map(|value| writeln!(&stdout, "{value}"));
            0
        }
        Err(error) if error.is_quiet() => error.status(),
        Err(error) => {
            let _ = writeln!(&stderr, "{}", error.to_string().trim_end());
            error.status()
        }
    }
}
