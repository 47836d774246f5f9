//! Listing and undoing what a command changed.

use std::fs;
use std::path::PathBuf;

use firn::ChangeKind::{self, Created, Deleted, Modified};
use firn::{ErrorKind, Policy, Record, Stdio};

use super::Cases;
use crate::world::{World, eventually, fails, text, the, watch};

pub(super) fn all() -> Cases {
    cases![
        lists_and_undoes_changes,
        leaves_what_something_else_changed_since,
        can_be_read_but_not_undone_while_live,
        keeps_commands_and_projects_apart,
        covers_more_directories_under_any_base,
        refuses_a_change_that_would_not_fit,
        leaves_none_of_a_command_that_did_not_start,
    ]
}

fn recording(world: &World) -> Policy {
    world.builder().record().build().unwrap()
}

fn record_of(world: &World, policy: &Policy, script: &str) -> Record {
    let output = world.sh(policy, script).output().unwrap();
    assert!(output.status.success(), "{}", text(&output.stderr));
    output.record.unwrap()
}

fn changes(record: &Record) -> Vec<(PathBuf, ChangeKind)> {
    let changes = record.changes().unwrap().into_iter();
    changes.map(|it| (it.path, it.kind)).collect()
}

fn lists_and_undoes_changes(world: &World) {
    fs::write("edited", "old").unwrap();
    fs::write("gone", "kept").unwrap();
    let script = "echo new >edited; rm gone; printf $FIRN_RUN >made";
    let record = record_of(world, &recording(world), script);
    assert_eq!(fs::read_to_string("made").unwrap(), record.id());
    let expected = [("edited", Modified), ("gone", Deleted), ("made", Created)];
    let expected = expected.map(|(name, kind)| (world.path("project").join(name), kind));
    assert_eq!(changes(&record), expected);
    let remover = record.changes().unwrap().swap_remove(1).program;
    assert!(remover.unwrap().ends_with("rm"));

    let undo = record.undo().unwrap();
    assert!(undo.restored == 3 && undo.conflicts.is_empty(), "{undo:?}");
    let now = ["edited", "gone", "made"].map(|it| fs::read_to_string(it).ok());
    assert_eq!(now, [Some("old".into()), Some("kept".into()), None]);
    assert!(changes(&record).is_empty());
    assert_eq!(record.undo().unwrap().restored, 0);

    record.forget().unwrap();
    fails(record.changes(), ErrorKind::Record, &["forgotten"]);
}

fn leaves_what_something_else_changed_since(world: &World) {
    let record = record_of(world, &recording(world), "echo run | tee mine theirs");
    fs::write("mine", "my later edit").unwrap();
    let undo = record.undo().unwrap();
    let left = Vec::from_iter(
        undo.conflicts
            .iter()
            .map(|it| (it.path.clone(), &*it.reason)),
    );
    assert_eq!(
        left,
        [(world.path("project/mine"), "something else has changed it")]
    );
    assert_eq!(fs::read_to_string("mine").unwrap(), "my later edit");
    assert!(!world.path("project/theirs").exists());
}

fn can_be_read_but_not_undone_while_live(world: &World) {
    let mut command = world.sh(&recording(world), "mkdir made; cat");
    let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
    let record = child.record().unwrap().clone();
    eventually(vec![(world.path("project/made"), Created)], || {
        changes(&record)
    });
    fails(record.undo(), ErrorKind::Record, &["still live", "wait"]);
    fails(record.forget(), ErrorKind::Record, &["still live"]);
    child.wait().unwrap();
    assert_eq!(record.undo().unwrap().restored, 1);
}

fn keeps_commands_and_projects_apart(world: &World) {
    let other = world.builder().current_dir("../other").record().build();
    let (here, other) = (recording(world), other.unwrap());
    let runs = [
        (&here, "project/a"),
        (&here, "project/b"),
        (&other, "other/c"),
    ];
    let children = runs.map(|(policy, path)| {
        let mut command = world.sh(policy, &format!("cat >../{path}"));
        (
            command.stdin(Stdio::piped()).spawn().unwrap(),
            world.path(path),
        )
    });
    for (child, path) in children {
        let record = child.wait_with_output().unwrap().record.unwrap();
        assert_eq!(changes(&record), [(path.clone(), Created)]);
        assert!(record.undo().unwrap().restored == 1 && !path.exists());
    }
}

fn covers_more_directories_under_any_base(world: &World) {
    let mut builder = world.builder();
    builder.base("dangerous").current_dir("../other");
    let policy = builder.record_dir("../outside").build().unwrap();
    let record = record_of(world, &policy, "rm ../outside/secret");
    assert_eq!(changes(&record), [(world.path("outside/secret"), Deleted)]);
    let look = format!("ls ~/.local/state/firn/runs/{} >/dev/null", record.id());
    world.refusals(&policy, &look);
    assert!(record.undo().unwrap().restored == 1 && world.path("outside/secret").exists());

    let bad = builder.record_dir("absent/twice").build();
    fails(
        bad,
        ErrorKind::Record,
        &["absent/twice", "name a directory"],
    );
}

fn refuses_a_change_that_would_not_fit(world: &World) {
    let large = Vec::from_iter((0..1_u32 << 20).map(|it| (it % 251) as u8));
    fs::write("large", &large).unwrap();
    let policy = world.builder().record_limit(64 << 10).build().unwrap();
    let script = "echo started; for try in 1 2; do printf x | dd of=large conv=notrunc; done";
    let (output, refusals) = watch(&mut world.sh(&policy, script));
    assert!(text(&output.stdout) == "started\n" && !output.status.success());
    let refusal = the(
        &refusals,
        &format!("write {}", world.path("project/large").display()),
    );
    assert!(refusal.message().contains("record_limit"), "{refusal}");
    assert!(fs::read("large").unwrap() == large);
    world.printed(&recording(world), script);
}

fn leaves_none_of_a_command_that_did_not_start(world: &World) {
    let absent = recording(world).command("no-such-tool").status();
    fails(absent, ErrorKind::NotFound, &[]);
    let records = fs::read_dir(world.path("home/.local/state/firn/runs"));
    assert_eq!(records.unwrap().count(), 0);
}
