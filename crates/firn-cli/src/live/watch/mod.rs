//! The screen of `firn watch`. Threads wait for keys, signals and runs, and one loop draws.

mod board;
mod cursor;
mod following;
mod keys;
mod screen;
mod view;

use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::{Duration, Instant};
use std::{io, thread};

use firn_live::{Answer, Entry, News, Registry, Subject};
use firn_process::Signal;
use firn_process::signals::Listener;

use self::board::{Asked, Board, Message};
use self::keys::Key;
use self::screen::Screen;
use super::survey::LiveRun;
use super::words;

/// A run that says more than this between two drawings has to wait.
const MOST_EVENTS: usize = 256;
/// Nothing announces that a run has been stopped, or has grown a minute older.
const REFRESH: Duration = Duration::from_secs(1);

enum Event {
    Pressed(Key, Instant),
    Signalled(Signal),
    Found(LiveRun),
    Heard(Entry, News),
    Lost(Entry),
    Said(Message),
}

type Events = SyncSender<Event>;

/// Gives the signal that ended it, if one did. The terminal is as it was by then.
pub(crate) fn until_told_to_end(registry: Registry) -> io::Result<Option<Signal>> {
    let (events, inbox) = sync_channel(MOST_EVENTS);
    let ending = [Signal::TERM, Signal::HUP, Signal::INT, Signal::QUIT];
    // A stop would leave the terminal raw, and runs waiting for somebody who is not there.
    let signals = Listener::new(ending.into_iter().chain([Signal::WINCH, Signal::TSTP]))?;
    let mut screen = Screen::take()?;
    in_background(&events, |events| {
        signals.for_each(|signal| drop(events.send(Event::Signalled(signal))));
    })?;
    in_background(&events, keys::read)?;
    in_background(&events, |events| following::all(registry, events))?;
    let mut board = Board::default();
    loop {
        let is_whole = screen.draw(|frame| view::draw(frame, &board))?;
        board.cursor.note_drawn(is_whole, Instant::now());
        for event in next_events(&inbox, &board) {
            match event {
                Event::Pressed(Key::Quit, _) => return Ok(None),
                Event::Pressed(Key::Move(step), _) => board.move_cursor(step),
                Event::Pressed(Key::Answer(answer), when) => {
                    if let Some(asked) = board.question_for(answer, when) {
                        in_background(&events, move |events| send(answer, &asked, events))?;
                    }
                }
                Event::Signalled(signal) if ending.contains(&signal) => return Ok(Some(signal)),
                Event::Signalled(_) => {}
                Event::Found(run) => board.add(run),
                Event::Heard(entry, news) => board.hear(&entry, news),
                Event::Lost(entry) => board.remove(&entry),
                Event::Said(message) => board.message = Some(message),
            }
        }
    }
}

/// None, if it is time to draw again anyway.
fn next_events(inbox: &Receiver<Event>, board: &Board) -> Vec<Event> {
    let refresh = (!board.runs.is_empty()).then_some(REFRESH);
    let timeout = board.cursor.time_to_settle().or(refresh);
    let first = inbox.recv_timeout(timeout.unwrap_or(Duration::MAX));
    let more = inbox.try_iter().take(MOST_EVENTS);
    first.into_iter().chain(more).collect()
}

fn in_background(events: &Events, work: impl FnOnce(&Events) + Send + 'static) -> io::Result<()> {
    let events = events.clone();
    let started = thread::Builder::new().spawn(move || work(&events));
    started.map(drop)
}

fn send(answer: Answer, Asked { entry, question }: &Asked, events: &Events) {
    let subject = Subject::Shown(question.number);
    let reply = entry.connect().and_then(|it| it.answer(answer, subject));
    let reply = reply.map_err(|reason| words::unreachable(&entry.id, &reason));
    let outcome = reply.and_then(|reply| words::reply(&entry.id, &reply));
    let message = outcome.map_or_else(Message::Trouble, Message::Success);
    let _ = events.send(Event::Said(message));
}
