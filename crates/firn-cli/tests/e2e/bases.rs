//! The built-in bases, and the host's rules for them.

use crate::fixture::{FIRN, Fixture, Run, SECRET};

/// Whether `base` permits `request` from `directory`.
fn permits(fixture: &Fixture, directory: &str, base: &str, request: &str) -> bool {
    let outcome = fixture.sh(&format!(
        "cd {directory} && $FIRN why --json --base {base} {request}"
    ));
    outcome.json()["permitted"].as_bool().unwrap()
}

#[test]
fn each_base_grants_what_the_manual_says() {
    let fixture = Fixture::new();
    fixture.repository(".");
    let bases = [
        "reasonable",
        "confined",
        "read-only",
        "trusting",
        "dangerous",
    ];
    for (request, verdicts) in [
        ("read file", "yyyyy"),
        ("write file", "yy-yy"),
        ("read .env", "y-yyy"),
        ("write .git/index", "yy-yy"),
        ("write .git/config", "---yy"),
        ("write .git/hooks/pre-commit", "---yy"),
        ("write .mcp.json", "---yy"),
        ("read ~/.cargo/registry/x", "yyyyy"),
        ("write ~/.cargo/registry/x", "y--yy"),
        ("write ~/.cargo/bin/x", "----y"),
        ("read ~/.npmrc", "yyyyy"),
        ("write ~/.npmrc", "----y"),
        ("read ~/notes", "----y"),
        ("--read ~ read ~/.cargo/credentials.toml", "----y"),
        ("--write ~ write ~/.bashrc", "----y"),
        ("read /etc/shadow", "----y"),
        ("run sh", "yyyyy"),
        ("net", "y-yyy"),
    ] {
        for (base, verdict) in bases.iter().zip(verdicts.chars()) {
            let permitted = permits(&fixture, ".", base, request);
            assert_eq!(permitted, verdict == 'y', "{base}: {request}");
        }
    }
}

#[test]
fn a_macs_home_has_its_caches_and_browsers_in_the_library() {
    let fixture = Fixture::new();
    let requests = [
        "write ~/Library/Caches/go-build/x",
        "--read ~ read ~/'Library/Application Support/Firefox/x'",
    ];
    let verdicts = || requests.map(|request| permits(&fixture, ".", "reasonable", request));
    assert_eq!(verdicts(), [false, true]);
    fixture.write("../home/Library/file", "");
    assert_eq!(verdicts(), [true, false]);
}

#[test]
fn a_refusal_by_a_project_entry_mentions_trusting() {
    let fixture = Fixture::new();
    fixture.repository(".");
    let why = |path| fixture.firn(&["why", "--write=~", "write", path]);
    why(".git/config").exits(1).says("--base trusting");
    why(".husky/pre-commit").exits(1).says("--base trusting");
    why("../home/.bashrc").exits(1).lacks("trusting");
}

#[test]
fn a_subdirectory_reads_the_repository_and_cannot_shadow_it() {
    let fixture = Fixture::new();
    fixture.repository(".");
    fixture.write("top", "seen");
    fixture.write("sub/file", "");
    let script = "cat ../top; echo x >../top; mkdir .git; git add . && git commit -qm second";
    fixture
        .inside_at("sub", &[], script)
        .succeeds()
        .prints("seen");
    assert_eq!(fixture.read("top"), "seen");
    assert!(!fixture.exists("sub/.git"));
}

#[test]
fn a_link_in_the_repository_moves_no_allowance() {
    let fixture = Fixture::new();
    fixture.repository(".");
    fixture.write("Cargo.toml", "");
    fixture.write("member/Cargo.toml", "");
    assert!(permits(
        &fixture,
        "member",
        "reasonable",
        "write ../target/x"
    ));
    let links = "ln -s ../outside target && ln -s ../outside/secret Cargo.lock";
    fixture.sh(links).succeeds();
    let request = "read ../../outside/secret";
    assert!(!permits(&fixture, "member", "reasonable", request));
}

#[test]
fn hooks_run_from_a_linked_worktree_and_stay_as_they_are() {
    let fixture = Fixture::new();
    fixture.repository(".");
    let hook = fixture.program(".git/hooks/pre-commit", "echo checked");
    fixture.sh("git worktree add -q ../tree").succeeds();
    let script = format!("echo x >>{hook}; git commit -q --allow-empty -m second");
    let outcome = fixture.inside_at("../tree", &[], &script);
    outcome.succeeds().says("checked");
    assert!(fixture.read(hook).ends_with("checked\n"));
}

