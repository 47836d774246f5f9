//! The engine's side of a connection.
//!
//! Once jobs run, the reading thread never writes and never waits for a job. So it always sees
//! a cancellation, and the end of the connection.

use std::collections::HashMap;
use std::io::{self, BufRead, PipeWriter, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, SyncSender, TrySendError};
use std::sync::{Arc, Condvar, Mutex};
use std::thread;
use std::time::Duration;

use super::frame::{self, Frame, Outbox, Role, WINDOW};
use super::message::{ClientMessage, EngineMessage};
use super::{
    Control, EngineError, Executor, Job, Local, Options, OwnerPolicy, Stop, Stream, Streams,
};
use crate::lock;

const MOST_CALLS: usize = 64;

/// How long killed jobs get to be gone before the engine is.
const LAST_WAIT: Duration = Duration::from_secs(5);

struct RunningJob {
    control: Control,
    input: SyncSender<Vec<u8>>,
    /// Indexed by [`Stream`].
    closed: [AtomicBool; 2],
}

/// Serves one client.
pub(super) struct Server {
    outbox: Outbox,
    /// From `attach` until the server is closed.
    executor: Mutex<Option<Arc<Local>>>,
    calls: Mutex<HashMap<u32, Arc<RunningJob>>>,
    call_ended: Condvar,
}

impl Server {
    pub(super) fn new(output: impl Write + Send + 'static) -> Arc<Self> {
        Arc::new(Self {
            outbox: Outbox::new(output),
            executor: Mutex::default(),
            calls: Mutex::default(),
            call_ended: Condvar::new(),
        })
    }

    /// Returns when the client has gone.
    pub(super) fn serve(
        self: &Arc<Self>,
        mut input: impl BufRead,
        owner: &OwnerPolicy,
        options: Options,
    ) -> Result<(), EngineError> {
        self.outbox.greet(Role::Engine)?;
        match frame::expect_greeting(&mut input, Role::Client) {
            Err(EngineError::Lost) => return Ok(()),
            greeted => greeted?,
        }
        let (id, policy) = loop {
            match frame::read(&mut input)? {
                None | Some((_, Frame::Message(ClientMessage::Detach))) => return Ok(()),
                Some((id, Frame::Message(ClientMessage::Probe(probe)))) => {
                    self.reply(id, owner.answer(&probe).map(EngineMessage::Fact))?
                }
                Some((id, Frame::Message(ClientMessage::Attach(policy)))) => break (id, policy),
                Some(_) => return Err(broken("only `probe` may come before `attach`")),
            }
        };
        match owner.attach(*policy, options) {
            Ok((executor, warnings)) => {
                *lock(&self.executor) = Some(Arc::new(executor));
                self.reply(id, Ok(EngineMessage::Attached { warnings }))?;
                self.dispatch(&mut input)
            }
            Err(error) => self.reply(id, Err(error)),
        }
    }

    /// Ends the jobs, admits no more, and removes their scratch.
    pub(super) fn close(&self) {
        let calls = lock(&self.calls);
        let _executor = lock(&self.executor).take();
        calls
            .values()
            .for_each(|call| call.control.stop(Stop::Kill));
        drop(
            self.call_ended
                .wait_timeout_while(calls, LAST_WAIT, |calls| !calls.is_empty()),
        );
    }

