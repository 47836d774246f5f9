//! An inner command stands in for a child of its caller, and is kept apart from the outer ones.

use super::in_each_tier;
use crate::fixture::{Fixture, SECRET, eventually};
use crate::terminal::{CTRL_C, READER, Terminal, reader_is_gone};

const AWAIT_UP: &str = "until [ -e up ]; do sleep 0.02; done";

#[test]
fn it_has_its_callers_streams_directory_environment_and_umask() {
    in_each_tier(|fixture, inside| {
        let inner = "cat; cat $1; pwd; echo $OWN $FIRN_RUN >&2; umask; touch made; exit 7";
        fixture.write(
            "outer",
            format!(
                "mkdir sub; cd sub; umask 027; echo $FIRN_RUN >id
            echo piped | OWN=own firn run -- sh -c '{inner}' sh <(echo named)"
            ),
        );
        let outcome = inside(&[], "bash outer");
        outcome.exits(7).prints(&format!(
            "piped\nnamed\n{}/sub\n0027\n",
            fixture.project.display()
        ));
        assert_eq!(outcome.stderr, format!("own {}", fixture.read("sub/id")));
        fixture.sh("stat -c %a sub/made").prints("640\n");
    });
}

#[test]
fn a_program_that_cannot_start_has_the_usual_status() {
    in_each_tier(|fixture, inside| {
        fixture.program("broken", "");
        fixture.write("broken", "\0\0\0\0");
        inside(&[], "firn run no-such-program")
            .exits(127)
            .says("not found");
        inside(&[], "firn run ./broken")
            .exits(126)
            .says("#!/bin/sh");
    });
}

#[test]
fn signals_reach_it_and_its_death_is_told() {
    in_each_tier(|_, inside| {
        for start in ["", "setsid"] {
            let inner = "trap \"echo got; exit 3\" TERM; touch up; while sleep 0.02; do :; done";
            let script = format!(
                "{start} firn run -- sh -c '{inner}' & {AWAIT_UP}; rm up; kill $!; wait $!"
            );
            inside(&[], &script).exits(3).prints("got\n");
        }
        inside(&[], "firn run -- sh -c 'kill -9 $$'").exits(137);
    });
}

#[test]
fn it_ends_with_its_caller_and_with_the_run() {
    in_each_tier(|fixture, inside| {
        let holder = format!(
            "firn run -- sh -c 'exec 9>lock; flock 9; touch up; setsid sleep 600' & {AWAIT_UP}; rm up"
        );
        inside(&[], &format!("{holder}; kill -9 $!; flock lock echo freed")).prints("freed\n");
        inside(&[], &holder).succeeds();
        assert!(reader_is_gone(fixture));
    });
}

#[test]
fn a_detached_program_outlives_its_script() {
    in_each_tier(|fixture, inside| {
        fixture.write("s.ral", "grant [fs: [write: [`cwd .]]] { detach 'waiter' sh -c 'until [ -e go ]; do sleep 0.02; done; touch up' }");
        inside(&[], &format!("firn s.ral && touch go && {AWAIT_UP}")).succeeds();
    });
}

#[test]
fn it_cannot_reach_the_outer_processes() {
    in_each_tier(|fixture, inside| {
        let attempts = "cat /proc/$1/environ /proc/$1/fd/3; kill -0 $1 && echo reached; echo tried";
        fixture.write("attempts", attempts);
        let victim = format!(
            "echo {SECRET} >$TMPDIR/f; (exec 3<$TMPDIR/f; rm $TMPDIR/f; NOTE={SECRET} exec sh -c 'touch up; exec sleep 600') & {AWAIT_UP}; rm up"
        );
        inside(&[], &format!("{victim}; sh attempts $!"))
            .says(SECRET)
            .says("reached");
        inside(&[], &format!("{victim}; firn run sh attempts $!"))
            .says("tried")
            .lacks(SECRET)
            .lacks("reached");
        inside(
            &[],
            "firn run -- sh -c 'trap \"\" TERM; kill 0'; echo alive",
        )
        .prints("alive\n");
    });
}

#[test]
fn many_run_at_once() {
    in_each_tier(|_, inside| {
        let inner = "touch up$0; until [ $(ls | grep -c up) = 24 ]; do sleep 0.1; done; echo met";
        let script = format!("for n in $(seq 24); do firn run -- sh -c '{inner}' $n & done; wait");
        inside(&[], &script).prints(&"met\n".repeat(24));
    });
}

/// At the prompt of a bash that is itself confined.
fn in_confined_bash(start: &str, test: impl Fn(&Fixture, &mut Terminal)) {
    for tier in crate::network::TIERS {
        eprintln!("{tier}");
        let fixture = Fixture::new();
        fixture.put_firn_on_path();
        let mut firn = Terminal::command(&fixture, crate::fixture::FIRN);
        firn.args(["run", tier, "--", "env", "PS1=$? ❯ ", "sh", "-c", start]);
        test(&fixture, &mut Terminal::of(&mut firn));
    }
}

#[test]
fn an_inner_shell_has_job_control_and_gives_the_terminal_back() {
    let start = "firn run -- bash --norc -i; echo ready; head -n 1 >out";
    in_confined_bash(start, |fixture, bash| {
        bash.start(READER);
        bash.until_prompt(CTRL_C);
        bash.start("exit");
        bash.press("typed\r");
        bash.await_exit();
        assert_eq!(fixture.read("out"), "typed\n");
    });
}

#[test]
fn keys_reach_it_on_a_terminal_that_was_made_inside() {
    let start = "exec python3 -c 'import pty; pty.spawn([\"bash\", \"--norc\", \"-i\"])'";
    in_confined_bash(start, |fixture, bash| {
        bash.start(&format!("firn run -- {READER} >out"));
        bash.enter("typed");
        assert_eq!(fixture.read("out"), "typed\n");
        bash.start(&format!("firn run -- {READER}"));
        bash.until_prompt(CTRL_C);
        eventually("the reader to end", || reader_is_gone(fixture));
    });
}

#[test]
fn the_run_ends_while_an_inner_job_is_in_one_of_its_process_groups() {
    in_each_tier(|fixture, inside| {
        fixture.sh("git init -q").succeeds();
        let script = "bash -c 'set -m; firn run -- sh -c \"touch up; sleep 600\" &
            until test -e up; do sleep 0.01; done; rm up'";
        inside(&[], script).succeeds();
        inside(&["--record"], script).succeeds();
    });
}
