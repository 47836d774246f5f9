//! Help, and mistakes on the command line.

use crate::fixture::Fixture;

/// The subcommands that the first page of help lists.
pub(crate) fn subcommands_in(help: &str) -> Vec<String> {
    let rows = help.lines().filter_map(|line| line.strip_prefix("  "));
    let names = rows.filter_map(|row| Some(row.split_once("  ")?.0));
    let is_name = |it: &&str| it.starts_with(char::is_lowercase) && !it.contains(' ');
    names.filter(is_name).map(str::to_owned).collect()
}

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

#[test]
fn each_way_to_ask_for_help_groups_the_subcommands_by_job() {
    let fixture = Fixture::new();
    let help = fixture.firn(&["--help"]);
    help.succeeds()
        .is_quiet()
        .says("Run something in a sandbox:\n  run ")
        .says("Review and undo what a run changed:\n  changes ")
        .says("--allow-host")
        .lacks("Commands:")
        .lacks("\x1b");
    for way in ["-h", "help"] {
        fixture.firn(&[way]).succeeds().prints(&help.stdout);
    }
    let own = fixture.firn(&["help", "undo"]);
    own.says("Usage: firn undo").lacks("Run something");
}
