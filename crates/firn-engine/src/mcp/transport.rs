//! Reading the client's lines. `rmcp`'s own reader refuses the batches that revision 2025-03-26
//! requires, and leaves a client waiting for the answer to a request that it cannot parse.

use std::fmt;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::sync::{Arc, Mutex};

use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, JsonRpcMessage, RequestId, ServerJsonRpcMessage,
};
use rmcp::transport::Transport;
use rmcp::{ErrorData, RoleServer};
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use tokio::sync::mpsc;
use tokio::task::spawn_blocking;

use super::outbox::{Batch, Outbox};
use crate::{STACK, lock};

const LONGEST_LINE: u64 = 16 << 20;
const MOST_VALUES: usize = 100_000;
const LARGEST_BATCH: usize = 1000;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub(super) struct Lines {
    incoming: mpsc::Receiver<ClientJsonRpcMessage>,
    outbox: Arc<Mutex<Outbox>>,
}

impl Lines {
    pub(super) fn open(input: File, output: File) -> io::Result<Self> {
        let (server, incoming) = mpsc::channel(1);
        let outbox = Arc::new(Mutex::new(Outbox::new(output)));
        let reader = Reader {
            server,
            outbox: Arc::clone(&outbox),
        };
        let thread = std::thread::Builder::new().stack_size(STACK);
        thread.spawn(move || reader.read(BufReader::new(input)))?;
        Ok(Self { incoming, outbox })
    }
}

impl Transport<RoleServer> for Lines {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let outbox = Arc::clone(&self.outbox);
        async move { spawn_blocking(move || lock(&outbox).send(message)).await? }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.incoming.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Reader {
    server: mpsc::Sender<ClientJsonRpcMessage>,
    outbox: Arc<Mutex<Outbox>>,
}

impl Reader {
    fn read(&self, mut input: impl BufRead) -> io::Result<()> {
        loop {
            let mut line = Vec::new();
            let mut limited = (&mut input).take(LONGEST_LINE);
            limited.read_until(b'\n', &mut line)?;
            if line.ends_with(b"\n") {
                self.hear(line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&line))?;
            } else if limited.limit() == 0 {
                input.skip_until(b'\n')?;
                let why = format!("a message may have at most {LONGEST_LINE} bytes");
                self.refuse(ErrorData::invalid_request(why, None), id_in(&line))?;
            } else {
                return Ok(());
            }
        }
    }

    fn hear(&self, line: &[u8]) -> io::Result<()> {
        if firn_shell::count_json_marks(line, b"[{,") > MOST_VALUES {
            let why = format!("a message may have at most {MOST_VALUES} values");
            return self.refuse(ErrorData::invalid_request(why, None), id_in(line));
        }
        match serde_json::from_slice(line) {
            Ok(Value::Array(members)) => self.hear_batch(members),
            Ok(value) => match decode(value) {
                Decoded::Message(message) => self.pass_on(*message),
                Decoded::Invalid(id) => self.refuse(invalid(), id),
                Decoded::Unanswerable => Ok(()),
            },
            Err(_) if line.trim_ascii().is_empty() => Ok(()),
            Err(error) => {
                let why = format!("this message cannot be read as JSON: {error}");
                self.refuse(ErrorData::parse_error(why, None), id_in(line))
            }
        }
    }

    fn hear_batch(&self, members: Vec<Value>) -> io::Result<()> {
        if !(1..=LARGEST_BATCH).contains(&members.len()) {
            let why = format!("a batch has from 1 to {LARGEST_BATCH} messages");
            return self.refuse(ErrorData::invalid_request(why, None), None);
        }
        let (mut batch, mut messages) = (Batch::default(), Vec::new());
        for member in members {
            match decode(member) {
                Decoded::Message(message) => {
                    if let JsonRpcMessage::Request(request) = &*message {
                        batch.awaited.insert(request.id.clone());
                    }
                    messages.push(*message);
                }
                Decoded::Invalid(id) => batch.answers.push(JsonRpcMessage::error(invalid(), id)),
                Decoded::Unanswerable => {}
            }
        }
        lock(&self.outbox).gather(batch)?;
        messages.into_iter().try_for_each(|it| self.pass_on(it))
    }

    fn pass_on(&self, message: ClientJsonRpcMessage) -> io::Result<()> {
        let cancelled = match &message {
            JsonRpcMessage::Notification(it) => match &it.notification {
                ClientNotification::CancelledNotification(it) => it.params.request_id.clone(),
                _ => None,
            },
            _ => None,
        };
        (self.server.blocking_send(message)).map_err(|_| io::ErrorKind::BrokenPipe)?;
        cancelled.map_or(Ok(()), |id| lock(&self.outbox).give_up_on(&id))
    }

    fn refuse(&self, error: ErrorData, id: Option<RequestId>) -> io::Result<()> {
        lock(&self.outbox).send(JsonRpcMessage::error(error, id))
    }
}

enum Decoded {
    Message(Box<ClientJsonRpcMessage>),
    Invalid(Option<RequestId>),
    /// A response, as the server asks nothing, or a notification that cannot be read.
    Unanswerable,
}

fn decode(value: Value) -> Decoded {
    let has = |key| value.get(key).is_some();
    if !has("method") && (has("result") || has("error")) {
        return Decoded::Unanswerable;
    }
    let is_notification = value["method"].is_string() && !has("id");
    let id = RequestId::deserialize(&value["id"]).ok();
    match serde_json::from_value(value) {
        Ok(request @ JsonRpcMessage::Request(_)) if id.is_some() => {
            Decoded::Message(Box::new(request))
        }
        Ok(notification) if is_notification => Decoded::Message(Box::new(notification)),
        _ if is_notification => Decoded::Unanswerable,
        _ => Decoded::Invalid(id),
    }
}

fn invalid() -> ErrorData {
    let why = r#"a request is an object with "jsonrpc": "2.0", a method, and an integer or a string as its id"#;
    ErrorData::invalid_request(why, None)
}

/// The id of a request that cannot be read as a whole, if it comes before the text breaks off.
fn id_in(line: &[u8]) -> Option<RequestId> {
    struct Finder<'a>(&'a mut Option<RequestId>);

    impl<'de> Visitor<'de> for Finder<'_> {
        type Value = ();

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("a request")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
            let mut id = None;
            // A number that was cut short would be another request's id, so more must follow it.
            loop {
                let key = members.next_key::<String>()?;
                *self.0 = id.clone();
                match key.as_deref() {
                    Some("id") => id = Some(members.next_value()?),
                    Some(_) => _ = members.next_value::<IgnoredAny>()?,
                    None => return Ok(()),
                }
            }
        }
    }

    let mut id = None;
    let _ = serde_json::Deserializer::from_slice(line).deserialize_map(Finder(&mut id));
    id
}
