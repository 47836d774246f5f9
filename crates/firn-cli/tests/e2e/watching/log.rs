//! `firn log`.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::json;

use super::runs::{HOSTILE, HOSTILE_ESCAPED, refuse, served};
use crate::fixture::{FIRN, Fixture};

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
