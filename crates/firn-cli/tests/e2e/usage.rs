//! Mistakes on the command line.

use crate::fixture::Fixture;

#[test]
fn a_misspelled_flag_runs_nothing_and_is_not_the_programs_status() {
    let fixture = Fixture::new();
    let outcome = fixture.firn(&["run", "--ofline", "touch", "made"]);
    outcome.exits(125).says("--offline");
    assert!(!fixture.exists("made"));
    fixture.firn(&["show", "--ofline"]).exits(2);
}

#[test]
fn capabilities_exclude_a_base_and_its_fragments() {
    let fixture = Fixture::new();
    for flag in ["--base=confined", "--extend=codex", "--read=x", "--offline"] {
        let outcome = fixture.firn(&["run", "--capabilities=p.ral", flag, "true"]);
        outcome.exits(125).says("cannot be used with");
    }
}

#[test]
fn an_empty_path_is_not_the_working_directory() {
    let outcome = Fixture::new().firn(&["run", "--write", "", "true"]);
    outcome.exits(125).says("--write");
}

#[test]
fn help_succeeds() {
    let outcome = Fixture::new().firn(&["run", "--help"]);
    outcome.succeeds().is_quiet().says("--allow-exec");
}
