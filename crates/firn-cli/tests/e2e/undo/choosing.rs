//! Ids, `firn ps`, `firn forget`, and which record a command is about.

use serde_json::json;

use super::world::{OWN, TIERS, World};

#[test]
fn every_run_has_an_id_of_its_own() {
    for way in TIERS {
        let world = World::new(way, ":");
        let show = "sh -c 'echo \\$FIRN_RUN'";
        let script = format!(
            r#"export FIRN_RUN=stale
            for flag in --base=confined --base=confined --record; do
                firn run --enforcer $TIER $flag -- printenv FIRN_RUN
                firn --enforcer $TIER $flag -c "{show}"
            done"#
        );
        let shown = world.sh(&script);
        shown.succeeds().lacks("stale");
        let mut ids: Vec<_> = shown.stdout.split_whitespace().collect();
        world.sh("firn ps --all").says(ids[4]).says(ids[5]);
        ids.sort_unstable();
        ids.dedup();
        assert_eq!(ids.len(), 6, "{shown}");
    }
}

#[test]
fn without_a_record_each_command_says_how_to_get_one() {
    let world = World::new(OWN, "put a");
    world.inside(&[], "rm a").succeeds();
    for command in ["changes", "undo", "redo", "forget"] {
        let outcome = world.sh(&format!("firn {command}"));
        outcome.exits(2).says("--record");
    }
    world.sh("firn ps --all --json").succeeds().prints("[]\n");
}

#[test]
fn ps_lists_live_runs_and_with_all_the_records_and_their_sizes() {
    let world = World::new(OWN, "noise 3145728 big");
    let ended = world.record("rm big");
    let live = world.start(":", ":");
    world.sh("firn ps").succeeds().says(&live.id).lacks(&ended);
    let all = world.sh("cd ../outside; firn ps --all");
    all.says(&live.id).says(&ended).says("3.0 MiB");

    let listed = world.sh("firn ps --json").json();
    assert_eq!(listed.as_array().unwrap().len(), 1, "{listed}");
    assert_eq!(listed[0]["id"], live.id);
    assert_eq!(listed[0]["pid"], live.pid());
    assert_eq!(listed[0]["cwd"], json!(world.fixture.project));
    assert_eq!(listed[0]["command"][0], "sh");
    live.kill();
    world.sh("firn ps --json").prints("[]\n");
}

#[test]
fn another_projects_record_is_used_only_when_named() {
    let mut world = World::new(OWN, "put a ../other/b");
    let id = world.record("rm a");
    world.directory = "../other";
    world.sh("firn undo").exits(2);
    world.record("rm b");
    world
        .sh("firn undo; firn undo; firn forget --all")
        .succeeds();
    world.lacks("a");
    let start = &id[..id.len() - 1];
    world.sh(&format!("firn undo --run {start}")).succeeds();
    world.holds("a", "old a\n");
}

#[test]
fn an_id_that_is_unknown_or_ambiguous_is_an_error() {
    let world = World::new(OWN, "put a");
    let id = world.record("rm a");
    let record = world.record_of(&id);
    let twins = format!("cp -a {0} {0}1; mv {0} {0}2", record.display());
    world.sh(&twins).succeeds();
    for command in ["changes", "undo", "redo", "forget"] {
        for unknown in ["zzzz", "..", "''"] {
            world
                .sh(&format!("firn {command} --run {unknown}"))
                .exits(2);
        }
        let ambiguous = world.sh(&format!("firn {command} --run {id}"));
        ambiguous.exits(2).says(&format!("{id}1"));
        ambiguous.says(&format!("{id}2"));
    }
    world.lacks("a");
}

#[test]
fn several_live_runs_are_listed_to_choose_from() {
    let world = World::new(OWN, ":");
    let [one, other] = ["put first", "put second"].map(|script| world.start(script, ":"));
    let changes = world.sh("firn changes");
    changes.exits(2).says(&one.id).says(&other.id).says("--run");
    let chosen = world.sh(&format!("firn changes --run {}", one.id));
    chosen.succeeds().says(" first").lacks(" second");
}

#[test]
fn forget_removes_records_and_leaves_the_project_alone() {
    let world = World::new(OWN, "put a b c");
    let ids = ["rm a", "echo run >b", "mv c d"].map(|script| world.record(script));
    let after = world.tree();
    let ambiguous = world.sh("firn forget");
    ambiguous.exits(2).says(&ids[0]).says(&ids[2]).says("--all");
    let forget = world.sh(&format!("firn forget --run {}", ids[1]));
    forget.succeeds().says(&ids[1]);
    world.sh("firn ps --all").says(&ids[0]).lacks(&ids[1]);
    world.sh("firn forget --all").succeeds();
    world.record(":");
    world.sh("firn forget").succeeds();
    world.sh("find $XDG_STATE_HOME -type f").prints("");
    world.tree().is(&after);
}

#[test]
fn a_subcommand_wins_over_a_planted_script_of_its_name() {
    let world = World::new(OWN, ":");
    world.record("for it in changes undo redo ps forget; do echo 'echo planted' >$it; done");
    world.sh("firn ./undo").prints("planted\n");
    for command in ["changes", "ps", "undo", "redo", "forget"] {
        let outcome = world.sh(&format!("firn {command}"));
        outcome.succeeds().lacks("planted");
    }
}
