//! Talking to a live run. All text that it sends is a stranger's.

use std::io::ErrorKind::{
    BrokenPipe, ConnectionRefused, ConnectionReset, NotFound, PermissionDenied, TimedOut,
    UnexpectedEof, WouldBlock,
};
use std::io::{self, BufReader, Write};
use std::path::PathBuf;
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;

use super::line::{IfStopped, Line};
use super::proof::{self, Token};
use super::protocol::{self, Answer, News, Order, Reading, Reply, Status, VERSION};
use super::socket::SocketFile;
use super::{Entry, Process};
use crate::Subject;

/// For each step that a healthy run takes at once.
const PATIENCE: Duration = Duration::from_secs(5);
/// An approval has to reach every sandbox of the run.
const TIME_FOR_ANSWER: Duration = Duration::from_secs(30);
const BETWEEN_TRIES: Duration = Duration::from_millis(2);

#[derive(Debug)]
pub enum Unreachable {
    Ended,
    /// This process is in a sandbox, or in a container that the run is outside of, or is another
    /// user's.
    LockedOut,
    /// It is stopped, or very busy.
    Silent {
        process: Process,
        cwd: PathBuf,
    },
    OtherVersion {
        process: Process,
        cwd: PathBuf,
    },
    Broken(io::Error),
}

impl Unreachable {
    fn because(error: io::Error) -> Self {
        match error.kind() {
            NotFound | ConnectionRefused | ConnectionReset | BrokenPipe | UnexpectedEof => {
                Self::Ended
            }
            PermissionDenied => Self::LockedOut,
            WouldBlock => Self::Broken(io::Error::other("it takes no more connections")),
            _ => Self::Broken(error),
        }
    }
}

/// It is good for one order.
pub struct Connection(BufReader<Line>);

/// A run's news, which ends when the run does, or at once after [`Reading::Log`].
pub struct Feed(Connection);

impl Entry {
    pub fn connect(&self) -> Result<Connection, Unreachable> {
        self.connect_or(IfStopped::GiveUp)
    }

    /// Has the run send itself SIGTERM, and tells whether it ended within a few seconds.
    pub fn stop(&self) -> Result<bool, Unreachable> {
        let mut connection = self.connect_or(IfStopped::Wake)?;
        connection.order(&Order::Stop, PATIENCE)?;
        match connection.receive().and_then(|()| connection.receive()) {
            Err(Unreachable::Ended | Unreachable::LockedOut) => Ok(true),
            Ok(()) | Err(Unreachable::Silent { .. }) => Ok(false),
            Err(other) => Err(other),
        }
    }

    fn connect_or(&self, if_stopped: IfStopped) -> Result<Connection, Unreachable> {
        let socket = SocketFile::open(&self.path).map_err(Unreachable::because)?;
        let (deadline, mut token) = (Instant::now() + PATIENCE, None);
        loop {
            match Connection::open(&socket, if_stopped, deadline, &mut token) {
                // It does not listen yet, or a crowd of strangers has pushed this one out.
                Err(Unreachable::Ended) if !socket.is_abandoned() => sleep(BETWEEN_TRIES),
                outcome => return outcome,
            }
            if Instant::now() >= deadline {
                return Err(Unreachable::Broken(io::Error::other("it keeps hanging up")));
            }
        }
    }
}

impl Connection {
    /// A `token` from an earlier try goes ahead of the greeting, where no crowd can push it out.
    fn open(
        socket: &SocketFile,
        if_stopped: IfStopped,
        deadline: Instant,
        token: &mut Option<Token>,
    ) -> Result<Self, Unreachable> {
        let mut stream = socket.connect(PATIENCE).map_err(Unreachable::because)?;
        if let Some(token) = token {
            stream.write_all(token).map_err(Unreachable::because)?;
        }
        let process = Process::behind(&stream).map_err(Unreachable::because)?;
        let process = process.ok_or(Unreachable::LockedOut)?;
        let mut connection = Self(BufReader::new(Line {
            stream,
            process,
            if_stopped,
            deadline: Some(deadline),
        }));
        let descriptor = connection.receive()?;
        if token.is_none() {
            let fetched = proof::fetch(process, descriptor, socket.identity);
            let token = token.insert(fetched.map_err(|error| hidden(error, socket))?);
            let sent = connection.0.get_mut().stream.write_all(token);
            sent.map_err(Unreachable::because)?;
        }
        match connection.receive()? {
            VERSION => Ok(connection),
            _ => Err(connection.located(|process, cwd| Unreachable::OtherVersion { process, cwd })),
        }
    }

    pub fn process(&self) -> Process {
        self.0.get_ref().process
    }

    pub fn status(mut self) -> Result<Status, Unreachable> {
        self.order(&Order::Describe, PATIENCE)?;
        self.receive()
    }

    pub fn answer(mut self, answer: Answer, subject: Subject) -> Result<Reply, Unreachable> {
        self.order(&Order::Answer(answer, subject), TIME_FOR_ANSWER)?;
        self.receive()
    }

    pub fn read(mut self, reading: Reading) -> Result<Feed, Unreachable> {
        self.order(&Order::Read(reading), PATIENCE)?;
        self.0.get_mut().deadline = None;
        Ok(Feed(self))
    }

    fn order(&mut self, order: &Order, patience: Duration) -> Result<(), Unreachable> {
        let line = self.0.get_mut();
        line.deadline = Some(Instant::now() + patience);
        protocol::send(&line.stream, order).map_err(Unreachable::because)
    }

    fn receive<T: DeserializeOwned>(&mut self) -> Result<T, Unreachable> {
        protocol::receive(&mut self.0).map_err(|error| match error.kind() {
            TimedOut => self.located(|process, cwd| Unreachable::Silent { process, cwd }),
            _ => Unreachable::because(error),
        })
    }

    fn located(&self, reason: fn(Process, PathBuf) -> Unreachable) -> Unreachable {
        let process = self.process();
        (process.working_directory()).map_or(Unreachable::LockedOut, |cwd| reason(process, cwd))
    }
}

/// A sandbox may be told that a process outside it is not there.
fn hidden(error: io::Error, socket: &SocketFile) -> Unreachable {
    match error.kind() {
        _ if socket.is_abandoned() => Unreachable::Ended,
        NotFound => Unreachable::LockedOut,
        _ => Unreachable::because(error),
    }
}

impl Iterator for Feed {
    type Item = Result<News, Unreachable>;

    fn next(&mut self) -> Option<Self::Item> {
        match self.0.receive() {
            Err(Unreachable::Ended) => None,
            news => Some(news),
        }
    }
}
