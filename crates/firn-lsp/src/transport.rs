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
const MAX_VALUES: usize = 1_000_000;

pub(crate) enum Incoming {
    Message(Message),
    /// The next message can still be read.
    Malformed(Malformed),
    /// A response, which is never answered, however odd it is.
    Ignored,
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
            if sender.send(body.map(decode)).is_err() || is_lost {
                return;
            }
        }
    })?;
    Ok(receiver)
}

struct Body {
    bytes: Vec<u8>,
    /// Whether its header leaves it in the protocol's only encoding.
    is_utf8: bool,
}

/// `None` at the end of the input.
fn read_body(input: &mut impl BufRead) -> io::Result<Option<Body>> {
    let mut header = input.take(MAX_HEADER_BYTES);
    let (mut length, mut is_utf8) = (None, true);
    loop {
        let mut line = Vec::new();
        if header.read_until(b'\n', &mut line)? == 0 && header.limit() > 0 {
            return Ok(None);
        }
        match String::from_utf8_lossy(&line).split_once(':') {
            Some((name, value)) if name.eq_ignore_ascii_case("Content-Length") => {
                length = value.trim().parse().ok();
            }
            Some((name, value)) if name.eq_ignore_ascii_case("Content-Type") => {
                is_utf8 = names_no_other_charset(value);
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
    let mut bytes = Vec::new();
    let read = header.into_inner().take(length).read_to_end(&mut bytes)?;
    Ok((read as u64 == length).then_some(Body { bytes, is_utf8 }))
}

fn names_no_other_charset(content_type: &str) -> bool {
    let content_type = content_type.to_ascii_lowercase();
    let parameters = content_type.split(';').map(str::trim);
    let mut charsets = parameters.filter_map(|it| it.strip_prefix("charset="));
    charsets.all(|it| matches!(it.trim_matches('"'), "utf-8" | "utf8"))
}

fn decode(Body { mut bytes, is_utf8 }: Body) -> Incoming {
    let malformed = |id, code, reason| Incoming::Malformed(Malformed { id, code, reason });
    if firn_shell::count_json_marks(&bytes, b"[{,") > MAX_VALUES {
        let reason = format!("a message may have at most {MAX_VALUES} values");
        return malformed(Value::Null, ErrorCode::InvalidRequest, reason);
    }
    replace_lone_surrogates(&mut bytes);
    let value: Value = match serde_json::from_slice(&bytes) {
        Ok(value) => value,
        Err(error) => {
            let reason = format!("this message is not JSON: {error}");
            return malformed(Value::Null, ErrorCode::ParseError, reason);
        }
    };
    let has = |key| value.get(key).is_some();
    if !has("method") && (has("result") || has("error")) {
        return Incoming::Ignored;
    }
    let (has_method, has_id) = (has("method"), has("id"));
    let id = value
        .get("id")
        .filter(|it| it.is_number() || it.is_string());
    let id = id.cloned().unwrap_or_default();
    let reason = match Message::deserialize(value) {
        _ if !is_utf8 => "the protocol's only charset is utf-8",
        Ok(message @ Message::Request(_)) if has_method => return Incoming::Message(message),
        Ok(message @ Message::Notification(_)) if has_method && !has_id => {
            return Incoming::Message(message);
        }
        _ => "a request is an object with a method, and a 32-bit number or a string as its id",
    };
    malformed(id, ErrorCode::InvalidRequest, reason.to_owned())
}

/// An editor that counts in UTF-16 can hold half of a pair, which JSON allows and Rust's strings do
/// not. U+FFFD has the same width, so later edits still fall in the right place.
fn replace_lone_surrogates(json: &mut [u8]) {
    const ESCAPE: usize = r"\uFFFD".len();
    let unit_at = |json: &[u8], at: usize| {
        let digits = json.get(at..at + ESCAPE)?.strip_prefix(br"\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut at = 0;
    while at < json.len() {
        at += match unit_at(json, at) {
            Some(0xD800..=0xDBFF)
                if matches!(unit_at(json, at + ESCAPE), Some(0xDC00..=0xDFFF)) =>
            {
                2 * ESCAPE
            }
            Some(0xD800..=0xDFFF) => {
                json[at..at + ESCAPE].copy_from_slice(br"\uFFFD");
                ESCAPE
            }
            _ if json[at] == b'\\' => 2,
            _ => 1,
        };
    }
}
