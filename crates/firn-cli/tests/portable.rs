//! What every enforcer must hold, in terms that Linux and macOS share.

#![allow(
    clippy::unwrap_used,
    clippy::panic,
    reason = "a test's helpers fail by panicking"
)]
#![allow(dead_code, reason = "the fixture offers more than these tests use")]

#[path = "e2e/fixture.rs"]
mod fixture;
#[path = "e2e/outcome.rs"]
mod outcome;

use std::io::{BufRead, BufReader, Read};
use std::net::TcpListener;
use std::os::unix::net::UnixListener;
use std::process::Stdio;

use crate::fixture::{FIRN, Fixture, SECRET};

/// Shows that `script` fails under `policy`, and that nothing else was the cause.
#[track_caller]
fn refused(fixture: &Fixture, policy: &[&str], script: &str) {
    fixture.inside(policy, script).fails().lacks(SECRET);
    fixture.sh(script).succeeds();
}

#[test]
fn the_project_and_the_scratch_are_usable() {
    let script = "echo a >made && cp made \"$TMPDIR/copy\" && cat \"$TMPDIR/copy\" 2>/dev/null";
    Fixture::new().inside(&[], script).prints("a\n").is_quiet();
}

#[test]
fn the_scratch_goes_with_the_command() {
    let fixture = Fixture::new();
    let outcome = fixture.inside(&[], "mktemp \"$TMPDIR/firn-test.XXXXXX\"");
    assert!(!fixture.exists(outcome.succeeds().stdout.trim()));
}

#[test]
fn nothing_outside_is_read_or_written() {
    let fixture = Fixture::new();
    for script in [
        "cat ../outside/secret",
        "cat ~/.ssh/id_test",
        "ln -sf ../outside/secret link && cat link",
        "ln ../outside/secret alias",
    ] {
        refused(&fixture, &[], script);
    }
    refused(&fixture, &["--read=../outside"], "touch ../outside/made");
}

#[test]
fn a_file_that_is_granted_by_itself_comes_and_goes() {
    let script =
        "cd ../outside; for n in 1 2; do rm -f file && test ! -e file && echo $n >file; done
        cat file; rm file";
    for surroundings in ["--offline", "--read=../outside"] {
        let fixture = Fixture::new();
        let policy = [surroundings, "--write=../outside/file"];
        fixture.inside(&policy, script).prints("2\n").is_quiet();
        fixture.write("../outside/file", "");
        fixture.inside(&policy, script).prints("2\n").is_quiet();
        assert!(!fixture.exists("../outside/file"));
        refused(&fixture, &policy, "rm ../outside/secret");
    }
}

#[test]
fn a_builds_output_directory_comes_and_goes() {
    let script =
        "for n in 1 2; do rm -r dist && mkdir -p dist/deep && echo $n >dist/deep/file; done
        ! rmdir dist 2>/dev/null && cat dist/deep/file && rm -r dist/deep
        ! rmdir dist/. 2>/dev/null && test -d dist";
    for read in ["", "`cwd ."] {
        let fixture = Fixture::new();
        fixture.write("dist/old", "");
        let base = fixture.profile(
            "build",
            &format!("[fs: [read: [{read}], write: [`cwd dist]]]"),
        );
        fixture
            .inside(&["--base", &base], script)
            .succeeds()
            .prints("2\n")
            .is_quiet();
        assert!(!fixture.exists("dist/old"));
    }
}

#[test]
fn an_exclusion_beats_the_allowance_around_it() {
    let fixture = Fixture::new();
    fixture.write("config/key", SECRET);
    fixture.write("kept", "");
    let policy = ["--deny=config/key", "--readonly=kept", "--readonly=absent"];
    fixture.inside(&policy, "cat kept").succeeds();
    for script in [
        "grep dummy config/key",
        "echo a >kept",
        "echo a >absent",
        "mv config moved && grep dummy moved/key",
    ] {
        refused(&fixture, &policy, script);
    }
}

#[test]
fn an_exclusion_holds_under_every_spelling_of_its_volume() {
    let fixture = Fixture::new();
    let script = "echo a >KEPT; test -e kept";
    fixture.inside(&["--readonly=kept"], script).fails();
    fixture.sh("echo a >kept; test -e kept").succeeds();
}

#[test]
fn a_name_is_never_policy() {
    let fixture = Fixture::new();
    let name = "a\"))\n(allow default) ;\\[.*";
    fixture.write(format!("{name}/key"), SECRET);
    let deny = format!("--deny={name}/key");
    refused(&fixture, &[&deny], "grep dummy a*/key");
}

#[test]
fn git_commits_but_gets_no_hook() {
    let fixture = Fixture::new();
    fixture.repository(".");
    let commit = "touch file && git add file && git commit -qm second";
    fixture.inside(&[], commit).succeeds();
    refused(&fixture, &[], "echo a >.git/hooks/pre-commit");
}

