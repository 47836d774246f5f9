//! Undoing a part of a run, several runs, and runs that have not ended well.

use super::world::{OWN, TIERS, World};

#[test]
fn single_paths_are_undone_and_redone() {
    for way in TIERS {
        let world = World::new(way, "put a ab d/x d/y");
        let before = world.tree();
        world.record("echo run >a; echo run >ab; rm -r d; put made/z");
        world.sh("firn undo a").succeeds();
        world.holds("a", "old a\n");
        world.holds("ab", "run\n");
        world.sh("firn undo d/x").succeeds();
        world.holds("d/x", "old d/x\n");
        world.lacks("d/y");
        world.sh("firn undo $PWD/made/").succeeds();
        world.lacks("made");
        world.sh("firn changes").says("Undone already").says(" ab");

        world.sh("firn redo a").succeeds();
        world.holds("a", "run\n");
        world.lacks("made");
        world.sh("firn undo").succeeds();
        world.tree().is(&before);
    }
}

#[test]
fn undoing_path_by_path_ends_with_the_old_directory_times() {
    let world = World::new(OWN, "put d/a");
    let before = world.tree();
    world.record("rm d/a");
    world.sh("firn undo d/a; firn undo").succeeds();
    world.tree().is(&before);
}

#[test]
fn undoing_one_end_of_a_rename_loses_nothing() {
    for end in ["a", "moved"] {
        let world = World::new(OWN, "put a");
        let before = world.tree();
        world.record("mv a moved");
        world.sh(&format!("firn undo {end}; firn undo")).succeeds();
        world.tree().is(&before);
    }
}

#[test]
fn a_path_that_no_run_changed_is_an_error() {
    let world = World::new(OWN, "put a b");
    world.record("rm a");
    for path in ["b", "typo", "../outside/secret"] {
        let undo = world.sh(&format!("firn undo a {path}"));
        undo.exits(2).says(path);
        world.lacks("a");
    }
}

#[test]
fn each_undo_goes_one_run_further_back() {
    for way in TIERS {
        let world = World::new(way, "put a d/b");
        let mut trees = vec![world.tree()];
        for script in [
            "echo 1 >>a; mv d e; put made",
            "echo 2 >>a; rm made; echo 2 >e/b",
            "rm -r a e",
        ] {
            world.record(script);
            trees.push(world.tree());
        }
        for tree in trees.iter().rev().skip(1) {
            world.sh("firn undo").succeeds().is_quiet();
            world.tree().is(tree);
        }
        world.sh("firn undo").succeeds().says("Nothing is left");
        for tree in &trees[1..] {
            world.sh("firn redo").succeeds().is_quiet();
            world.tree().is(tree);
        }
        world.sh("firn redo").succeeds().says("Nothing is left");
        world.tree().is(&trees[3]);
    }
}

#[test]
fn a_run_that_changed_nothing_is_passed_over() {
    let world = World::new(OWN, "put a");
    world.record("rm a");
    world.record("ls");
    world.sh("firn undo").succeeds();
    world.holds("a", "old a\n");
}

#[test]
fn an_undo_that_left_something_does_not_go_on_to_the_run_before() {
    let world = World::new(OWN, "put first second");
    world.record("rm first");
    world.record("echo run >second");
    world.sh("echo mine >second").succeeds();
    for _ in 0..2 {
        world.sh("firn undo").exits(1).says("second:");
        world.lacks("first");
    }
}

#[test]
fn undoing_an_earlier_run_leaves_a_later_runs_work() {
    let world = World::new(OWN, "put both one");
    let first = world.record("echo 1 >both; rm one");
    world.record("echo 2 >both");
    let undo = world.sh(&format!("firn undo --run {first}"));
    undo.exits(1).says("both:");
    world.holds("both", "2\n");
    world.holds("one", "old one\n");
}

#[test]
fn there_is_no_redo_before_an_undo() {
    let world = World::new(OWN, "put a");
    world.record("rm a");
    world.sh("firn redo").exits(2).says("no undo");
    world.lacks("a");
}

#[test]
fn a_live_run_is_neither_undone_nor_forgotten() {
    for way in TIERS {
        let world = World::new(way, "put a b");
        world.round_trip_of(&["."], || {
            let live = world.start("rm a", "rm b");
            for line in ["undo", "undo --force", "undo a", "forget", "forget --all"] {
                let refused = world.sh(&format!("firn {line}"));
                refused.exits(2).says(&live.id).says("still live");
            }
            world.lacks("a");
            live.finish();
        });
    }
}

#[test]
fn a_killed_run_is_undone_with_a_word_of_doubt() {
    for way in TIERS {
        let world = World::new(way, "put open closed d/gone");
        let before = world.tree();
        let script = "echo run >closed; rm -r d; exec 3>open; echo run >&3";
        world.start(script, ":").kill();
        let after = world.tree();
        world.sh("firn changes").says("killed").says(" open");
        world.sh("firn undo").succeeds().says("cannot tell");
        world.tree().is(&before);
        world.sh("firn redo").succeeds();
        world.tree().is(&after);
    }
}

#[test]
fn an_edit_after_a_kill_is_not_lost() {
    for way in TIERS {
        let world = World::new(way, "put open");
        world.start("exec 3>open; echo run >&3", ":").kill();
        world.sh("echo mine >open").succeeds();
        world.sh("firn undo").succeeds().says("firn redo");
        world.holds("open", "old open\n");
        world.sh("firn redo").succeeds();
        world.holds("open", "mine\n");
    }
}

#[test]
fn undo_works_from_a_directory_that_the_run_removed() {
    let world = World::new(OWN, "git init -q; put sub/a");
    let before = world.tree();
    let script = "cd sub; firn run --record --write .. -- rm -r $PWD; firn undo";
    world.sh(script).succeeds();
    world.tree().is(&before);
}
