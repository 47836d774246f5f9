//! What can be asked of a frozen policy, whether it is held here or by an engine.

use std::ffi::OsString;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStringExt;

use firn_shell::PackedScript;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Control, EngineError};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Job {
    pub work: Work,
    /// A grant record, as source text, that narrows this job alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub grant: Option<String>,
    /// Whether the outcome lists what was refused. Watching for that costs time.
    #[serde(default)]
    pub explain: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Work {
    Program {
        name: Word,
        args: Vec<Word>,
    },
    /// A command for `bash -c`, or for `sh -c` where bash is missing or refused.
    Shell(String),
    /// A script, in a shell of its own.
    Script {
        sources: PackedScript,
        args: Vec<String>,
    },
    /// Code for the one shell that keeps its bindings.
    Session(String),
}

/// A program's name or argument, which need not be UTF-8.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Word {
    Text(String),
    Bytes(Vec<u8>),
}

impl From<OsString> for Word {
    fn from(word: OsString) -> Self {
        word.into_string()
            .map_or_else(|word| Self::Bytes(word.into_vec()), Self::Text)
    }
}

impl From<&Word> for OsString {
    fn from(word: &Word) -> Self {
        match word {
            Word::Text(text) => text.into(),
            Word::Bytes(bytes) => Self::from_vec(bytes.clone()),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Outcome {
    /// As `firn run`, or a script, would exit.
    pub status: u8,
    /// As `--explain` lists them, each with its remedy.
    pub refusals: String,
}

/// What `firn show` prints, without and with `--json`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Description {
    pub text: String,
    pub json: Value,
}

/// What `firn why` prints, without and with `--json`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Judgment {
    pub permitted: bool,
    pub text: String,
    pub json: Value,
}

impl From<firn_host::Verdict> for Judgment {
    fn from(verdict: firn_host::Verdict) -> Self {
        Self {
            permitted: verdict.is_permitted(),
            text: verdict.to_string(),
            json: verdict.to_json(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stream {
    Stdout,
    Stderr,
}

/// Takes a job's output. The job waits while this blocks, and an error closes that stream.
pub(super) type Sink<'a> = &'a (dyn Fn(Stream, &[u8]) -> io::Result<()> + Sync);

pub struct Streams<'a> {
    pub stdin: OwnedFd,
    pub output: Sink<'a>,
}

/// A policy that was frozen once, and runs any number of jobs, also at the same time.
pub trait Executor: Send + Sync {
    fn show(&self) -> Result<Description, EngineError>;

    /// Answers a request as `firn why` takes it, such as `read /etc/passwd`.
    fn why(&self, request: &str) -> Result<Judgment, EngineError>;

    fn run(
        &self,
        job: &Job,
        streams: Streams<'_>,
        control: &Control,
    ) -> Result<Outcome, EngineError>;
}
