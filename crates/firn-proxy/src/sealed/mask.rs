//! Putting stand-ins in the place of their values, in an answer that arrives in pieces.
//!
//! A value may be cut between two pieces, so the end of one is sometimes held back. That choice
//! never depends on the value: a program could otherwise have a host repeat its guesses, and learn
//! the value byte by byte from where the pieces end.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use firn_grant::internal::secrets::Seal;
use memchr::memmem::{self, Finder};

/// A public start of this length tells a value from other text.
const SHORTEST_PREFIX: usize = 3;
/// Ordinary text often ends in a word that is shorter than this.
const LONG_WORD: usize = 8;
const FOR_A_SHORT_WORD: Duration = Duration::from_millis(100);
const FOR_A_LIKELY_VALUE: Duration = Duration::from_secs(2);

/// A secret, and the text of the same length that is shown for it. So no length in a message changes.
pub(super) struct Disguise {
    secret: Finder<'static>,
    shown: Vec<u8>,
    /// How many bytes both start with, which the program therefore knows.
    common: usize,
    is_worth_a_wait: bool,
    depth: usize,
}

impl Disguise {
    pub(super) fn new(secret: &[u8], shown: &[u8]) -> Option<Self> {
        (secret.len() == shown.len() && secret != shown).then(|| Self {
            secret: Finder::new(secret).into_owned(),
            shown: shown.to_vec(),
            common: secret.iter().zip(shown).take_while(|(a, b)| a == b).count(),
            is_worth_a_wait: true,
            depth: 0,
        })
    }

    /// For a secret that is made from a seal with this [`Seal::depth`].
    pub(super) fn at(self, depth: usize) -> Self {
        Self { depth, ..self }
    }

    /// For the value, and for what it is inside Base64 wherever it starts, as in another login.
    pub(super) fn all_of(seal: &Seal) -> impl Iterator<Item = Self> {
        let (value, stand_in) = (seal.expose().as_bytes(), seal.stand_in().as_bytes());
        let encoded = move |skipped: usize| {
            let whole_groups = |text: &[u8]| {
                let groups = text.get(skipped..)?.as_chunks::<3>().0;
                (groups.len() >= 2).then(|| BASE64_STANDARD.encode(groups.as_flattened()))
            };
            let encoded = Self::new(
                whole_groups(value)?.as_bytes(),
                whole_groups(stand_in)?.as_bytes(),
            )?;
            Some(Self {
                is_worth_a_wait: false,
                ..encoded
            })
        };
        let all = Self::new(value, stand_in)
            .into_iter()
            .chain((0..3).filter_map(encoded));
        all.filter(|_| seal.is_recognisable())
            .map(|it| it.at(seal.depth()))
    }

    /// How many of the last bytes of `word` could be a secret part of it, and how long they may wait.
    fn suspects_in(&self, word: &[u8]) -> (usize, Duration) {
        let word = &word[word.len().saturating_sub(self.shown.len() - 1)..];
        if self.common >= SHORTEST_PREFIX {
            let start = memmem::find(word, &self.shown[..self.common]);
            return start.map_or((0, Duration::ZERO), |it| {
                (word.len() - it - self.common, FOR_A_LIKELY_VALUE)
            });
        }
        match word.len() {
            short @ ..LONG_WORD => (short, FOR_A_SHORT_WORD),
            long => (long, FOR_A_LIKELY_VALUE),
        }
    }
}

fn is_usual_in_a_token(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-_.+/=~:".contains(&byte)
}

/// A stage for each depth, outermost first. An inner value may be a part of an outer one, and
/// hiding that part first would leave the rest to be seen.
#[derive(Clone)]
pub(super) struct Mask(Vec<Stage>);

impl Mask {
    pub(super) fn new(disguises: impl IntoIterator<Item = Disguise>) -> Self {
        let mut by_depth = BTreeMap::<_, Vec<_>>::new();
        for disguise in disguises {
            by_depth.entry(disguise.depth).or_default().push(disguise);
        }
        Self(by_depth.into_values().map(Stage::new).collect())
    }

