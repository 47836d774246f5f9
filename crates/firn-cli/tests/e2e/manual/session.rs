//! Runs the `console` fences of each page in order, in one project.
//!
//! - The home is shown as `/home/me`, and the project as `/home/me/project`.
//! - Each command has a shell of its own, whose `$?` is the status of the one shown before it. A
//!   line that ends in `\` goes on in the next. What a command leaves running ends with the page.
//! - In shown output, `…` stands for any text in a line, or alone for any number of lines.
//! - Any run's id stands for any other, and the width of a table's columns does not count.
//! - A line `<!-- setup: COMMAND -->` runs unseen, and must succeed.

use std::fs;
use std::io::{self, ErrorKind, PipeReader, Read};
use std::os::unix::process::CommandExt;
use std::process::Child;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

use super::page::{Block, Page, blocks, check_each};
use crate::fixture::Fixture;

/// Only a command that hangs waits this long.
const PATIENCE: Duration = Duration::from_secs(120);

struct Session {
    /// Each leads a process group, and is not reaped until that has been ended, so that its id
    /// cannot pass to a stranger. Its pipe stays open for what it left running.
    shells: Vec<(Child, PipeReader)>,
    fixture: Fixture,
}

impl Session {
    fn new() -> Self {
        let mut fixture = Fixture::new();
        fixture.put_firn_on_path();
        fixture.project = fixture.home.join("project");
        fs::create_dir(&fixture.project).unwrap();
        let shells = Vec::new();
        Self { shells, fixture }
    }

    /// Gives the status, and both streams as a page shows them.
    fn run(&mut self, command: &str) -> (i32, String) {
        let (mut reader, writer) = io::pipe().unwrap();
        rustix::io::ioctl_fionbio(&reader, true).unwrap();
        let mut sh = self.fixture.command("sh");
        sh.args(["-c", command]).process_group(0);
        sh.stdout(writer.try_clone().unwrap()).stderr(writer);
        let shell = sh.spawn().unwrap();
        let (start, mut bytes) = (Instant::now(), Vec::new());
        let status = loop {
            let status = status_of(&shell);
            if let Err(error) = reader.read_to_end(&mut bytes) {
                assert_eq!(error.kind(), ErrorKind::WouldBlock);
            }
            match status {
                Some(status) => break status,
                None if start.elapsed() > PATIENCE => {
                    bytes.extend(b"\n(it did not end)");
                    break 124;
                }
                None => std::thread::sleep(Duration::from_millis(5)),
            }
        };
        self.shells.push((shell, reader));
        let programs = self.fixture.root.join("bin");
        let printed = String::from_utf8_lossy(&bytes)
            .replace(self.fixture.home.to_str().unwrap(), "/home/me")
            .replace(programs.to_str().unwrap(), "/usr/local/bin");
        (status, printed)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        for (shell, _) in &mut self.shells {
            kill_process_group(Pid::from_child(shell), Signal::KILL).ok();
            shell.wait().ok();
        }
    }
}

fn status_of(shell: &Child) -> Option<i32> {
    let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    let end = waitid(WaitId::Pid(Pid::from_child(shell)), options).unwrap()?;
    let by_signal = end.terminating_signal().map(|signal| 128 + signal);
    end.exit_status().or(by_signal)
}

/// Each command of a fence, and the output that is shown for it.
fn steps(fence: &str) -> Vec<(String, String)> {
    let mut steps: Vec<(String, String)> = Vec::new();
    for line in fence.lines() {
        match (line.strip_prefix("$ "), steps.last_mut()) {
            (Some(command), _) => steps.push((command.to_owned(), String::new())),
            (None, Some((command, _))) if command.ends_with('\\') => command.extend(["\n", line]),
            (None, Some((_, shown))) => shown.extend([line, "\n"]),
            (None, None) => panic!("a console fence starts with a command:\n{fence}"),
        }
    }
    steps
}

fn is_shown_as(printed: &str, shown: &str) -> bool {
    let lines = |text: &str| -> Vec<_> { text.trim_end().lines().map(levelled).collect() };
    lines_match(&lines(printed), &lines(shown))
}

