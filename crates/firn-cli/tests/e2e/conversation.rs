//! A shell that stays running inside a run, and does one line at a time.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use crate::fixture::{FIRN, Fixture};
use crate::outcome::Outcome;

const END: &str = "<status>";

pub(crate) struct Conversation {
    firn: Child,
    output: BufReader<ChildStdout>,
    description: Command,
}

impl Conversation {
    /// `firn run` with these flags. Inside, `firn` is on `PATH`.
    pub(crate) fn in_run(fixture: &Fixture, flags: &[&str]) -> Self {
        Self::of(fixture, &[&["run"], flags, &["--", "sh"]].concat())
    }

    /// firn with arguments that end in a shell.
    pub(crate) fn of(fixture: &Fixture, arguments: &[&str]) -> Self {
        fixture.put_firn_on_path();
        let mut description = fixture.command(FIRN);
        description.args(arguments).stdin(Stdio::piped());
        description.stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut firn = description.spawn().unwrap();
        let output = BufReader::new(firn.stdout.take().unwrap());
        let mut conversation = Self {
            firn,
            output,
            description,
        };
        conversation.sh("echo started").prints("started\n");
        conversation
    }

    /// Both of the line's streams are its output.
    #[track_caller]
    pub(crate) fn sh(&mut self, line: &str) -> Outcome {
        self.begin(line);
        self.finish()
    }

    pub(crate) fn begin(&mut self, line: &str) {
        let input = self.firn.stdin.as_mut().unwrap();
        writeln!(input, "{{ {line}\n}} </dev/null 2>&1; echo \"{END}$?\"").unwrap();
    }

    #[track_caller]
    pub(crate) fn finish(&mut self) -> Outcome {
        let mut text = String::new();
        while !text.contains(END) {
            if self.output.read_line(&mut text).unwrap() == 0 {
                panic!("the shell has ended after {text:?}: {}", self.end());
            }
        }
        let (output, status) = text.split_once(END).unwrap();
        Outcome::of_parts(
            &self.description,
            status.trim().parse().ok(),
            output.into(),
            String::new(),
        )
    }

    /// Gives what firn itself has said.
    pub(crate) fn end(&mut self) -> Outcome {
        drop(self.firn.stdin.take());
        let mut said = String::new();
        self.firn
            .stderr
            .as_mut()
            .unwrap()
            .read_to_string(&mut said)
            .unwrap();
        Outcome::of_parts(
            &self.description,
            self.firn.wait().unwrap().code(),
            String::new(),
            said,
        )
    }
}

impl Drop for Conversation {
    fn drop(&mut self) {
        let _ = self.firn.kill();
        let _ = self.firn.wait();
    }
}
