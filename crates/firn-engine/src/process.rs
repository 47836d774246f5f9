//! Being a whole process at either end of a connection: its standard streams and its signals.

use std::io::{self, BufReader, Write};
use std::os::fd::AsFd;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use firn_process::signals::{Listener, die_of, is_ignored};
use firn_process::{take_standard_streams, terminal};
use rustix::termios::{LocalModes, tcgetattr};

use super::blocking::Blocking;
use super::server::Server;
use super::{
    Control, EngineError, Executor, Job, Options, Outcome, OwnerPolicy, Remote, Stop, Stream,
    Streams,
};
use crate::advice::Advice;

/// How long a client that has been signalled waits for a sign of life.
const LAST_HOPE: Duration = Duration::from_secs(5);

/// Serves one client on standard input and output. It returns when the client has gone or a
/// signal has come, and the jobs have ended.
pub fn serve(owner: OwnerPolicy, options: Options) -> Result<(), EngineError> {
    if tcgetattr(io::stdin()).is_ok_and(|modes| modes.local_modes.contains(LocalModes::ICANON)) {
        return Err(EngineError::failed(format!(
            "an engine speaks to {}, and this terminal would alter its bytes; \
             use `ssh -T` or `docker exec -i`, and on a serial line run `stty raw -echo` first",
            Advice::Client
        )));
    }
    terminal::leave();
    let (input, output) = take_standard_streams()?;
    let server = Server::new(Blocking(output));
    let (end, ended) = mpsc::channel();
    let (signalled, serving) = (end.clone(), server.clone());
    // Caught even if ignored, as they are under `--engine`: jobs would inherit that.
    on_signals(&Stop::CAUGHT, move |_| drop(signalled.send(Ok(()))))?;
    thread::Builder::new()
        .stack_size(super::STACK)
        .spawn(move || {
            let _ = end.send(serving.serve(BufReader::new(Blocking(input)), &owner, options));
        })?;
    let outcome = ended.recv().unwrap_or(Err(EngineError::Lost));
    server.close();
    outcome
}

/// Runs a job as if this process were it. For a process that does so once, then exits.
pub fn run_in_foreground(remote: Remote, job: &Job) -> Result<Outcome, EngineError> {
    let (remote, control) = (Arc::new(remote), Arc::new(Control::default()));
    let (engine, orders) = (Arc::downgrade(&remote), control.clone());
    let heeded: Vec<_> = Stop::CAUGHT
        .into_iter()
        .filter(|how| !is_ignored(how.signal()))
        .collect();
    on_signals(&heeded, move |how| {
        orders.stop(how);
        let (engine, (pong, answered)) = (engine.clone(), mpsc::channel());
        let _ =
            thread::Builder::new().spawn(move || pong.send(engine.upgrade().map(|it| it.ping())));
        if answered.recv_timeout(LAST_HOPE).is_err() {
            die_of(how.signal());
        }
    })?;
    let output = |stream, chunk: &[u8]| match stream {
        Stream::Stdout => Blocking(io::stdout()).write_all(chunk),
        Stream::Stderr => Blocking(io::stderr()).write_all(chunk),
    };
    let stdin = io::stdin().as_fd().try_clone_to_owned()?;
    remote.run(
        job,
        Streams {
            stdin,
            output: &output,
        },
        &control,
    )
}

fn on_signals(caught: &[Stop], react: impl FnMut(Stop) + Send + 'static) -> io::Result<()> {
    let signals = Listener::new(caught.iter().map(|how| how.signal()))?;
    let named = |signal| Stop::CAUGHT.into_iter().find(|how| how.signal() == signal);
    let watch = move || signals.filter_map(named).for_each(react);
    thread::Builder::new().spawn(watch).map(drop)
}
