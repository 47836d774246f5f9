//! `firn changes`.

use serde_json::{Value, json};

use super::world::{OWN, TIERS, World};
use crate::fixture::{FIRN, SECRET};
use crate::outcome::Outcome;
use crate::terminal::Terminal;

const REASONABLE: &str = include_str!("../../../../firn-host/profiles/reasonable.ral");

fn entries(world: &World) -> Vec<Value> {
    let listed = world.sh("firn changes --json").succeeds().json();
    listed["changes"].as_array().unwrap().clone()
}

/// The lines after the heading, with single spaces.
fn lines(changes: &Outcome) -> Vec<String> {
    let lines = changes.succeeds().stdout.lines().skip(1);
    let words = lines.map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "));
    words.filter(|line| !line.is_empty()).collect()
}

#[test]
fn only_the_net_effect_is_listed() {
    for way in TIERS {
        let world = World::new(way, "put edited gone moved back same opened mode");
        world.record(
            "echo 1 >edited; echo 2 >edited; rm gone; mv moved there; put made; chmod +x mode
            put brief/x; rm -r brief; mv back away; mv away back; put same; : >>opened",
        );
        let wanted = [
            "modified edited",
            "deleted gone",
            "created made",
            "modified mode",
            "deleted moved",
            "created there",
        ];
        let mut listed = lines(&world.sh("firn changes"));
        listed.retain(|line| !line.starts_with("Not listed"));
        assert_eq!(listed, wanted);
    }
}

#[test]
fn a_run_without_effect_says_so() {
    let world = World::new(OWN, "put a");
    let id = world.record("cat a");
    world.sh("firn changes").succeeds().says("No changes");
    let listed = world.sh("firn changes --json").json();
    assert_eq!(listed, json!({"run": id, "changes": []}));
}

#[test]
fn json_gives_each_path_with_its_kind_and_program() {
    for way in TIERS {
        let world = World::new(way, "put d/edited gone");
        let id = world.record("truncate -s 1 d/edited; rm gone; touch Makefile");
        let entry = |path, kind, program, runs_later| {
            let found = world.sh(&format!("readlink -f $(command -v {program})"));
            let program = found.stdout.trim_end();
            json!({"path": path, "kind": kind, "program": program, "runs_later": runs_later})
        };
        let changes = [
            entry("Makefile", "created", "touch", true),
            entry("d/edited", "modified", "truncate", false),
            entry("gone", "deleted", "rm", false),
        ];
        let listed = world.sh("firn changes --json").json();
        assert_eq!(listed, json!({"run": id, "changes": changes}));
    }
}

#[test]
fn paths_narrow_the_list() {
    let world = World::new(OWN, ":");
    world.record("put a ab d/x d/y");
    let listed = lines(&world.sh("firn changes a d/x"));
    assert_eq!(listed, ["created a", "created d/x"]);
}

#[test]
fn what_can_run_later_comes_first_and_is_marked() {
    let world = World::new(OWN, "git init -q");
    let later = [
        ".envrc",
        ".git/hooks/pre-commit",
        ".github/workflows/ci.yml",
        "Makefile",
        "package.json",
        "z/build.rs",
    ];
    let script = format!("put .a README {}", later.join(" "));
    world.record_with(&["--base=trusting"], &script);
    let listed = lines(&world.sh("firn changes"));
    assert_eq!(listed[1..7], later.map(|it| format!("! created {it}")));
    assert_eq!(listed[7..9], ["The rest:", "created .a"]);
}

#[test]
fn a_new_directory_is_implied_by_a_marked_file_as_by_any_other() {
    let world = World::new(OWN, ":");
    world.record("put marked/Makefile plain/file");
    let listed = lines(&world.sh("firn changes"));
    let wanted = [
        "! created marked/Makefile",
        "The rest:",
        "created plain/file",
    ];
    assert_eq!(listed[1..], wanted);
}

/// The items of a list in the default base, with each `*` filled in.
fn names_in(list: &str) -> Vec<String> {
    let (_, rest) = REASONABLE.split_once(&format!("let {list} = [")).unwrap();
    let lines = rest.split_once("\n]").unwrap().0.lines().map(str::trim);
    let items = lines.filter(|it| !it.starts_with('#'));
    let items = items.flat_map(|line| line.split([',', ' ', '\'']));
    let names = items.filter(|it| !it.is_empty());
    names.map(|it| it.replace('*', "any")).collect()
}

#[test]
fn every_name_that_the_default_base_holds_or_announces_is_marked() {
    let names = ["trigger-names", "announced-names"].map(names_in);
    assert!(names.iter().all(|list| list.len() > 3), "{names:?}");
    // The lists do not say which are directories, so each is tried both ways.
    for suffix in ["", "/inner"] {
        let paths: Vec<_> = names.concat().into_iter().map(|it| it + suffix).collect();
        let world = World::new(OWN, ":");
        world.record_with(&["--base=trusting"], &format!("put {}", paths.join(" ")));
        let entries = entries(&world);
        let is_marked = |path: &&String| {
            let mut own = entries.iter().filter(|it| it["path"] == **path);
            own.any(|it| it["runs_later"] == true)
        };
        let unmarked: Vec<_> = paths.iter().filter(|it| !is_marked(it)).collect();
        assert!(unmarked.is_empty(), "{unmarked:?}");
    }
}

