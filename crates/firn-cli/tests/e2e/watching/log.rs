//! `firn log`.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::json;

use super::runs::{HOSTILE, HOSTILE_ESCAPED, Started, refuse, served};
use crate::fixture::{FIRN, Fixture, eventually};
use crate::network::TIERS;

#[test]
fn a_refusal_comes_with_its_reason_and_remedy() {
    let fixture = Fixture::new();
    let (run, _) = served(&fixture, "abc");
    refuse(&run, 1, "net other.test:80");
    fixture.firn(&["log"]).succeeds().prints(
        "refused net other.test:80 (/usr/bin/curl)\n  no layer allows it\n  to permit it: --wider\n",
    );
    let as_audited = json!({
        "request": "net other.test:80",
        "program": "/usr/bin/curl",
        "reasons": ["no layer allows it"],
        "flag": "--wider",
        "permitted": false,
    });
    assert_eq!(fixture.firn(&["log", "--json"]).json(), as_audited);
}

#[test]
fn nothing_in_the_log_can_drive_the_terminal() {
    let fixture = Fixture::new();
    let (run, _) = served(&fixture, "abc");
    refuse(&run, 1, HOSTILE);
    run.hold_back(HOSTILE);
    let text = fixture.firn(&["log"]);
    assert_eq!(text.stdout.matches(HOSTILE_ESCAPED).count(), 2, "{text}");
    let lines = fixture.firn(&["log", "--json"]);
    lines.says("notice").says("owned");
    for outcome in [text, lines] {
        outcome.lacks("\x1b").lacks("\u{9b}").lacks("\u{202e}");
    }
}

#[test]
fn following_goes_on_to_the_runs_end_and_is_no_watch() {
    let fixture = Fixture::new();
    let (run, _) = served(&fixture, "abc");
    run.hold_back("earlier");
    let mut follow = fixture.command(FIRN);
    follow.args(["log", "--follow"]).stdout(Stdio::piped());
    let mut follow = follow.spawn().unwrap();
    let lines = BufReader::new(follow.stdout.take().unwrap()).lines();
    let mut lines = lines.map(Result::unwrap);
    assert_eq!(lines.next().unwrap(), "earlier");
    assert!(!run.is_watched());
    run.hold_back("later");
    assert_eq!(lines.next().unwrap(), "later");
    run.hold_back("last");
    run.end();
    assert_eq!(Vec::from_iter(lines), ["last"]);
    assert!(follow.wait().unwrap().success());
}

/// The log of a run that does `script`, once it has `last`.
fn log_of(fixture: &Fixture, flags: &[&str], script: &str, last: &str) -> String {
    let run = Started::by(fixture.command(FIRN).arg("run").args(flags), script);
    let log = || fixture.firn(&["log"]).stdout;
    eventually("the refusal", || log().contains(last));
    let log = log();
    run.finish();
    log
}

#[test]
fn a_refused_hook_is_logged_with_no_flag() {
    let plant = "echo planted >.git/hooks/pre-commit";
    for tier in TIERS {
        let fixture = Fixture::new();
        fixture.repository(".");
        let log = log_of(&fixture, &[tier], plant, "hooks/pre-commit");
        assert!(log.starts_with("refused write "), "{log}");
        assert!(!fixture.exists(".git/hooks/pre-commit"));
        fixture.sh(plant).succeeds();
    }
}

#[test]
fn an_inner_firn_adds_nothing_of_its_own_and_a_remedy_is_given_once() {
    for tier in TIERS {
        let fixture = Fixture::new();
        fixture.write("../home/notes", "");
        fixture.write("../home/.config/firn/settings", "");
        let script = format!("{FIRN} run --offline true && cat ~/notes");
        let flags = [tier, "--explain", "--allow-exec", FIRN];
        let log = log_of(&fixture, &flags, &script, "home/notes");
        assert_eq!(log.matches("refused ").count(), 1, "{log}");
        let remedy = format!("--read {}/notes", fixture.home.display());
        assert_eq!(log.matches(&remedy).count(), 1, "{log}");
    }
}

#[test]
fn what_an_inner_script_is_refused_is_reported() {
    for tier in TIERS {
        let fixture = Fixture::new();
        fixture.write("../home/notes", "dummy");
        let read = [FIRN, "-c", "echo started; from-string < ~/notes"];
        fixture.firn(&read[1..]).succeeds();
        let flags = ["run", tier, "--explain", "--allow-exec", FIRN, "--"];
        let outcome = fixture.firn(&[&flags[..], &read].concat());
        let remedy = format!("--read {}/notes", fixture.home.display());
        outcome.prints("started\n").says(&remedy);
    }
}

#[test]
fn an_empty_log_tells_a_person_that_it_may_be_incomplete() {
    let fixture = Fixture::new();
    let _run = served(&fixture, "abc");
    fixture.firn(&["log"]).succeeds().prints("").is_quiet();
    let on_a_terminal = "import pty, sys; pty.spawn([sys.argv[1], \"log\"])";
    let log = fixture.sh(&format!("python3 -c '{on_a_terminal}' $FIRN </dev/null"));
    log.says("the log is empty").says("--explain");
}
