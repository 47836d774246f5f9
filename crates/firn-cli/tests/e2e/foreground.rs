//! `firn run` on a terminal, started from a shell with job control: it behaves as its program would.

use crate::fixture::{FIRN, Fixture};
use crate::network::TIERS;
use crate::terminal::{CTRL_C, CTRL_Z, POLICIES, READER, Terminal, reader_is_gone};

/// Runs a test at the prompt of a bash in which `$RUN` is `firn run`: once for each policy, and then
/// in each tier with that bash inside a run.
fn in_bash(test: impl Fn(&Fixture, &mut Terminal)) {
    in_bash_under(POLICIES.map(|policy| (None, policy)), &test);
    in_bash_under(TIERS.map(|tier| (Some(tier), POLICIES[1])), &test);
}

/// Each setting has the tier of a run around bash, if there is one, and the policy of `$RUN`.
fn in_bash_under<'a>(
    settings: impl IntoIterator<Item = (Option<&'a str>, &'a [&'a str])>,
    test: impl Fn(&Fixture, &mut Terminal),
) {
    for (outer, policy) in settings {
        let fixture = Fixture::new();
        let mut bash = Terminal::command(&fixture, outer.map_or("bash", |_| FIRN));
        if let Some(tier) = outer {
            bash.args(["run", "--base=dangerous", "--offline", tier, "bash"]);
        }
        let run = format!("{FIRN} run {} --", policy.join(" "));
        eprintln!("{outer:?} {run}");
        bash.args(["--norc", "-i"])
            .env("PS1", "$? ❯ ")
            .env("RUN", run);
        test(&fixture, &mut Terminal::of(&mut bash));
    }
}

/// Each says when it has started, as bash's fork ignores Ctrl-Z at first.
const OUTPUTS: [&str; 2] = ["> out 3>joined", "| sh -c ': >joined; exec cat' > out"];

/// Starts a program that sets `traps` and copies a line. It is ready once firn has passed a signal
/// on, and so knows that the program runs: a key pressed before that may reach the program twice.
fn start_followed(fixture: &Fixture, bash: &mut Terminal, traps: &str, ending: &str) {
    // A shell puts off a trap whose signal arrives just before `read` blocks, so this one polls.
    let copy = "until read -t 0; do :; done; head -n 1";
    fixture.write(
        "followed",
        format!("{traps}; trap 'echo ready >&2' USR1; : >up; {copy}"),
    );
    let nudge = "(until [ -e up ]; do sleep 0.02; done; rm up; kill -USR1 $$) &";
    fixture.write(
        "launch",
        format!("echo $$ >firn.pid; {nudge} exec $RUN bash followed"),
    );
    bash.start(&format!("sh launch {ending}"));
}

#[test]
fn ctrl_c_ends_the_program_and_the_script_that_ran_firn() {
    in_bash(|fixture, bash| {
        fixture.program("script", &format!("$RUN {READER}\ntouch went-on"));
        fixture.write("script.ral", READER);
        let repeat = |command| format!("for n in 1 2; do {command}; touch went-on; done");
        let loops = [format!("$RUN {READER}"), "${RUN/ run / } script.ral".into()].map(repeat);
        for script in ["sh script", "bash script", &loops[0], &loops[1]] {
            bash.start(script);
            bash.until_prompt(CTRL_C);
            assert!(!fixture.exists("went-on"), "{script}");
            assert!(bash.last_line().ends_with("130 ❯"), "{}", bash.screen());
            assert!(reader_is_gone(fixture));
        }
    });
}

#[test]
fn a_program_that_handles_ctrl_c_hears_it_once_and_goes_on() {
    in_bash(|fixture, bash| {
        let handler = "trap 'echo x >>heard; echo handled' INT";
        start_followed(fixture, bash, handler, "");
        bash.press(CTRL_C);
        bash.await_screen(|screen| screen.contains("handled"));
        bash.until_prompt("enough\r");
        assert_eq!(bash.last_line(), "0 ❯");
        assert_eq!(fixture.read("heard"), "x\n");
    });
}

#[test]
fn ctrl_z_stops_the_program_and_fg_gives_it_the_terminal_again() {
    in_bash(|fixture, bash| {
        for ending in OUTPUTS {
            bash.enter("rm -f joined");
            bash.start(&format!("$RUN {READER} {ending}"));
            bash.await_that(|| fixture.exists("joined"));
            assert!(bash.until_prompt(CTRL_Z).contains("Stopped"));
            assert_eq!(bash.enter("echo for bash"), "for bash");
            bash.start("fg >/dev/null $(echo ready >&2)");
            bash.until_prompt("for the program\r");
            assert_eq!(bash.last_line(), "0 ❯");
            assert_eq!(fixture.read("out"), "for the program\n");
        }
    });
}

#[test]
fn the_shell_gets_the_terminal_only_once_the_program_has_stopped() {
    in_bash(|fixture, bash| {
        let tidy_up = "trap 'sleep 0.2; touch tidied; trap - TSTP; kill -TSTP $$' TSTP";
        for ending in OUTPUTS {
            bash.enter("rm -f joined tidied");
            start_followed(fixture, bash, tidy_up, ending);
            bash.await_that(|| fixture.exists("joined"));
            bash.until_prompt(CTRL_Z);
            assert!(fixture.exists("tidied"), "{ending}");
            bash.start("fg >/dev/null $(echo ready >&2)");
            bash.until_prompt("typed\r");
            assert_eq!(fixture.read("out"), "typed\n");
        }
    });
}

/// Leaves a job in the foreground that bash did not have to continue, and so never signalled.
fn bring_back_running(fixture: &Fixture, bash: &mut Terminal, afterwards: &str) {
    let wait = "until [ -e go ]; do : >running; sleep 0.02; done";
    fixture.write("waiter", format!("echo ready; {wait}; {afterwards}"));
    bash.start("$RUN bash waiter");
    bash.until_prompt(CTRL_Z);
    bash.enter("rm -f running; bg");
    bash.await_that(|| fixture.exists("running"));
    bash.start("fg >/dev/null $(echo ready >&2)");
    bash.await_a_job();
}

#[test]
fn ctrl_c_reaches_a_job_that_was_brought_back_while_it_ran() {
    in_bash(|fixture, bash| {
        fixture.write("handler", "trap 'exit 7' INT");
        bash.enter("export BASH_ENV=handler");
        bring_back_running(fixture, bash, "");
        bash.until_prompt(CTRL_C);
        assert!(bash.last_line().ends_with("7 ❯"), "{}", bash.screen());
    });
}

#[test]
fn a_job_that_was_brought_back_while_it_ran_can_read_the_terminal() {
    in_bash(|fixture, bash| {
        bring_back_running(fixture, bash, "head -n 1 > out");
        fixture.write("go", "");
        bash.until_prompt("typed\r");
        assert_eq!(fixture.read("out"), "typed\n");
    });
}

#[test]
fn a_stop_that_is_sent_to_firn_alone_reaches_the_program() {
    in_bash_under(POLICIES.map(|policy| (None, policy)), |fixture, bash| {
        let tidy_up = "trap 'touch tidied; trap - TSTP; kill -TSTP $$' TSTP";
        start_followed(fixture, bash, tidy_up, "");
        fixture.sh("kill -TSTP $(cat firn.pid)").succeeds();
        bash.await_screen(|screen| screen.contains("Stopped") && screen.ends_with('❯'));
        assert!(fixture.exists("tidied"));
    });
}

#[test]
fn a_program_that_stops_its_group_as_an_editor_does_stops_the_job() {
    in_bash(|fixture, bash| {
        fixture.write("editor", "kill -TSTP 0; exit 5");
        for line in [
            "$RUN sh editor",
            "$RUN sh editor </dev/null",
            "${RUN/ run / } editor.ral",
        ] {
            fixture.write("editor.ral", "sh editor");
            assert!(bash.enter(line).contains("Stopped"), "{}", bash.screen());
            bash.enter("fg");
            assert_eq!(bash.last_line(), "5 ❯", "{}", bash.screen());
        }
    });
}

#[test]
fn the_keys_reach_a_program_that_moves_to_a_group_of_its_own() {
    in_bash(|fixture, bash| {
        fixture.write("sleeper", READER.replace("head -n 1", "sleep 600"));
        for ending in ["", "</dev/null"] {
            bash.start(&format!("$RUN timeout 600 sh sleeper {ending}"));
            assert!(bash.until_prompt(CTRL_Z).contains("Stopped"));
            bash.start("fg >/dev/null $(echo ready >&2)");
            bash.await_a_job();
            bash.until_prompt(CTRL_C);
            bash.await_that(|| reader_is_gone(fixture));
        }
    });
}

#[test]
fn a_program_that_was_given_no_terminal_cannot_stop_its_caller() {
    in_bash(|fixture, bash| {
        let await_stop = "until grep -q 'State:.[Tt]' /proc/$$/status; do sleep 0.02; done";
        let program =
            format!("({await_stop}; sleep 0.2; kill -CONT $$) & kill -TSTP $$; echo >>went-on");
        fixture.write("stopper", program);
        let unseen = "</dev/null >/dev/null 2>&1";
        let moved = "perl -e 'setpgrp; exec @ARGV'";
        fixture.write(
            "caller",
            format!("$RUN sh stopper {unseen}; $RUN {moved} sh stopper {unseen}"),
        );
        assert_eq!(bash.enter("sh caller"), "");
        assert_eq!(fixture.read("went-on"), "\n\n");
    });
}

#[test]
fn a_job_that_ends_in_the_background_leaves_the_terminal_to_the_shell() {
    in_bash(|fixture, bash| {
        fixture.program(
            "waiter",
            "echo ready; until [ -e go ]; do sleep 0.1; done; exit 3",
        );
        bash.start("$RUN bash waiter");
        bash.until_prompt(CTRL_Z);
        bash.enter("bg; : >go; wait %1");
        assert_eq!(bash.last_line(), "3 ❯");
        assert_eq!(bash.enter("echo alive"), "alive");
    });
}

#[test]
fn a_background_job_that_reads_the_terminal_stops_until_fg() {
    in_bash(|fixture, bash| {
        bash.enter("$RUN head -n 1 > out & wait %1");
        assert!(bash.enter("jobs").contains("Stopped"), "{}", bash.screen());
        bash.start("fg >/dev/null $(echo ready >&2)");
        bash.until_prompt("typed\r");
        assert_eq!(fixture.read("out"), "typed\n");
    });
}

#[test]
fn the_program_hears_of_a_new_window_size() {
    in_bash(|fixture, bash| {
        let handler = "trap 'stty size </dev/tty; exit' WINCH";
        fixture.program(
            "sizer",
            &format!("{handler}; echo ready; while :; do sleep 0.1; done"),
        );
        for (ending, columns) in [("", 99), ("| cat", 88)] {
            bash.start(&format!("$RUN sh sizer {ending}"));
            bash.resize(columns);
            bash.await_screen(|screen| {
                screen.contains(&format!(" {columns}\n")) && screen.ends_with('❯')
            });
        }
    });
}

#[test]
fn a_script_has_the_terminal_back_however_the_program_ends() {
    in_bash(|fixture, bash| {
        for program in [
            "true",
            "sh -c 'kill -KILL $$'",
            "bash --norc -ic 'sleep 0; kill -KILL $$'",
        ] {
            // Without a sandbox firn does not touch the terminal, so this is as it is without firn.
            if program.starts_with("bash") && bash.enter("echo $RUN").contains("dangerous") {
                continue;
            }
            fixture.program("script", &format!("$RUN {program}\n{READER} > out"));
            bash.start("./script");
            bash.until_prompt("typed\r");
            assert_eq!(
                fixture.read("out"),
                "typed\n",
                "{program}: {}",
                bash.screen()
            );
        }
    });
}

#[test]
fn a_later_stage_of_a_pipeline_keeps_the_terminal() {
    in_bash(|fixture, bash| {
        let pager = format!("{{ read -r first; {READER} </dev/tty >out; touch go; }}");
        bash.start(&format!(
            "$RUN sh -c 'echo; until [ -e go ]; do sleep 0.1; done' | {pager}"
        ));
        bash.until_prompt("q\r");
        assert_eq!(fixture.read("out"), "q\n");
    });
}

#[test]
fn a_confined_shell_has_job_control_of_its_own() {
    in_bash(|fixture, bash| {
        fixture.write("inner", "exec env PS1='inner ❯ ' bash --norc");
        assert_eq!(bash.enter("$RUN sh inner"), "");
        bash.start(&format!("{READER} > out"));
        assert!(bash.until_prompt(CTRL_Z).contains("Stopped"));
        assert_eq!(bash.last_line(), "inner ❯");
        bash.start("fg >/dev/null $(echo ready >&2)");
        bash.until_prompt("typed\r");
        assert_eq!(fixture.read("out"), "typed\n");
        assert!(bash.enter("suspend").contains("Stopped"));
        bash.enter("fg");
        assert_eq!(bash.last_line(), "inner ❯");
        bash.enter("exit 7");
        assert_eq!(bash.last_line(), "7 ❯");
    });
}

#[test]
fn closing_the_terminal_ends_the_program() {
    in_bash(|fixture, bash| {
        bash.start(&format!(
            "$RUN {}",
            READER.replace("head -n 1", "sleep 600")
        ));
        assert!(!reader_is_gone(fixture));
        bash.hang_up();
        bash.await_that(|| reader_is_gone(fixture));
    });
}
