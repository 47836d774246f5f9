//! What `firn allow` and `firn refuse` bring to a run, and what they make of its reply.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use firn_live::Subject;

use super::runs::{HOSTILE_ESCAPED, Started, served};
use crate::fixture::Fixture;

#[test]
fn a_path_is_made_absolute_and_its_links_are_left_to_the_run() {
    let fixture = Fixture::new();
    let (_run, notebook) = served(&fixture, "abc");
    let script = r#"set -e; ln -s ../outside link
        $FIRN allow read ./link/
        $FIRN allow --run abc write '~/notes'
        $FIRN refuse net mock.test:8080 --run abc
        $FIRN refuse read "/$(printf '\377')""#;
    let said = "it is allowed\n".repeat(2) + &"it is refused\n".repeat(2);
    fixture.sh(script).succeeds().prints(&said);
    let expected = [
        ("allowed", Subject::Read(fixture.project.join("link"))),
        ("allowed", Subject::Write(fixture.home.join("notes"))),
        ("refused", Subject::Net("mock.test:8080".into())),
        ("refused", Subject::Read(OsStr::from_bytes(b"/\xff").into())),
    ];
    assert_eq!(notebook.answers(), expected);
}

#[test]
fn what_cannot_be_allowed_gives_status_1_and_the_reason() {
    let fixture = Fixture::new();
    let _run = served(&fixture, "abc");
    let outcome = fixture.firn(&["allow", "net", "excluded.test"]);
    let reason = format!("an exclusion stands\n{HOSTILE_ESCAPED}");
    outcome.exits(1).says(&reason).prints("");
}

#[test]
fn a_run_that_does_not_ask_says_so() {
    let fixture = Fixture::new();
    let _run = Started::new(&fixture, &[]);
    for answer in ["allow", "refuse"] {
        fixture.firn(&[answer, "read", "/"]).exits(1).says("--ask");
    }
}

#[test]
fn bad_usage_reaches_no_run() {
    let fixture = Fixture::new();
    let (_run, notebook) = served(&fixture, "abc");
    for request in [
        "",
        "read",
        "read ''",
        "run sh",
        "net",
        "net a:port",
        "read / --run=b",
    ] {
        fixture.sh(&format!("$FIRN allow {request}")).exits(2);
    }
    assert_eq!(notebook.answers(), []);
}
