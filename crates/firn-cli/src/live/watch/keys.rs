//! The view's few keys. crossterm's reader would install a signal handler of its own.

use std::io::{self, Read};
use std::time::Instant;

use firn_live::Answer;

use super::cursor::Step;
use super::{Event, Events};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Key {
    Move(Step),
    Answer(Answer),
    Quit,
}

const CTRL_C: &[u8] = b"\x03";
const CTRL_D: &[u8] = b"\x04";

/// The end of the input is as good as `q`.
pub(super) fn read(events: &Events) {
    let mut input = [0; 4096];
    loop {
        let key = match io::stdin().read(&mut input) {
            Ok(length @ 1..) => key(&input[..length]),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => None,
            _ => Some(Key::Quit),
        };
        let Some(key) = key else { continue };
        if events.send(Event::Pressed(key, Instant::now())).is_err() || key == Key::Quit {
            return;
        }
    }
}

/// A key counts only if it arrives alone, so text that was pasted here by mistake does nothing.
fn key(input: &[u8]) -> Option<Key> {
    Some(match input {
        b"k" | b"\x1b[A" | b"\x1bOA" => Key::Move(Step::Up),
        b"j" | b"\x1b[B" | b"\x1bOB" => Key::Move(Step::Down),
        b"a" => Key::Answer(Answer::Allow),
        b"r" => Key::Answer(Answer::Refuse),
        b"q" | CTRL_C | CTRL_D => Key::Quit,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pasted_text_is_no_key() {
        assert_eq!(key(b"a"), Some(Key::Answer(Answer::Allow)));
        for text in [&b"a few words"[..], b"aa", b"ja", b"\x1ba"] {
            assert_eq!(key(text), None);
        }
    }
}
