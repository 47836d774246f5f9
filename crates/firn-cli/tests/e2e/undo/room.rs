//! What a record costs, and what happens when there is no room for it.

use std::os::unix::fs::MetadataExt;

use super::world::{OWN, TIERS, World};

const NO_SPACE: &str = "No space left on device";
const LIMITED: [&str; 2] = ["--record", "--record-limit=1M"];

#[test]
fn past_the_limit_a_call_that_would_lose_data_fails() {
    for way in TIERS {
        let world = World::new(way, "noise 2000000 big; put small");
        let before = world.tree().files();
        for script in [
            "echo new >big",
            "rm big",
            "truncate -s 1 big",
            "mv small big",
        ] {
            let refused = world.inside(&LIMITED, script);
            refused.fails().says(NO_SPACE).says("--record-limit");
            refused.says("refused a change to ");
            world.tree().files().is(&before);
        }
        world.round_trip("echo new >big");
    }
}

#[test]
fn past_the_limit_calls_that_lose_nothing_still_work() {
    for way in TIERS {
        let world = World::new(way, "noise 2000000 big");
        let script = "if rm big; then exit 1; fi; mv big moved; chmod 600 moved; ln moved twin
            mkdir d; noise 3000000 d/new; echo again >d/new; rm d/new; put d/made";
        world.round_trip_of(&["."], || {
            world.inside(&LIMITED, script).succeeds().says(NO_SPACE);
        });
    }
}

#[test]
fn the_limit_is_on_the_sum_and_what_fitted_is_undone() {
    let world = World::new(OWN, "for it in 1 2 3 4 5; do noise 300000 $it; done");
    world.round_trip_of(&["."], || {
        world.inside(&LIMITED, "rm 1 2 3 4 5").fails();
        world.sh("ls").prints("4\n5\n");
    });
}

#[test]
fn a_sparse_file_counts_in_full_against_the_default_limit() {
    let world = World::new(OWN, "truncate -s 5G huge");
    let refused = world.inside(&["--record"], "rm huge");
    refused.fails().says(NO_SPACE).says("4.0 GiB");
    world.round_trip_of(&["."], || {
        world.record_with(&["--record-limit=6G"], "rm huge")
    });
}

#[test]
fn a_limit_must_be_a_size_and_come_with_a_record() {
    let world = World::new(OWN, ":");
    for flags in ["--record --record-limit lots", "--record-limit 1M"] {
        let run = world.sh(&format!("firn run {flags} touch made"));
        run.fails().says("--record");
        world.lacks("made");
    }
}

#[test]
fn removing_a_big_file_copies_nothing() {
    for way in TIERS {
        let world = World::new(way, "noise 5000000 big");
        let inode = world.sh("stat -c %i big").stdout;
        world.record("rm big");
        let kept = "find $XDG_STATE_HOME -type f -size +100k -printf '%i\\n'";
        world.sh(kept).prints(&inode);
        world.sh("firn undo >&2; stat -c %i big").prints(&inode);
    }
}

#[test]
fn a_record_may_be_on_another_file_system() {
    for way in TIERS {
        let setup = r#"put a b d/c twin; ln twin twin.2; noise 300000 large; ln -s a link
            py "os.setxattr('b', 'user.k', b'old')"; chmod 400 large"#;
        let mut world = World::new(way, setup);
        let elsewhere = tempfile::tempdir_in("/dev/shm").unwrap();
        let [here, there] = [&world.fixture.root, elsewhere.path()].map(|it| it.metadata());
        let (here, there) = (here.unwrap(), there.unwrap());
        assert_ne!(here.dev(), there.dev());
        std::os::unix::fs::chown(&elsewhere, Some(here.uid()), None).unwrap();
        world.state = elsewhere.path().into();
        world.round_trip("echo new >a; rm -f b large link twin twin.2; mv d e; noise 300000 made");
    }
}

#[test]
fn the_records_file_system_needs_no_extended_attributes() {
    let setup = r#"noise 20000000 large; py "os.setxattr('large', 'user.k', b'old')""#;
    let Some(world) = World::with_records_on_ramfs(setup) else {
        return;
    };
    world.round_trip("mv large moved");
}

#[test]
fn the_project_may_be_on_an_overlay() {
    let Some(world) = World::on_an_overlay("put a b c d/e; noise 20000000 large") else {
        return;
    };
    world.round_trip(
        "echo new >>a; chmod 600 a b large; rm b large; mv c c2; mv d d2; echo new >>a",
    );
}

#[test]
fn a_run_does_not_start_without_a_place_for_its_record() {
    let mut world = World::new(OWN, "put ../file");
    world.state = world.fixture.root.join("file");
    let run = world.sh("firn run --record touch made");
    run.fails().says("XDG_STATE_HOME");
    world.lacks("made");
}

const FILL_RECORDS: &str = "! cat /dev/zero >$XDG_STATE_HOME/filler 2>/dev/null";

#[test]
fn a_change_fails_when_the_records_disk_has_no_room_for_the_old_state() {
    let setup = "noise 3000000 big; put small";
    let Some(world) = World::with_small_disk("$XDG_STATE_HOME", setup) else {
        return;
    };
    let big = world.tree().files().without(&["small"]);
    world.round_trip_of(&["."], || {
        let script = "if true >big || rm big; then exit 1; fi; echo new >small";
        let run = world.inside(&["--record"], script);
        run.succeeds().says(NO_SPACE).says("make room");
        world.tree().files().without(&["small"]).is(&big);
    });
}

#[test]
fn a_disk_that_fills_during_the_run_loses_nothing() {
    let setup = "for it in $(seq 60); do noise 500 $it; done";
    let Some(world) = World::with_small_disk("$XDG_STATE_HOME", setup) else {
        return;
    };
    let before = world.tree();
    let overwrite = "for it in $(seq 2 60); do echo new >$it || echo >>$TMPDIR/refused; done
        test -s $TMPDIR/refused";
    world.meanwhile(["rm 1", FILL_RECORDS, overwrite]);
    world.sh("rm $XDG_STATE_HOME/filler; firn undo").succeeds();
    world.tree().is(&before);
}

#[test]
fn an_undo_with_no_room_for_its_own_record_waits_for_room() {
    let Some(world) = World::with_small_disk("$XDG_STATE_HOME", "put a gone") else {
        return;
    };
    world.round_trip_of(&["."], || {
        world.record("noise 300000 a; rm gone");
        let after = world.tree();
        world.sh(FILL_RECORDS).succeeds();
        world.sh("firn undo").fails().says(NO_SPACE);
        world.tree().is(&after);
        world.sh("rm $XDG_STATE_HOME/filler").succeeds();
    });
}

#[test]
fn an_undo_on_a_full_disk_is_finished_once_there_is_room() {
    let setup = "noise 600000 removed; noise 600000 shrunk";
    let Some(world) = World::with_small_disk("$ROOT/project", setup) else {
        return;
    };
    let before = world.tree().files();
    world.record("rm removed; echo run >shrunk");
    let after = world.tree().files();
    world.sh("! cat /dev/zero >filler").succeeds();
    let undo = world.sh("firn undo");
    undo.exits(1).says(NO_SPACE).says("nothing is lost");
    world.sh("rm filler").succeeds();
    world.tree().files().is(&after);
    world.sh("firn undo").succeeds();
    world.tree().files().is(&before);
    world.sh("firn redo").succeeds();
    world.tree().files().is(&after);
}
