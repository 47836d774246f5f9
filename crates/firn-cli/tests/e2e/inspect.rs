//! `firn check`, `show`, `why` and `doctor`.

use crate::fixture::{FIRN, Fixture, Run};

#[test]
fn check_runs_nothing_and_reports_every_file() {
    let fixture = Fixture::new();
    fixture.write("good.ral", "touch made");
    fixture.write("a.ral", "let r = [port: 1]; echo $r[prot]");
    fixture.write("b.ral", "echo 'open");
    fixture.firn(&["check", "good.ral"]).succeeds().is_quiet();
    let outcome = fixture.firn(&["check", "a.ral", "good.ral", "b.ral"]);
    outcome.exits(2).says("a.ral").says("b.ral");
    assert!(!fixture.exists("made"));
}

#[test]
fn only_check_profile_freezes() {
    let fixture = Fixture::new();
    let profile = fixture.profile("p", "[fs: [read: [`absolute src]]]");
    fixture.firn(&["check", &profile]).succeeds();
    let outcome = fixture.firn(&["check", "--profile", &profile]);
    outcome.exits(2).says("`cwd src");
}

#[test]
fn the_default_policy_fits_on_one_screen() {
    let fixture = Fixture::new();
    fixture.repository(".");
    let outcome = fixture.firn(&["show"]);
    outcome.succeeds().says("~/.ssh").says(".git/hooks");
    assert!(outcome.stdout.lines().count() <= 30, "{outcome}");
    assert!(!outcome.stdout.contains('\x1b'));
}

#[test]
fn show_flags_what_is_both_writable_and_runnable() {
    let fixture = Fixture::new();
    let both = |runs: &str| {
        let record = format!("[exec: [allow: [`dir {runs}]], fs: [write: [`cwd out]]]");
        let base = fixture.profile("p", &record);
        let shown = fixture.firn(&["show", "--json", "--base", &base]).json();
        shown["writable_and_runnable"].clone()
    };
    let out = fixture.project.join("out");
    assert_eq!(both("`cwd ."), serde_json::json!([out]));
    assert_eq!(both("`cwd out/bin"), serde_json::json!([out.join("bin")]));
    assert_eq!(both("`cwd outer"), serde_json::json!([]));
}

#[test]
fn show_lists_each_layer_and_names_dropped_variables() {
    let fixture = Fixture::new();
    let offline = fixture.profile("offline", "[net: `offline]");
    let mut command = fixture.command(FIRN);
    command.env("API_TOKEN", "dummy-value");
    let outcome = command
        .args(["show", "--json", "--restrict", &offline])
        .outcome();
    outcome.says("API_TOKEN").lacks("dummy-value");
    let shown = outcome.json();
    assert_eq!(shown["network"], "offline");
    assert_eq!(shown["layers"].as_array().unwrap().len(), 3);
}

#[test]
fn names_reach_the_terminal_as_text() {
    let fixture = Fixture::new();
    let name = "a\x1b]0;title\x07b";
    let mut show = fixture.command(FIRN);
    show.env("CLICOLOR_FORCE", "1")
        .args(["show", "--deny", name]);
    show.outcome().succeeds().says("title").lacks("\x1b]");
    let mut why = fixture.command(FIRN);
    why.env("CLICOLOR_FORCE", "1");
    why.args(["why", "--deny", name, "read", name]);
    why.outcome().exits(1).says("title").lacks("\x1b]");
}

#[test]
fn the_flag_that_why_suggests_permits_the_request() {
    let fixture = Fixture::new();
    let tool = fixture.program("../outside/tool", "");
    for request in [
        ["read", "../outside/secret"],
        ["write", "../outside/new"],
        ["run", &tool],
    ] {
        let refused = fixture.firn(&[&["why", "--json"], &request[..]].concat());
        refused.exits(1);
        let flag = refused.json()["flag"].as_str().unwrap().to_owned();
        let again = format!("$FIRN why {flag} {}", request.join(" "));
        fixture.sh(&again).succeeds().says("permitted");
    }
}

#[test]
fn a_question_that_makes_no_sense_is_an_error() {
    let fixture = Fixture::new();
    fixture
        .firn(&["why", "verb", "chdri"])
        .exits(2)
        .says("chdir");
    fixture.firn(&["why", "read"]).exits(2);
    fixture.firn(&["why", "run", "no-such-program"]).exits(2);
}

#[test]
fn doctor_agrees_with_a_real_launch() {
    let fixture = Fixture::new();
    fixture.inside(&[], "true").succeeds();
    let table = fixture.firn(&["doctor"]);
    table.succeeds().says("Guarantee").says("Mechanism");
    let report = fixture.firn(&["doctor", "--json"]).json();
    let enforcer = report["enforcer"].as_str().unwrap();
    fixture.inside(&["--enforcer", enforcer], "true").succeeds();
}

#[cfg(target_os = "linux")]
#[test]
fn the_doctor_prints_the_plan_for_a_policy() {
    let fixture = Fixture::new();
    let network = |flags: &[&str]| {
        let report = fixture
            .firn(&[&["doctor", "--json"], flags].concat())
            .json();
        let rows = report["plan"]["guarantees"].as_array().unwrap().clone();
        let mut rows = rows.into_iter();
        let row = rows.find(|row| row["guarantee"] == "Offline and Managed networks");
        row.unwrap()["mechanisms"].to_string()
    };
    assert_eq!(network(&[]), "[]");
    assert!(network(&["--offline"]).contains("seccomp"));
    let printed = fixture.firn(&["doctor"]);
    printed.says("The plan").says("back to the kernel");
    fixture
        .firn(&["doctor", "--base=no-such"])
        .exits(2)
        .says("no-such");
}

#[cfg(target_os = "linux")]
#[test]
fn the_doctor_examines_the_host_where_the_default_policy_cannot_be_used() {
    let outcome = Fixture::new().sh("cd; $FIRN doctor");
    outcome.succeeds().says("Mechanism").is_quiet();
    // Every guarantee is tried, and so has something that holds it.
    outcome.lacks("does not ask for it");

    let removed = Fixture::new().sh("mkdir gone; cd gone; rmdir ../gone; $FIRN doctor");
    removed.succeeds().says("Mechanism").says("no plan");
}

#[test]
fn a_quoted_tilde_is_home_as_in_the_flags() {
    let asked = Fixture::new().firn(&["why", "read", "~/.ssh/id_test"]);
    asked.exits(1).says("home/.ssh/id_test");
}

#[test]
fn a_built_in_bases_offline_has_a_remedy_that_can_be_followed() {
    let asked = Fixture::new().firn(&["why", "--base=confined", "net"]);
    asked.exits(1).says("a base of your own");
}

#[cfg(target_os = "linux")]
#[test]
fn a_programs_own_part_of_proc_is_reported_as_it_is_held() {
    let fixture = Fixture::new();
    fixture
        .inside(&[], "echo name > /proc/self/comm")
        .succeeds();
    fixture
        .firn(&["why", "write", "/proc/self/comm"])
        .succeeds();
    fixture.firn(&["why", "write", "/proc/1/comm"]).exits(1);
}
