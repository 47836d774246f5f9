//! The completions and manual pages that are made from the command line's definition.

use std::collections::BTreeSet;

use crate::fixture::Fixture;
use crate::terminal::Terminal;
use crate::usage::subcommands_in;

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

#[test]
fn the_help_the_completions_and_the_manual_list_the_same_subcommands() {
    let fixture = Fixture::new();
    let listed = BTreeSet::from_iter(subcommands_in(&fixture.firn(&["--help"]).stdout));
    assert!(listed.contains("run") && listed.contains("man-pages"));

    let script = fixture.firn(&["completions", "bash"]).stdout;
    let cases = script.lines().map(str::trim);
    let completed = cases.filter_map(|case| case.strip_prefix("firn,")?.strip_suffix(')'));
    assert_eq!(BTreeSet::from_iter(completed.map(str::to_owned)), listed);

    fixture.firn(&["man-pages", "man"]).succeeds();
    let first_page = fixture.read("man/firn.1").replace(r"\-", "-");
    for name in listed.iter().filter(|name| *name != "help") {
        assert!(first_page.contains(&format!("firn-{name}(1)")), "{name}");
        assert!(fixture.exists(format!("man/firn-{name}.1")), "{name}");
    }
}
