//! What a run and a client say to each other.
//!
//! 1. The run sends the number of the descriptor that holds its token.
//! 2. The client sends the token's bytes.
//! 3. The run sends its [`VERSION`].
//! 4. The client sends one [`Order`], and the run replies to it.
//!
//! All but the token is a line of JSON. The first three steps stay as they are in every version, as
//! an older run may be live during an upgrade.

use std::io::{self, BufRead, Read, Write};
use std::time::SystemTime;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{About, Logged, Question, Subject};

pub(super) const VERSION: u32 = 1;

/// In bytes. The longest command line fits.
const LONGEST_MESSAGE: u64 = 16 << 20;

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Order {
    /// For a [`Status`].
    Describe,
    /// For a [`Reply`].
    Answer(Answer, Subject),
    /// For [`News`], until the run hangs up.
    Read(Reading),
    /// The run replies with `null`, and the connection lasts as long as its process.
    Stop,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Status {
    pub about: About,
    pub started: SystemTime,
    pub pending: Vec<Question>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Answer {
    Allow,
    Refuse,
}

/// What came of an answer. Each text is whole lines for the user.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reply {
    Done(String),
    Declined(String),
    /// Nothing widens this run.
    DoesNotAsk,
}

/// How much a reader wants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reading {
    /// The log as it is now.
    Log,
    /// The log, until the run ends.
    Following,
    /// The questions too, for somebody who can answer them.
    Watching,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum News {
    Logged(Logged),
    /// All that are pending now.
    Pending(Vec<Question>),
}

pub(super) fn send(mut to: impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    to.write_all(&line)
}

/// The error is `UnexpectedEof` if the other side has hung up.
pub(super) fn receive<T: DeserializeOwned>(from: &mut impl BufRead) -> io::Result<T> {
    let invalid = |why| io::Error::new(io::ErrorKind::InvalidData, why);
    let mut line = Vec::new();
    let length = from.take(LONGEST_MESSAGE).read_until(b'\n', &mut line)?;
    match line.last() {
        Some(b'\n') => {
            serde_json::from_slice(&line).map_err(|_| invalid("it sent what firn never sends"))
        }
        _ if length as u64 == LONGEST_MESSAGE => Err(invalid("it sent too long a message")),
        _ => Err(io::ErrorKind::UnexpectedEof.into()),
    }
}
