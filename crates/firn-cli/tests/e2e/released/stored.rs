//! What users stored with a release. `examples.rs` runs each release's examples.

use super::commands::replay;
use super::{World, entries, json_values, releases};
use crate::terminal::{CTRL_D, Terminal};

#[test]
fn profiles_from_init_and_learn_load_and_mean_the_same() {
    replay("profiles");
}

#[test]
fn the_examples_check() {
    for release in releases() {
        let world = World::of(&release);
        for example in entries(&release.join("examples")) {
            let checked = world.fixture.firn(&["check", example.to_str().unwrap()]);
            checked.succeeds().is_quiet();
        }
    }
}

#[test]
fn history_opens_whole_and_is_added_to() {
    const HISTORY: &str = "../home/.local/state/firn/history";
    const RC: &str = "bind-key ctrl-t { to-json !{_ed-history} > opened; _ed-insert 'echo new' }";
    for release in releases() {
        let world = World::of(&release);
        let (fixture, history) = (&world.fixture, world.recorded("history"));
        fixture.write(HISTORY, &history);
        fixture.write("../home/.config/firn/rc.ral", RC);
        let mut shell = Terminal::open(fixture, &[]);
        shell.press("\x14");
        shell.await_ending("echo new");
        let opened = json_values(&fixture.read("opened"));
        assert_eq!(opened, world.recorded_json("history.json"));
        assert_eq!(shell.enter(""), "new");
        shell.press(CTRL_D);
        assert!(shell.await_exit().success());
        assert_eq!(fixture.read(HISTORY), history + "echo new\n");
    }
}

#[test]
fn audit_lines_and_trails_keep_their_keys() {
    replay("audit");
}

#[test]
fn an_audit_file_is_kept_and_appended_to() {
    for release in releases() {
        let world = World::of(&release);
        let (fixture, audit) = (&world.fixture, world.recorded("audit.jsonl"));
        fixture.write("../audit", &audit);
        fixture.sh("cat notes").succeeds();
        let policy = ["--base=../grant.ral", "--audit=../audit"];
        fixture.inside(&policy, "cat notes").fails();
        let now = fixture.read("../audit");
        let added = now.strip_prefix(&audit).unwrap_or_else(|| panic!("{now}"));
        let [line] = &json_values(added)[..] else {
            panic!("{added}");
        };
        let request = format!("read {}/notes", fixture.project.display());
        assert_eq!(line["request"], request);
    }
}
