//! `firn watch`, through a pseudo-terminal.

use firn_live::Subject;
use firn_process::{Pid, Signal};

use super::runs::{HOSTILE, HOSTILE_ESCAPED, Started, refuse, served};
use crate::fixture::{FIRN, Fixture, SECRET, eventually};
use crate::network::{Site, TIERS};
use crate::terminal::{CTRL_C, Terminal};

const DOWN: &str = "\x1b[B";

/// The shell leaves the terminal's modes alone, and its own prompt comes back only with its screen.
fn watch(fixture: &Fixture) -> Terminal {
    let watch = format!("sh -c 'echo $$ >pid; exec {FIRN} watch'");
    let script = format!("printf ❯; read -r _; {watch}; echo status $?; read -r _");
    let mut terminal = Terminal::of(Terminal::command(fixture, "sh").args(["-c", &script]));
    terminal.press("\r");
    terminal.await_screen(|screen| screen.contains("q quit"));
    terminal
}

#[track_caller]
fn await_question(terminal: &mut Terminal, request: &str) {
    let chosen = format!("Request  {request}");
    terminal.await_screen(|screen| screen.contains(&chosen) && screen.ends_with("a allow"));
}

#[test]
fn runs_come_and_go_and_a_stopped_one_holds_nothing_up() {
    let fixture = Fixture::new();
    let stopped = Started::new(&fixture, &[]);
    stopped.suspend();
    let mut terminal = watch(&fixture);
    let shows = |id: &str, state| {
        let row = format!("{id}  {state}");
        move |screen: &str| screen.contains(&row)
    };
    terminal.await_screen(shows(&stopped.id, "stopped"));
    let later = Started::new(&fixture, &[]);
    terminal.await_screen(shows(&later.id, "live"));
    stopped.signal(Signal::CONT);
    terminal.await_screen(|screen| screen.matches("sh -c").count() == 2);
    later.suspend();
    terminal.await_screen(shows(&later.id, "stopped"));
    drop(later);
    stopped.finish();
    terminal.await_screen(|screen| screen.contains("No run is live."));
}

#[test]
fn refusals_appear_as_they_come_and_outlast_their_run() {
    let fixture = Fixture::new();
    let (run, _) = served(&fixture, "abc");
    refuse(&run, 1, "net early.test:443");
    let mut terminal = watch(&fixture);
    terminal.await_screen(|screen| screen.contains("abc  refused net early.test:443"));
    refuse(&run, 2, HOSTILE);
    run.end();
    let escaped = format!("refused {HOSTILE_ESCAPED}");
    terminal.await_screen(|screen| screen.contains("No run is live.") && screen.contains(&escaped));
}

#[test]
fn keys_choose_a_question_and_answer_that_one() {
    let fixture = Fixture::new();
    let (_run, notebook) = served(&fixture, "abc");
    let mut terminal = watch(&fixture);
    notebook.ask(4, "read /first", "the fixtures");
    notebook.ask(9, "write /second", "the results");
    terminal.await_screen(|screen| screen.contains("Questions: 2"));
    terminal.press(DOWN);
    await_question(&mut terminal, "write /second");
    let screen = terminal.screen();
    for part in ["Gains    gain of 9", "/usr/bin/asker", "│ the results"] {
        assert!(screen.contains(part), "{screen}");
    }
    terminal.press("a");
    terminal.await_screen(|screen| screen.contains("it is allowed"));
    await_question(&mut terminal, "read /first");
    terminal.press("r");
    terminal.await_screen(|screen| screen.contains("it is refused") && screen.ends_with("q quit"));
    let expected = [
        ("allowed", Subject::Shown(9)),
        ("refused", Subject::Shown(4)),
    ];
    assert_eq!(notebook.answers(), expected);
}