#[test]
fn git_sees_its_includes_and_its_ignore_file() {
    let fixture = Fixture::new();
    fixture.repository(".");
    fixture.write("../home/.gitconfig", "[include]\npath = dotfiles/git\n");
    let included = "[user]\nname = Included\n[core]\nexcludesFile = ~/ignored\n";
    fixture.write("../home/dotfiles/git", included);
    fixture.write("../home/ignored", "*.log\n");
    fixture.write("a.log", "");
    let outcome = fixture.inside(&[], "git config user.name; git status --porcelain");
    outcome.prints("Included\n").is_quiet();
}

#[test]
fn a_setting_that_names_the_null_device_leaves_it_writable() {
    let fixture = Fixture::new();
    let variables = "GIT_CONFIG_GLOBAL=/dev/null PIP_CONFIG_FILE=/dev/null GOCACHE=off";
    let script = format!("{variables} $FIRN run sh -c 'echo x >/dev/null'");
    fixture.sh(&script).succeeds().is_quiet();
}

#[test]
fn home_is_writable_only_on_purpose() {
    let fixture = Fixture::new();
    for directory in ["~", "~/.."] {
        for policy in ["", "--base confined", "--write sub"] {
            let script = format!("cd {directory} && $FIRN run {policy} touch made");
            fixture.sh(&script).exits(125).says("--write .");
        }
    }
    assert!(!fixture.exists("../home/made") && !fixture.exists("../made"));
    let harmless = fixture.inside_at("../home", &["--base=read-only"], "true");
    harmless.succeeds();
    fixture.inside_at("../home", &["--write=."], "touch made");
    assert!(fixture.exists("../home/made"));
}

#[test]
fn a_dotfiles_repository_is_not_the_project() {
    let fixture = Fixture::new();
    fixture.repository("../home");
    fixture.write("../home/notes", SECRET);
    fixture.write("../home/work/file", "");
    for request in ["read ~/notes", "read ~/.git/HEAD", "write ~/.git/index"] {
        assert!(!permits(&fixture, "~/work", "reasonable", request));
    }
    let script = "git init -q && git commit -q --allow-empty -m first";
    fixture.inside_at("../home/work", &[], script).succeeds();
}

#[test]
fn an_escaping_xdg_allowance_is_dropped_and_its_exclusion_kept() {
    let fixture = Fixture::new();
    fixture.write("../outside/config/gh/hosts.yml", SECRET);
    let links = "ln -s ../outside ~/.cache && ln -s ../outside/config ~/.config";
    fixture.sh(links).succeeds();
    fixture.inside(&[], "true").succeeds().is_quiet();
    let shown = fixture.firn(&["show"]);
    shown.succeeds().says("XDG_CACHE_HOME");
    assert!(!permits(
        &fixture,
        ".",
        "reasonable",
        "write ~/.cache/pip/x"
    ));

    let mut command = fixture.command(FIRN);
    command.env("XDG_DATA_HOME", &fixture.outside);
    command.args(["why", "--read=../outside", "read", "../outside/keyrings/a"]);
    command.outcome().exits(1);
}

#[test]
fn a_derived_base_keeps_the_hosts_rules() {
    let fixture = Fixture::new();
    let text = "let base = use 'firn:confined'
        return [...$base[profile], fs: [...$base[fs], read: [...$base[read], `home notes]]]";
    let derived = fixture.write("../derived.ral", text);
    fixture.sh("ln -s ../outside ~/.cache").succeeds();
    assert!(permits(&fixture, ".", &derived, "read ~/notes"));
    assert!(!permits(&fixture, ".", &derived, "net"));
    let in_home = fixture.sh(&format!("cd && $FIRN run --base {derived} true"));
    in_home.exits(125).says("--write .");
}

#[test]
fn every_base_can_be_derived_from_in_the_same_way() {
    let fixture = Fixture::new();
    for base in [
        "reasonable",
        "confined",
        "read-only",
        "trusting",
        "dangerous",
    ] {
        let text = format!(
            "let base = use 'firn:{base}'
            return [...$base[profile], fs: [...$base[fs], deny: [...$base[deny], `cwd key]]]"
        );
        let derived = fixture.write("../derived.ral", text);
        assert!(permits(&fixture, ".", &derived, "read other"), "{base}");
        assert!(!permits(&fixture, ".", &derived, "read key"), "{base}");
    }
}
