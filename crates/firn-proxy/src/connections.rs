//! The live connections of one sandbox: how many there may be, and how they end with it.

use std::collections::HashMap;
use std::io;
use std::net::{Shutdown, TcpStream};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use firn_process::allow_descriptors;

use super::{Limits, lock};

pub(super) const STACK: usize = 512 * 1024;

/// How long the last words of a sandbox that has ended get to reach the outside.
const GRACE: Duration = Duration::from_secs(1);

/// From this many connections on, the usual limit on descriptors may be too low.
const BUSY: usize = 64;

struct Live {
    streams: Vec<Arc<TcpStream>>,
    delivered: bool,
}

#[derive(Default)]
struct Table {
    live: HashMap<u64, Live>,
    /// How many are being made into the sandbox, and are not live yet.
    arriving: usize,
    next: u64,
    closed: bool,
}

pub(super) struct Connections {
    table: Mutex<Table>,
    changed: Condvar,
    limits: Limits,
}

impl Connections {
    pub(super) fn new(limits: Limits) -> Arc<Self> {
        Arc::new(Self {
            table: Mutex::default(),
            changed: Condvar::new(),
            limits,
        })
    }

    /// Serves `inner` on a thread of its own, or gives it back when there are too many.
    pub(super) fn spawn(
        self: &Arc<Self>,
        inner: TcpStream,
        serve: impl FnOnce(&Connection) -> io::Result<()> + Send + 'static,
    ) -> Result<(), TcpStream> {
        let mut table = lock(&self.table);
        if table.closed || table.live.len() >= self.limits.connections {
            return Err(inner);
        }
        if table.live.len() == BUSY {
            // A connection to a sealed host takes seven.
            allow_descriptors(8 * self.limits.connections as u64);
        }
        let (id, inner) = (table.next, Arc::new(inner));
        table.next += 1;
        table.live.insert(
            id,
            Live {
                streams: vec![inner.clone()],
                delivered: false,
            },
        );
        drop(table);
        let connection = Connection {
            all: self.clone(),
            id,
            inner,
        };
        // A failure, to start or to serve, closes the connection, and its client reports that.
        let _ = thread::Builder::new()
            .stack_size(STACK)
            .spawn(move || serve(&connection));
        Ok(())
    }

    /// Holds off closing during `arrive`. A server may answer and end before it is served.
    pub(super) fn expecting<T>(&self, arrive: impl FnOnce() -> T) -> T {
        lock(&self.table).arriving += 1;
        let outcome = arrive();
        lock(&self.table).arriving -= 1;
        self.changed.notify_all();
        outcome
    }

    pub(super) fn close(&self) {
        let undelivered = |table: &mut Table| {
            table.arriving > 0 || table.live.values().any(|live| !live.delivered)
        };
        let waited = self
            .changed
            .wait_timeout_while(lock(&self.table), GRACE, undelivered);
        let (mut table, _) = waited.unwrap_or_else(PoisonError::into_inner);
        table.closed = true;
        for stream in table.live.values().flat_map(|live| &live.streams) {
            let _ = stream.shutdown(Shutdown::Both);
        }
    }
}

pub(super) struct Connection {
    all: Arc<Connections>,
    id: u64,
    inner: Arc<TcpStream>,
}

impl Connection {
    /// The end that leads into the sandbox.
    pub(super) fn inner(&self) -> &TcpStream {
        &self.inner
    }

    pub(super) fn limits(&self) -> Limits {
        self.all.limits
    }

    /// Makes `outer` its other end, which closes with the sandbox too.
    pub(super) fn attach(&self, outer: TcpStream) -> io::Result<Arc<TcpStream>> {
        let outer = Arc::new(outer);
        let table = &mut *lock(&self.all.table);
        let live = table.live.get_mut(&self.id).filter(|_| !table.closed);
        live.ok_or(io::ErrorKind::ConnectionAborted)?
            .streams
            .push(outer.clone());
        Ok(outer)
    }

    /// Notes that all that the sandbox will send has gone out.
    pub(super) fn mark_delivered(&self) {
        if let Some(live) = lock(&self.all.table).live.get_mut(&self.id) {
            live.delivered = true;
        }
        self.all.changed.notify_all();
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        lock(&self.all.table).live.remove(&self.id);
        self.all.changed.notify_all();
    }
}
