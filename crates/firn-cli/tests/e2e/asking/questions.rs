//! `firn ask`, and what becomes of its questions.

use super::{await_question, in_each_tier, pending};
use crate::conversation::Conversation;
use crate::fixture::{Fixture, SECRET};

#[test]
fn a_program_goes_on_once_it_is_allowed() {
    in_each_tier(|fixture, start| {
        let mut run = start(&[]);
        run.sh("firn why read ../outside").exits(1);
        run.begin("firn ask read ../outside --reason 'the fixtures' && cat ../outside/secret");
        let question = await_question(fixture);
        assert_eq!(
            question["request"],
            format!("read {}", fixture.outside.display())
        );
        assert_eq!(question["reason"], "the fixtures");
        fixture.firn(&["allow", "read", "../outside"]).succeeds();
        run.finish().succeeds().says(SECRET);
        run.sh("firn why read ../outside")
            .succeeds()
            .says("approval");
        run.sh("firn ask read ../outside/secret --wait 0")
            .succeeds();
    });
}

#[test]
fn a_refused_question_is_not_put_again() {
    in_each_tier(|fixture, start| {
        let mut run = start(&[]);
        run.begin("firn ask write ../outside");
        await_question(fixture);
        fixture.firn(&["refuse", "write", "../outside"]).succeeds();
        run.finish().exits(1).says("refused");
        run.sh("firn ask write ../outside").exits(1).says("refused");
        assert!(pending(fixture).is_empty());
        fixture.firn(&["allow", "write", "../outside"]).succeeds();
        run.sh("firn ask write ../outside").succeeds();
    });
}

#[test]
fn what_is_approved_is_what_was_shown() {
    in_each_tier(|fixture, start| {
        fixture.write("../harmless/file", "harmless");
        let mut run = start(&[]);
        run.sh("ln -s ../harmless link; firn ask read link --wait 0")
            .exits(1)
            .says("stays");
        run.sh("ln -sfn ../outside link").succeeds();
        // The run could have led the name elsewhere when it asked, or since.
        fixture
            .firn(&["allow", "read", "link"])
            .exits(1)
            .says("link that the run could have made");
        let shown = fixture.root.join("harmless");
        fixture
            .firn(&["allow", "read", shown.to_str().unwrap()])
            .succeeds()
            .says("harmless");
        run.sh("cat ../harmless/file link/secret")
            .says("harmless")
            .lacks(SECRET);
    });
}

#[test]
fn a_place_that_becomes_a_link_after_the_question_gives_nothing() {
    in_each_tier(|fixture, start| {
        let mut run = start(&[]);
        run.sh("firn ask read ../later --wait 0").exits(1);
        fixture.sh("ln -s outside ../later").succeeds();
        fixture.firn(&[
            "allow",
            "read",
            fixture.root.join("later").to_str().unwrap(),
        ]);
        run.sh("cat ../later/secret ../outside/secret")
            .fails()
            .lacks(SECRET);
    });
}

#[test]
fn a_flood_is_bounded_and_merged() {
    let fixture = Fixture::new();
    let mut run = Conversation::in_run(&fixture, &["--ask", "--allow-host=other.test"]);
    let reason = "$(printf '\\033[2J%05000d' 0)";
    run.sh(&format!(
        "for n in 1 2 3; do firn ask read ../outside --wait 0 --reason \"$n{reason}\"; done"
    ));
    run.sh("curl -s 'http://host[1-300].test/'");
    let questions = pending(&fixture);
    assert_eq!(questions.len(), 32);
    let reason = questions[0]["reason"].as_str().unwrap();
    assert!(
        reason.starts_with('1') && reason.chars().count() < 520,
        "{reason}"
    );
    fixture.firn(&["ps"]).lacks("\x1b[2J");
}

#[test]
fn it_says_at_once_when_nobody_can_help() {
    let fixture = Fixture::new();
    fixture.put_firn_on_path();
    fixture
        .firn(&["ask", "read", "../outside"])
        .exits(2)
        .says("firn allow");
    fixture
        .inside(&[], "firn ask read ../outside")
        .exits(1)
        .says("--ask");
    fixture.inside(&[], "firn ask read .").succeeds();
    let asking = |script| fixture.inside(&["--ask"], script);
    asking("firn ask read ~/.ssh")
        .exits(1)
        .says("no allowance lifts");
    asking("firn run -- firn ask read ../outside")
        .exits(1)
        .says("(from an inner firn)");
    asking("firn ask read ../outside --wait soon")
        .exits(2)
        .says("seconds");
    asking("firn ask run sh").exits(2);
}

#[test]
fn a_run_that_nobody_could_answer_does_not_start() {
    let fixture = Fixture::new();
    fixture.write("../home/.local", "");
    fixture.inside(&[], "true").succeeds();
    fixture
        .firn(&["run", "--ask", "true"])
        .exits(125)
        .says("XDG_STATE_HOME");
}
