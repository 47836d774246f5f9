//! firn writes nothing on a terminal that a program holds in raw mode.

use crate::fixture::{FIRN, Fixture, eventually};
use crate::terminal::Terminal;

const COMPLAINT: &str = "refused a change to big";

/// Under a shell, a program sets the terminal's `mode`, makes firn complain, and waits for a line.
fn provoked(fixture: &Fixture, mode: &str) -> Terminal {
    fixture.write("big", vec![b'x'; 1 << 20]);
    let script = format!("stty {mode}; rm big 2>/dev/null; echo ready; read -r _; stty icanon");
    fixture.write("script", script);
    let mut bash = Terminal::command(fixture, "bash");
    let mut bash = Terminal::of(bash.args(["--norc", "-i"]).env("PS1", "bash ❯ "));
    bash.start(&format!("{FIRN} run --record --record-limit 64K sh script"));
    bash
}

#[test]
fn a_terminal_that_reads_lines_is_told_at_once() {
    let fixture = Fixture::new();
    let mut bash = provoked(&fixture, "icanon");
    assert!(bash.screen().contains(COMPLAINT), "{}", bash.screen());
    assert!(!bash.enter("").contains("held back"));
}

#[test]
fn what_a_raw_terminal_is_spared_is_logged_and_summed_up() {
    let fixture = Fixture::new();
    let mut bash = provoked(&fixture, "-icanon");
    let is_logged = || fixture.firn(&["log"]).stdout.contains(COMPLAINT);
    eventually("the complaint in the log", is_logged);
    assert!(!bash.screen().contains("firn:"), "{}", bash.screen());
    let shown = bash.enter("");
    let summary = shown.split_once("held back").map(|(_, summary)| summary);
    assert!(summary.is_some_and(|it| it.contains(COMPLAINT)), "{shown}");
}

#[test]
fn the_prompt_shows_its_errors_in_whatever_mode_the_terminal_was_left() {
    let fixture = Fixture::new();
    let mut firn = Terminal::open(&fixture, &["--base=reasonable"]);
    let shown = firn.enter("stty -icanon; no-such-program");
    assert!(shown.contains("no-such-program"), "{shown}");
    assert!(!shown.contains("held back"), "{shown}");
}