    /// For a text that is whole. `None` if it has no secret.
    pub(super) fn hide(&self, text: &[u8]) -> Option<Vec<u8>> {
        self.0.iter().fold(None, |hidden, stage| {
            stage.hide(hidden.as_deref().unwrap_or(text)).or(hidden)
        })
    }

    /// Whether it has a secret in any case, as a header's name would.
    pub(super) fn is_in_name(&self, name: &str) -> bool {
        let mut disguises = self.0.iter().flat_map(|stage| &*stage.disguises);
        disguises.any(|Disguise { secret, .. }| {
            let mut parts = name.as_bytes().windows(secret.needle().len());
            parts.any(|part| part.eq_ignore_ascii_case(secret.needle()))
        })
    }

    /// Takes the next piece, and gives what may go out now.
    pub(super) fn push(&mut self, piece: Bytes) -> Bytes {
        self.0
            .iter_mut()
            .fold(piece, |piece, stage| stage.push(piece))
    }

    /// How long what it holds may wait for the next piece. `None` if it holds nothing.
    pub(super) fn patience(&self) -> Option<Duration> {
        self.0.iter().filter_map(Stage::patience).max()
    }

    /// Gives up what it holds. If a secret does follow, the rest of that is still hidden.
    pub(super) fn release(&mut self) -> Bytes {
        self.0.iter_mut().fold(Bytes::new(), |piece, stage| {
            [stage.push(piece), stage.release()].concat().into()
        })
    }
}

#[derive(Clone)]
struct Stage {
    disguises: Arc<[Disguise]>,
    /// Which bytes a secret may have.
    is_in_word: fn(u8) -> bool,
    longest: usize,
    /// The last word of what has arrived, as far as a secret could have begun in it.
    tail: Bytes,
    /// How much of that has gone out.
    released: usize,
    patience: Duration,
}

impl Stage {
    fn new(disguises: Vec<Disguise>) -> Self {
        let disguises: Arc<[Disguise]> = disguises.into();
        let secrets = || disguises.iter().map(|it| it.secret.needle());
        Self {
            is_in_word: match secrets().flatten().copied().all(is_usual_in_a_token) {
                true => is_usual_in_a_token,
                false => |byte| !byte.is_ascii_control(),
            },
            longest: secrets().map(<[u8]>::len).max().unwrap_or(0),
            disguises,
            tail: Bytes::new(),
            released: 0,
            patience: Duration::ZERO,
        }
    }

    fn hide(&self, text: &[u8]) -> Option<Vec<u8>> {
        let mut hidden: Option<Vec<u8>> = None;
        for Disguise { secret, shown, .. } in &*self.disguises {
            let mut from = 0;
            while let Some(found) = secret.find(&hidden.as_deref().unwrap_or(text)[from..]) {
                let place = from + found..from + found + shown.len();
                from = place.end;
                hidden.get_or_insert_with(|| text.to_vec())[place].copy_from_slice(shown);
            }
        }
        hidden
    }

    fn push(&mut self, piece: Bytes) -> Bytes {
        let text = match self.tail.is_empty() {
            true => piece,
            false => [&self.tail[..], &piece].concat().into(),
        };
        let text = self.hide(&text).map_or(text, Bytes::from);
        let last = text.iter().rev().take(self.longest.saturating_sub(1));
        self.tail =
            text.slice(text.len() - last.take_while(|it| (self.is_in_word)(**it)).count()..);
        let awaited = self.disguises.iter().filter(|it| it.is_worth_a_wait);
        let suspects = awaited.map(|it| it.suspects_in(&self.tail));
        let held;
        (held, self.patience) =
            suspects.fold((0, Duration::ZERO), |a, b| (a.0.max(b.0), a.1.max(b.1)));
        let (start, end) = (self.released, self.released.max(text.len() - held));
        self.released = self.tail.len() - (text.len() - end);
        text.slice(start..end)
    }

    fn patience(&self) -> Option<Duration> {
        (self.released < self.tail.len()).then_some(self.patience)
    }

    fn release(&mut self) -> Bytes {
        let start = std::mem::replace(&mut self.released, self.tail.len());
        self.tail.slice(start..)
    }
}
