//! A recorded conversation of protocol 1, and its frames as bytes.

use std::io::{Read, Write};
use std::path::Path;

use serde_json::Value;

use super::World;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Frame {
    Message(Value),
    /// The stream's digit, and what crossed.
    Stream(u8, String),
}

impl Frame {
    pub(super) fn detach() -> Self {
        Self::Message("detach".into())
    }

    /// `None` at the end of the connection.
    pub(super) fn read(from: &mut impl Read) -> Option<(u32, Self)> {
        let mut head = [0; 9];
        from.read_exact(&mut head).ok()?;
        let number = |at: usize| u32::from_be_bytes(head[at..at + 4].try_into().unwrap());
        let mut payload = vec![0; number(5) as usize];
        from.read_exact(&mut payload).unwrap();
        let frame = match head[0] {
            b'M' => Self::Message(serde_json::from_slice(&payload).unwrap()),
            digit @ b'0'..=b'2' => Self::Stream(digit, String::from_utf8(payload).unwrap()),
            kind => panic!("protocol 1 has no frame of kind {kind}"),
        };
        Some((number(1), frame))
    }

    pub(super) fn write(&self, call: u32, to: &mut impl Write) {
        let (kind, payload) = match self {
            Self::Message(message) => (b'M', message.to_string()),
            Self::Stream(digit, text) => (*digit, text.clone()),
        };
        let length = u32::try_from(payload.len()).unwrap().to_be_bytes();
        let bytes = [
            &[kind][..],
            &call.to_be_bytes(),
            &length,
            payload.as_bytes(),
        ];
        // A client may leave without waiting for its pong. Any other loss shows as a missing reply.
        let _ = to.write_all(&bytes.concat());
    }

    /// A message other than the engine's `"credit"`.
    pub(super) fn message(&self) -> Option<&Value> {
        match self {
            Self::Message(message) if message != "credit" => Some(message),
            _ => None,
        }
    }
}

/// Everything that crossed under one call's number.
pub(super) struct Call {
    pub(super) number: u32,
    pub(super) request: Value,
    /// The client's input, and its orders to stop or to close.
    pub(super) follow_ups: Vec<Frame>,
    /// The engine's output and credits.
    pub(super) progress: Vec<Frame>,
    pub(super) reply: Value,
}

pub(super) struct Conversation {
    pub(super) client_greeting: String,
    pub(super) engine_greeting: String,
    pub(super) calls: Vec<Call>,
}

impl Conversation {
    pub(super) fn load(world: &World, directory: &Path) -> Self {
        let (client_greeting, sent) = side(world, &directory.join("client.jsonl"));
        let (engine_greeting, answered) = side(world, &directory.join("engine.jsonl"));
        let mut calls: Vec<Call> = Vec::new();
        // A client that was sent a signal may leave without it, so only some recordings hold it.
        for (number, frame) in sent.into_iter().filter(|(_, it)| *it != Frame::detach()) {
            match calls.iter_mut().find(|call| call.number == number) {
                Some(call) => call.follow_ups.push(frame),
                None => calls.push(Call {
                    number,
                    request: frame.message().unwrap().clone(),
                    follow_ups: Vec::new(),
                    progress: Vec::new(),
                    reply: Value::Null,
                }),
            }
        }
        for (number, frame) in answered {
            let call = calls.iter_mut().find(|it| it.number == number).unwrap();
            match frame.message() {
                Some(reply) => call.reply = reply.clone(),
                None => call.progress.push(frame),
            }
        }
        Self {
            client_greeting,
            engine_greeting,
            calls,
        }
    }
}

fn side(world: &World, file: &Path) -> (String, Vec<(u32, Frame)>) {
    let lines = world.recorded_json(file);
    let frames = lines[1..].iter().map(|line| {
        let payload = &line["payload"];
        let frame = match line["kind"].as_str().unwrap().as_bytes()[0] {
            b'M' => Frame::Message(payload.clone()),
            digit => Frame::Stream(digit, payload.as_str().unwrap().into()),
        };
        (line["call"].as_u64().unwrap().try_into().unwrap(), frame)
    });
    (lines[0].as_str().unwrap().into(), frames.collect())
}

#[track_caller]
pub(super) fn expect_greeting(from: &mut impl Read, greeting: &str) {
    let mut heard = vec![0; greeting.len()];
    from.read_exact(&mut heard).unwrap();
    assert_eq!(String::from_utf8_lossy(&heard), greeting);
}
