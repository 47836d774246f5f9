//! An undo follows no planted link out of the recorded directories.

use super::world::{OWN, TIERS, World};

#[test]
fn links_that_the_run_planted_are_replaced_and_not_followed() {
    for way in TIERS {
        let world = World::new(way, "put file d/secret d/more closed/x; chmod 700 closed");
        let outside = world.tree_at("../outside");
        world.round_trip(
            "rm -r file d closed; ln -s ../outside/secret file; ln -s ../outside d
            ln -s $ROOT/outside closed",
        );
        world.tree_at("../outside").is(&outside);
    }
}

#[test]
fn a_path_through_a_planted_link_does_not_lead_outside() {
    let world = World::new(OWN, "put d/secret");
    let (before, outside) = (world.tree_at("d"), world.tree_at("../outside"));
    world.record("rm -r d; ln -s ../outside d");
    for line in ["undo d/secret", "undo --force d/secret", "undo"] {
        world.sh(&format!("firn {line}")).lacks("panicked");
        world.tree_at("../outside").is(&outside);
    }
    world.tree_at("d").is(&before);
}

#[test]
fn a_link_that_a_later_run_planted_is_not_followed() {
    for way in TIERS {
        let world = World::new(way, "put d/secret d/gone");
        let outside = world.tree_at("../outside");
        world.record("echo run >d/secret; rm d/gone");
        world.inside(&[], "rm -r d; ln -s ../outside d").succeeds();
        world.sh("firn undo").exits(1);
        world.tree_at("../outside").is(&outside);
        world.sh("firn undo --force").lacks("panicked");
        world.tree_at("../outside").is(&outside);
    }
}

#[test]
fn force_does_not_write_through_a_later_hard_link_to_outside() {
    let world = World::new(OWN, "put a");
    world.record("echo run >a");
    world.sh("ln -f ../outside/secret a").succeeds();
    let outside = world.tree_at("../outside");
    world.sh("firn undo --force").succeeds();
    world.holds("a", "old a\n");
    world.tree_at("../outside").is(&outside);
}
