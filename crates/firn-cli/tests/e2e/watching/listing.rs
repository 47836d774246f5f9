//! `firn ps`, and which live run a command is about.

use firn_process::Signal;
use serde_json::json;

use super::runs::{HOSTILE, HOSTILE_ESCAPED, Started, served};
use crate::fixture::{FIRN, Fixture};

#[test]
fn ps_lists_a_run_for_as_long_as_it_lasts() {
    let fixture = Fixture::new();
    fixture.firn(&["ps"]).succeeds().prints("No run is live.\n");
    let run = Started::new(&fixture, &[]);
    fixture.firn(&["ps"]).says(&run.id).says("sh -c").is_quiet();
    let listed = &fixture.sh("cd /; $FIRN ps --json").json()[0];
    assert_eq!(listed["id"], run.id);
    assert_eq!(listed["pid"], run.pid());
    assert_eq!(listed["cwd"], json!(fixture.project));
    assert_eq!(listed["command"][0], "sh");
    assert_eq!(listed["pending"], json!([]));
    assert!(listed["started"].is_u64() && listed["size"].is_null());
    run.finish();
    fixture.firn(&["ps", "--all", "--json"]).prints("[]\n");
}

#[test]
fn a_reason_is_shown_as_a_strangers_text() {
    let fixture = Fixture::new();
    let (_run, notebook) = served(&fixture, "abc");
    notebook.ask(1, "read /data", HOSTILE);
    let table = fixture.firn(&["ps"]);
    table.says("asking").says("read /data");
    table.says(&format!("the program's own words: {HOSTILE_ESCAPED}"));
    let listed = fixture.firn(&["ps", "--json"]);
    let pending = json!([{ "request": "read /data", "reason": HOSTILE }]);
    assert_eq!(listed.json()[0]["pending"], pending);
    for outcome in [table, listed] {
        outcome.lacks("\x1b").lacks("\u{9b}").lacks("\u{202e}");
    }
}

#[test]
fn a_stopped_run_is_listed_and_said_not_to_answer() {
    let fixture = Fixture::new();
    let run = Started::new(&fixture, &[]);
    run.suspend();
    let table = fixture.firn(&["ps"]);
    table.says(&run.id).says("stopped").says("does not answer");
    assert_eq!(fixture.firn(&["ps", "--json"]).json()[0]["pid"], run.pid());
    fixture.firn(&["log"]).exits(2).says("`fg`");
    run.signal(Signal::CONT);
    fixture.firn(&["log"]).succeeds();
}

#[test]
fn a_command_takes_the_only_run_of_its_project_or_lists_the_candidates() {
    let fixture = Fixture::new();
    fixture.firn(&["log"]).exits(2).says("no run is live");
    let mut elsewhere = fixture.command(FIRN);
    let other = Started::by(elsewhere.current_dir(&fixture.outside).arg("run"), ":");
    let outcome = fixture.firn(&["log"]);
    outcome.exits(2).says("--run").says(&other.id);
    fixture.firn(&["log", "--run", &other.id]).succeeds();

    let first = Started::new(&fixture, &[]);
    let below = fixture.sh("mkdir below; cd below; $FIRN allow read /");
    below.exits(1).says(&first.id);
    let second = Started::new(&fixture, &[]);
    let outcome = fixture.firn(&["stop"]);
    outcome.exits(2).says(&first.id).says(&second.id);
    outcome.lacks(&other.id);
}

#[test]
fn an_id_may_be_cut_short_while_it_stays_unique() {
    let fixture = Fixture::new();
    let _runs = [served(&fixture, "ab1"), served(&fixture, "ac2")];
    fixture.firn(&["log", "--run", "ab"]).succeeds();
    let outcome = fixture.firn(&["log", "--run", "a"]);
    outcome.exits(2).says("ab1").says("ac2").lacks("\x1b");
    fixture.firn(&["log", "--run=b"]).exits(2).says("firn ps");
}
