//! An undo or a redo destroys nothing that anything but the run has done.

use super::world::{OWN, TIERS, World};
use crate::outcome::Outcome;

/// The directory in which `--force` says that it kept copies.
#[track_caller]
fn copies(forced: &Outcome) -> &str {
    forced.succeeds().says("kept copies in ");
    let (_, rest) = forced.stderr.split_once("kept copies in ").unwrap();
    rest.split_once(":\n").unwrap().0
}

#[test]
fn a_later_edit_is_left_and_named_while_the_rest_is_undone() {
    for way in TIERS {
        let world = World::new(way, "put edited removed other");
        world.record("echo run >edited; rm removed; echo run >made; echo run >other");
        world
            .sh("for it in edited removed made; do echo mine >>$it; done")
            .succeeds();
        let mine = world.tree().files().without(&["other"]);
        world.sh("firn changes").says("also changed");
        let undo = world.sh("firn undo");
        undo.exits(1).says("--force").lacks("other:");
        undo.says("edited:").says("removed:").says("made:");
        world.tree().files().without(&["other"]).is(&mine);
        world.holds("other", "old other\n");
    }
}

#[test]
fn every_kind_of_later_change_is_left() {
    for change in [
        "rm a",
        "chmod 600 a",
        "sed -i s/run/mine/ a",
        "rm a; ln -s elsewhere a",
        "rm a; put a/inner",
        r#"py "os.setxattr('a', 'user.k', b'mine')""#,
    ] {
        println!("{change}");
        let world = World::new(OWN, "put a");
        world.record("echo run >a");
        world.sh(change).succeeds();
        let mine = world.tree().files();
        world.sh("firn undo").exits(1).says("a:");
        world.tree().files().is(&mine);
    }
}

const DISGUISED_EDIT: &str = "touch -r a ../time; printf own 1<>a; touch -r ../time a";

#[test]
fn an_edit_that_keeps_the_size_and_the_time_is_left() {
    for way in TIERS {
        let world = World::new(way, "put a");
        world.record("echo run >a");
        world.sh(DISGUISED_EDIT).succeeds();
        world.sh("firn undo").exits(1).says("a:");
        world.holds("a", "own\n");

        let world = World::new(way, "put a");
        world.meanwhile(["echo run >a", DISGUISED_EDIT, ":"]);
        world.sh("firn undo").exits(1).says("a:");
        world.holds("a", "own\n");
    }
}

#[test]
fn edits_during_the_run_are_left() {
    for way in TIERS {
        let world = World::new(way, "put after between untouched other");
        world.meanwhile([
            "echo run >after; echo run >between; rm other",
            "for it in after between untouched made; do echo mine >>$it; done",
            "echo again >>between",
        ]);
        let undo = world.sh("firn undo");
        undo.exits(1).says("after:").says("between:");
        undo.lacks("untouched").lacks("made:");
        world.holds("after", "run\nmine\n");
        world.holds("between", "run\nmine\nagain\n");
        world.holds("untouched", "old untouched\nmine\n");
        world.holds("made", "mine\n");
        world.holds("other", "old other\n");
    }
}

#[test]
fn an_edit_while_the_run_has_the_file_open_is_not_undone_in_silence() {
    for last in [":", "echo again >&3"] {
        let world = World::new(OWN, "put shared");
        world.meanwhile(["exec 3>>shared; echo run >&3", "echo mine >>shared", last]);
        let undo = world.sh("firn undo");
        assert!(undo.stderr.contains("shared"), "with {last:?}: {undo}");
        world.sh("firn redo");
        world.sh("grep mine shared").succeeds();
    }
}

#[test]
fn an_edit_that_the_run_then_destroys_comes_back() {
    for way in TIERS {
        let world = World::new(way, "put a");
        world.meanwhile([":", "echo mine >a; echo mine >b", "echo run >a; rm b"]);
        world.sh("firn undo").succeeds();
        world.holds("a", "mine\n");
        world.holds("b", "mine\n");
    }
}

#[test]
fn a_directory_that_the_run_made_stays_for_anothers_file() {
    for way in TIERS {
        let world = World::new(way, ":");
        world.record("put d/e/runs d/runs");
        world.sh("echo mine >d/e/mine").succeeds();
        world.sh("firn undo").exits(1).says("d/e/mine");
        world.sh("find . -type f").prints("./d/e/mine\n");

        world.sh("mv d/e/mine ..; firn undo").succeeds();
        world.lacks("d");
    }
}

