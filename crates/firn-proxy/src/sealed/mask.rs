//! Putting stand-ins in the place of their values, in an answer that arrives in pieces.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use firn_grant::internal::secrets::Seal;
use memchr::memmem::Finder;

/// Other text often ends with this few of a secret's first bytes.
const BY_CHANCE: usize = 3;

/// A secret, and the text of the same length that is shown for it. So no length in a message changes.
pub(crate) struct Disguise {
    secret: Finder<'static>,
    shown: Vec<u8>,
    /// How many bytes both start with.
    common: usize,
}

impl Disguise {
    pub(crate) fn new(secret: &[u8], shown: &[u8]) -> Option<Self> {
        (secret.len() == shown.len() && secret != shown).then(|| Self {
            secret: Finder::new(secret).into_owned(),
            shown: shown.to_vec(),
            common: secret.iter().zip(shown).take_while(|(a, b)| a == b).count(),
        })
    }

    /// For the value, and for what it is inside Base64 wherever it starts, as in another login.
    pub(crate) fn all_of(seal: &Seal) -> impl Iterator<Item = Self> {
        let (value, stand_in) = (seal.expose().as_bytes(), seal.stand_in().as_bytes());
        let encoded = move |skipped: usize| {
            let whole_groups = |text: &[u8]| {
                let groups = text.get(skipped..)?.as_chunks::<3>().0;
                (groups.len() >= 2).then(|| BASE64_STANDARD.encode(groups.as_flattened()))
            };
            Self::new(
                whole_groups(value)?.as_bytes(),
                whole_groups(stand_in)?.as_bytes(),
            )
        };
        let all = Self::new(value, stand_in)
            .into_iter()
            .chain((0..3).filter_map(encoded));
        all.filter(|_| seal.is_recognisable())
    }

    /// How many of the last bytes of `text` could be the start of the secret.
    fn begun_in(&self, text: &[u8]) -> usize {
        let secret = self.secret.needle();
        let tail = &text[text.len().saturating_sub(secret.len() - 1)..];
        let mut starts = memchr::memchr_iter(secret[0], tail).map(|start| &tail[start..]);
        starts
            .find(|rest| secret.starts_with(rest))
            .map_or(0, <[u8]>::len)
    }
}

/// Holds back only what could be the start of a secret.
#[derive(Clone)]
pub(crate) struct Mask {
    disguises: Arc<[Disguise]>,
    /// The end of what has arrived, as far as it could be such a start.
    tail: Bytes,
    /// How much of that has gone out.
    released: usize,
    is_telling: bool,
}

impl Mask {
    pub(crate) fn new(disguises: impl IntoIterator<Item = Disguise>) -> Self {
        Self {
            disguises: disguises.into_iter().collect(),
            tail: Bytes::new(),
            released: 0,
            is_telling: false,
        }
    }

    /// For a text that is whole. `None` if it has no secret.
    pub(crate) fn hide(&self, text: &[u8]) -> Option<Vec<u8>> {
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

    /// Whether it has a secret in any case, as a header's name would.
    pub(crate) fn is_in_name(&self, lower_case: &str) -> bool {
        self.disguises.iter().any(|Disguise { secret, .. }| {
            let mut parts = lower_case.as_bytes().windows(secret.needle().len());
            parts.any(|part| part.eq_ignore_ascii_case(secret.needle()))
        })
    }

    /// Takes the next piece, and gives what may go out now.
    pub(crate) fn push(&mut self, piece: Bytes) -> Bytes {
        let text = match self.tail.is_empty() {
            true => piece,
            false => [&self.tail[..], &piece].concat().into(),
        };
        let text = self.hide(&text).map_or(text, Bytes::from);
        let (mut begun, mut held) = (0, 0);
        for disguise in &*self.disguises {
            let length = disguise.begun_in(&text);
            begun = begun.max(length);
            held = held.max(length.saturating_sub(disguise.common));
        }
        self.is_telling = held > BY_CHANCE;
        let (start, end) = (self.released, self.released.max(text.len() - held));
        self.tail = text.slice(text.len() - begun..);
        self.released = begun - (text.len() - end);
        text.slice(start..end)
    }

    pub(crate) fn is_holding(&self) -> bool {
        self.released < self.tail.len()
    }

    /// Whether what it holds is too much to be chance, and must wait however long the rest takes.
    pub(crate) fn must_wait(&self) -> bool {
        self.is_telling
    }

    /// Gives up what it holds. If a secret does follow, the rest of that is still hidden.
    pub(crate) fn release(&mut self) -> Bytes {
        let start = std::mem::replace(&mut self.released, self.tail.len());
        self.tail.slice(start..)
    }
}
