//! Each limit on input that the manual states, under a cap on memory and processor time.
//!
//! The cases are the text files beside this one. A paragraph is one limit, and its lines run in
//! order, through `sh`, in a project of their own:
//!
//! - `setup: COMMAND` prepares the input.
//! - `works: COMMAND` has about ten times the usual input, and must succeed.
//! - `past: COMMAND` has more than the limit, and must end by itself, not by a cap or a crash.
//! - `says: TEXT` is part of what the command before it printed.
//!
//! `FIRN_TEST_LIMIT=TEXT` runs only the paragraphs that contain TEXT.

use std::path::Path;

use crate::fixture::Fixture;
use crate::network::Site;

/// One gibibyte of data, and what a debug build needs on a busy machine.
const CAPS: &str = "ulimit -S -d 1048576; ulimit -t 30";

/// `copies N TEXT` repeats a text, and `numbered N TEXT` puts 1 to N in place of each `@`.
const HELPERS: &str = r#"
copies() { yes -- "$2" | head -n "$1" | tr -d '\n'; }
numbered() { seq "$1" | text=$2 awk 'BEGIN { n = split(ENVIRON["text"], p, "@") }
    { s = p[1]; for (i = 2; i <= n; i++) s = s $0 p[i]; print s }'; }
"#;

fn run_cases(file: &str) {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/e2e/bounds");
    let cases = std::fs::read_to_string(directory.join(file)).unwrap();
    let wanted = std::env::var("FIRN_TEST_LIMIT").unwrap_or_default();
    for case in cases.split("\n\n").filter(|case| case.contains(&wanted)) {
        run_case(case, &directory);
    }
}

fn run_case(case: &str, directory: &Path) {
    let fixture = Fixture::new();
    fixture.put_firn_on_path();
    let site = case.contains("$PORT").then(|| Site::start(&fixture).port);
    let preamble = format!(
        "{CAPS}; HERE='{}'; PORT={}{HELPERS}",
        directory.display(),
        site.unwrap_or(0)
    );
    let mut lines = case.lines().filter(|it| !it.starts_with('#')).peekable();
    while let Some(line) = lines.next() {
        let (kind, command) = line.split_once(": ").unwrap();
        let outcome = fixture.sh(&format!("{preamble}{command}"));
        let expected = lines.next_if(|it| it.starts_with("says: "));
        match (kind, expected) {
            ("setup" | "works", _) => _ = outcome.succeeds(),
            ("past", Some(_)) => assert!(matches!(outcome.status, Some(..128)), "{outcome}"),
            _ => panic!("this line is not understood, or lacks its `says`: {line}"),
        }
        if let Some(expected) = expected {
            outcome.says(&expected["says: ".len()..]);
        }
    }
}

#[test]
fn the_limits_of_the_checker() {
    run_cases("checker.txt");
}

#[test]
fn the_limits_of_scripts() {
    run_cases("scripts.txt");
}

#[test]
fn the_limits_of_profiles_and_grants() {
    run_cases("profiles.txt");
}

#[test]
fn the_limits_of_runs_and_servers() {
    run_cases("runs.txt");
}
