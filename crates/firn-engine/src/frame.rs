//! The bytes on the wire: a greeting each way, then frames.

use std::io::{self, BufRead, Read, Write};
use std::sync::Mutex;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::EngineError;
use super::job::Stream;
use crate::{VERSION, lock};

const LONGEST_GREETING: u64 = 200;

/// Room for the longest script, escaped.
pub(super) const LONGEST_MESSAGE: usize = 32 << 20;
/// Of one message. That is room for several of the largest grants.
const MOST_CONTAINERS: usize = 500_000;
pub(super) const LONGEST_CHUNK: usize = 64 << 10;

/// How many chunks of standard input may be unacknowledged. The engine can always store that
/// many, so it goes on reading, and sees a cancellation, while a program ignores its input.
pub(super) const WINDOW: usize = 16;

const MESSAGE: u8 = b'M';
const STDIN: u8 = b'0';
const STDOUT: u8 = b'1';
const STDERR: u8 = b'2';

#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Role {
    Engine,
    Client,
}

pub(super) enum Frame<M> {
    Message(M),
    /// Empty at the end of the input.
    Input(Vec<u8>),
    Output(Stream, Vec<u8>),
}

pub(super) fn expect_greeting(input: &mut impl BufRead, from: Role) -> Result<(), EngineError> {
    let mut line = Vec::new();
    input.take(LONGEST_GREETING).read_until(b'\n', &mut line)?;
    let line = String::from_utf8_lossy(&line);
    let version = line
        .strip_prefix(&format!("firn-{from} "))
        .and_then(|rest| rest.strip_suffix('\n'));
    match version.and_then(|version| version.parse().ok()) {
        Some(VERSION) => Ok(()),
        Some(other) => Err(EngineError::Version(other)),
        None if line.is_empty() => Err(EngineError::Lost),
        None => Err(EngineError::Stranger {
            role: from.to_string(),
            said: line.into_owned(),
        }),
    }
}

/// The next frame and the call that it belongs to, or `None` at a clean end.
pub(super) fn read<M: DeserializeOwned>(
    input: &mut impl BufRead,
) -> Result<Option<(u32, Frame<M>)>, EngineError> {
    let Some(kind) = input.bytes().next().transpose()? else {
        return Ok(None);
    };
    let longest = match kind {
        MESSAGE => LONGEST_MESSAGE,
        STDIN | STDOUT | STDERR => LONGEST_CHUNK,
        _ => {
            return Err(EngineError::Protocol(format!(
                "no frame begins with the byte {kind:#04x}"
            )));
        }
    };
    let (call, length) = (number(input)?, number(input)? as usize);
    if length > longest {
        return Err(EngineError::TooLong { length, longest });
    }
    let mut payload = vec![0; length];
    input.read_exact(&mut payload)?;
    let frame = match kind {
        STDIN => Frame::Input(payload),
        STDOUT => Frame::Output(Stream::Stdout, payload),
        STDERR => Frame::Output(Stream::Stderr, payload),
        _ if firn_shell::count_json_marks(&payload, b"[{") > MOST_CONTAINERS => {
            return Err(EngineError::Protocol(format!(
                "a message may have at most {MOST_CONTAINERS} arrays and objects"
            )));
        }
        _ => Frame::Message(serde_json::from_slice(&payload)?),
    };
    Ok(Some((call, frame)))
}

fn number(input: &mut impl Read) -> io::Result<u32> {
    let mut bytes = [0; 4];
    input
        .read_exact(&mut bytes)
        .map(|()| u32::from_be_bytes(bytes))
}

/// The sending half of a connection, shared by its threads.
pub(super) struct Outbox(Mutex<Box<dyn Write + Send>>);

impl Outbox {
    pub(super) fn new(output: impl Write + Send + 'static) -> Self {
        Self(Mutex::new(Box::new(output)))
    }

    pub(super) fn greet(&self, role: Role) -> Result<(), EngineError> {
        self.write(format!("firn-{role} {VERSION}\n").as_bytes())
    }

    pub(super) fn message(&self, call: u32, message: &impl Serialize) -> Result<(), EngineError> {
        self.frame(MESSAGE, call, &serde_json::to_vec(message)?)
    }

    pub(super) fn input(&self, call: u32, chunk: &[u8]) -> Result<(), EngineError> {
        self.frame(STDIN, call, chunk)
    }

    pub(super) fn output(
        &self,
        call: u32,
        stream: Stream,
        chunk: &[u8],
    ) -> Result<(), EngineError> {
        self.frame(
            if stream == Stream::Stdout {
                STDOUT
            } else {
                STDERR
            },
            call,
            chunk,
        )
    }

    /// Gives the other side its end of file.
    pub(super) fn close(&self) {
        *lock(&self.0) = Box::new(io::sink());
    }

    fn frame(&self, kind: u8, call: u32, payload: &[u8]) -> Result<(), EngineError> {
        if payload.len() > LONGEST_MESSAGE {
            return Err(EngineError::TooLong {
                length: payload.len(),
                longest: LONGEST_MESSAGE,
            });
        }
        let length = payload.len() as u32;
        self.write(
            &[
                &[kind][..],
                &call.to_be_bytes(),
                &length.to_be_bytes(),
                payload,
            ]
            .concat(),
        )
    }

    fn write(&self, bytes: &[u8]) -> Result<(), EngineError> {
        Ok(lock(&self.0).write_all(bytes)?)
    }
}
