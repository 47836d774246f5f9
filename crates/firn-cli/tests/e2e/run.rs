//! `firn run`: statuses, arguments, the environment and the quick flags.

use std::os::unix::process::ExitStatusExt;

use crate::fixture::{FIRN, Fixture, Run, SECRET};

#[test]
fn the_programs_arguments_and_status_pass_through() {
    let fixture = Fixture::new();
    let printed = fixture.firn(&["run", "printf", "[%s]", "--offline", "", "a b", "--"]);
    printed.succeeds().is_quiet();
    printed.prints("[--offline][][a b][--]");
    fixture.inside(&[], "exit 7").exits(7).is_quiet();
    fixture.inside(&[], "kill -TERM $$").exits(143);
}

#[test]
fn an_inherited_alarm_reaches_the_program() {
    let timed = "import os, signal, sys; signal.alarm(1); os.execv(sys.argv[1], sys.argv[1:])";
    let fixture = Fixture::new();
    let mut python = fixture.command("python3");
    python.args(["-c", timed, FIRN, "run", "sleep", "60"]);
    let status = python.status().unwrap();
    assert!(
        status.code() == Some(142) || status.signal() == Some(14),
        "{status}"
    );
}

#[test]
fn firns_own_failures_have_their_own_statuses() {
    let fixture = Fixture::new();
    fixture.write("plain", "not a program");
    let missing = fixture.firn(&["run", "no-such-program"]);
    missing.exits(127).says("no-such-program");
    fixture.firn(&["run", "./plain"]).exits(126);
    let refused = fixture.firn(&["run", "--deny-exec", "id", "id"]);
    refused.exits(126).says("--deny-exec id");
    let unloadable = fixture.firn(&["run", "--restrict", "gone.ral", "touch", "made"]);
    unloadable.exits(125).says("--restrict gone.ral");
    assert!(!fixture.exists("made"));
}

#[test]
fn credentials_leave_the_environment_unless_kept() {
    let fixture = Fixture::new();
    let env = |policy: &[&str]| {
        let mut command = fixture.command(FIRN);
        command.env("API_TOKEN", SECRET).env("PLAIN", "kept");
        command.arg("run").args(policy).arg("env").outcome()
    };
    env(&[]).says("PLAIN=kept").lacks(SECRET);
    env(&["--keep-env", "API_TOKEN"]).says(SECRET);
    env(&["--base", "dangerous"]).says(SECRET);
    let offline = env(&["--base", "dangerous", "--offline"]);
    offline.says("PLAIN=kept").lacks(SECRET);
}

#[test]
fn quick_flags_take_paths_as_a_shell_spells_them() {
    let fixture = Fixture::new();
    let secret = fixture.write("../home/notes/a", SECRET);
    let script = "cat ~/notes/a";
    fixture.inside(&[], script).lacks(SECRET);
    for flag in [
        "--read=../home/notes/",
        "--read=~/notes",
        &format!("--read={secret}"),
    ] {
        fixture.inside(&[flag], script).prints(SECRET).is_quiet();
    }
}

#[test]
fn a_file_named_like_a_prefix_or_a_drive_is_still_a_file() {
    let fixture = Fixture::new();
    for name in ["C:x", "xdg:config", "\\x", "it's $a"] {
        fixture.write(name, SECRET);
        fixture.firn(&["why", "read", name]).exits(0);
        fixture
            .firn(&["why", "--deny", name, "read", name])
            .exits(1);
    }
}

#[test]
fn allow_exec_takes_a_file_or_a_directory() {
    let fixture = Fixture::new();
    let tool = fixture.program("../outside/tools/greet", "echo hello");
    fixture
        .firn(&["run", &tool])
        .exits(126)
        .says("--allow-exec");
    for target in [tool.as_str(), "../outside/tools"] {
        let outcome = fixture.firn(&["run", "--allow-exec", target, &tool]);
        outcome.prints("hello\n");
    }
}

#[test]
fn an_allowance_under_an_exclusion_warns_and_opens_nothing() {
    let outcome = Fixture::new().inside(&["--read=~/.ssh/id_test"], "cat ~/.ssh/id_test");
    outcome.lacks(SECRET).says("warning").says("`home .ssh");
}

#[test]
fn the_rules_in_use_cannot_be_rewritten() {
    let fixture = Fixture::new();
    let files = ["rules.ral", "lib.ral", "../home/.config/firn/mine.ral"];
    fixture.write(files[0], "let lib = use 'lib.ral'\nreturn $lib[rules]\n");
    fixture.write(files[1], "let rules = [net: `offline]\n");
    fixture.write(files[2], "return ()\n");
    let script = format!("for f in {} free; do echo x >>$f; done", files.join(" "));
    fixture.inside(&["--restrict=rules.ral", "--write=~"], &script);
    assert_eq!(fixture.read("free"), "x\n");
    for file in files {
        assert!(!fixture.read(file).ends_with("x\n"), "{file}");
    }
}

#[test]
fn a_profile_may_come_from_a_pipe() {
    let fixture = Fixture::new();
    let mut command = fixture.command(FIRN);
    command.args(["why", "--restrict", "/dev/stdin", "net"]);
    let outcome = command.outcome_with_input("return [net: `offline]");
    outcome.exits(1);
}

#[test]
fn a_name_is_never_looked_up_in_the_working_directory() {
    let fixture = Fixture::new();
    for file in ["confined", "confined.ral", "mine", "mine.ral"] {
        fixture.write(file, "return ()");
    }
    fixture.firn(&["why", "--base=confined", "net"]).exits(1);
    let unknown = fixture.firn(&["why", "--base=mine", "net"]);
    unknown.exits(2).says("./mine");
    fixture.write("../home/.config/firn/mine.ral", "return [net: `offline]");
    fixture.firn(&["why", "--base=mine", "net"]).exits(1);
    let misspelled = fixture.firn(&["why", "--base=confind", "net"]);
    misspelled.exits(2).says("`confined`");
}

#[test]
fn a_script_that_the_kernel_cannot_start_is_told_why() {
    let fixture = Fixture::new();
    for (text, cause) in [
        (r"#!/nowhere/sh\n", "interpreter /nowhere/sh does not exist"),
        (r"#!/bin/sh\r\necho\r\n", "carriage return"),
        (r"\357\273\277#!/bin/sh\n", "byte order mark"),
    ] {
        fixture
            .sh(&format!("printf '{text}' >script; chmod +x script"))
            .succeeds();
        for base in ["--base=dangerous", "--base=reasonable"] {
            let outcome = fixture.firn(&["run", base, "./script"]);
            assert!(matches!(outcome.status, Some(126 | 127)), "{outcome}");
            outcome.says(cause);
        }
    }
}

#[test]
fn a_hidden_scripts_first_line_is_not_quoted() {
    let fixture = Fixture::new();
    for script in ["../home/.ssh/tool", "../outside/tool"] {
        let make = format!("echo '#!/nowhere/{SECRET}' >{script}; chmod +x {script}");
        fixture.sh(&make).succeeds();
        fixture
            .firn(&["run", "--base=dangerous", script])
            .says(SECRET);
        fixture
            .firn(&["run", script])
            .exits(126)
            .says("refused")
            .lacks(SECRET);
    }
}
