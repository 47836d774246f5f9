//! Today's client never sends a released engine a word that it would ignore.

use std::fs::File;
use std::io::{Read, Write};
use std::thread;

use crate::fixture::{FIRN, Fixture, SECRET};
use crate::outcome::Outcome;

/// Runs firn against an engine that answers questions about later words as a released one does,
/// which is by looking for a file. It also gives all that the client sent.
fn with_old_engine(fixture: &Fixture, words: &str) -> (Outcome, String) {
    fixture
        .sh("cd .. && rm -f started from-client to-engine && mkfifo from-client to-engine")
        .succeeds();
    let root = fixture.root.clone();
    let relay = thread::spawn(move || {
        let mut from = File::open(root.join("from-client")).unwrap();
        let mut to = File::create(root.join("to-engine")).unwrap();
        let (mut sent, mut byte) = (Vec::new(), [0]);
        while from.read_exact(&mut byte).is_ok() {
            if sent.ends_with(b"/dev/null/") {
                byte.make_ascii_uppercase();
            }
            sent.extend(byte);
            // The engine may be the first to leave.
            let _ = to.write_all(&byte);
        }
        String::from_utf8_lossy(&sent).into_owned()
    });
    let body = format!(
        ": >../started; exec 3<&0; cat <&3 >../from-client & exec {FIRN} engine <../to-engine"
    );
    let engine = fixture.program("../engine", &body);
    let outcome = fixture.sh(&format!(
        "export ENGINE={engine} A_TOKEN={SECRET}; $FIRN {words}"
    ));
    // The relay would wait for ever for an engine that was never started.
    assert!(fixture.exists("../started"), "{outcome}");
    (outcome, relay.join().unwrap())
}

#[test]
fn a_later_axis_is_refused_before_any_policy_crosses() {
    let fixture = Fixture::new();
    fixture.write("*.pem", "");
    let secrets = fixture.profile("secrets", "[secrets: []]");
    let project = fixture.profile("project", "[fs: [read: [`project .]]]");
    for (words, unknown) in [
        (
            "run --engine $ENGINE --allow-host a.test touch ran",
            "connect",
        ),
        ("run --engine $ENGINE --drop-env A touch ran", "env"),
        ("run --engine $ENGINE --timeout 9 touch ran", "limits"),
        ("run --engine $ENGINE --deny '*.pem' touch ran", "matching"),
        (
            &format!("run --engine $ENGINE --restrict {secrets} touch ran"),
            "secrets",
        ),
        (
            &format!("run --engine $ENGINE --extend {project} touch ran"),
            "project",
        ),
        (
            "--engine $ENGINE -c 'touch ran; grant [limits: [seconds: 9]] { echo }'",
            "limits",
        ),
    ] {
        let (outcome, sent) = with_old_engine(&fixture, words);
        outcome
            .fails()
            .says("upgrade")
            .says(&format!("`{unknown}`"));
        assert!(
            !sent.contains("\"attach\"") && !fixture.exists("ran"),
            "{sent}"
        );
    }
}

#[test]
fn what_the_released_flags_sent_still_crosses() {
    let fixture = Fixture::new();
    fixture.write("app/[id]/page", "hidden");
    let run = "run --engine $ENGINE --keep-env A_TOKEN --deny 'app/[id]' --deny 'app/[absent]' -- \
        sh -c 'printenv A_TOKEN; cat app/*/page'";
    let (outcome, sent) = with_old_engine(&fixture, run);
    outcome
        .fails()
        .prints(&format!("{SECRET}\n"))
        .says("only that very path");
    assert!(
        sent.contains("\"attach\"")
            && !sent.contains("[\"matching\"")
            && !sent.contains("\"secrets\"")
    );
}

#[test]
fn a_built_in_base_crosses_with_gits_files_read_only() {
    let fixture = Fixture::new();
    fixture.repository(".");
    let derived = fixture.write(
        "../derived.ral",
        "let base = use 'firn:confined'\nreturn $base[profile]\n",
    );
    let steps = "touch a && ! git config user.name a && ! touch mise.toml && echo held";
    fixture.write(
        "../script.ral",
        format!("let base = use 'firn:reasonable'\ngrant [fs: $base[fs]] {{ sh -c '{steps}' }}\n"),
    );
    for words in [
        format!("run --engine $ENGINE sh -c '{steps}'"),
        format!("run --engine $ENGINE --base {derived} sh -c '{steps}'"),
        "--engine $ENGINE ../script.ral".to_owned(),
    ] {
        let (outcome, sent) = with_old_engine(&fixture, &words);
        outcome.succeeds().prints("held\n");
        assert!(
            !sent.contains("[\"triggers\"") && !sent.contains("`triggers"),
            "{sent}"
        );
    }
    let entry = "`triggers [under: `cwd ., held: [], announced: [], caches: []]";
    let own = fixture.profile("own", &format!("[fs: [readonly: [{entry}]]]"));
    let (outcome, _) = with_old_engine(
        &fixture,
        &format!("run --engine $ENGINE --extend {own} true"),
    );
    outcome.fails().says("upgrade").says("`triggers`");
}

#[test]
fn a_script_with_a_later_builtin_or_form_does_not_start() {
    let fixture = Fixture::new();
    for (code, unknown) in [
        ("trim x", "trim"),
        ("echo xdg:data", "xdg:"),
        ("let p = []; grant $p { }", "grant $policy"),
    ] {
        let words = format!("--engine $ENGINE -c 'touch ran; {code}'");
        let (outcome, _) = with_old_engine(&fixture, &words);
        outcome
            .exits(2)
            .says("upgrade")
            .says(&format!("`{unknown}`"));
        assert!(!fixture.exists("ran"));
        let today = fixture.sh(&format!(
            "ENGINE=\"--engine=$FIRN engine\"; $FIRN \"$ENGINE\" -c '{code}'"
        ));
        today.succeeds();
    }
}
