//! The client's side of a connection: replies sorted by call.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, IsTerminal};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use super::EngineError;
use super::carrier::Carrier;
use super::frame::{self, Frame, Outbox, Role};
use super::message::{ClientMessage, EngineMessage};
use crate::lock;

/// How long an engine may take to answer when no person is there to give up on it.
const USUAL_WAIT: Duration = Duration::from_secs(20);

/// How long an engine that is in good order gets to end by itself.
const PARTING: Duration = Duration::from_secs(6);

/// The calls that await frames, or why no more will come.
type Routes = Mutex<Result<HashMap<u32, SyncSender<Frame<EngineMessage>>>, EngineError>>;

pub(super) struct Connection {
    pub(super) outbox: Arc<Outbox>,
    routes: Arc<Routes>,
    next_call: AtomicU32,
    patience: Duration,
    carrier: Carrier,
}

impl Connection {
    pub(super) fn open(command: &str) -> Result<Self, EngineError> {
        let patience = patience()?;
        let (carrier, stdin, stdout) = Carrier::start(command)?;
        let routes = Arc::new(Mutex::new(Ok(HashMap::new())));
        let (greeted, greeting) = mpsc::channel();
        let sorted = routes.clone();
        thread::Builder::new().spawn(move || {
            let mut input = BufReader::new(stdout);
            let outcome = frame::expect_greeting(&mut input, Role::Engine);
            if greeted.send(outcome.clone()).is_ok() && outcome.is_ok() {
                let end = route(&mut input, &sorted)
                    .err()
                    .unwrap_or(EngineError::Lost);
                *lock(&sorted) = Err(end);
            }
        })?;
        // The engine speaks first: a serial line drops what is sent before its guest has booted.
        match greeting.recv_timeout(patience) {
            Ok(Err(EngineError::Lost)) => return Err(EngineError::Absent),
            Ok(outcome) => outcome?,
            Err(_) => return Err(EngineError::Silent(patience.as_secs())),
        }
        let outbox = Arc::new(Outbox::new(stdin));
        // If it fails, so does the first call, which knows why.
        let _ = outbox.greet(Role::Client);
        let next_call = AtomicU32::new(1);
        Ok(Self {
            outbox,
            routes,
            next_call,
            patience,
            carrier,
        })
    }

    pub(super) fn call(&self, request: &ClientMessage) -> Result<PendingCall<'_>, EngineError> {
        let id = self.next_call.fetch_add(1, Ordering::Relaxed);
        // Short, so that a slow reader of the output holds the engine back.
        let (route, frames) = mpsc::sync_channel(4);
        lock(&self.routes)
            .as_mut()
            .map_err(|end| end.clone())?
            .insert(id, route);
        let call = PendingCall {
            id,
            frames,
            connection: self,
        };
        match self.outbox.message(id, request) {
            Ok(()) => Ok(call),
            Err(error) => Err(self.end().unwrap_or(error)),
        }
    }

    /// Why no more replies will come, if that is so.
    fn end(&self) -> Option<EngineError> {
        lock(&self.routes).as_ref().err().cloned()
    }

    /// Makes a call that has one reply.
    pub(super) fn ask(&self, request: &ClientMessage) -> Result<EngineMessage, EngineError> {
        match self.call(request)?.next_within(self.patience)? {
            Frame::Message(reply) => Ok(reply),
            _ => Err(unexpected()),
        }
    }
}

pub(super) fn unexpected() -> EngineError {
    EngineError::Protocol("the engine's reply does not fit the request".into())
}

fn patience() -> Result<Duration, EngineError> {
    match std::env::var("FIRN_ENGINE_WAIT").map(|text| text.parse()) {
        Ok(Ok(seconds)) => Ok(Duration::from_secs(seconds)),
        Ok(Err(_)) => Err(EngineError::failed(
            "FIRN_ENGINE_WAIT must be a whole number of seconds",
        )),
        Err(_) if io::stderr().is_terminal() => Ok(Duration::MAX),
        Err(_) => Ok(USUAL_WAIT),
    }
}

fn route(input: &mut impl BufRead, routes: &Routes) -> Result<(), EngineError> {
    while let Some((id, frame)) = frame::read(input)? {
        let route = lock(routes)
            .as_ref()
            .ok()
            .and_then(|routes| routes.get(&id).cloned());
        // Credit may arrive for a call that has just ended.
        let _ = route.map(|route| route.send(frame));
    }
    Ok(())
}

impl Drop for Connection {
    fn drop(&mut self) {
        // On a thread, since writing to an engine that has hung would never return.
        let outbox = self.outbox.clone();
        let _ = thread::Builder::new().spawn(move || {
            let _ = outbox.message(0, &ClientMessage::Detach);
            outbox.close();
        });
        if matches!(*lock(&self.routes), Ok(_) | Err(EngineError::Lost)) {
            self.carrier.ends_within(PARTING);
        }
    }
}

pub(super) struct PendingCall<'a> {
    pub(super) id: u32,
    frames: Receiver<Frame<EngineMessage>>,
    connection: &'a Connection,
}

impl PendingCall<'_> {
    pub(super) fn next_within(
        &self,
        patience: Duration,
    ) -> Result<Frame<EngineMessage>, EngineError> {
        match self.frames.recv_timeout(patience) {
            Ok(Frame::Message(EngineMessage::Failed(why))) => Err(EngineError::Failed(why)),
            Ok(frame) => Ok(frame),
            Err(RecvTimeoutError::Timeout) => Err(EngineError::Silent(patience.as_secs())),
            Err(RecvTimeoutError::Disconnected) => {
                Err(self.connection.end().unwrap_or(EngineError::Lost))
            }
        }
    }
}

impl Drop for PendingCall<'_> {
    fn drop(&mut self) {
        if let Ok(routes) = &mut *lock(&self.connection.routes) {
            routes.remove(&self.id);
        }
    }
}
