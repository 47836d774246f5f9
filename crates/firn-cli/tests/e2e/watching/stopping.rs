//! `firn stop`.

use super::runs::{Started, entries};
use crate::fixture::{FIRN, Fixture, eventually};
use crate::network::TIERS;
use crate::terminal::{CTRL_Z, READER, Terminal, reader_is_gone};

#[test]
fn the_program_gets_sigterm_and_its_status_is_the_runs() {
    for tier in TIERS {
        let fixture = Fixture::new();
        let script = "trap 'exit 7' TERM; touch ready; while :; do sleep 0.05; done";
        let run = Started::by(fixture.command(FIRN).args(["run", tier]), script);
        eventually("the trap", || fixture.exists("ready"));
        fixture.firn(&["stop"]).succeeds().says(&run.id);
        assert!(entries(&fixture).is_empty());
        assert_eq!(run.finish().code(), Some(7));
    }
}

#[test]
fn a_run_that_goes_on_is_not_said_to_have_ended() {
    let fixture = Fixture::new();
    let mut run = Started::by(fixture.command(FIRN).arg("run"), "trap '' TERM; >ready");
    eventually("the trap", || fixture.exists("ready"));
    fixture.firn(&["stop"]).exits(1).says("has not ended");
    assert!(run.is_live());
}

#[test]
fn a_job_that_ctrl_z_stopped_is_woken_to_end() {
    let fixture = Fixture::new();
    let mut bash = Terminal::command(&fixture, "bash");
    let mut bash = Terminal::of(bash.args(["--norc", "-i"]).env("PS1", "bash ❯ "));
    bash.start(&format!("{FIRN} run {READER}"));
    bash.until_prompt(CTRL_Z);
    fixture.firn(&["ps"]).says("stopped");
    fixture.firn(&["stop"]).succeeds();
    assert!(reader_is_gone(&fixture));
}
