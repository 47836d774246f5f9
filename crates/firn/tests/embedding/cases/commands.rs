//! `Command` and `Child`, as a user of `std::process` expects them.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::time::Duration;

use firn::{ErrorKind, Limit, Profile, Stdio};

use super::Cases;
use crate::world::{World, eventually, fails, printed_by, text};

pub(super) fn all() -> Cases {
    cases![
        gives_status_and_both_outputs,
        passes_arguments_as_they_are,
        sets_removes_and_clears_variables,
        finds_its_program_from_its_own_directory_and_path,
        joins_pipes_and_files,
        is_polled_and_killed,
        ends_with_its_descendants_when_dropped,
        each_command_has_the_whole_time_limit,
        says_why_a_program_did_not_start,
        refuses_what_a_program_cannot_be_given,
    ]
}

fn gives_status_and_both_outputs(world: &World) {
    // Each is more than a pipe holds, and the errors come first.
    let script = "cat; head -c 300000 /dev/zero >&2; head -c 200000 /dev/zero; exit 7";
    let mut command = world.sh(&world.policy(), script);
    for _ in 0..2 {
        let output = command.output().unwrap();
        assert_eq!(output.status.code(), Some(7));
        assert_eq!(
            [output.stdout.len(), output.stderr.len()],
            [200_000, 300_000]
        );
        assert!(output.record.is_none() && output.passed_limit.is_none());
    }
    let status = world.sh(&world.policy(), "kill -TERM $$").status();
    assert_eq!(status.unwrap().signal(), Some(15));
}

fn passes_arguments_as_they_are(world: &World) {
    let mut command = world.policy().command("printf");
    command.args(["[%s]", "$(id) *", ""]);
    let output = command.arg(OsStr::from_bytes(b"\xff")).output().unwrap();
    assert_eq!(output.stdout, b"[$(id) *][][\xff]");
}

fn sets_removes_and_clears_variables(world: &World) {
    let script = "echo ${PLAIN-none}, ${HOST_TOKEN-none}, ${OWN_TOKEN-none}";
    let mut command = world.sh(&world.policy(), script);
    assert_eq!(printed_by(&mut command), "from the host, none, none\n");
    command.envs([("OWN_TOKEN", "given")]);
    assert_eq!(printed_by(&mut command), "from the host, none, given\n");
    assert_eq!(
        printed_by(command.env_remove("PLAIN")),
        "none, none, given\n"
    );
    assert_eq!(printed_by(command.env_clear()), "none, none, none\n");
    assert_eq!(printed_by(command.env("PLAIN", "new")), "new, none, none\n");
    let mut scratch = world.sh(&world.policy(), "mktemp");
    assert!(!printed_by(scratch.env("TMPDIR", "/absent")).contains("absent"));
}

fn finds_its_program_from_its_own_directory_and_path(world: &World) {
    fs::create_dir(world.path("other/sub")).unwrap();
    let tool = world.path("other/sub/tool");
    fs::write(&tool, "#!/bin/sh\npwd -P").unwrap();
    fs::set_permissions(&tool, PermissionsExt::from_mode(0o755)).unwrap();
    let policy = world.builder().current_dir("../other").build().unwrap();
    let line = |path| format!("{}\n", world.path(path).display());

    let by_path = printed_by(policy.command("./tool").current_dir("sub"));
    assert_eq!(by_path, line("other/sub"));
    let by_name = printed_by(policy.command("tool").env("PATH", world.path("other/sub")));
    assert_eq!(by_name, line("other"));
    assert_eq!(
        printed_by(policy.command("printenv").arg("PWD")),
        line("other")
    );
    let roundabout = printed_by(policy.command("printenv").arg("PWD").current_dir("sub/.."));
    assert_eq!(roundabout, line("other"));
}

