//! Common set-ups and commands, which work under the default base in both tiers.

use crate::fixture::Fixture;

fn in_both_tiers(test: impl Fn(&Fixture, &[&str])) {
    for tier in [&[][..], &["--enforcer=supervised"]] {
        let fixture = Fixture::new();
        fixture.repository(".");
        test(&fixture, tier);
    }
}

#[test]
fn git_does_not_prune_a_worktree_that_it_may_not_read() {
    in_both_tiers(|fixture, tier| {
        fixture
            .sh("git worktree add -q ../tree; echo kept >../tree/file")
            .succeeds();
        let prune = "git worktree prune --dry-run --verbose && ! cat ../tree/file 2>/dev/null";
        fixture.inside(tier, prune).succeeds().prints("").is_quiet();
    });
}

#[test]
fn a_forged_worktree_makes_nothing_readable() {
    let fixture = Fixture::new();
    fixture.repository(".");
    let pointer = fixture.write("../outside/.git", "gitdir: /elsewhere\n");
    fixture.write(".git/worktrees/forged/gitdir", &pointer);
    fixture.sh("cat ../outside/.git").succeeds();
    fixture.inside(&[], "cat ../outside/.git").fails();
}

#[test]
fn git_rewrites_its_configuration_only_to_what_it_was() {
    in_both_tiers(|fixture, tier| {
        let branches = "git branch one && git branch -m one two && git branch -qd two";
        fixture.inside(tier, branches).succeeds().is_quiet();
        fixture
            .inside(tier, "git config core.pager planted")
            .fails();
        assert!(!fixture.read(".git/config").contains("planted"));
        assert!(!fixture.exists(".git/config.lock"));
    });
}

#[test]
fn the_users_own_git_hooks_run() {
    in_both_tiers(|fixture, tier| {
        fixture.program(
            "../home/hooks/pre-commit",
            "echo stopped by the hook; exit 1",
        );
        fixture
            .sh("git config --global core.hooksPath '~/hooks'")
            .succeeds();
        let commit = fixture.inside(tier, "git commit --allow-empty -m second");
        commit.fails().says("stopped by the hook");
    });
}

#[test]
fn an_excluded_name_that_is_linked_to_the_null_device_holds_only_itself() {
    in_both_tiers(|fixture, tier| {
        fixture
            .sh("ln -s /dev/null ~/.bash_history && ln -s /dev/null .mcp.json")
            .succeeds();
        fixture.inside(tier, "git status >/dev/null").succeeds();
        fixture.inside(tier, "rm .mcp.json").fails();
        fixture
            .inside(tier, "echo planted >new && mv new .mcp.json")
            .fails();
        assert!(fixture.project.join(".mcp.json").is_symlink());
    });
}

#[test]
fn the_project_keeps_the_spelling_that_it_was_entered_by() {
    in_both_tiers(|fixture, tier| {
        fixture.write("file", "found");
        let run = format!("$FIRN run {} cat ~/way/file", tier.join(" "));
        fixture
            .sh(&format!("ln -s \"$PWD\" ~/way && cd ~/way && {run}"))
            .prints("found");
    });
}

#[test]
fn nameless_files_and_locks_behave_as_they_do_unconfined() {
    let code = "import fcntl, os
os.write(os.open('/tmp', os.O_TMPFILE | os.O_RDWR), b'nameless')
for _ in range(2000):
    with open('lock', 'w') as file: fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)";
    in_both_tiers(|fixture, tier| {
        fixture.write("try.py", code);
        fixture.inside(tier, "python3 try.py").succeeds();
    });
}

#[test]
fn places_that_the_host_replaces_during_a_run_come_back() {
    in_both_tiers(|fixture, tier| {
        fixture.write("../home/.cache/pip/old", "");
        fixture.write("../home/.npmrc", "old");
        fixture.program(
            "wait",
            "touch started; until [ \"$(cat ~/.npmrc)\" = new ]; do sleep 0.01; done 2>/dev/null
            mkdir -p ~/.cache/pip/http && echo cached >~/.cache/pip/http/entry",
        );
        let script = format!(
            "$FIRN run {} timeout 60 ./wait & until [ -e started ]; do sleep 0.01; done
            rm -r ~/.cache; echo new >~/next; mv ~/next ~/.npmrc; wait $!",
            tier.join(" ")
        );
        fixture.sh(&script).succeeds();
        assert_eq!(fixture.read("../home/.cache/pip/http/entry"), "cached\n");
    });
}
