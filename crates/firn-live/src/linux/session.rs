//! Carries out the order of one client that has brought the proof.

use std::io::{self, BufReader};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, PoisonError};
use std::thread;
use std::time::Duration;

use rustix::process::{Signal, getpid, kill_process};

use super::protocol::{Answer, News, Order, Reading, Reply, Status, VERSION, receive, send};
use crate::run::{Stage, State};
use crate::{Question, Run, Subject, locked};

const MOST_SESSIONS: usize = 64;
const TIME_FOR_ORDER: Duration = Duration::from_secs(10);
/// A desk does not announce its questions, so it is asked this often while somebody watches.
const DESK_INTERVAL: Duration = Duration::from_millis(100);

static SESSIONS: AtomicUsize = AtomicUsize::new(0);

/// Counts one for as long as it is kept.
struct Counted<'a>(&'a AtomicUsize);

impl<'a> Counted<'a> {
    fn new(count: &'a AtomicUsize) -> Self {
        count.fetch_add(1, SeqCst);
        Self(count)
    }
}

impl Drop for Counted<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, SeqCst);
    }
}

/// The new thread inherits this one's blocked signals.
pub(super) fn begin(run: &Arc<Run>, client: UnixStream) {
    if SESSIONS.load(SeqCst) < MOST_SESSIONS {
        let (run, counted) = (run.clone(), Counted::new(&SESSIONS));
        let _ = thread::Builder::new().spawn(move || {
            // A failure is the client's to report, as the terminal may not be firn's.
            let _ = serve(&run, &client);
            drop(counted);
        });
    }
}

fn serve(run: &Run, client: &UnixStream) -> io::Result<()> {
    client.set_nonblocking(false)?;
    client.set_read_timeout(Some(TIME_FOR_ORDER))?;
    send(client, &VERSION)?;
    let order = receive(&mut BufReader::new(client))?;
    client.set_read_timeout(None)?;
    match order {
        Order::Describe => send(client, &status(run)),
        Order::Answer(answer, subject) => send(client, &reply(run, answer, &subject)),
        Order::Read(reading) => feed_until_hang_up(run, client, reading),
        Order::Stop => {
            send(client, &())?;
            // The second is passed on too, and wakes a program that was stopped alone.
            kill_process(getpid(), Signal::TERM)?;
            kill_process(getpid(), Signal::CONT)?;
            await_hang_up(client);
            Ok(())
        }
    }
}

fn status(run: &Run) -> Status {
    Status {
        about: run.about.clone(),
        started: run.started,
        pending: pending(run),
    }
}

fn pending(run: &Run) -> Vec<Question> {
    run.desk.as_ref().map_or_else(Vec::new, |it| it.pending())
}

fn reply(run: &Run, answer: Answer, subject: &Subject) -> Reply {
    let outcome = match (&run.desk, answer) {
        (None, _) => return Reply::DoesNotAsk,
        (Some(desk), Answer::Allow) => desk.allow(subject),
        (Some(desk), Answer::Refuse) => desk.refuse(subject),
    };
    outcome.map_or_else(Reply::Declined, Reply::Done)
}

fn await_hang_up(mut client: &UnixStream) {
    let _ = io::copy(&mut client, &mut io::sink());
}

/// Another thread does the writing, so that a watcher stops counting the moment it leaves.
fn feed_until_hang_up(run: &Run, client: &UnixStream, reading: Reading) -> io::Result<()> {
    let has_left = AtomicBool::new(false);
    thread::scope(|scope| {
        let watching = (reading == Reading::Watching).then(|| Counted::new(&run.watchers));
        thread::Builder::new().spawn_scoped(scope, || {
            change(run, |state| state.readers += 1);
            let _ = feed(run, client, reading, &has_left);
            let _ = client.shutdown(Shutdown::Both);
            change(run, |state| state.readers -= 1);
        })?;
        await_hang_up(client);
        drop(watching);
        change(run, |_| has_left.store(true, SeqCst));
        Ok(())
    })
}

fn change(run: &Run, how: impl FnOnce(&mut State)) {
    how(&mut locked(&run.state));
    run.state_changed.notify_all();
}

fn feed(run: &Run, client: &UnixStream, reading: Reading, has_left: &AtomicBool) -> io::Result<()> {
    let (mut position, mut told) = (0, None);
    let patience = match reading {
        Reading::Watching if run.desk.is_some() => DESK_INTERVAL,
        _ => Duration::MAX,
    };
    let is_over = |state: &State| state.stage == Stage::Ended || has_left.load(SeqCst);
    loop {
        let state = locked(&run.state);
        let (lines, is_last) = (state.log.since(position), is_over(&state));
        position = state.log.end();
        drop(state);
        for logged in lines.iter().filter_map(|line| Option::clone(line)) {
            send(client, &News::Logged(logged))?;
        }
        if is_last || reading == Reading::Log {
            return Ok(());
        }
        if reading == Reading::Watching {
            let now = pending(run);
            if told.as_ref() != Some(&now) {
                send(client, &News::Pending(now.clone()))?;
                told = Some(now);
            }
        }
        let is_idle = |state: &mut State| state.log.end() == position && !is_over(state);
        let waited = (run.state_changed).wait_timeout_while(locked(&run.state), patience, is_idle);
        drop(waited.unwrap_or_else(PoisonError::into_inner));
    }
}