#[test]
fn a_large_new_or_removed_tree_is_one_line_but_whole_in_json() {
    let world = World::new(OWN, "put $(seq -f old/%g 40)");
    world.record("rm -r old; put $(seq -f node_modules/p/%g.js 40) node_modules/p/package.json");
    let wanted = [
        "created node_modules/ (41 files)",
        "deleted old/ (40 files)",
    ];
    assert_eq!(lines(&world.sh("firn changes")), wanted);
    assert_eq!(lines(&world.sh("firn changes node_modules/p")).len(), 41);
    let entries = entries(&world);
    for path in ["old/40", "node_modules/p/40.js"] {
        assert!(entries.iter().any(|it| it["path"] == path), "{path}");
    }
}

#[test]
fn a_large_tree_does_not_hide_what_can_run_later() {
    let world = World::new(OWN, ":");
    world.record("put $(seq -f new/%g 40) new/Makefile");
    let listed = lines(&world.sh("firn changes"));
    assert_eq!(listed[1], "! created new/Makefile");
}

#[test]
fn the_diff_applies_as_a_patch() {
    let world = World::new(OWN, "seq 30 >edited; put d/gone unended; cp -a . ../copy");
    world.record("sed -i s/^15/new/ edited; rm d/gone; put d/made; printf cut >unended");
    let diff = world.sh("firn changes --diff");
    diff.says("--- a/edited\n+++ b/edited\n@@ -12,7 +12,7 @@\n 12\n");
    let apply = "firn changes --diff | git -C ../copy apply; diff -r . ../copy";
    world.sh(apply).succeeds();
}

#[test]
fn the_diff_gives_binary_files_by_size_and_links_by_their_text() {
    let world = World::new(OWN, "head -c 2048 /dev/zero >binary; put program");
    world
        .record("head -c 1024 /dev/zero >>binary; chmod 755 program; ln -s ../outside/secret link");
    let diff = world.sh("firn changes --diff");
    diff.says("binary: 2.0 KiB → 3.0 KiB").says("mode 755");
    diff.says("+../outside/secret").lacks(SECRET).lacks("\0");
}

#[test]
fn the_diff_does_not_wait_at_a_pipe() {
    let world = World::new(OWN, "put a");
    world.record("rm a; mkfifo a");
    let diff = world.sh("timeout 60 firn changes --diff");
    diff.succeeds().says("pipe").says("-old a");
}

#[test]
fn a_strangers_text_cannot_drive_the_terminal() {
    let world = World::new(OWN, "cp /bin/sh \"$(printf 'sh\\033[2J')\"");
    let text = "x\x1b[2J\r\x07\x7f\u{9b}\u{202e}";
    let name = format!("{text}\nforged");
    world.fixture.write("../name", &name);
    let run = r#"name=$(cat ../name)
        firn run --record -- ./sh* -c 'echo "$0" >"$0"; ln -s "$0" link' "$name""#;
    world.sh(run).succeeds();
    let entries = entries(&world);
    assert!(entries.iter().any(|it| it["path"] == name), "{entries:?}");
    for line in [
        "firn changes",
        "firn changes --diff",
        "firn changes --json",
        "firn ps --all",
        "firn ps --all --json",
        "for it in x*; do echo mine >\"$it\"; done; firn undo",
        "firn undo --force",
        "firn forget",
    ] {
        let shown = world.sh(line);
        shown.says("[2J").lacks("\nforged");
        for control in text.chars().filter(|it| !it.is_ascii_graphic()) {
            shown.lacks(&control.to_string());
        }
    }
}

#[test]
fn colour_and_the_pager_are_for_a_terminal_only() {
    let world = World::new(OWN, "put a");
    world.record("echo new >a");
    let pager = "tee ../paged";
    let piped = world.sh(&format!("PAGER='{pager}' firn changes --diff"));
    piped.says("+new").lacks("\x1b");
    world.lacks("../paged");

    let mut shell = Terminal::command(&world.fixture, FIRN);
    let mut terminal = Terminal::of(shell.env("PAGER", pager));
    assert!(terminal.enter("firn changes --diff").contains("+new"));
    assert!(world.fixture.read("../paged").contains("\x1b[32m+new"));
    terminal.enter("/usr/bin/env 'NO_COLOR=1' firn changes --diff");
    world.holds("../paged", &piped.stdout);
    let ending = terminal.enter("firn run --record rm a");
    assert!(ending.contains("firn undo"), "{ending}");
}

#[test]
fn a_live_run_shows_what_it_has_changed_so_far() {
    for way in TIERS {
        let world = World::new(way, "put open gone later");
        world.round_trip_of(&["."], || {
            let live = world.start("rm gone; exec 3>open; echo new >&3", "rm later");
            let changes = world.sh("firn changes");
            changes.says(&live.id).says("still live");
            assert_eq!(lines(&changes), ["deleted gone", "modified open"]);
            world.sh("firn changes --diff").says("-old open\n+new\n");
            live.finish();
        });
    }
}
