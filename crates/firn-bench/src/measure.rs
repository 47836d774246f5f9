//! Medians of interleaved runs, so that a noisy machine slows every contender alike.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

pub(crate) fn medians<const N: usize>(
    rounds: usize,
    commands: [Command; N],
) -> Result<[Duration; N]> {
    medians_after(|| Ok(()), rounds, commands)
}

/// Calls `reset` before each run, off the clock. The first round only warms the caches.
pub(crate) fn medians_after<const N: usize>(
    reset: impl Fn() -> Result<()>,
    rounds: usize,
    mut commands: [Command; N],
) -> Result<[Duration; N]> {
    let mut times = [const { Vec::new() }; N];
    for round in 0..=rounds {
        // Each takes its turn at going first, and so at following the others' clean-up.
        for index in (0..N).map(|turn| (turn + round) % N) {
            reset()?;
            let time = timed(&mut commands[index])?;
            times[index].extend((round > 0).then_some(time));
        }
    }
    Ok(times.map(median))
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

/// The largest resident set of any one process of a command, in megabytes.
pub(crate) fn peak_memory(command: &Command) -> Result<f64> {
    let mut time = Command::new("/usr/bin/time");
    time.args(["--format", "%M"])
        .arg(command.get_program())
        .args(command.get_args());
    if let Some(directory) = command.get_current_dir() {
        time.current_dir(directory);
    }
    let output = time
        .stdout(Stdio::null())
        .output()
        .context("cannot run /usr/bin/time; install GNU time")?;
    let report = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{command:?} failed: {report}");
    let kibibytes: f64 = report.lines().last().unwrap_or_default().parse()?;
    Ok(kibibytes * 1024.0 / 1e6)
}
