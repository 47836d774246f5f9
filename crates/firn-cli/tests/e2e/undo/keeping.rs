//! Records that are cut off, damaged, too new or too old.

use std::fs;

use super::world::{OWN, World};

/// Rewrites the log of a run.
fn alter(world: &World, id: &str, change: impl FnOnce(&mut Vec<u8>)) {
    let log = world.record_of(id).join("run");
    let mut bytes = fs::read(&log).unwrap();
    change(&mut bytes);
    fs::write(log, bytes).unwrap();
}

fn age(world: &World, id: &str, days: u32) {
    let record = world.record_of(id);
    let age = format!("-exec touch -hd '{days} days ago' {{}} +");
    let script = format!("find {} {age}", record.display());
    world.sh(&script).succeeds();
}

#[test]
fn a_record_that_lacks_its_last_bytes_is_undone_with_a_warning() {
    let cuts: [fn(&mut Vec<u8>); 2] = [
        |bytes| bytes.truncate(bytes.len() - 3),
        // As after a power cut.
        |bytes| bytes.iter_mut().rev().take(9).for_each(|byte| *byte = 0),
    ];
    for cut in cuts {
        let world = World::new(OWN, "put a b");
        let before = world.tree();
        let id = world.record("echo run >a; rm b; put made");
        alter(&world, &id, cut);
        world.sh("firn changes").succeeds().says("cut off");
        world.sh("firn undo").succeeds().says("stops early");
        world.tree().is(&before);
    }
}

#[test]
fn a_record_that_lacks_its_second_half_undoes_the_first() {
    let world = World::new(OWN, "put $(seq 60)");
    let id = world.record("for it in $(seq 60); do echo run >$it; done");
    let after = world.tree();
    alter(&world, &id, |bytes| bytes.truncate(bytes.len() / 2));
    world.sh("firn undo").succeeds().says("stops early");
    world.holds("1", "old 1\n");
    world.holds("60", "run\n");
    world.sh("firn redo").succeeds();
    world.tree().is(&after);
}

#[test]
fn a_damaged_record_is_left_untouched_until_it_is_forgotten() {
    let places: [fn(usize) -> usize; 2] = [|_| 0, |length| length - 100];
    for place in places {
        let world = World::new(OWN, "put earlier $(seq 9)");
        // An undo that passed over the damaged record would take back this run.
        world.record("rm earlier");
        let id = world.record("rm $(seq 9)");
        alter(&world, &id, |bytes| {
            let place = place(bytes.len());
            bytes[place] ^= 0x55;
        });
        let (project, record) = (world.tree(), world.tree_at(world.record_of(&id)));
        for line in ["changes", "undo", "undo --force"] {
            let refused = world.sh(&format!("firn {line}"));
            refused.exits(2).says("is damaged").says(&id);
        }
        world.sh("firn redo").exits(2);
        world.tree().is(&project);
        world.tree_at(world.record_of(&id)).is(&record);
        world.sh(&format!("firn forget --run {id}")).succeeds();
        world.sh("firn undo").succeeds();
        world.holds("earlier", "old earlier\n");
    }
}

#[test]
fn a_damaged_copy_is_not_put_in_the_project() {
    let world = World::new(OWN, "noise 300000 a");
    let id = world.record("echo run >a");
    let record = world.record_of(&id);
    let damage = format!("truncate -s 1000 {}/copy-*", record.display());
    world.sh(&damage).succeeds();
    world.sh("firn undo").fails();
    world.holds("a", "run\n");
}

#[test]
fn a_record_of_a_newer_format_is_left_untouched() {
    let world = World::new(OWN, "put a");
    let id = world.record("rm a");
    alter(&world, &id, |bytes| {
        bytes[12..16].copy_from_slice(&999_u32.to_le_bytes());
    });
    let forget = format!("forget --run {id}");
    let lines = ["changes", "undo --force", "redo", "forget --all", &forget];
    // Not even its age removes it.
    age(&world, &id, 20);
    let (project, record) = (world.tree(), world.tree_at(world.record_of(&id)));
    for line in lines {
        world
            .sh(&format!("firn {line}"))
            .exits(2)
            .says("format 999");
    }
    world.sh("firn ps --all").succeeds().says(&id);
    world.tree().is(&project);
    world.tree_at(world.record_of(&id)).is(&record);
    world.round_trip("put made");
}

#[test]
fn records_expire_after_fourteen_days() {
    let world = World::new(OWN, "put a b");
    let [old, young] = ["rm a", "rm b"].map(|script| world.record(script));
    age(&world, &old, 15);
    age(&world, &young, 13);
    world.record(":");
    assert!(!world.record_of(&old).exists());
    world.sh("firn ps --all").says(&young).lacks(&old);
}

#[test]
fn a_record_that_holds_displaced_work_does_not_expire() {
    let world = World::new(OWN, "put a");
    let id = world.record("echo run >a");
    world.sh("echo mine >a; firn undo --force").succeeds();
    age(&world, &id, 400);
    world.record(":");
    world.sh("firn ps --all").says(&id).says("kept");
    let copy = "find $XDG_STATE_HOME -name a -exec cat {} +";
    world.sh(copy).prints("mine\n");
}

#[test]
fn an_old_record_does_not_expire_while_live_or_just_after_an_undo() {
    let world = World::new(OWN, "put a");
    let live = world.start("echo run >a", ":");
    let id = live.id.clone();
    age(&world, &id, 15);
    world.sh("firn ps --all").says(&id);
    live.finish();
    age(&world, &id, 15);
    world.sh("firn undo; firn ps --all; firn redo").succeeds();
    world.holds("a", "run\n");
}