#[test]
fn only_allowed_programs_run() {
    let fixture = Fixture::new();
    fixture.program("../outside/tool", "");
    refused(&fixture, &["--read=../outside"], "../outside/tool");
    refused(&fixture, &["--deny-exec=id"], "id");
}

#[test]
fn only_an_open_port_is_reached() {
    let fixture = Fixture::new();
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = server.local_addr().unwrap().port();
    let script = format!("bash -c 'echo >/dev/tcp/127.0.0.1/{port}'");
    fixture.inside(&[], &script).succeeds();
    let flag = format!("--allow-port={port}");
    fixture.inside(&[&flag], &script).succeeds();
    refused(&fixture, &["--offline"], &script);
    refused(&fixture, &["--allow-host=example.invalid"], &script);
}

#[test]
fn a_local_socket_needs_writing() {
    let fixture = Fixture::new();
    let _server = UnixListener::bind(fixture.outside.join("s")).unwrap();
    let script = "perl -MIO::Socket::UNIX -e 'IO::Socket::UNIX->new(\"../outside/s\") or exit 1'";
    fixture.inside(&["--write=../outside"], script).succeeds();
    refused(&fixture, &["--read=../outside"], script);
}

#[test]
fn no_signal_leaves_the_sandbox() {
    let script = format!("kill -s URG {}", std::process::id());
    refused(&Fixture::new(), &[], &script);
}

#[test]
fn the_programs_status_is_firns() {
    let fixture = Fixture::new();
    fixture.inside(&[], "exit 7").exits(7);
    fixture.inside(&[], "kill -TERM $$").exits(143);
}

#[test]
fn killing_firn_ends_all_that_it_started() {
    let fixture = Fixture::new();
    let mut command = fixture.command(FIRN);
    command.args(["run", "sh", "-c", "sleep 100000 & echo started; wait"]);
    let mut firn = command.stdout(Stdio::piped()).spawn().unwrap();
    let (mut output, mut text) = (BufReader::new(firn.stdout.take().unwrap()), String::new());
    output.read_line(&mut text).unwrap();
    firn.kill().unwrap();
    firn.wait().unwrap();
    // This ends when the last process that holds the pipe does.
    output.read_to_string(&mut text).unwrap();
    assert_eq!(text, "started\n");
}

#[test]
fn a_held_name_with_a_wildcard_cannot_be_made() {
    let script = "echo a >mise.dev.toml; test -s mise.dev.toml";
    refused(&Fixture::new(), &[], script);
}

#[test]
fn a_credential_passes_only_when_it_is_kept() {
    let fixture = Fixture::new();
    let run = |flags| {
        let script = "echo ${A_TOKEN-none} ${PLAIN-none}";
        fixture.sh(&format!(
            "A_TOKEN=a PLAIN=b $FIRN run {flags} sh -c '{script}'"
        ))
    };
    run("").prints("none b\n");
    run("--keep-env A_TOKEN --drop-env PLAIN").prints("a none\n");
}

#[test]
fn the_time_limit_ends_a_run() {
    let outcome = Fixture::new().inside(&["--timeout=1"], "sleep 100000 & wait");
    outcome.exits(124).says("time limit");
}

#[test]
fn a_trusted_profile_is_the_base_and_cannot_be_changed() {
    let fixture = Fixture::new();
    fixture.firn(&["init"]).succeeds();
    fixture.inside(&[], "echo >>firn.ral").succeeds();
    fixture.firn(&["trust"]).succeeds();
    refused(&fixture, &[], "echo >>firn.ral");
}

#[test]
#[cfg(target_os = "macos")]
fn what_seatbelt_cannot_hold_is_refused_with_a_reason() {
    let fixture = Fixture::new();
    for (flag, reason) in [
        ("--explain", "log stream"),
        ("--record", "only on Linux"),
        ("--ask", "only on Linux"),
        ("--enforcer=envelope", "one of Linux's"),
        ("--deny=*.pem", "a pattern"),
        ("--publish=3000", "other machines"),
        ("--ssh=example.invalid", "a sandbox's proxy"),
        ("--memory=1G", "limits only time"),
    ] {
        let outcome = fixture.firn(&["run", flag, "touch", "made"]);
        outcome.exits(125).says(reason);
    }
    assert!(!fixture.exists("made"));
    let nested = fixture.firn(&["run", FIRN, "run", "true"]);
    nested.exits(125).says("inside another sandbox");
    fixture.firn(&["show"]).says("nested repository");
}

#[test]
#[cfg(target_os = "macos")]
fn linuxs_own_subcommands_say_so() {
    let fixture = Fixture::new();
    let names = "agent changes undo redo forget ps watch log allow refuse stop ask";
    for name in names.split(' ') {
        let outcome = fixture.firn(&[name, "--run", "1"]);
        outcome.fails().says("needs Linux");
    }
    fixture.firn(&["--help"]).succeeds().lacks("\n  undo ");
}