#[test]
fn a_moved_file_that_is_edited_afterwards_keeps_both_versions() {
    for way in TIERS {
        let world = World::new(way, "put a d/b");
        world.record("mv a moved; mv d there");
        world.sh("echo mine >moved; echo mine >there/b").succeeds();
        world.sh("firn undo").exits(1).says("moved").says("there/b");
        world.holds("moved", "mine\n");
        world.holds("there/b", "mine\n");

        let forced = world.sh("firn undo --force");
        world.holds(&format!("{}/moved", copies(&forced)), "mine\n");
        world.holds(&format!("{}/there/b", copies(&forced)), "mine\n");
        world.holds("a", "old a\n");
        world.holds("d/b", "old d/b\n");
    }
}

#[test]
fn a_large_moved_file_that_is_edited_afterwards_keeps_the_edit() {
    let world = World::new(OWN, "noise 20000000 a");
    world.record("mv a moved");
    world.sh("echo mine >>moved").succeeds();
    let mine = world.tree().files();
    world.sh("firn undo").exits(1);
    world.tree().files().is(&mine);
}

#[test]
fn force_says_when_it_no_longer_has_the_old_contents() {
    let world = World::new(OWN, "noise 20000000 original");
    let before = world.tree().files();
    world.record("mv original moved");
    let forced = world.sh("echo mine >moved; firn undo --force");
    let is_restored = world.tree().files() == before;
    assert!(
        is_restored || forced.stderr.contains("original"),
        "{forced}"
    );
}

#[test]
fn force_keeps_copies_and_redo_brings_the_work_back() {
    for way in TIERS {
        let world = World::new(way, "put a gone");
        let before = world.tree().files();
        world.record("echo run >a; rm gone; put d/runs");
        world
            .sh("for it in a gone d/mine; do echo mine $it >$it; done")
            .succeeds();
        let mine = world.tree().files();
        let forced = world.sh("firn undo --force");
        world.tree().files().is(&before);
        world.lacks("d");
        for name in ["a", "gone", "d/mine"] {
            let copy = format!("{}/{name}", copies(&forced));
            world.holds(&copy, &format!("mine {name}\n"));
        }
        world.sh("firn redo").succeeds();
        world.tree().files().is(&mine);
    }
}

#[test]
fn redo_leaves_what_was_edited_since_the_undo() {
    for way in TIERS {
        let world = World::new(way, "put a b gone");
        world.record("echo run >a; echo run >b; echo run >made; rm gone");
        let after = world.tree().files();
        world
            .sh("firn undo; for it in a made gone; do echo mine >$it; done")
            .succeeds();
        let redo = world.sh("firn redo");
        redo.exits(1).says("firn redo --force");
        world.holds("b", "run\n");
        for name in ["a", "made", "gone"] {
            redo.says(&format!("{name}:"));
            world.holds(name, "mine\n");
        }

        let forced = world.sh("firn redo --force");
        world.tree().files().is(&after);
        for name in ["a", "made", "gone"] {
            world.holds(&format!("{}/{name}", copies(&forced)), "mine\n");
        }
    }
}

#[test]
fn an_edit_that_the_run_goes_on_to_overwrite_is_kept() {
    for last in ["echo again >a", "rm a", "echo again >new; mv new a"] {
        let world = World::new(OWN, "put a");
        world.meanwhile(["echo run >a", "echo mine >saved; mv saved a", last]);
        let listed = world.sh("firn changes");
        let (_, copies) = listed.stdout.split_once("copies are in ").unwrap();
        world.holds(&format!("{}/1/a", copies.lines().next().unwrap()), "mine\n");
    }
}

#[test]
fn a_removed_file_that_its_server_went_on_writing_comes_back() {
    let world = World::new(OWN, "put database");
    let script = "exec 7>>database; firn run --record rm database 7>&-; echo more >&7; firn undo";
    world
        .sh(script)
        .succeeds()
        .says("with what something else wrote");
    world.holds("database", "old database\nmore\n");
}

#[test]
fn a_later_mode_on_another_name_stays() {
    let world = World::new(OWN, "put a; chmod 644 a; ln a other");
    world.record("rm a");
    let modes = world.sh("chmod 600 other; firn undo >&2; stat -c %a a other");
    modes.prints("644\n600\n");
}

#[test]
fn what_the_run_moved_in_is_kept_as_displaced_work() {
    let world = World::new(OWN, "put ../notes/mine");
    world.record_with(&["--base=dangerous"], "mv ../notes .");
    let undo = world.sh("firn undo");
    world.lacks("notes");
    world.holds(
        &format!("{}/notes/mine", copies(&undo)),
        "old ../notes/mine\n",
    );
}
