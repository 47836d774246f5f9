//! The completions and manual pages that are made from the command line's definition.

use crate::fixture::Fixture;
use crate::terminal::Terminal;

#[test]
fn bash_completes_subcommands_flags_and_their_values() {
    let fixture = Fixture::new();
    fixture
        .sh("$FIRN completions bash > script")
        .succeeds()
        .is_quiet();
    let mut bash = Terminal::command(&fixture, "bash");
    let mut bash = Terminal::of(bash.args(["--norc", "-i"]).env("PS1", "bash ❯ "));
    bash.enter("source ./script");
    bash.press("firn ru\t--off\t--enforcer sup\t");
    bash.await_ending("firn run --offline --enforcer supervised");
}

#[test]
fn an_unknown_shell_is_answered_with_the_known_ones() {
    Fixture::new()
        .firn(&["completions", "csh"])
        .exits(2)
        .says("zsh")
        .says("fish");
}

#[test]
fn each_subcommand_has_a_manual_page() {
    let fixture = Fixture::new();
    fixture
        .firn(&["man-pages", "man/man1"])
        .succeeds()
        .is_quiet();
    assert!(fixture.read("man/man1/firn.1").contains(r"firn\-run(1)"));
    assert!(
        fixture
            .read("man/man1/firn-run.1")
            .contains(r"\-\-allow\-exec")
    );
    fixture
        .firn(&["man-pages", "man/man1/firn.1"])
        .exits(2)
        .says("man/man1/firn.1");
}
