//! `--engine`: what crosses, where it binds, and what ends with the connection.

use std::io::Read;
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use crate::fixture::{FIRN, Fixture, Run, SECRET, eventually};
use crate::outcome::Outcome;
use crate::terminal::{CTRL_C, POLICIES, Terminal, reader_is_gone};

/// Holds `lock`, as does a child that it leaves, and says so. Only SIGKILL ends them.
pub(crate) const STUBBORN: &str =
    "trap '' HUP INT TERM; exec 9>lock; flock 9; sleep 600 & touch up; echo; wait";

fn engine(flags: &str) -> String {
    format!("--engine={FIRN} engine {flags}")
}

/// An engine that works in another directory.
fn engine_in(directory: &str) -> String {
    format!("--engine=env -C {directory} {FIRN} engine")
}

/// Returns once the script has printed a byte.
pub(crate) fn start(fixture: &Fixture, flags: &[&str], script: &str) -> Child {
    let mut firn = fixture.command(FIRN);
    firn.arg("run").args(flags).args(["sh", "-c", script]);
    firn.stdin(Stdio::piped());
    firn.stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut firn = firn.spawn().unwrap();
    if firn.stdout.as_mut().unwrap().read_exact(&mut [0]).is_err() {
        panic!("no start: {}", finish(firn));
    }
    firn
}

pub(crate) fn finish(firn: Child) -> Outcome {
    let command = std::process::Command::new(FIRN);
    Outcome::new(&command, &firn.wait_with_output().unwrap())
}

/// An engine that leaves its process id in `root/pid`, for [`kill_engine`].
pub(crate) fn mortal_engine(fixture: &Fixture) -> String {
    let body = format!("echo $$ >../pid; exec {FIRN} engine");
    format!("--engine={}", fixture.program("../engine", &body))
}

pub(crate) fn kill_engine(fixture: &Fixture) {
    let pid = Pid::from_raw(fixture.read("../pid").trim().parse().unwrap());
    kill_process(pid.unwrap(), Signal::KILL).unwrap();
}

#[test]
fn streams_stay_apart_and_the_status_is_the_programs() {
    let fixture = Fixture::new();
    let outcome = fixture.inside(&[&engine("")], "echo out; echo err >&2; exit 7");
    assert_eq!(outcome.exits(7).prints("out\n").stderr, "err\n");
    fixture.inside(&[&engine("")], "kill -9 $$").exits(137);
    let run = |words: &[&str]| fixture.firn(&[&["run", &engine("")], words].concat());
    run(&["no-such-program"]).exits(127).says("no-such-program");
    run(&["--deny-exec=id", "id"])
        .exits(126)
        .says("--deny-exec");
}

#[test]
fn bytes_cross_unchanged_in_streams_and_arguments() {
    let script = r#"head -c 20000000 /dev/urandom >data; E="$FIRN engine"
        $FIRN run --engine "$E" cat <data | cmp - data &&
        $FIRN run --engine "$E" printf %s "$(printf '\377 $x')" | od -An -tx1"#;
    Fixture::new().sh(script).prints(" ff 20 24 78\n");
}

#[test]
fn a_reader_that_leaves_ends_the_writer_and_endless_input_does_not_hold_the_run() {
    let script = r#"E="$FIRN engine"; $FIRN run --engine "$E" yes | head -n 1
        yes | $FIRN run --engine "$E" head -n 1"#;
    Fixture::new().sh(script).succeeds().prints("y\ny\n");
}

#[test]
fn a_slow_reader_holds_the_program_back() {
    let fixture = Fixture::new();
    let script = "echo; timeout 1 head -c 50000000 /dev/zero; echo $? >s; mv s status";
    let firn = start(&fixture, &[&engine("")], script);
    eventually("the time-out", || fixture.exists("status"));
    assert_eq!(fixture.read("status"), "124\n");
    assert!(finish(firn).stdout.len() < 5_000_000);
}

