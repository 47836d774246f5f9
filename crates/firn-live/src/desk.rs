//! The questions of a run that asks, as its user sees and answers them.

use std::path::PathBuf;

use firn_grant::internal::enforcer::lossless;
use serde::{Deserialize, Serialize};

/// Keeps a run's questions, and acts on the answers.
pub trait Desk: Send + Sync {
    /// Oldest first.
    fn pending(&self) -> Vec<Question>;

    /// Returns once running programs have it. Either text is whole lines for the user.
    fn allow(&self, subject: &Subject) -> Result<String, String>;

    fn refuse(&self, subject: &Subject) -> Result<String, String>;
}

/// A request that waits for an answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Question {
    /// It names this very request for as long as the run lasts.
    pub number: u64,
    /// As `firn why` takes it, with the real path.
    pub request: String,
    /// The program's own text.
    pub reason: Option<String>,
    /// The name of the program that asked, if firn can tell.
    pub program: Option<String>,
    /// What the run would gain, as `firn diff` lists it.
    pub gains: Vec<String>,
}

/// What an answer is about. Paths are absolute.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Subject {
    /// The pending question with this number.
    Shown(u64),
    Read(#[serde(with = "lossless")] PathBuf),
    Write(#[serde(with = "lossless")] PathBuf),
    /// `HOST[:PORT]`.
    Net(String),
}
