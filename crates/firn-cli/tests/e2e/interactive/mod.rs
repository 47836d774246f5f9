//! The interactive shell, through a pseudo-terminal.

mod editing;
mod jobs;

use std::os::unix::fs::PermissionsExt;

use crate::fixture::{FIRN, Fixture, SECRET};
use crate::terminal::{CTRL_D, POLICIES, Terminal};

const UP: &str = "\x1b[A";

const RC: &str = "../home/.config/firn/rc.ral";
const HISTORY: &str = "../home/.local/state/firn/history";

#[test]
fn bindings_and_their_types_last_from_line_to_line() {
    let fixture = Fixture::new();
    let mut shell = Terminal::open(&fixture, &[]);
    assert_eq!(
        shell.enter("let r = [port: 80]; let twice = { |n| $[$n * 2] }"),
        ""
    );
    assert_eq!(shell.enter("twice $r[port]"), "160");
    assert!(
        shell
            .enter("touch made; echo $r[prot]")
            .contains("did you mean `port`")
    );
    assert!(!fixture.exists("made"));
    assert!(shell.last_line().ends_with(" 2 ❯"));
    shell.press("exit 7\r");
    assert_eq!(shell.await_exit().code(), Some(7));
}

#[test]
fn a_line_that_fails_keeps_only_the_bindings_that_ran() {
    let fixture = Fixture::new();
    let mut shell = Terminal::open(&fixture, &[]);
    shell.enter("let a = 1; sh -c 'exit 3'; let b = 2");
    assert!(shell.last_line().ends_with(" 3 ❯"));
    assert_eq!(shell.enter("echo $a"), "1");
    assert!(shell.enter("echo $b").contains("nothing is bound"));
}

#[test]
fn a_failed_program_gets_one_line_and_habits_get_advice() {
    let fixture = Fixture::new();
    let mut shell = Terminal::open(&fixture, &[]);
    assert_eq!(
        shell.enter("sh -c 'exit 3' *"),
        "firn: sh failed with status 3"
    );
    assert!(shell.enter("ls *.txt").ends_with("...!{glob '*.txt'}"));
    assert!(shell.enter("cd -").contains("within [dir: D]"));
}

#[test]
fn values_are_shown_as_text_and_output_is_not_overwritten() {
    let fixture = Fixture::new();
    let mut shell = Terminal::open(&fixture, &[]);
    assert_eq!(shell.enter("words 'a b'"), "[a, b]");
    assert_eq!(shell.enter(r#""\e[2J""#), r"\u{1b}[2J");
    shell.enter("printf '%s%s' un finished");
    assert!(shell.screen().contains("\nunfinished"));
}

#[test]
fn the_prompt_shows_the_directory_and_what_is_narrowed() {
    let fixture = Fixture::new();
    fixture.write("../home/a\x1b[2Jb/f", "");
    let mut open = Terminal::open(&fixture, &[]);
    assert_eq!(open.enter("cat ../outside/secret; echo"), SECRET);
    open.enter("cd");
    assert_eq!(open.last_line(), "~ ❯");
    open.enter(r#"cd "a\e[2Jb""#);
    assert!(open.screen().contains(SECRET) && open.last_line().starts_with("~/a\\"));

    let profile = fixture.profile("p", "[fs: [write: [`cwd .]], net: `offline, shell: []]");
    let mut narrowed = Terminal::open(&fixture, &["--base", &profile]);
    assert!(
        narrowed
            .last_line()
            .ends_with("project [fs offline shell] ❯")
    );
    let output = narrowed.enter("sh -c 'echo started; cat ../outside/secret'");
    assert!(
        output.starts_with("started") && !output.contains(SECRET),
        "{output}"
    );
}

#[test]
fn a_policy_holds_for_builtins_and_programs_and_hides_the_history() {
    let fixture = Fixture::new();
    for policy in POLICIES {
        let mut shell = Terminal::open(&fixture, policy);
        let is_open = policy == POLICIES[0];
        assert_eq!(
            shell.enter("from-string < ~/.ssh/id_test") == SECRET,
            is_open
        );
        let output = shell.enter(&format!(
            "sh -c 'echo started; cat ~/.ssh/id_test {HISTORY}'"
        ));
        assert!(output.lines().any(|line| line == "started"), "{output}");
        assert_eq!(output.contains(SECRET), is_open);
        assert_eq!(output.contains("from-string"), is_open);
    }
}

#[test]
fn explain_reports_after_each_line() {
    let fixture = Fixture::new();
    let mut shell = Terminal::open(&fixture, &["--base=confined", "--explain"]);
    assert!(shell.enter("cat ../outside/secret").contains("--read"));
    assert_eq!(shell.enter("echo fine"), "fine");
}

#[test]
fn history_is_private_and_outlives_the_shell() {
    let fixture = Fixture::new();
    let mut first = Terminal::open(&fixture, &[]);
    first.enter("if true {\recho kept\r}");
    first.enter(" echo unrecorded");
    first.press(CTRL_D);
    assert!(first.await_exit().success());
    let mode = fixture
        .project
        .join(HISTORY)
        .metadata()
        .unwrap()
        .permissions()
        .mode();
    assert_eq!(mode & 0o777, 0o600);
    assert!(!fixture.read(HISTORY).contains("unrecorded"));
    assert!(Terminal::open(&fixture, &[]).enter(UP).ends_with("}\nkept"));
}

#[test]
fn broken_files_of_its_own_do_not_stop_the_shell() {
    let fixture = Fixture::new();
    fixture.write(RC, "let x = $nothing");
    fixture.write(HISTORY, b"\xff\xfe");
    let mut shell = Terminal::open(&fixture, &[]);
    assert!(
        shell.screen().contains("rc.ral:1") && shell.screen().contains("history will not be saved")
    );
    assert_eq!(shell.enter("echo works"), "works");
    assert_eq!(
        std::fs::read(fixture.project.join(HISTORY)).unwrap(),
        b"\xff\xfe"
    );
}

#[test]
fn a_dumb_terminal_without_a_home_will_do() {
    let fixture = Fixture::new();
    let mut shell = Terminal::of(
        Terminal::command(&fixture, FIRN)
            .env("TERM", "dumb")
            .env_remove("HOME"),
    );
    assert!(shell.enter("if true {\recho $[6 * 7] }").ends_with("42"));
    shell.press(CTRL_D);
    assert!(shell.await_exit().success());
}
