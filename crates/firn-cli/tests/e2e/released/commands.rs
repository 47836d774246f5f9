//! Command lines that a program written against a release may run.

use serde_json::Value;

use super::comparison::assert_same_types;
use super::{World, releases};

/// Replays each command of `commands/GROUP.jsonl` in a world of its own.
pub(super) fn replay(group: &str) {
    let file = format!("commands/{group}.jsonl");
    for release in releases() {
        let count = World::of(&release).recorded_json(&file).len();
        assert_ne!(count, 0);
        for index in 0..count {
            let world = World::of(&release);
            world.replay(&world.recorded_json(&file)[index]);
        }
    }
}

#[test]
fn exit_statuses_are_the_same() {
    replay("statuses");
}

#[test]
fn show_why_and_diff_keep_their_json() {
    replay("json");
}

#[test]
fn mcp_keeps_its_tools_results_and_refusals() {
    replay("mcp");
}

#[test]
fn doctor_keeps_its_json_and_names_the_same_guarantees() {
    for release in releases() {
        let world = World::of(&release);
        let released = &world.recorded_json("doctor.json")[0];
        let today = world.fixture.firn(&["doctor", "--json"]).succeeds().json();
        assert_same_types(released, &today);
        assert!(["envelope", "supervised"].contains(&today["enforcer"].as_str().unwrap()));
        let list = |report: &Value, key| report[key].as_array().unwrap().clone();
        assert!(list(&today, "limits").iter().all(Value::is_string));
        for mut old in list(released, "findings") {
            let mut findings = list(&today, "findings").into_iter();
            let new = findings.find(|new| new["guarantee"] == old["guarantee"]);
            let new = new.unwrap_or_else(|| panic!("{old} is gone from {today}"));
            // Whether there is one depends on the host.
            old.as_object_mut().unwrap().remove("remedy").unwrap();
            let remedy = new.get("remedy");
            assert!(
                matches!(remedy, Some(Value::Null | Value::String(_))),
                "{new}"
            );
            assert_same_types(&old, &new);
        }
    }
}

#[test]
fn every_subcommand_and_flag_still_parses() {
    for release in releases() {
        let world = World::of(&release);
        let usage = world.recorded("usage");
        assert!(usage.contains("firn run --base"));
        for line in usage.lines() {
            let words: Vec<_> = line.split(' ').skip(1).collect();
            // The parser stops at the first word that it rejects, before it reaches `--help`.
            let parse = |more: &[&str]| world.fixture.firn(&[&words, more, &["--help"]].concat());
            parse(&[]).succeeds().says("firn");
            if words.len() < 2 && !matches!(words[..], ["-V" | "--version"]) {
                parse(&["--no-such-flag"]).fails();
            }
        }
    }
}
