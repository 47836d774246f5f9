//! The git anchors and builtins, on repositories that git made.

use std::fs;
use std::process::Command;

use firn_grant::internal::authoring::{git_triggers, git_user_files, project_root};

use crate::fixture::World;
use crate::freeze::frozen;

fn run(world: &World, directory: &str, script: &str) {
    let identity = ["GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME", "EMAIL"].map(|name| (name, "t"));
    world.mkdir(directory);
    let mut shell = Command::new("bash");
    shell
        .args(["-ec", &world.expand(script)])
        .current_dir(world.at(directory));
    shell
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .env("HOME", world.at("home"));
    let output = shell.envs(identity).output().unwrap();
    assert!(output.status.success(), "{script}: {output:?}");
}

fn repository(world: &World, directory: &str) {
    run(
        world,
        directory,
        "git init -q; git commit -q --allow-empty -m first",
    );
}

fn triggers(world: &World) -> Vec<String> {
    git_triggers(&world.ctx)
        .iter()
        .map(|place| world.shown(place))
        .collect()
}

#[track_caller]
fn assert_lists(world: &World, expected: &[&str]) {
    let found = triggers(world);
    for place in expected {
        assert!(
            found.iter().any(|found| found == place),
            "{place} is not in {found:#?}"
        );
    }
}

#[test]
fn the_nearest_repository_is_the_project() {
    let mut world = World::new();
    assert_eq!(triggers(&world), [""; 0]);
    repository(&world, "ws");
    world.cd("ws/sub");
    assert_eq!(project_root(&world.ctx), world.at("ws"));
    assert_eq!(
        frozen(&world, "`gitdir ., `gitcommon ."),
        "@/ws/.git @/ws/.git"
    );
    assert_eq!(
        triggers(&world),
        [
            "`gitdir commondir",
            "`gitdir config",
            "`gitdir config.worktree",
            "`gitdir hooks"
        ]
    );
}

#[test]
fn a_linked_worktree_has_two_git_directories() {
    let world = World::new();
    repository(&world, "main");
    run(
        &world,
        "main",
        "git worktree add -q ../ws; git worktree add -q ../other",
    );
    assert_eq!(
        frozen(&world, "`gitdir ., `gitcommon ."),
        "@/main/.git/worktrees/ws @/main/.git"
    );
    let expected = [
        "`cwd .git",
        "`gitdir commondir",
        "`gitdir config.worktree",
        "`gitcommon hooks",
        "`gitcommon config",
        "`gitcommon worktrees/other/config.worktree",
        "`absolute @/other/.git",
    ];
    assert_lists(&world, &expected);
}

#[test]
fn a_pointer_must_be_claimed_and_the_refusal_says_how() {
    let world = World::new();
    run(
        &world,
        "ws",
        "git init -q --separate-git-dir=../split; git config --unset core.worktree || true",
    );
    let remedy = "git config --file @/split/config core.worktree @/ws";
    world.rejects("[fs: [write: [`gitdir .]]]", remedy);
    run(&world, "out", remedy);
    assert_eq!(frozen(&world, "`gitdir ."), "@/split");
}

#[test]
fn a_forged_pointer_gains_nothing() {
    let world = World::new();
    let grant = "[fs: [write: [`gitdir .]]]";
    repository(&world, "main");
    run(&world, "main", "git worktree add -q ../other");
    for (pointer, saying) in [
        ("gitdir: @/out", "does not name this working tree back"),
        (
            "gitdir: ../main/.git/worktrees/other",
            "does not name this working tree back",
        ),
        ("gitdir: @/missing", "is not a directory"),
        ("nonsense", "neither a directory nor"),
    ] {
        world.write("ws/.git", pointer);
        world.rejects(grant, saying);
    }
    fs::remove_file(world.at("ws/.git")).unwrap();
    world.link("ws/.git", "../main/.git");
    world.rejects(grant, "does not name this working tree back");
}

#[test]
fn only_a_repository_that_holds_the_git_directory_is_common() {
    let mut world = World::new();
    repository(&world, "main");
    world.cd("home/worktrees/tree");
    world.write("home/worktrees/tree/.git", "gitdir: .");
    world.write("home/worktrees/tree/gitdir", "@/home/worktrees/tree/.git");
    world.write("home/worktrees/tree/commondir", "@/main/.git");
    assert_eq!(frozen(&world, "`gitcommon ."), "@/home/worktrees/tree");
}