#[test]
fn places_and_git_triggers_describe_the_engines_side() {
    let fixture = Fixture::new();
    fixture.repository("../there");
    let hooks = "cd ../there && git config core.hooksPath own && mkdir own";
    fixture.sh(hooks).succeeds();
    let there = engine_in("../there");
    fixture.inside(&[&there], "touch made").succeeds();
    assert!(fixture.exists("../there/made"));
    for place in ["../project/made", "own/pre-commit", ".git/hooks/pre-push"] {
        let touch = format!("touch {place}");
        fixture.inside(&[&there], &touch).fails();
        fixture.sh(&format!("cd ../there && {touch}")).succeeds();
    }
    let ask = |words: &[&str]| fixture.firn(&[&words[..1], &[&there], &words[1..]].concat());
    ask(&["why", "write", "own/x"]).exits(1).says("there/own");
    ask(&["show"]).succeeds().says("there").lacks("/project");
}

#[test]
fn a_client_narrows_the_engines_policy_and_cannot_widen_it() {
    let fixture = Fixture::new();
    let (cat, own) = ("cat ../outside/secret", engine("--base confined"));
    let open = engine("");
    fixture
        .inside(&[&open, "--base=dangerous"], cat)
        .prints(SECRET);
    fixture.inside(&[&open], cat).fails();
    for wider in ["--base=dangerous", "--read=../outside"] {
        let outcome = fixture.inside(&[&own, wider, "--explain"], cat);
        outcome.fails().lacks(SECRET).says("the engine's --base");
    }
}

#[test]
fn a_client_cannot_keep_a_credential_that_the_engine_drops() {
    let fixture = Fixture::new();
    let run = |own| {
        let mut firn = fixture.command(FIRN);
        firn.env("A_TOKEN", SECRET).args(["run", &engine(own)]);
        firn.args(["--keep-env=A_TOKEN", "env"]).outcome()
    };
    run("--base confined --keep-env A_TOKEN").says(SECRET);
    let withheld = run("--base confined");
    withheld.succeeds().lacks(SECRET).says("drops A_TOKEN");
}

#[test]
fn a_script_crosses_with_its_modules_and_arguments() {
    let fixture = Fixture::new();
    fixture.write("lib.ral", "let greeting = 'hello'");
    let main = "let lib = use lib.ral\necho $lib[greeting] ...!{args} > said\nsh -c 'exit 3'";
    fixture.write("main.ral", main);
    let there = engine_in("../outside");
    fixture.firn(&[&there, "main.ral", "a b"]).exits(3);
    assert_eq!(fixture.read("../outside/said"), "hello a b\n");
    let mistyped = "touch made; echo $[1 + 'a']";
    fixture.firn(&[&there, "-c", mistyped]).exits(2);
    assert!(!fixture.exists("../outside/made"));
}

#[test]
fn flags_that_cannot_cross_are_refused_before_the_engine_starts() {
    let fixture = Fixture::new();
    for (flag, value) in [
        ("--resolve", "a.test=127.0.0.1"),
        ("--audit", "log"),
        ("--enforcer", "envelope"),
    ] {
        let outcome = fixture.firn(&["run", "--engine=touch started", flag, value, "true"]);
        outcome.exits(125).says(&format!("firn engine {flag}"));
    }
    assert!(!fixture.exists("started"));
}

#[test]
fn a_signal_reaches_the_programs_handler() {
    for (signal, name) in [(Signal::INT, "INT"), (Signal::TERM, "TERM")] {
        let fixture = Fixture::new();
        let script = format!("trap 'echo tidy; exit 9' {name}; echo; sleep 600 & wait");
        let firn = start(&fixture, &[&engine("")], &script);
        kill_process(Pid::from_child(&firn), signal).unwrap();
        finish(firn).exits(9).prints("tidy\n");
    }
}

