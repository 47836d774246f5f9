use super::RC;
use crate::fixture::{Fixture, SECRET};
use crate::terminal::{CTRL_C, Terminal};

/// Types `keys`, waits for the line to become `expected`, and abandons it.
#[track_caller]
fn completes(shell: &mut Terminal, keys: &str, expected: &str) {
    shell.press(keys);
    shell.await_ending(&format!("❯ {expected}"));
    shell.until_prompt(CTRL_C);
}

#[test]
fn unfinished_input_goes_on_and_ctrl_c_drops_it() {
    let fixture = Fixture::new();
    let mut shell = Terminal::open(&fixture, &[]);
    assert!(
        shell
            .enter("for [1, 2] { |n|\recho $n |\rtr 12 ab\r}")
            .ends_with("}\na\nb")
    );
    shell.press("touch made; {\rmore");
    shell.await_ending("more");
    shell.until_prompt(CTRL_C);
    assert_eq!(shell.enter("exists made"), "false");
}

#[test]
fn lines_typed_ahead_all_run() {
    let fixture = Fixture::new();
    let mut shell = Terminal::open(&fixture, &[]);
    shell.press("let a = 6\rlet b = 7\recho $[$a * $b]\r");
    shell.await_screen(|screen| screen.contains("\n42\n"));
}

#[test]
fn bytes_that_are_no_text_lose_only_their_line() {
    let fixture = Fixture::new();
    let mut shell = Terminal::open(&fixture, &[]);
    assert!(shell.until_prompt(b"echo \xff").contains("UTF-8"));
    assert_eq!(shell.enter("echo alive"), "alive");
}

#[test]
fn tab_completes_commands_variables_and_grants() {
    let fixture = Fixture::new();
    fixture.program("../bin/zebra-tool", "true");
    fixture.write("../bin/zebra-text", "");
    let mut shell = Terminal::open(&fixture, &[]);
    shell.enter("let quokka = { ls }");
    completes(&mut shell, "ls | zebr\t", "ls | zebra-tool");
    completes(&mut shell, "interc\t", "intercalate");
    completes(&mut shell, "quok\t", "quokka");
    completes(&mut shell, "echo \"a $q\t", "echo \"a $quokka");
    completes(
        &mut shell,
        "grant [f\t[wr\t[`xdg-ca\t",
        "grant [fs: [write: [`xdg-cache",
    );
    completes(
        &mut shell,
        "grant [exec: [allow: [`dir `sy\t",
        "grant [exec: [allow: [`dir `system",
    );
}

#[test]
fn completed_paths_are_quoted_so_that_they_stay_text() {
    let fixture = Fixture::new();
    fixture.write("my docs/a; id", "one\n");
    fixture.write("it's $x\x1b", "two\n");
    fixture.write("../home/notes/plan b", "three\n");
    let mut shell = Terminal::open(&fixture, &[]);
    assert_eq!(shell.enter("cat my\t\t"), "one");
    assert_eq!(shell.enter("cat it\t"), "two");
    assert!(shell.enter("cat ~/no\t\t").ends_with("three"));
    completes(&mut shell, "cd ~/no\t", "cd ~/notes/");
}

#[test]
fn completion_shows_nothing_that_the_grant_hides() {
    let fixture = Fixture::new();
    completes(
        &mut Terminal::open(&fixture, &[]),
        "cat ../outside/s\t.",
        "cat ../outside/secret.",
    );
    let profile = fixture.profile(
        "p",
        "[fs: [read: [`cwd .]], exec: [allow: [`name sha1sum]]]",
    );
    let mut shell = Terminal::open(&fixture, &["--base", &profile]);
    completes(&mut shell, "cat ../outside/s\t.", "cat ../outside/s.");
    completes(&mut shell, "sha\t", "sha1sum");
}

const KEYS: &str = r#"
let greeting = 'hello'
bind-key ctrl-t { _ed-insert "<!{_ed-get}[cursor]>" }
bind-key alt-u { let line = _ed-get; _ed-set [...$line, text: !{upper $line[text]}] }
bind-key f5 { _ed-set [text: !{reverse !{_ed-history}}[0], cursor: 0]; _ed-accept }
bind-key ctrl-o { _ed-insert !{_ed-tui { sh -c 'echo pick: >&2; head -n 1' }} }
bind-key ctrl-g { grant [editor: [`read]] { _ed-insert !{_ed-get}[text] } }
"#;

#[test]
fn a_bound_key_edits_the_line_in_place() {
    let fixture = Fixture::new();
    fixture.write(RC, KEYS);
    let mut shell = Terminal::open(&fixture, &[]);
    shell.press("echo 'éa'\x02\x02\x14");
    shell.await_ending("❯ echo 'é<7>a'");
    shell.press("\x1bu");
    shell.await_ending("❯ ECHO 'É<7>A'");
    assert_eq!(shell.screen().lines().count(), 1);
}

#[test]
fn a_bound_key_reads_history_and_enters_a_line() {
    let fixture = Fixture::new();
    fixture.write(RC, KEYS);
    let mut shell = Terminal::open(&fixture, &[]);
    assert_eq!(shell.enter("echo $greeting"), "hello");
    assert_eq!(shell.until_prompt("\x1b[15~"), "hello");
}

#[test]
fn a_bound_key_runs_a_picker_on_the_terminal() {
    let fixture = Fixture::new();
    fixture.write(RC, KEYS);
    let mut shell = Terminal::open(&fixture, &[]);
    shell.press("echo \x0f");
    shell.await_ending("pick:");
    shell.press("chosen\r");
    shell.await_ending("❯ echo chosen");
}

#[test]
fn a_bound_block_keeps_the_grants_that_it_was_bound_under() {
    let fixture = Fixture::new();
    let mut shell = Terminal::open(&fixture, &[]);
    let block = "{ _ed-insert !{from-string < ../outside/secret} }";
    shell.enter(&format!(
        "grant [fs: [read: [`cwd .]]] {{ bind-key ctrl-t {block} }}"
    ));
    shell.press("\x14");
    shell.await_screen(|screen| screen.ends_with(" 1 ❯"));
    assert!(!shell.screen().contains(SECRET));
    shell.enter(&format!("bind-key ctrl-t {block}"));
    shell.press("\x14");
    shell.await_ending(SECRET);
}

#[test]
fn the_line_survives_a_new_window_size() {
    let fixture = Fixture::new();
    let mut shell = Terminal::open(&fixture, &[]);
    shell.press("echo before");
    shell.await_ending("before");
    shell.resize(90);
    assert_eq!(shell.enter(" after"), "before after");
    assert!(shell.enter("stty size").ends_with(" 90"));
}

#[test]
fn the_editor_verbs_are_needed_and_a_refusal_keeps_the_line() {
    let fixture = Fixture::new();
    fixture.write(RC, KEYS);
    let mut shell = Terminal::open(&fixture, &[]);
    shell.press("draft\x07");
    shell.await_screen(|screen| screen.contains("write") && screen.ends_with("❯ draft"));
    shell.until_prompt(CTRL_C);
    assert!(shell.enter("bind-key hyper-x { ls }").contains("ctrl-t"));
    assert!(
        shell
            .enter("bind-key ctrl-c { ls }")
            .contains("cannot be bound")
    );
}
