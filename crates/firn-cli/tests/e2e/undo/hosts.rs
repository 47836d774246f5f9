//! Everything that can record: scripts and the MCP server too, and from any directory.

use super::world::{OWN, TIERS, World};
use crate::fixture::eventually;
use crate::mcp::Server;

#[track_caller]
fn script_round_trip(flags: &str, script: &str) {
    for way in TIERS {
        let world = World::new(way, "put a b c d/e gone; ln c c.2");
        world.fixture.write("../script.ral", script);
        let run = format!(r#"firn --record --enforcer $TIER {flags} -c "$(cat ../script.ral)""#);
        world.round_trip_of(&["."], || {
            world.sh(&run).succeeds().is_quiet();
        });
    }
}

const REDIRECTS: &str = "echo new > a
    echo more >> b
    echo new >~ c
    echo made > made
    cat a b | tr a-z A-Z | tee d/e > piped
    sh -c 'echo complaint >&2' 2> errors
    rm gone";

#[test]
fn a_scripts_redirects_and_pipelines_are_recorded() {
    script_round_trip("--base reasonable", REDIRECTS);
}

#[test]
fn a_script_with_no_policy_is_recorded() {
    script_round_trip("", REDIRECTS);
}

#[test]
fn grant_blocks_are_recorded_with_what_surrounds_them() {
    let script = "echo before > a
        grant [fs: [read: [`cwd .], write: [`cwd .]]] {
            echo inside >> a
            rm gone
            grant [fs: [read: [`cwd .], write: [`cwd d]]] { sh -c 'echo deep > d/e' }
        }
        grant [net: `offline] { mv b moved }
        sh -c 'echo after >> moved'";
    script_round_trip("", script);
}

#[test]
fn a_recorded_script_cannot_detach() {
    let world = World::new(OWN, ":");
    let script = |name| format!("-c \"echo started; detach 'job' touch {name}\"");
    world.sh(&format!("firn {}", script("free"))).succeeds();
    eventually("the detached program", || world.fixture.exists("free"));
    let recorded = world.sh(&format!("firn --record {}", script("held")));
    recorded.fails().prints("started\n").says("cannot detach");
    world.lacks("held");
}

#[test]
fn an_mcp_server_makes_one_record_of_all_its_calls() {
    for tier in ["--enforcer=envelope", "--enforcer=supervised"] {
        let world = World::new(OWN, "put a b c");
        world.round_trip_of(&["."], || {
            let mut server = Server::start(&world.fixture, &["--record", tier]);
            server.shell("echo new >a; rm b").prints("");
            server.ral("echo more >> c\necho made > d").prints("");
            world.sh("firn changes").says("still live").says("deleted");
            world.sh("firn undo").exits(2).says("still live");
        });
    }
}

#[test]
fn an_engine_cannot_record() {
    let world = World::new(OWN, ":");
    let engine = "--engine 'firn engine'";
    world
        .sh(&format!("firn run {engine} -- touch plain; test -e plain"))
        .succeeds();
    for line in [
        format!("firn run --record {engine} -- touch made"),
        format!("firn --record {engine} -c 'touch made'"),
        format!("firn mcp --record {engine}"),
    ] {
        world.sh(&line).fails().says("an engine keeps no records");
        world.lacks("made");
    }
}

#[test]
fn the_dangerous_base_is_recorded_but_only_in_the_project() {
    for way in TIERS {
        let world = World::new(way, "put a b");
        let script = "echo new >a; rm b; put d/c ../outside/made";
        world.round_trip_of(&["."], || world.record_with(&["--base=dangerous"], script));
        world.holds("../outside/made", "old ../outside/made\n");
    }
}

#[test]
fn further_directories_are_recorded_when_named() {
    for way in TIERS {
        let world = World::new(way, "put a ../outside/data/b ../outside/plain/c");
        let flags = [
            "--write=../outside",
            "--record=../outside/data",
            "--record=../outside/later",
        ];
        let script = "rm a; cd ../outside; echo new >data/b; echo new >plain/c; put later/d";
        world.round_trip_of(&[".", "../outside/data", "../outside/later"], || {
            world.record_with(&flags, script);
            let path = world.fixture.outside.join("data/b");
            let changes = world.sh("firn changes");
            changes.says(path.to_str().unwrap()).lacks("plain/c");
        });
        world.holds("../outside/plain/c", "new\n");
    }
}

#[test]
fn naming_a_directory_does_not_permit_writing_it() {
    let world = World::new(OWN, "put ../outside/a");
    let flags = ["--read=../outside", "--record=../outside"];
    world.sh("touch ../outside/a").succeeds();
    world.inside(&flags, "echo new >../outside/a").fails();
    world.holds("../outside/a", "old ../outside/a\n");
}

#[test]
fn only_a_directory_can_be_named() {
    let world = World::new(OWN, "put file");
    for name in ["file", "absent/too"] {
        let run = world.sh(&format!("firn run --record={name} touch made"));
        run.fails().says(&format!("--record={name}"));
        world.lacks("made");
    }
}

#[test]
fn a_run_in_a_subdirectory_records_the_whole_repository() {
    for way in TIERS {
        let mut world = World::new(way, "git init -q; put sub/a; commit top 1");
        world.directory = "sub";
        world.round_trip_of(&["."], || {
            let script = "echo new >a; echo new >../top; git commit -qam second";
            world.record_with(&["--write=.."], script);
            world.sh("cd ..; firn changes").says(" sub/a").says(" top");
            world.sh("firn changes a").says(" sub/a").lacks(" top");
        });
    }
}

#[test]
fn a_linked_worktree_is_recorded_with_its_git_directories() {
    for way in TIERS {
        let setup = "git init -q; commit a 1; git worktree add -q ../linked";
        let mut world = World::new(way, setup);
        world.directory = "../linked";
        let script = "commit a 2; git switch -qc topic; commit b 3";
        world.round_trip_of(&[".", "../linked"], || world.record(script));
    }
}

#[test]
fn a_program_that_fails_or_is_killed_is_recorded() {
    for way in TIERS {
        let world = World::new(way, "put a b");
        world.round_trip_of(&["."], || {
            world.inside(&["--record"], "rm a; exit 3").exits(3);
        });
        world.round_trip_of(&["."], || {
            let script = "exec 3>b; echo new >&3; kill -9 $$";
            world.inside(&["--record"], script).fails();
        });
    }
}

#[test]
fn a_file_that_the_caller_opened_for_the_run_is_not_removed() {
    let world = World::new(OWN, "put a");
    let run = "firn run --record -- sh -c 'rm a; echo said' >log; firn undo";
    world.sh(run).succeeds();
    world.holds("a", "old a\n");
    world.holds("log", "said\n");
}
