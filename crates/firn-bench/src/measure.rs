//! Medians of interleaved runs, so that a noisy machine slows every contender alike.

use std::ffi::OsStr;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

#[derive(Clone, Copy)]
pub(crate) struct Timing {
    pub(crate) time: Duration,
    /// That of the earlier binary, if one was given and the command is firn's.
    pub(crate) earlier: Option<Duration>,
}

/// `time_once` runs a command and gives the time that counts. The first round only warms the
/// caches. `earlier` gives the same command for the earlier binary.
pub(crate) fn medians<const N: usize>(
    time_once: impl Fn(&mut Command) -> Result<Duration>,
    rounds: usize,
    commands: [Command; N],
    earlier: impl Fn(&Command) -> Option<Command>,
) -> Result<[Timing; N]> {
    let mut contenders = commands.map(|command| {
        let earlier = earlier(&command).map(|command| (command, Vec::new()));
        ((command, Vec::new()), earlier)
    });
    for round in 0..=rounds {
        let mut turns: Vec<_> = contenders
            .iter_mut()
            .flat_map(|(own, earlier)| [Some(own), earlier.as_mut()])
            .flatten()
            .collect();
        // A run pays for the clean-up of the one before it, so each must follow the others alike.
        fastrand::shuffle(&mut turns);
        for (command, times) in turns {
            let time = time_once(command)?;
            times.extend((round > 0).then_some(time));
        }
    }
    Ok(contenders.map(|((_, times), earlier)| Timing {
        time: median(times),
        earlier: earlier.map(|(_, times)| median(times)),
    }))
}

pub(crate) fn median(mut times: Vec<Duration>) -> Duration {
    let middle = times.len() / 2;
    *times.select_nth_unstable(middle).1
}

/// Runs a command, which must succeed.
pub(crate) fn timed(command: &mut Command) -> Result<Duration> {
    command.stdin(Stdio::null()).stdout(Stdio::null());
    let start = Instant::now();
    let status = command
        .status()
        .with_context(|| format!("cannot run {command:?}; install it"))?;
    let time = start.elapsed();
    ensure!(status.success(), "{command:?} ended with {status}");
    Ok(time)
}

/// Runs a command, which must succeed, for what it prints.
pub(crate) fn printed(command: &mut Command) -> Result<String> {
    let output = command
        .stderr(Stdio::inherit())
        .output()
        .with_context(|| format!("cannot run {command:?}; install it"))?;
    let status = output.status;
    ensure!(status.success(), "{command:?} ended with {status}");
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// What one run of a command took. Sizes are in megabytes.
pub(crate) struct Usage {
    /// The largest resident set of any one of its processes.
    pub(crate) memory: f64,
    /// To file systems.
    pub(crate) written: f64,
    pub(crate) seconds: f64,
}

pub(crate) fn usage(command: &Command) -> Result<Usage> {
    let mut time = Command::new("/usr/bin/time");
    time.args(["--format", "%M %O %e"])
        .arg(command.get_program())
        .args(command.get_args())
        .envs(variables(command));
    if let Some(directory) = command.get_current_dir() {
        time.current_dir(directory);
    }
    let output = time
        .stdout(Stdio::null())
        .output()
        .context("cannot run /usr/bin/time; install GNU time")?;
    let report = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{command:?} failed: {report}");
    let mut figures = report.lines().last().unwrap_or_default().split(' ');
    let mut next = || figures.next().unwrap_or_default().parse::<f64>();
    Ok(Usage {
        memory: next()? * 1024.0 / 1e6,
        written: next()? * 512.0 / 1e6,
        seconds: next()?,
    })
}

/// The variables that were set for a command.
pub(crate) fn variables(command: &Command) -> impl Iterator<Item = (&OsStr, &OsStr)> {
    command
        .get_envs()
        .filter_map(|(name, value)| Some((name, value?)))
}