#[test]
fn a_key_widens_a_real_run_whose_program_waits_for_it() {
    for tier in TIERS {
        let fixture = Fixture::new();
        let (site, mut terminal) = (Site::start(&fixture), watch(&fixture));
        let script = format!(
            "{FIRN} ask read ../outside --reason 'the fixtures'; cat ../outside/secret >seen
            curl -s {} >>seen",
            site.url("site.test")
        );
        let mut firn = fixture.command(FIRN);
        firn.args(["run", tier, "--ask", "--allow-exec", FIRN]);
        firn.args(["--allow-host=other.test", "--resolve=site.test=127.0.0.1"]);
        let run = Started::by(&mut firn, &script);
        let path = format!("read {}", fixture.outside.display());
        for request in [path, format!("net site.test:{}", site.port)] {
            await_question(&mut terminal, &request);
            terminal.press("a");
        }
        run.finish();
        assert_eq!(fixture.read("seen"), format!("{SECRET}pong"));
    }
}

#[test]
fn a_reason_cannot_pass_for_firns_own_words() {
    let fixture = Fixture::new();
    let (_run, notebook) = served(&fixture, "abc");
    let forged = "Request  read /harmless".repeat(200);
    notebook.ask(1, "write /", &format!("{HOSTILE}\n{forged}"));
    let mut terminal = watch(&fixture);
    await_question(&mut terminal, "write /");
    let screen = terminal.screen();
    let (facts, reason) = screen.split_once("the program's own words").unwrap();
    assert!(!facts.contains("harmless"), "{screen}");
    assert!(reason.contains(HOSTILE_ESCAPED), "{screen}");
    let rows = Vec::from_iter(reason.lines().filter(|row| row.contains("harmless")));
    assert!((1..=4).contains(&rows.len()), "{screen}");
    assert!(rows.iter().all(|row| row.starts_with("  │ ")), "{screen}");
}

#[test]
fn a_question_cannot_be_allowed_until_all_of_it_is_on_the_screen() {
    let fixture = Fixture::new();
    let (_run, notebook) = served(&fixture, "abc");
    let mut terminal = watch(&fixture);
    terminal.resize(70);
    notebook.ask(1, &format!("read /{}end", "long/".repeat(3000)), "why");
    terminal.await_screen(|screen| screen.contains("enlarge the window to allow"));
    terminal.press("a");
    terminal.await_screen(|screen| screen.contains("does not fit"));
    assert_eq!(notebook.answers(), []);
    terminal.resize(120);
    await_question(&mut terminal, "read /long");
    terminal.press("a");
    terminal.await_that(|| notebook.answers() == [("allowed", Subject::Shown(1))]);
}

#[test]
fn however_it_ends_the_terminal_is_restored_and_no_run_stays_watched() {
    let ways = [
        (Ok("q"), 0),
        (Ok(CTRL_C), 0),
        (Err(Signal::TERM), 143),
        (Err(Signal::HUP), 129),
    ];
    for (way, status) in ways {
        let fixture = Fixture::new();
        let (run, _) = served(&fixture, "abc");
        assert!(!run.is_watched());
        let mut terminal = watch(&fixture);
        terminal.await_that(|| run.is_watched());
        assert!(!terminal.echoes());
        let pid = Pid::from_raw(fixture.read("pid").trim().parse().unwrap()).unwrap();
        match way {
            Ok(key) => terminal.press(key),
            Err(signal) => rustix::process::kill_process(pid, signal).unwrap(),
        }
        terminal.await_ending(&format!("status {status}"));
        assert!(terminal.echoes() && terminal.screen().starts_with('❯'));
        eventually("the watch to leave", || !run.is_watched());
    }
}

#[test]
fn it_ends_when_its_terminal_is_closed() {
    let fixture = Fixture::new();
    let (run, _) = served(&fixture, "abc");
    let mut terminal = watch(&fixture);
    terminal.await_that(|| run.is_watched());
    terminal.hang_up();
    eventually("the watch to leave", || !run.is_watched());
}

#[test]
fn without_a_terminal_it_names_the_other_commands() {
    let outcome = Fixture::new().firn(&["watch"]);
    outcome.exits(2).says("terminal").says("firn log --follow");
}