#[test]
fn a_killed_client_leaves_no_process() {
    for policy in POLICIES {
        let fixture = Fixture::new();
        let flags = [policy[0], &engine(&policy[1..].join(" "))];
        let mut firn = start(&fixture, &flags, STUBBORN);
        assert!(!reader_is_gone(&fixture));
        firn.kill().and_then(|()| firn.wait()).unwrap();
        eventually("the job's end", || reader_is_gone(&fixture));
    }
}

#[test]
fn an_unconfined_daemon_ends_with_the_connection() {
    let fixture = Fixture::new();
    fixture.program("stubborn", STUBBORN);
    let script = "(setsid ./stubborn &); sleep 600";
    let mut firn = start(&fixture, &["--base=dangerous", &engine("")], script);
    assert!(!reader_is_gone(&fixture));
    firn.kill().and_then(|()| firn.wait()).unwrap();
    eventually("the daemon's end", || reader_is_gone(&fixture));
}

#[test]
fn ctrl_c_at_a_terminal_reaches_the_program_once() {
    let fixture = Fixture::new();
    let script = "trap 'echo heard >>log' INT; printf 'ready ❯ '
        until [ -e log ]; do sleep 0.05; done; read _; exit 9";
    let mut firn = Terminal::command(&fixture, FIRN);
    let mut terminal = Terminal::of(firn.args(["run", &engine(""), "sh", "-c", script]));
    terminal.press(CTRL_C);
    terminal.await_that(|| fixture.exists("log"));
    terminal.press("\r");
    assert_eq!(terminal.await_exit().code(), Some(9));
    assert_eq!(fixture.read("log"), "heard\n");
}

#[test]
fn neither_sides_profile_can_be_changed() {
    let fixture = Fixture::new();
    fixture.write("p.ral", "return [fs: [write: [`cwd .]]]");
    for [client, own] in [["--base=p.ral", ""], ["--base=dangerous", "--base=p.ral"]] {
        let change = "touch other && echo made && echo >>p.ral";
        fixture
            .inside(&[client, &engine(own)], change)
            .fails()
            .prints("made\n");
    }
}

#[test]
fn a_killed_engine_is_an_error_and_leaves_no_process() {
    let fixture = Fixture::new();
    let firn = start(&fixture, &[&mortal_engine(&fixture)], STUBBORN);
    kill_engine(&fixture);
    finish(firn).exits(125).says("lost");
    eventually("the job's end", || reader_is_gone(&fixture));
}

#[test]
fn whatever_is_no_engine_runs_nothing_and_is_named() {
    let fixture = Fixture::new();
    for (command, complaint) in [
        ("true", "ended without greeting"),
        ("echo Welcome; sleep 600", "Welcome"),
        ("cat /dev/zero", "not a firn engine"),
        ("echo firn-engine 2; cat >heard", "version 2"),
        ("echo firn-engine 1; yes", "no frame begins"),
        (
            r"printf 'firn-engine 1\nM\0\0\0\1\377\0\0\0'; sleep 600",
            "at most",
        ),
    ] {
        let outcome = fixture.firn(&["run", "--engine", command, "touch", "made"]);
        outcome.exits(125).says(complaint);
    }
    let mut silent = fixture.command(FIRN);
    silent.env("FIRN_ENGINE_WAIT", "1");
    let outcome = silent.args(["run", "--engine=sleep 600", "true"]).outcome();
    outcome.exits(125).says("FIRN_ENGINE_WAIT");
    assert!(!fixture.exists("made"));
}

#[test]
fn no_flag_is_offered_for_what_the_engines_own_policy_refuses() {
    let fixture = Fixture::new();
    let engine = engine("--base read-only");
    let asked = fixture.firn(&["why", &engine, "--json", "write", "new"]);
    asked.exits(1).says("the engine's --base read-only");
    assert!(asked.json()["flag"].is_null(), "{asked}");
}
