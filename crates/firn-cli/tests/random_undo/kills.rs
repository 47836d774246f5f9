//! SIGKILL at a random moment, for firn, for its keepers, and for the undo.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use fastrand::Rng;
use rustix::process::{Pid, Signal, kill_process};

use crate::trial::Trial;

const UNSHARE: &str = "chmod -R u+rwX . && find . ! -type d -links +1 -exec rm -f {} +";

fn start(command: &mut Command) -> Child {
    let command = command.stdout(Stdio::piped()).stderr(Stdio::null());
    command.spawn().unwrap()
}

/// firn's own processes beneath one of them: the keepers, which hold the supervisors, and sweepers.
fn keepers_under(process: u32) -> Vec<u32> {
    let threads = fs::read_dir(format!("/proc/{process}/task"))
        .into_iter()
        .flatten();
    let lists = threads
        .flatten()
        .flat_map(|it| fs::read_to_string(it.path().join("children")));
    let lists = lists.collect::<Vec<_>>().join(" ");
    let children = lists.split_whitespace().map(|id| id.parse().unwrap());
    let is_firn =
        |id: &u32| fs::read_link(format!("/proc/{id}/exe")).is_ok_and(|it| it.ends_with("firn"));
    let with_theirs = |id| keepers_under(id).into_iter().chain([id]);
    children.filter(is_firn).flat_map(with_theirs).collect()
}

pub(crate) fn kill_and_finish(trial: &Trial) {
    let mut dice = Rng::with_seed(trial.seed);
    if trial.has_record_elsewhere {
        // After a kill, such a record cannot find the other names of a file, as the manual says.
        trial.succeeds(trial.command("sh").args(["-c", UNSHARE]));
    }
    let before = trial.snapshot();
    let mut run = start(&mut trial.recorded(0, u64::MAX, "echo started"));
    let mut line = String::new();
    BufReader::new(run.stdout.as_mut().unwrap())
        .read_line(&mut line)
        .unwrap();
    assert_eq!(line, "started\n", "seed {}", trial.seed);
    std::thread::sleep(Duration::from_micros(dice.u64(..60_000)));
    if dice.bool()
        && let Some(keeper) = dice.choice(keepers_under(run.id()))
    {
        let _ = kill_process(Pid::from_raw(keeper.cast_signed()).unwrap(), Signal::KILL);
        // firn notices that by itself, unless it has other sandboxes.
        std::thread::sleep(Duration::from_micros(dice.u64(..20_000)));
    }
    run.kill().unwrap();
    run.wait().unwrap();

    // The kills are spread over the time that reading the record takes, and twice that.
    let reading = Instant::now();
    trial.succeeds(trial.command("firn").arg("changes"));
    let span = reading.elapsed().mul_f64(3.0);
    let interrupt = |dice: &mut Rng, word| {
        let mut firn = start(trial.command("firn").arg(word));
        std::thread::sleep(span.mul_f64(dice.f64()));
        firn.kill().unwrap();
        firn.wait().unwrap();
    };
    (0..dice.u8(1..3)).for_each(|_| interrupt(&mut dice, "undo"));
    trial.arrives_at(&before, &["undo"]);
    interrupt(&mut dice, "redo");
    // A kill of an undo and then of its redo can cost a directory its time, as the manual says.
    trial.arrives_but_for_directory_times(&before, &["undo"]);
}