/// Takes out what differs between hosts and runs.
fn levelled(line: &str) -> String {
    // One tier hides a file that the other refuses.
    let line = line.replace("Permission denied", "No such file or directory");
    let mut level = String::new();
    for piece in line.trim_end().split_inclusive([' ', ';', ':', ',']) {
        let (word, end) = piece.split_at(piece.trim_end_matches([' ', ';', ':', ',']).len());
        let may_be_run = level.is_empty() || level.ends_with("run ") || level.ends_with("Run ");
        let is_id = may_be_run && word.len() == 8 && word.bytes().all(|it| it.is_ascii_hexdigit());
        // A table's column is as wide as the real paths in it.
        let ends_in_gap =
            level.trim_end().ends_with(char::is_alphanumeric) && level.ends_with("  ");
        if !(piece == " " && ends_in_gap) {
            level.extend([if is_id { "ID" } else { word }, end]);
        }
    }
    level
}

fn lines_match(printed: &[String], shown: &[String]) -> bool {
    match (printed, shown) {
        (_, [gap, rest @ ..]) if gap.trim() == "…" => {
            (0..=printed.len()).any(|skipped| lines_match(&printed[skipped..], rest))
        }
        ([line, printed @ ..], [pattern, shown @ ..]) => {
            line_matches(line, pattern) && lines_match(printed, shown)
        }
        _ => printed.is_empty() && shown.is_empty(),
    }
}

fn line_matches(line: &str, pattern: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('…') else {
        return line == pattern;
    };
    line.strip_prefix(start).is_some_and(|line| {
        let mut tails = (0..=line.len()).filter_map(|at| line.get(at..));
        tails.any(|tail| line_matches(tail, rest))
    })
}

fn replay(page: &Page, faults: &mut Vec<String>) -> usize {
    let (mut session, mut status, mut ran) = (Session::new(), 0, 0);
    for block in blocks(&page.text) {
        match block {
            Block::Prose(_) => {}
            Block::Setup(command) => {
                if let (1.., printed) = session.run(command) {
                    faults.push(format!("this setup failed: {command}\n{printed}"));
                }
            }
            Block::Fence {
                label: "console",
                text,
            } => {
                for (command, shown) in steps(&text) {
                    let printed;
                    (status, printed) = session.run(&format!("(exit {status}); {command}"));
                    if !is_shown_as(&printed, &shown) {
                        faults.push(format!(
                            "$ {command}\n--- the page shows\n{shown}--- it printed\n{printed}"
                        ));
                    }
                    ran += 1;
                }
            }
            Block::Fence { label, text } => {
                if let Some(name) = label.strip_prefix("ral file=") {
                    session.fixture.write(name, format!("{text}\n"));
                }
            }
        }
    }
    ran
}

#[test]
fn every_command_prints_what_its_page_shows() {
    check_each(10, replay);
}

#[test]
fn a_gap_covers_only_what_it_should() {
    assert!(is_shown_as("run 3fa9 ended\n", "run … ended"));
    assert!(is_shown_as("a\nb\nc\nd\n", "a\n…\nd"));
    assert!(is_shown_as("a\nd\n", "a\n…\nd"));
    assert!(!is_shown_as("run 3fa9\nended\n", "run …ended"));
    assert!(!is_shown_as("run 3fa9 ended badly\n", "run … ended"));
    assert!(!is_shown_as("a\nb\n", "a"));
    assert!(!is_shown_as("a\n", ""));
}

#[test]
fn ids_and_widths_may_differ_but_not_indents() {
    assert!(is_shown_as("in run 0123abcd; see", "in run 3fa9c1d2; see"));
    assert!(is_shown_as(
        "0123abcd  live     make",
        "3fa9c1d2  live  make"
    ));
    assert!(!is_shown_as("total 12345678", "total 87654321"));
    assert!(!is_shown_as("  |     ^", "  |   ^"));
}

#[test]
fn wrong_output_and_a_failed_setup_are_faults() {
    let text = "<!-- setup: echo two >file -->\n<!-- setup: false -->\n\
        ```console\n$ cat file\none\n$ pwd; false\n/home/me/project\n$ echo $?\n1\n```\n";
    let page = Page {
        name: String::new(),
        text: text.to_owned(),
    };
    let mut faults = Vec::new();
    assert_eq!(replay(&page, &mut faults), 3);
    let wrong = "$ cat file\n--- the page shows\none\n--- it printed\ntwo\n";
    assert_eq!(faults, ["this setup failed: false\n", wrong]);
}