    fn dispatch(self: &Arc<Self>, input: &mut impl BufRead) -> Result<(), EngineError> {
        while let Some((id, frame)) = frame::read(input)? {
            // Frames for a call may cross its end on the way.
            let call = lock(&self.calls).get(&id).cloned();
            match (frame, call) {
                (Frame::Message(ClientMessage::Detach), _) => break,
                (Frame::Message(ClientMessage::Ping), None) => {
                    self.start(id, |_, _, _, _| Ok(EngineMessage::Pong))?
                }
                (Frame::Message(ClientMessage::Show), None) => {
                    self.start(id, |_, executor, _, _| {
                        executor.show().map(EngineMessage::Description)
                    })?;
                }
                (Frame::Message(ClientMessage::Why(request)), None) => {
                    self.start(id, move |_, executor, _, _| {
                        executor.why(&request).map(EngineMessage::Judgment)
                    })?;
                }
                (Frame::Message(ClientMessage::Run(job)), None) => {
                    self.start(id, move |server, executor, call, input| {
                        server.run(id, call, input, executor, &job)
                    })?;
                }
                (Frame::Message(ClientMessage::Stop(how)), Some(call)) => call.control.stop(how),
                (Frame::Message(ClientMessage::Close(stream)), Some(call)) => {
                    call.closed[stream as usize].store(true, Ordering::Relaxed);
                }
                (Frame::Input(chunk), Some(call)) => {
                    if let Err(TrySendError::Full(_)) = call.input.try_send(chunk) {
                        return Err(broken("standard input came without credit"));
                    }
                }
                (
                    Frame::Message(ClientMessage::Stop(_) | ClientMessage::Close(_))
                    | Frame::Input(_),
                    None,
                ) => {}
                (
                    Frame::Message(
                        ClientMessage::Ping
                        | ClientMessage::Show
                        | ClientMessage::Why(_)
                        | ClientMessage::Run(_),
                    ),
                    Some(_),
                ) => {
                    return Err(broken("a call's number was used again"));
                }
                (Frame::Message(ClientMessage::Probe(_) | ClientMessage::Attach(_)), _) => {
                    return Err(broken("the policy is already attached"));
                }
                (Frame::Output(..), _) => return Err(broken("a client sends no output")),
            }
        }
        Ok(())
    }

    fn start(
        self: &Arc<Self>,
        id: u32,
        work: impl FnOnce(
            &Arc<Self>,
            &Local,
            &RunningJob,
            Receiver<Vec<u8>>,
        ) -> Result<EngineMessage, EngineError>
        + Send
        + 'static,
    ) -> Result<(), EngineError> {
        let mut calls = lock(&self.calls);
        if calls.len() >= MOST_CALLS {
            return Err(broken(&format!(
                "an engine serves {MOST_CALLS} calls at once"
            )));
        }
        let executor = lock(&self.executor).clone().ok_or(EngineError::Lost)?;
        let (input, chunks) = mpsc::sync_channel(WINDOW);
        let call = Arc::new(RunningJob {
            control: Control::default(),
            input,
            closed: Default::default(),
        });
        let (server, own) = (self.clone(), call.clone());
        thread::Builder::new()
            .stack_size(super::STACK)
            .spawn(move || {
                let reply = work(&server, &executor, &own, chunks);
                drop(executor);
                // If the client has gone, the reading thread finds that out too.
                let _ = server.reply(id, reply);
                lock(&server.calls).remove(&id);
                server.call_ended.notify_all();
            })?;
        calls.insert(id, call);
        Ok(())
    }

    fn run(
        self: &Arc<Self>,
        id: u32,
        call: &RunningJob,
        chunks: Receiver<Vec<u8>>,
        executor: &Local,
        job: &Job,
    ) -> Result<EngineMessage, EngineError> {
        let (stdin, feed) = io::pipe()?;
        let server = self.clone();
        thread::Builder::new().spawn(move || server.feed(id, chunks, feed))?;
        let output = |stream: Stream, chunk: &[u8]| {
            if call.closed[stream as usize].load(Ordering::Relaxed) {
                return Err(io::ErrorKind::BrokenPipe.into());
            }
            let sent = self.outbox.output(id, stream, chunk);
            sent.inspect_err(|_| call.control.stop(Stop::Kill))
                .map_err(io::Error::other)
        };
        executor
            .run(
                job,
                Streams {
                    stdin: stdin.into(),
                    output: &output,
                },
                &call.control,
            )
            .map(EngineMessage::Done)
    }

    fn feed(
        &self,
        id: u32,
        chunks: Receiver<Vec<u8>>,
        mut stdin: PipeWriter,
    ) -> Result<(), EngineError> {
        for chunk in chunks.iter().take_while(|chunk| !chunk.is_empty()) {
            stdin.write_all(&chunk)?;
            self.outbox.message(id, &EngineMessage::Credit)?;
        }
        Ok(())
    }

    fn reply(&self, id: u32, reply: Result<EngineMessage, EngineError>) -> Result<(), EngineError> {
        let failed = |error: EngineError| EngineMessage::Failed(error.to_string());
        match self.outbox.message(id, &reply.unwrap_or_else(failed)) {
            // Too long, or a path that is not Unicode. Nothing was sent.
            Err(error @ (EngineError::TooLong { .. } | EngineError::Protocol(_))) => {
                self.outbox.message(id, &failed(error))
            }
            sent => sent,
        }
    }
}

fn broken(how: &str) -> EngineError {
    EngineError::Protocol(how.to_owned())
}
