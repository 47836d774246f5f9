//! Old states hold secrets, so no other user and no sandbox gets at a record.

use super::world::{OWN, TIERS, Way, World};
use crate::fixture::SECRET;

const READ: &str = "grep -rah dummy $XDG_STATE_HOME/firn";

/// The secret is in the record alone, where it can be read unconfined.
fn with_a_recorded_secret(way: Way, state: &str) -> World {
    let mut world = World::new(way, &format!("echo {SECRET} | tee removed >overwritten"));
    world.state = world.fixture.root.join(state);
    world.record("rm removed; echo new >overwritten");
    world.sh(READ).says(SECRET);
    world
}

#[test]
fn records_are_private_whatever_the_umask() {
    let world = World::new(OWN, "put a gone; noise 300000 large");
    let script = "umask 0; firn run --record -- sh -c 'echo run >a; : >large; rm gone'
        echo mine >a; firn undo --force; firn redo";
    world.sh(script).succeeds();
    // A file that is held by a link has the mode that it had in the project.
    let open = "find $XDG_STATE_HOME/firn -perm /077 ! -name 'held-*'";
    world.sh(open).succeeds().prints("");
}

#[test]
fn no_built_in_base_reads_records() {
    for way in TIERS {
        let world = with_a_recorded_secret(way, "home/.local/state");
        for base in ["reasonable", "confined", "read-only", "trusting"] {
            let flags = ["--base", base, "--read=../home"];
            world.inside(&flags, READ).fails().lacks(SECRET);
        }
    }
}

#[test]
fn a_profile_that_may_use_home_neither_reads_nor_changes_records() {
    for way in TIERS {
        let world = with_a_recorded_secret(way, "home/.local/state");
        let record = "[fs: [read: [`absolute /], write: [`cwd ., `home .]]]";
        let flags = ["--base", &world.fixture.profile("wide", record)];
        world.inside(&flags, "cat ~/.gitconfig").succeeds();
        world.inside(&flags, READ).fails().lacks(SECRET);

        let records = world.tree_at(world.state.join("firn/runs"));
        for script in [
            "rm -r $XDG_STATE_HOME/firn".into(),
            "mkdir $XDG_STATE_HOME/firn/runs/forged".into(),
            format!("mv ~/.local ~/moved; XDG_STATE_HOME=~/moved/state; {READ}"),
        ] {
            world.inside(&flags, &script).fails().lacks(SECRET);
            world.tree_at(world.state.join("firn/runs")).is(&records);
        }
    }
}

#[test]
fn a_scripts_grant_does_not_read_records() {
    for way in TIERS {
        let world = with_a_recorded_secret(way, "home/.local/state");
        let script = |block: &str| {
            let script = format!("grant [fs: [read: [`absolute /]]] {{ echo started; {block} }}");
            world.fixture.write("../script.ral", script);
            world.sh("firn --enforcer $TIER ../script.ral")
        };
        let record = world.sh("ls $XDG_STATE_HOME/firn/runs/*/run").stdout;
        script("cat ../home/.gitconfig").succeeds();
        for block in [format!("cat {record}"), format!("cat < {record}")] {
            world.sh(&block).says(SECRET);
            let outcome = script(&block);
            outcome.fails().prints("started\n");
        }
    }
}

#[test]
fn records_that_lie_in_the_project_are_hidden_and_not_recorded() {
    for way in TIERS {
        let world = with_a_recorded_secret(way, "project/state");
        world.inside(&["--record"], READ).fails().lacks(SECRET);
        world.sh("firn undo").succeeds();
        world.holds("removed", &format!("{SECRET}\n"));
    }
}

#[test]
fn firn_inside_a_sandbox_neither_shows_nor_undoes_a_run() {
    for way in TIERS {
        let world = with_a_recorded_secret(way, "home/.local/state");
        world.sh("firn changes --diff").says(SECRET);
        let firn = world.sh("readlink -f ../bin/firn").stdout;
        let firn = firn.trim_end();
        let flags = ["--read=../home", "--read", firn, "--allow-exec", firn];
        world.inside(&flags, &format!("{firn} -V")).succeeds();
        for line in ["changes --diff", "undo", "forget --all"] {
            let inside = world.inside(&flags, &format!("{firn} {line}"));
            inside.exits(2).lacks(SECRET);
        }
        world.lacks("removed");
    }
}
