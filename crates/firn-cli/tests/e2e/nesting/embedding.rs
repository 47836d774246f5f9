//! The binary, and a program that embeds the `firn` crate.

use crate::fixture::{Fixture, Run};
use crate::outcome::Outcome;

use super::in_each_tier;

/// Shell text that starts the host, which is this test program run for the one test below.
const HOST: &str =
    "host --exact nesting::embedding::the_binary_shows_and_undoes_a_hosts_record --nocapture";

/// Runs `$FIRN_TEST_SCRIPT` without `private`, and records it if `$RECORD` is set.
fn be_host(script: &str) {
    let mut builder = firn::Policy::builder();
    if std::env::var_os("RECORD").is_some() {
        builder.record();
    }
    let mut command = builder.deny("private").build().unwrap().command("sh");
    let command = command
        .args(["-c", script])
        .on_refusal(|it| eprintln!("{it}"));
    assert!(command.status().unwrap().success());
}

fn put_host_on_path(fixture: &Fixture) {
    fixture.put_firn_on_path();
    let mut copy = fixture.command("sh");
    copy.args(["-c", "ln \"$0\" ../bin/host || cp \"$0\" ../bin/host"]);
    let copy = copy.arg(std::env::current_exe().unwrap());
    copy.outcome().succeeds();
}

fn host(fixture: &Fixture, script: &str) -> Outcome {
    put_host_on_path(fixture);
    fixture.sh(&format!("RECORD=yes FIRN_TEST_SCRIPT='{script}' {HOST}"))
}

#[test]
fn the_binary_shows_and_undoes_a_hosts_record() {
    if let Ok(script) = std::env::var("FIRN_TEST_SCRIPT") {
        return be_host(&script);
    }
    let fixture = Fixture::new();
    fixture.write("notes", "old");
    host(&fixture, "echo new >notes; touch made").succeeds();
    let changes = fixture.firn(&["changes", "--diff"]);
    for line in ["made", "-old", "+new"] {
        assert!(changes.succeeds().stdout.contains(line), "{changes}");
    }
    fixture.firn(&["undo"]).succeeds();
    assert!(fixture.read("notes") == "old" && !fixture.exists("made"));
}

#[test]
fn the_binary_narrows_a_hosts_command() {
    let fixture = Fixture::new();
    fixture.write("notes", "open");
    let script = r#"cat notes >outer; firn run --deny notes sh -c "touch started; ! cat notes""#;
    host(&fixture, script).succeeds();
    assert!(fixture.read("outer") == "open" && fixture.exists("started"));
}

#[test]
fn a_host_inside_a_run_has_both_policies() {
    in_each_tier(|fixture, inside| {
        put_host_on_path(fixture);
        fixture.write("private", "");
        fixture.write("outer", "");
        fixture.sh("cat private outer").succeeds();
        let script = format!("FIRN_TEST_SCRIPT='! cat private && ! cat outer' {HOST}");
        let outcome = inside(&["--deny", "outer"], &script);
        let private = format!("refused: read {}/private", fixture.project.display());
        outcome.succeeds().says(&private).says("--deny outer");
    });
}
