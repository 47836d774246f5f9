//! Real git, whose directories are restored whole or left whole.

use super::world::{OWN, TIERS, World};

const REPOSITORY: &str = "git init -q; commit a 1; commit .gitignore .env";

#[test]
fn a_hard_reset_and_a_clean_are_undone() {
    for way in TIERS {
        let setup = format!("{REPOSITORY}; commit a 2; echo draft >a; put .env notes/untracked");
        let world = World::new(way, &setup);
        world.round_trip("git reset -q --hard HEAD~; git clean -qfdx");
        world.holds(".env", "old .env\n");
    }
}

#[test]
fn a_rebase_is_undone() {
    for way in TIERS {
        let setup = format!(
            "{REPOSITORY}; git branch topic; commit a 2; git switch -q topic; commit b 1; commit b 2"
        );
        let world = World::new(way, &setup);
        world.round_trip("git rebase -q main; grep -q 2 a");
        world.sh("git fsck; git status -s").succeeds().prints("");
    }
}

#[test]
fn a_garbage_collection_is_undone() {
    for way in TIERS {
        let setup = format!("{REPOSITORY}; git gc -q; commit a 2; git reset -q --hard HEAD~");
        let world = World::new(way, &setup);
        world.round_trip("git reflog expire --expire=now --all; git gc -q --prune=now");
        world.sh("git show HEAD@{1}:a").prints("2\n");
    }
}

#[test]
fn making_and_removing_a_repository_are_undone() {
    let flags = ["--base=trusting"];
    for way in TIERS {
        let world = World::new(way, ":");
        world.round_trip_of(&["."], || world.record_with(&flags, REPOSITORY));
        let world = World::new(way, REPOSITORY);
        world.round_trip_of(&["."], || world.record_with(&flags, "rm -rf .git"));
    }
}

#[test]
fn later_work_in_git_leaves_its_directory_whole() {
    for later in ["commit mine 1", "git branch mine", "git tag mine"] {
        for way in TIERS {
            println!("{later}");
            let world = World::new(way, REPOSITORY);
            world.record("commit a 2; put plain");
            world.sh(later).succeeds();
            let git = world.tree_at(".git");
            world.sh("firn undo").exits(1).says("whole or not at all");
            world.tree_at(".git").is(&git);
            world.lacks("plain");
        }
    }
}

#[test]
fn a_later_status_does_not_stop_the_undo() {
    for way in TIERS {
        let world = World::new(way, &format!("{REPOSITORY}; commit b 1"));
        let before = world.tree().files();
        world.record("commit a 2");
        // With a new time to note, git is sure to write its index.
        let status = "cp .git/index ..; touch -r b ../time; touch -d @1600000000 b; git status -s
            touch -r ../time b; ! cmp -s .git/index ../index";
        world.sh(status).succeeds();
        world.sh("firn undo").succeeds();
        world.tree().files().is(&before);
    }
}

#[test]
fn what_was_staged_later_is_not_lost() {
    let world = World::new(OWN, REPOSITORY);
    world.record("commit a 2");
    world.sh("echo mine >b; git add b; rm b").succeeds();
    world.sh("firn undo").exits(1);
    world.sh("git show :b").prints("mine\n");
}

#[test]
fn a_run_that_only_looked_is_undone_after_a_later_commit() {
    let world = World::new(OWN, REPOSITORY);
    world.record("git status -s; echo run >a");
    world.sh("commit mine 1").succeeds();
    let git = world.tree_at(".git");
    world.sh("firn undo").succeeds();
    world.holds("a", "1\n");
    world.tree_at(".git").is(&git);
}

#[test]
fn force_leaves_a_later_branch_its_commits() {
    let world = World::new(OWN, REPOSITORY);
    world.record("commit a 2");
    world.sh("git branch mine; firn undo --force").succeeds();
    let shown = world.sh("git fsck --no-dangling; git show main:a mine:a");
    shown.succeeds().prints("1\n2\n");
}

#[test]
fn one_path_in_a_git_directory_is_not_restored_alone() {
    let world = World::new(OWN, REPOSITORY);
    let before = world.tree_at(".git");
    world.record("commit a 2");
    let after = world.tree_at(".git");
    let undo = world.sh("firn undo .git/objects");
    let found = world.tree_at(".git");
    assert!(found == before || found == after, "{undo}");
}

#[test]
fn a_commit_after_the_undo_leaves_the_directory_whole_in_a_redo() {
    let world = World::new(OWN, REPOSITORY);
    world.record("commit a 2");
    world.sh("firn undo; commit mine 1").succeeds();
    let git = world.tree_at(".git");
    world.sh("firn redo").exits(1).says("whole or not at all");
    world.tree_at(".git").is(&git);
}

#[test]
fn two_runs_that_commit_are_undone_in_turn_and_redone() {
    let world = World::new(OWN, REPOSITORY);
    let before = world.tree();
    world.record("commit a 2");
    world.record("git switch -qc topic; commit b 1");
    let after = world.tree();
    world.sh("firn undo; firn undo").succeeds();
    world.tree().is(&before);
    world.sh("firn redo; firn redo").succeeds();
    world.tree().is(&after);
}

#[test]
fn the_objects_that_a_later_index_needs_stay() {
    let world = World::new(
        OWN,
        &format!("{REPOSITORY}; git clone -q . ../other; cd ../other; commit b 1"),
    );
    world.record_with(&["--read=../other"], "git fetch -q ../other main:theirs");
    world
        .sh("git checkout -q theirs -- b; firn undo")
        .succeeds();
    world
        .sh("git fsck; git commit -qm mine; ! git rev-parse -q --verify theirs")
        .succeeds();
}

#[test]
fn not_even_force_restores_refs_that_git_has_packed_since() {
    let world = World::new(OWN, REPOSITORY);
    world.record("commit a 2");
    world.sh("git gc -q").succeeds();
    let git = world.tree_at(".git");
    world.sh("firn undo --force").exits(1).says("git reflog");
    world.tree_at(".git").is(&git);
    world.holds("a", "1\n");
}

#[test]
fn a_run_is_not_redone_before_the_one_that_it_built_on() {
    let world = World::new(OWN, REPOSITORY);
    world.record("commit a 2");
    let second = world.record("git branch later");
    world.sh("firn undo; firn undo").succeeds();
    world
        .sh(&format!("firn redo --run {second}"))
        .exits(2)
        .says("undone too");
    let script = format!("firn redo; firn redo --run {second}; git fsck; git rev-parse later");
    world.sh(&script).succeeds();
}
