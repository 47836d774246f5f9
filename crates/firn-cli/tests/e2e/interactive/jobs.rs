use rustix::process::Signal;

use crate::fixture::{FIRN, Fixture};
use crate::terminal::{CTRL_C, CTRL_D, CTRL_Z, POLICIES, READER, Terminal, reader_is_gone};

#[test]
fn ctrl_c_stops_the_line_and_runs_its_clean_up() {
    for policy in POLICIES {
        let fixture = Fixture::new();
        let mut shell = Terminal::open(&fixture, policy);
        shell.start(&format!(
            "guard {{ {READER} | cat }} {{ touch cleaned }}; touch made"
        ));
        shell.until_prompt(CTRL_C);
        assert!(shell.last_line().ends_with(" 130 ❯"), "{}", shell.screen());
        assert!(fixture.exists("cleaned") && !fixture.exists("made"));
        assert_eq!(shell.enter("echo alive"), "alive");
    }
}

#[test]
fn ctrl_c_stops_a_loop_and_a_builtin_that_waits() {
    let fixture = Fixture::new();
    let mut shell = Terminal::open(&fixture, &[]);
    for line in [
        "let spin = { |n| spin $n }; echo ready; spin 0",
        "echo ready; from-line",
    ] {
        shell.start(line);
        shell.until_prompt(CTRL_C);
        assert!(shell.last_line().ends_with(" 130 ❯"));
    }
}

#[test]
fn ctrl_z_suspends_the_whole_line_until_fg() {
    for policy in POLICIES {
        let fixture = Fixture::new();
        let mut shell = Terminal::open(&fixture, policy);
        let upper = "sh -c ': >joined; exec tr a-z A-Z'";
        shell.start(&format!("{READER} | {upper} > out; touch after"));
        shell.await_that(|| fixture.exists("joined"));
        assert!(shell.until_prompt(CTRL_Z).contains("[1] stopped"));
        assert!(shell.last_line().contains("(1 stopped job)"));
        assert!(shell.enter("jobs").contains("touch after"));
        assert!(!fixture.exists("out") && !fixture.exists("after"));
        shell.start("echo ready; fg");
        shell.until_prompt("typed\r");
        assert_eq!(fixture.read("out"), "TYPED\n");
        assert!(fixture.exists("after"));
        assert_eq!(shell.enter("jobs"), "");
    }
}

#[test]
fn ctrl_z_suspends_a_line_even_if_one_stage_never_stops() {
    for policy in POLICIES {
        let fixture = Fixture::new();
        let mut shell = Terminal::open(&fixture, policy);
        let once_joined = "until [ -e joined ]; do sleep 0.1; done";
        fixture.write("reader", format!("{once_joined}; exec {READER}"));
        fixture.write("deaf", "trap '' TSTP; : >joined; exec cat");
        shell.start("sh reader | sh deaf > out");
        assert!(shell.until_prompt(CTRL_Z).contains("[1] stopped"));
        shell.start("echo ready; fg");
        shell.until_prompt("typed\r");
        assert_eq!(fixture.read("out"), "typed\n");
    }
}

#[test]
fn ctrl_z_at_the_prompt_does_nothing() {
    let fixture = Fixture::new();
    let mut shell = Terminal::open(&fixture, &[]);
    assert_eq!(shell.enter(&format!("echo a{CTRL_Z}b")), "ab");
    assert!(shell.enter("fg").contains("no such job"));
}

#[test]
fn a_killed_program_does_not_leave_the_terminal_silent() {
    for policy in POLICIES {
        let fixture = Fixture::new();
        let mut shell = Terminal::open(&fixture, policy);
        shell.enter("sh -c 'stty -echo; kill -KILL $$'");
        shell.start(READER);
        assert!(shell.echoes());
    }
}

#[test]
fn a_worker_outlives_its_line_and_a_later_ctrl_c() {
    for policy in POLICIES {
        let fixture = Fixture::new();
        let mut shell = Terminal::open(&fixture, policy);
        shell.enter("let w = spawn { sh -c 'until [ -e go ]; do sleep 0.1; done; echo done' }");
        shell.start(READER);
        shell.until_prompt(CTRL_C);
        assert_eq!(shell.enter("touch go; !{await $w}[stdout]"), "done");
    }
}

#[test]
fn leaving_warns_of_stopped_jobs_and_then_ends_them() {
    for policy in POLICIES {
        let fixture = Fixture::new();
        let mut shell = Terminal::open(&fixture, policy);
        shell.start(&format!("guard {{ {READER} }} {{ touch cleaned }}"));
        shell.until_prompt(CTRL_Z);
        assert!(shell.until_prompt(CTRL_D).contains("1 stopped job"));
        assert!(!reader_is_gone(&fixture));
        shell.press(CTRL_D);
        shell.await_exit();
        assert!(reader_is_gone(&fixture) && fixture.exists("cleaned"));
    }
}

#[test]
fn closing_the_terminal_ends_the_shell_and_what_it_runs() {
    for policy in POLICIES {
        for is_stopped in [false, true] {
            let fixture = Fixture::new();
            let mut shell = Terminal::open(&fixture, policy);
            let sleeper = READER.replace("head -n 1", "sleep 600");
            shell.start(&format!("guard {{ {sleeper} }} {{ touch cleaned }}"));
            if is_stopped {
                shell.until_prompt(CTRL_Z);
            }
            shell.hang_up();
            shell.await_exit();
            assert!(
                reader_is_gone(&fixture) && fixture.exists("cleaned"),
                "{policy:?} {is_stopped}"
            );
        }
    }
}

#[test]
fn a_shell_that_is_terminated_at_its_prompt_tidies_up() {
    let fixture = Fixture::new();
    let mut shell = Terminal::open(&fixture, &[]);
    let temporary = shell.enter("temp-file");
    assert!(fixture.exists(&temporary) && !shell.echoes());
    shell.signal(Signal::TERM);
    assert!(!shell.await_exit().success());
    assert!(!fixture.exists(&temporary) && shell.echoes());
}

#[cfg(target_os = "linux")]
#[test]
fn it_works_as_the_first_process_of_a_namespace() {
    let fixture = Fixture::new();
    let unshare = "unshare --map-root-user --pid --fork --mount-proc";
    if !fixture
        .sh(&format!("{unshare} echo"))
        .stdout
        .ends_with('\n')
    {
        return eprintln!("skipped: this host has no user namespaces");
    }
    let mut bash = Terminal::command(&fixture, "bash");
    let mut shell = Terminal::of(bash.args(["--norc", "-i"]).env("PS1", "bash $? ❯ "));
    shell.enter(&format!("{unshare} {FIRN}"));
    shell.start(&format!("{READER} > out"));
    shell.until_prompt("typed\r");
    assert_eq!(shell.enter("cat out"), "typed");
    // Had firn not started, bash would take this line, and process 1 would be the host's.
    shell.enter("sh -c 'grep -qx firn /proc/1/comm && kill -TERM 1 && sleep 60'");
    assert_eq!(shell.last_line(), "bash 143 ❯");

    fixture.write("script.ral", READER);
    shell.start(&format!("{unshare} {FIRN} script.ral"));
    shell.until_prompt(CTRL_C);
    assert!(
        shell.last_line().ends_with("bash 130 ❯"),
        "{}",
        shell.screen()
    );
}
