//! Where a run's entry is, and when it goes.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;

use firn_process::Signal;

use super::runs::{Started, directory, entries};
use crate::fixture::{FIRN, Fixture, Run};
use crate::terminal::{CTRL_C, READER, Terminal};

#[test]
fn an_entry_is_private_and_goes_with_its_run() {
    let fixture = Fixture::new();
    let run = Started::new(&fixture, &[]);
    assert_eq!(entries(&fixture).len(), 1);
    let mode = directory(&fixture).metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o700);
    run.finish();
    assert!(entries(&fixture).is_empty());
}

#[test]
fn it_goes_too_when_firn_dies_of_ctrl_c() {
    let fixture = Fixture::new();
    let mut bash = Terminal::command(&fixture, "bash");
    let mut bash = Terminal::of(bash.args(["--norc", "-i"]).env("PS1", "bash ❯ "));
    bash.start(&format!("{FIRN} run {READER}"));
    assert_eq!(entries(&fixture).len(), 1);
    bash.until_prompt(CTRL_C);
    assert!(entries(&fixture).is_empty());
}

#[test]
fn a_killed_runs_entry_is_cleared_but_not_another_hosts() {
    let fixture = Fixture::new();
    let run = Started::new(&fixture, &[]);
    run.signal(Signal::KILL);
    run.finish();
    let foreign = directory(&fixture).join("abc@another.test");
    drop(UnixListener::bind(&foreign).unwrap());
    assert_eq!(entries(&fixture).len(), 2);
    // The keeper outlives firn for a moment, but has no part in its socket.
    fixture.firn(&["ps", "--json"]).prints("[]\n").is_quiet();
    assert_eq!(entries(&fixture), [foreign]);
}

#[test]
fn a_state_directory_may_be_longer_than_a_sockets_address() {
    let fixture = Fixture::new();
    let state = fixture.home.join("long".repeat(50));
    let firn = || {
        let mut firn = fixture.command(FIRN);
        firn.env("XDG_STATE_HOME", &state);
        firn
    };
    let run = Started::by(firn().arg("run"), ":");
    firn().arg("ps").outcome().says(&run.id);
    run.finish();
    assert_eq!(fs::read_dir(state.join("firn/live")).unwrap().count(), 0);
}

#[test]
fn a_plain_run_needs_no_state_directory() {
    let fixture = Fixture::new();
    // Not even root can make a directory beneath a file.
    fixture.write("../home/.local/state", "");
    let outcome = fixture.inside(&[], "echo worked");
    outcome.succeeds().prints("worked\n").is_quiet();
    fixture.firn(&["stop"]).exits(2).says("no run is live");
}
