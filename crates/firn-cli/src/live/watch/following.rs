//! Finds runs as they start, and passes on what each of them says.

use std::collections::BTreeSet;
use std::os::fd::OwnedFd;
use std::thread::sleep;
use std::time::Duration;

use firn_live::{Entry, Reading, Registry, Unreachable};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::inotify::{self, CreateFlags, WatchFlags};

use super::board::Message;
use super::{Event, Events, in_background};
use crate::live::survey::LiveRun;
use crate::live::words;

/// For a run that cannot be followed now, and for a directory that inotify cannot watch.
const RETRY: Duration = Duration::from_secs(1);

pub(super) fn all(registry: Registry, events: &Events) {
    let changes = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok();
    let mut followed = BTreeSet::new();
    loop {
        // Each time, as the directory may have been made anew.
        let wanted = WatchFlags::CREATE | WatchFlags::DELETE_SELF | WatchFlags::MOVE_SELF;
        let is_watched =
            |it: &&OwnedFd| inotify::add_watch(it, registry.directory(), wanted).is_ok();
        let changes = changes.as_ref().filter(is_watched);
        match registry.entries() {
            Ok(entries) => {
                let is_followed = |entry: &Entry| {
                    let own = entry.clone();
                    followed.contains(entry)
                        || in_background(events, move |events| one(&own, events)).is_ok()
                };
                followed = entries.into_iter().filter(is_followed).collect();
            }
            Err(error) => complain(events, format!("cannot list the live runs: {error}")),
        }
        changes.map_or_else(|| sleep(RETRY), await_change);
    }
}

/// A run's socket keeps its directory in use, so the removal of that may be announced late.
fn await_change(changes: &OwnedFd) {
    let timeout = Timespec::try_from(RETRY * 5).ok();
    let _ = poll(&mut [PollFd::new(changes, PollFlags::IN)], timeout.as_ref());
    while rustix::io::read(changes, &mut [0; 4096]).is_ok() {}
}

fn one(entry: &Entry, events: &Events) {
    loop {
        let outcome = LiveRun::at(entry).and_then(|run| {
            let (process, answers) = (run.process, run.status().is_some());
            let _ = events.send(Event::Found(run));
            if answers {
                pass_on_news(entry, events)?;
                return Err(Unreachable::Ended);
            }
            // Each try would stay in its queue of connections.
            while process.is_stopped() {
                sleep(RETRY);
            }
            Ok(())
        });
        match outcome {
            Err(Unreachable::Ended | Unreachable::LockedOut) => break,
            Ok(()) | Err(Unreachable::Silent { .. }) => {}
            Err(reason) => complain(events, words::unreachable(&entry.id, &reason)),
        }
        sleep(RETRY);
    }
    let _ = events.send(Event::Lost(entry.clone()));
}

fn pass_on_news(entry: &Entry, events: &Events) -> Result<(), Unreachable> {
    for news in entry.connect()?.read(Reading::Watching)? {
        let _ = events.send(Event::Heard(entry.clone(), news?));
    }
    Ok(())
}

fn complain(events: &Events, text: String) {
    let _ = events.send(Event::Said(Message::Trouble(text)));
}
