//! What a finished command did, with assertions that chain.

use std::fmt;
use std::process::{Command, Output};

pub(crate) struct Outcome {
    command: String,
    /// `None` when a signal ended it.
    pub(crate) status: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Outcome {
    pub(crate) fn new(command: &Command, output: &Output) -> Self {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self::of_parts(
            command,
            output.status.code(),
            text(&output.stdout),
            text(&output.stderr),
        )
    }

    pub(crate) fn of_parts(
        command: &Command,
        status: Option<i32>,
        stdout: String,
        stderr: String,
    ) -> Self {
        let args: Vec<_> = command.get_args().collect();
        let command = format!("{:?} {args:?}", command.get_program());
        Self {
            command,
            status,
            stdout,
            stderr,
        }
    }

    #[track_caller]
    fn require(&self, holds: bool, wanted: fmt::Arguments) -> &Self {
        assert!(holds, "wanted {wanted}\n{self}");
        self
    }

    #[track_caller]
    pub(crate) fn exits(&self, status: i32) -> &Self {
        self.require(self.status == Some(status), format_args!("status {status}"))
    }

    #[track_caller]
    pub(crate) fn succeeds(&self) -> &Self {
        self.exits(0)
    }

    #[track_caller]
    pub(crate) fn fails(&self) -> &Self {
        self.require(self.status != Some(0), format_args!("a failure"))
    }

    /// Standard output is exactly `text`.
    #[track_caller]
    pub(crate) fn prints(&self, text: &str) -> &Self {
        self.require(self.stdout == text, format_args!("the output {text:?}"))
    }

    /// Standard error is empty, but for the warning that each run gets on macOS.
    #[track_caller]
    pub(crate) fn is_quiet(&self) -> &Self {
        let is_usual = |line: &str| line.starts_with("firn: warning: on macOS, firn protects");
        let is_quiet = self.stderr.lines().all(is_usual);
        self.require(is_quiet, format_args!("no messages"))
    }

    /// One of the streams contains `text`.
    #[track_caller]
    pub(crate) fn says(&self, text: &str) -> &Self {
        self.require(self.mentions(text), format_args!("{text:?}"))
    }

    /// Neither stream contains `text`.
    #[track_caller]
    pub(crate) fn lacks(&self, text: &str) -> &Self {
        self.require(!self.mentions(text), format_args!("no {text:?}"))
    }

    #[track_caller]
    pub(crate) fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}\n{self}"))
    }

    fn mentions(&self, text: &str) -> bool {
        self.stdout.contains(text) || self.stderr.contains(text)
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "ran: {}\nstatus: {:?}", self.command, self.status)?;
        write!(f, "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr)
    }
}