#[test]
fn a_dotfiles_repository_is_not_the_project() {
    let mut world = World::new();
    repository(&world, "home");
    world.cd("home/p");
    assert_eq!(project_root(&world.ctx), world.at("home/p"));
    assert_eq!(frozen(&world, "`gitdir ."), "@/home/.git");
    world.ctx = world.ctx.clone().for_built_in();
    assert_eq!(frozen(&world, "`gitdir ."), "@/home/p/.git");
    assert_lists(&world, &["`absolute @/home/.git/hooks"]);
}

#[test]
fn moved_hooks_linked_hooks_and_includes_are_triggers() {
    let world = World::new();
    repository(&world, "ws");
    world.write(
        "home/.gitconfig",
        "[core]\nhooksPath = ~/hooks\nhooksPath = /dev/null\n",
    );
    world.write(
        "ws/shared.conf",
        "[core]\nhooksPath = tools/hooks\n[include]\npath = shared.conf\n",
    );
    world.program("ws/check", "");
    world.link("ws/.git/hooks/pre-commit", "../../check");
    run(&world, "ws", "git config include.path ../shared.conf");
    assert_lists(
        &world,
        &[
            "`cwd shared.conf",
            "`cwd tools/hooks",
            "`absolute @/home/hooks",
            "`gitdir hooks/pre-commit",
        ],
    );
    assert!(!triggers(&world).contains(&"`absolute /dev/null".to_owned()));
}

#[test]
fn submodules_have_triggers_too() {
    let world = World::new();
    for directory in ["ws", "lib", "ws/embedded"] {
        repository(&world, directory);
    }
    run(
        &world,
        "ws",
        "git -c protocol.file.allow=always submodule -q add @/lib deps/lib; git submodule -q add @/lib embedded",
    );
    let expected = [
        "`gitdir modules/deps/lib/hooks",
        "`gitdir modules/deps/lib/config",
        "`cwd deps/lib/.git",
        "`cwd embedded/.git/hooks",
    ];
    assert_lists(&world, &expected);
}

#[test]
fn only_the_users_own_configuration_names_files_to_read() {
    let world = World::new();
    repository(&world, "ws");
    run(&world, "ws", "git config core.excludesFile @/out/secret");
    world.write(
        "home/.gitconfig",
        "[includeIf \"gitdir:~/work/\"]\npath = work.conf\npath = missing\n",
    );
    world.write(
        "home/work.conf",
        "[core]\nexcludesFile = ~/ignore\nattributesFile = ~/\n",
    );
    world.write("home/ignore", "");
    let files: Vec<_> = git_user_files(&world.ctx)
        .iter()
        .map(ToString::to_string)
        .collect();
    assert_eq!(
        files,
        ["`home .gitconfig", "`home work.conf", "`home ignore"]
    );
}

#[test]
fn each_file_that_the_users_git_reads_is_found_where_git_finds_it() {
    let world = World::new();
    repository(&world, "ws");
    world.write("home/dotfiles/git/config", "[include]\npath = ../more\n");
    world.write(
        "home/dotfiles/more",
        "[diff]\norderFile = ~/order\n[blame]\nignoreRevsFile = ~/revisions\n",
    );
    world.mkdir("home/.config");
    world.link("home/.config/git", "../dotfiles/git");
    run(
        &world,
        "ws",
        "touch ~/order ~/revisions; git config diff.orderFile",
    );
    let files = git_user_files(&world.ctx);
    assert_eq!(
        Vec::from_iter(files.iter().map(ToString::to_string)),
        [
            "`home .config/git/config",
            "`home dotfiles/more",
            "`home revisions",
            "`home order"
        ]
    );
}

#[test]
fn a_path_may_start_at_a_named_users_home() {
    let world = World::new();
    repository(&world, "ws");
    run(
        &world,
        "ws",
        "git config core.hooksPath '~root/hooks'; git rev-parse --git-path hooks >../found",
    );
    let gits = fs::read_to_string(world.at("found")).unwrap();
    assert_lists(&world, &[&format!("`absolute {}", gits.trim_end())]);
}

#[test]
fn the_programs_of_gits_rarer_commands_are_triggers() {
    let world = World::new();
    repository(&world, "ws");
    world.write(
        "home/.gitconfig",
        "[sendemail \"work\"]\nsmtpServer = ~/send\n[svn]\nauthorsProg = tools/authors\n\
         [instaweb]\nhttpd = tools/lighttpd -f\n",
    );
    assert_lists(
        &world,
        &[
            "`absolute @/home/send",
            "`cwd tools/authors",
            "`cwd tools/lighttpd",
        ],
    );
}
