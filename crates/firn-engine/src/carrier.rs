//! The command that `--engine` names, which carries the stream.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

/// How long it gets to tidy up after SIGTERM.
const GRACE: Duration = Duration::from_secs(1);

/// Dropping it ends the command.
pub(super) struct Carrier {
    shell: Child,
    has_own_group: bool,
}

impl Carrier {
    pub(super) fn start(command: &str) -> io::Result<(Self, ChildStdin, ChildStdout)> {
        let mut shell = Command::new("/bin/sh");
        // Ctrl-C is for the job, which hears of it through the protocol.
        shell.arg("-c").arg(format!("trap '' INT QUIT; {command}"));
        // On a terminal it stays in the foreground, where ssh can ask for a password.
        let has_own_group = !firn_process::terminal::exists();
        if has_own_group {
            shell.process_group(0);
        }
        let mut shell = shell.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let streams = shell.stdin.take().zip(shell.stdout.take());
        let (stdin, stdout) = streams.ok_or(io::ErrorKind::BrokenPipe)?;
        Ok((
            Self {
                shell,
                has_own_group,
            },
            stdin,
            stdout,
        ))
    }

    pub(super) fn ends_within(&mut self, patience: Duration) -> bool {
        let start = Instant::now();
        while let Ok(None) = self.shell.try_wait() {
            if start.elapsed() >= patience {
                return false;
            }
            thread::sleep(Duration::from_millis(1));
        }
        true
    }
}

impl Drop for Carrier {
    fn drop(&mut self) {
        let pid = Pid::from_child(&self.shell);
        let kill = if self.has_own_group {
            kill_process_group
        } else {
            kill_process
        };
        for (patience, signal) in [(Duration::ZERO, Signal::TERM), (GRACE, Signal::KILL)] {
            if !self.ends_within(patience) {
                let _ = kill(pid, signal);
            }
        }
        self.ends_within(GRACE);
    }
}
