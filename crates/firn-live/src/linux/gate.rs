//! Accepts connections, and lets through those that bring the proof.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::os::unix::net::{UnixListener, UnixStream};
use std::thread::sleep;
use std::time::{Duration, Instant};

use firn_grant::internal::recording::Identity;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::proof::{Challenge, TOKEN_LENGTH};
use super::protocol;

/// One more takes the place of the oldest, so holding connections open keeps nobody out.
const MOST_STRANGERS: usize = 32;
const TIME_FOR_PROOF: Duration = Duration::from_secs(10);
/// After a failure that may well repeat, such as a lack of descriptors.
const PAUSE: Duration = Duration::from_millis(50);

pub(super) struct Gate {
    listener: UnixListener,
    identity: Identity,
    /// Most runs never get a connection, and so never pay for one.
    challenge: Option<Challenge>,
    /// Oldest first.
    strangers: VecDeque<Stranger>,
}

struct Stranger {
    stream: UnixStream,
    deadline: Instant,
}

impl Gate {
    pub(super) fn new(listener: UnixListener, identity: Identity) -> Self {
        Self {
            listener,
            identity,
            challenge: None,
            strangers: VecDeque::new(),
        }
    }

    pub(super) fn admit(mut self, welcome: impl Fn(UnixStream)) {
        loop {
            if self.step(&welcome).is_err() {
                sleep(PAUSE);
            }
        }
    }

    fn step(&mut self, welcome: &impl Fn(UnixStream)) -> io::Result<()> {
        let (has_newcomer, have_spoken) = self.wait()?;
        let (now, strangers) = (Instant::now(), std::mem::take(&mut self.strangers));
        for (stranger, has_spoken) in strangers.into_iter().zip(have_spoken) {
            match has_spoken {
                true if self.brings_proof(&stranger.stream) => welcome(stranger.stream),
                false if now < stranger.deadline => self.strangers.push_back(stranger),
                _ => {}
            }
        }
        if has_newcomer { self.greet() } else { Ok(()) }
    }

    fn wait(&self) -> io::Result<(bool, Vec<bool>)> {
        let watch = |stranger| PollFd::new::<UnixStream>(stranger, PollFlags::IN);
        let mut watched = vec![PollFd::new(&self.listener, PollFlags::IN)];
        watched.extend(self.strangers.iter().map(|it| watch(&it.stream)));
        let left = |it: &Stranger| it.deadline.saturating_duration_since(Instant::now());
        let timeout = (self.strangers.front()).and_then(|it| Timespec::try_from(left(it)).ok());
        rustix::io::retry_on_intr(|| poll(&mut watched, timeout.as_ref()))?;
        let mut ready = watched.iter().map(|it| !it.revents().is_empty());
        Ok((ready.next() == Some(true), ready.collect()))
    }

    fn greet(&mut self) -> io::Result<()> {
        let challenge = match &mut self.challenge {
            Some(challenge) => challenge,
            none => none.insert(Challenge::new(self.identity)?),
        };
        let (stream, _) = self.listener.accept()?;
        stream.set_nonblocking(true)?;
        if protocol::send(&stream, &challenge.descriptor()).is_ok() {
            if self.strangers.len() == MOST_STRANGERS {
                self.strangers.pop_front();
            }
            let deadline = Instant::now() + TIME_FOR_PROOF;
            self.strangers.push_back(Stranger { stream, deadline });
        }
        Ok(())
    }

    /// A client writes the token at once, so it arrives whole.
    fn brings_proof(&self, mut stream: &UnixStream) -> bool {
        let mut offered = [0; TOKEN_LENGTH];
        stream.read_exact(&mut offered).is_ok()
            && (self.challenge.as_ref()).is_some_and(|it| it.is_met_by(&offered))
    }
}
