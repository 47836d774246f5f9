//! A signal stops a script, runs its clean-ups and leaves no process behind.

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::thread::sleep;
use std::time::Duration;

use crate::fixture::{FIRN, Fixture};
use crate::outcome::Outcome;

/// Each starts processes whose arguments name the fixture, and then touches `up`.
const FAMILIES: [&str; 5] = [
    "sh -c 'touch up; sleep 600; :' !{cwd}",
    "sh -c 'trap \"\" INT TERM; touch up; sleep 600; :' !{cwd}",
    "sh -c '(setsid sh -c \"touch up; sleep 600; :\" $0 &); sleep 600; :' !{cwd}",
    "sh -c 'touch up; sleep 600; :' !{cwd} | from-string",
    "await !{spawn { sh -c 'touch up; sleep 600; :' !{cwd} }}",
];

fn interrupt(fixture: &Fixture, script: &str, kill: &str) -> Outcome {
    let mut command = fixture.command(FIRN);
    command.args(["-c", script]).process_group(0);
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    let child = command.spawn().unwrap();
    let started = (0..6000).any(|_| {
        sleep(Duration::from_millis(10));
        fixture.exists("up")
    });
    fixture.sh(&format!("{kill}{}", child.id())).succeeds();
    let outcome = Outcome::new(&command, &child.wait_with_output().unwrap());
    assert!(started, "{outcome}");
    outcome
}

fn survivors(fixture: &Fixture) -> Vec<String> {
    let processes = fs::read_dir("/proc").unwrap().flatten();
    processes
        .filter_map(|process| fs::read_to_string(process.path().join("cmdline")).ok())
        .filter(|line| line.contains(fixture.project.to_str().unwrap()))
        .collect()
}

fn ends_every_family(scope: &str) {
    for family in FAMILIES {
        for (kill, status) in [("kill -INT -", 130), ("kill -TERM ", 143)] {
            let fixture = Fixture::new();
            let body = format!("try {{ {family} }} {{ |_| echo caught }}");
            let script = format!("{scope} {{ guard {{ {body} }} {{ ^echo cleaned }} }}; echo on");
            let outcome = interrupt(&fixture, &script, kill);
            outcome.exits(status).prints("cleaned\n");
            assert_eq!(survivors(&fixture), [""; 0], "{outcome}");
        }
    }
}

#[test]
fn unconfined_programs_end() {
    ends_every_family("");
}

#[test]
fn confined_programs_end() {
    ends_every_family("grant [fs: [write: [`cwd .]]]");
}

#[test]
fn an_interrupted_write_leaves_the_old_file_and_no_other() {
    let fixture = Fixture::new();
    fixture.write("f", "old");
    let script = "let spin = { spin }; { echo new; echo !{temp-file} > up; spin } > f";
    interrupt(&fixture, script, "kill -INT ").exits(130);
    fixture.sh("ls -A; cat f").prints("f\nup\nold");
    assert!(!fixture.exists(fixture.read("up").trim()));
}