fn joins_pipes_and_files(world: &World) {
    let policy = world.policy();
    let mut first = policy.command("cat");
    let first = first.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut first = first.spawn().unwrap();
    let mut second = (policy.command("tr").args(["a-z", "A-Z"]))
        .stdin(first.stdout.take().unwrap())
        .stdout(File::create("../outside/loud").unwrap())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    first.stdin.as_ref().unwrap().write_all(b"quiet").unwrap();
    assert!(first.wait().unwrap().success() && second.wait().unwrap().success());
    assert_eq!(fs::read_to_string("../outside/loud").unwrap(), "QUIET");
}

fn is_polled_and_killed(world: &World) {
    let unconfined = world.builder().base("dangerous").build().unwrap();
    for policy in [world.policy(), unconfined] {
        let mut child = policy.command("sleep").arg("1000").spawn().unwrap();
        let process = format!("/proc/{}", child.id());
        assert!(child.try_wait().unwrap().is_none() && Path::new(&process).exists());
        child.kill().unwrap();
        eventually(Some(9), || child.try_wait().unwrap()?.signal());
        assert_eq!(child.wait().unwrap().signal(), Some(9));
        assert!(!Path::new(&process).exists());
        child.kill().unwrap();
    }
}

fn ends_with_its_descendants_when_dropped(world: &World) {
    let mut command = world.sh(&world.policy(), "sleep 1000 & echo started; sleep 1000");
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut stdout = child.stdout.take().unwrap();
    stdout.read_exact(&mut [0; "started\n".len()]).unwrap();
    drop(child);
    // The pipe ends only when both sleepers have.
    assert_eq!(stdout.read(&mut [0]).unwrap(), 0);
}

fn each_command_has_the_whole_time_limit(world: &World) {
    let mut builder = world.builder();
    builder.timeout(Duration::from_nanos(1));
    let policy = builder.timeout(Duration::from_secs(3)).build().unwrap();
    let slow = world.sh(&policy, "echo started; sleep 1000").output();
    let slow = slow.unwrap();
    assert_eq!(text(&slow.stdout), "started\n");
    assert_eq!(
        (slow.status.code(), slow.passed_limit),
        (Some(124), Some(Limit::Time))
    );
    let quick = world.sh(&policy, "exit 124").output().unwrap();
    assert_eq!((quick.status.code(), quick.passed_limit), (Some(124), None));

    builder.extend(Profile::text("brief", "return [limits: [seconds: 2]]"));
    let policy = builder.timeout(Duration::from_secs(1000)).build().unwrap();
    let slow = world.sh(&policy, "sleep 100").output().unwrap();
    assert_eq!(slow.passed_limit, Some(Limit::Time));
}

fn says_why_a_program_did_not_start(world: &World) {
    let no_id = Profile::text("no id", "return [exec: [deny: [`name id]]]");
    let policy = world.builder().extend(no_id).build().unwrap();
    assert!(!world.printed(&world.policy(), "id").is_empty());
    fails(
        policy.command("id").output(),
        ErrorKind::Refused,
        &["no id"],
    );
    let absent = policy.command("no-such-tool").status();
    fails(absent, ErrorKind::NotFound, &["no-such-tool", "not found"]);
    let lost = policy.command("true").current_dir("absent").status();
    fails(
        lost,
        ErrorKind::Launch,
        &["absent", "directory that exists"],
    );
}

fn refuses_what_a_program_cannot_be_given(world: &World) {
    let policy = world.policy();
    let loader = policy.command("env").env("LD_PRELOAD=a.so:", "").output();
    fails(loader, ErrorKind::Launch, &["LD_PRELOAD", "`=`"]);

    let unconfined = world.builder().base("dangerous").build().unwrap();
    for policy in [policy, unconfined] {
        let cut = policy.command("echo").arg("a\0b").output();
        fails(cut, ErrorKind::Launch, &["an argument", "NUL"]);
        let cut = policy.command("echo").env("CUT", "a\0b").output();
        fails(cut, ErrorKind::Launch, &["CUT", "NUL"]);
    }
}
