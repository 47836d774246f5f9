//! Reading messages. `lsp_server`'s own reader ends at the first bad one, and trusts any length.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::sync::mpsc::{Receiver, channel};
use std::thread;

use lsp_server::{ErrorCode, Message};
use serde::Deserialize;
use serde_json::{Value, json};

const MAX_HEADER_BYTES: u64 = 4096;
/// Room for the largest source, with every character escaped.
const MAX_BODY_BYTES: u64 = 8 * firn_lang::MAX_SOURCE_BYTES as u64;

pub(crate) enum Incoming {
    Message(Message),
    /// The next message can still be read.
    Malformed(Malformed),
}

pub(crate) struct Malformed {
    id: Value,
    code: ErrorCode,
    reason: String,
}

impl Malformed {
    /// `lsp_server` has no response without an id.
    pub(crate) fn answer(&self, output: &mut impl Write) -> io::Result<()> {
        let error = json!({"code": self.code as i32, "message": self.reason});
        let body = json!({"jsonrpc": "2.0", "id": self.id, "error": error}).to_string();
        write!(output, "Content-Length: {}\r\n\r\n{body}", body.len())?;
        output.flush()
    }
}

/// Reads on a thread of its own, so that the server can tell when a burst is over.
pub(crate) fn listen(
    input: impl Read + Send + 'static,
) -> io::Result<Receiver<io::Result<Incoming>>> {
    let (sender, receiver) = channel();
    let mut input = BufReader::new(input);
    thread::Builder::new().spawn(move || {
        while let Some(body) = read_body(&mut input).transpose() {
            let is_lost = body.is_err();
            if sender.send(body.map(|body| decode(&body))).is_err() || is_lost {
                return;
            }
        }
    })?;
    Ok(receiver)
}

/// `None` at the end of the input.
fn read_body(input: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut header = input.take(MAX_HEADER_BYTES);
    let mut length = None;
    loop {
        let mut line = Vec::new();
        if header.read_until(b'\n', &mut line)? == 0 && header.limit() > 0 {
            return Ok(None);
        }
        match String::from_utf8_lossy(&line).split_once(':') {
            Some((name, value)) if name.eq_ignore_ascii_case("Content-Length") => {
                length = value.trim().parse().ok();
            }
            Some(_) => {}
            None => break,
        }
    }
    let length = length.filter(|it| *it <= MAX_BODY_BYTES).ok_or_else(|| {
        io::Error::other(format!(
            "a message lacks a Content-Length of at most {MAX_BODY_BYTES}; \
             the language server is for an editor to start"
        ))
    })?;
    let mut body = Vec::new();
    let read = header.into_inner().take(length).read_to_end(&mut body)?;
    Ok((read as u64 == length).then_some(body))
}

fn decode(body: &[u8]) -> Incoming {
    let malformed = |id, code, reason| Incoming::Malformed(Malformed { id, code, reason });
    let value: Value = match serde_json::from_slice(body) {
        Ok(value) => value,
        Err(error) => {
            let reason = format!("this message is not JSON: {error}");
            return malformed(Value::Null, ErrorCode::ParseError, reason);
        }
    };
    let id = value.get("id").cloned().unwrap_or_default();
    match Message::deserialize(value) {
        Ok(message) if id.is_null() || !matches!(message, Message::Notification(_)) => {
            Incoming::Message(message)
        }
        _ => {
            let reason =
                "a request is an object with a method, and a 32-bit number or a string as its id";
            malformed(id, ErrorCode::InvalidRequest, reason.to_owned())
        }
    }
}
