//! The ways to hand firn a script, and the policy that each starts from.

use crate::fixture::{FIRN, Fixture, Run, SECRET};

const PRINT_ARGS: &str = "for !{args} { |a| echo \"<$a>\" }";

#[test]
fn everything_after_the_script_is_its_own() {
    let fixture = Fixture::new();
    fixture.write("s.ral", PRINT_ARGS);
    let expected = "<run>\n<--offline>\n<-c>\n";
    let args = ["run", "--offline", "-c"];
    for script in [&["s.ral"][..], &["-c", PRINT_ARGS]] {
        let outcome = fixture.firn(&[script, &args].concat());
        outcome.succeeds().prints(expected);
    }
}

#[test]
fn standard_input_is_a_script_when_it_is_no_terminal() {
    let fixture = Fixture::new();
    let outcome = fixture.command(FIRN).outcome_with_input("echo a\nexit 3");
    outcome.exits(3).prints("a\n").is_quiet();
}

#[test]
fn only_a_base_or_a_fragment_brings_in_reasonable() {
    let fixture = Fixture::new();
    let offline = fixture.profile("offline", "[net: `offline]");
    let cat = |policy: &[&str]| {
        let script = ["-c", "echo started; cat ../outside/secret"];
        fixture.firn(&[policy, &script].concat())
    };
    cat(&[]).says(SECRET);
    cat(&["--restrict", &offline]).says(SECRET);
    cat(&["--offline"]).says("started").lacks(SECRET);
    cat(&["--extend", &offline]).says("started").lacks(SECRET);
}

#[test]
fn a_restricted_script_cannot_see_credentials() {
    let fixture = Fixture::new();
    let script = "echo !{has !{env} API_TOKEN}; env-of-child";
    fixture.program("../bin/env-of-child", "echo \"[$API_TOKEN]\"");
    let mut command = fixture.command(FIRN);
    command.env("API_TOKEN", SECRET);
    let outcome = command.args(["--offline", "-c", script]).outcome();
    outcome.prints("false\n[]\n");
}

#[test]
fn a_bad_profile_or_script_runs_nothing() {
    let fixture = Fixture::new();
    let bad = fixture.profile("bad", "[net: `ofline]");
    let outcome = fixture.firn(&["--restrict", &bad, "-c", "touch made"]);
    outcome.exits(2).says("`offline");
    assert!(!fixture.exists("made"));
    fixture.firn(&["gone.ral"]).exits(2).says("gone.ral");
}

#[test]
fn a_misplaced_or_misspelled_subcommand_is_recognised() {
    let fixture = Fixture::new();
    let misplaced = fixture.firn(&["--offline", "run", "true"]);
    misplaced.exits(2).says("firn run");
    fixture.firn(&["shwo"]).exits(2).says("firn show");
}

#[test]
fn a_module_can_be_named_from_home() {
    let fixture = Fixture::new();
    fixture.write("../home/words.ral", "let greeting = 'hello'");
    let outcome = fixture.firn(&["-c", "let words = use ~/words.ral; echo $words[greeting]"]);
    outcome.succeeds().prints("hello\n");
}
