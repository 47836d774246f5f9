//! Taking a value out of an environment, and keeping it with the stack that seals it.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::sync::Arc;

use bstr::{ByteSlice, ByteVec};

use super::Secret;
use super::stand_in::FEWEST;
use crate::stack::GrantStack;
use crate::text::escaped;
use crate::warning::Warning;

/// Servers refuse a longer header.
const LONGEST: usize = 16 * 1024;

/// A value that can stand in a header, and what programs see in its place.
#[derive(PartialEq, Eq)]
pub struct Seal {
    name: String,
    value: String,
    stand_in: String,
    /// How many layers lay outside the value. They have no say on it.
    pub(super) outer: usize,
}

/// It never holds the value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SealError {
    #[error("cannot seal {}, as it is not set; set it in firn's own environment, or drop that secret", escaped(.0))]
    Unset(String),
    #[error("cannot seal {}, as {}", escaped(.0), .1)]
    Unfit(String, &'static str),
    #[error("cannot draw a stand-in: {0}")]
    Random(getrandom::Error),
}

impl Seal {
    pub fn name(&self) -> &str {
        &self.name
    }

    /// For the proxy alone.
    pub fn expose(&self) -> &str {
        &self.value
    }

    pub fn stand_in(&self) -> &str {
        &self.stand_in
    }

    /// Whoever wrote a deeper layer may have chosen its value, and must not learn this one.
    pub fn depth(&self) -> usize {
        self.outer
    }

    /// Whether the value is long enough to be told from other text. Its stand-in is then as long.
    pub fn is_recognisable(&self) -> bool {
        self.value.len() >= FEWEST
    }

    /// `text` with the stand-in for each copy of the value, if it has one.
    fn hide_in(&self, text: &OsStr) -> Option<OsString> {
        let bytes = text.as_encoded_bytes();
        let is_there = self.is_recognisable() && bytes.contains_str(&self.value);
        is_there.then(|| {
            bytes
                .replace(&self.value, &self.stand_in)
                .into_os_string_lossy()
        })
    }
}

impl fmt::Debug for Seal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Seal({})", self.name)
    }
}

fn fit_for_a_header(value: &OsStr) -> Result<&str, &'static str> {
    let Some(text) = value.to_str() else {
        return Err("it is not UTF-8; set it to the credential as text");
    };
    Err(match text {
        "" => "it is empty; set it to the credential",
        _ if text.len() > LONGEST => {
            "it is longer than the 16 KiB that a header can hold; set it to the credential alone"
        }
        _ if text.contains(char::is_control) => {
            "it has a line break or another control character, which no header can hold; remove that, as `tr -d '\\r\\n'` does"
        }
        _ if text.trim_matches([' ', '\u{feff}']) != text => {
            "it has a space or a byte order mark at one end, which is no part of a header; remove that"
        }
        _ => return Ok(text),
    })
}

#[doc(hidden)]
impl GrantStack {
    /// A seal for any credential, with this run's stand-in for it.
    pub fn seal(&self, name: &str, value: &OsStr) -> Result<Seal, SealError> {
        let value = fit_for_a_header(value).map_err(|why| SealError::Unfit(name.into(), why))?;
        let stand_in = self.content().stand_ins.of(name, value);
        Ok(Seal {
            name: name.into(),
            value: value.into(),
            stand_in: stand_in.map_err(SealError::Random)?,
            outer: 0,
        })
    }

    /// This stack, holding the values that the layers inside the first `outer` seal. `variable`
    /// gives the environment as it is outside those layers.
    pub fn sealing(
        &self,
        outer: usize,
        variable: impl Fn(&str) -> Option<OsString>,
    ) -> Result<(Self, Vec<Warning>), SealError> {
        let (mut added, mut warnings) = (Vec::new(), Vec::new());
        for name in self.names_sealed_inside(outer) {
            let Some(value) = variable(name) else {
                match self.variables().reaches(name) {
                    true => return Err(SealError::Unset(name.into())),
                    // An outer layer withholds it, which is a doubt of its own.
                    false => continue,
                }
            };
            if self.stands_in(name, &value) {
                continue;
            }
            let seal = self.seal(name, &value)?;
            if !seal.is_recognisable() {
                warnings.push(Warning::new(format!(
                    "{} has fewer than {FEWEST} characters, so firn cannot hide it in a host's answer",
                    escaped(name)
                )));
            }
            added.push(Arc::new(Seal { outer, ..seal }));
        }
        Ok(match added.is_empty() {
            true => (self.clone(), warnings),
            false => (self.derived(|it| it.seals.extend(added)), warnings),
        })
    }

    /// Turns the environment outside the layers inside the first `outer` into that within them.
    pub fn narrow_environment(&self, outer: usize, variables: &mut BTreeMap<OsString, OsString>) {
        let rules = self.variables();
        variables.retain(|name, _| rules.reaches_inside(outer, &name.to_string_lossy()));
        self.hide_values(outer, variables);
    }

    /// Puts stand-ins in the place of the values that the layers inside the first `outer` seal.
    pub fn hide_values(&self, outer: usize, variables: &mut BTreeMap<OsString, OsString>) {
        for seal in self.seals().iter().filter(|seal| seal.outer >= outer) {
            for (name, value) in variables.iter_mut() {
                let is_its_own = *name == *seal.name && *value == *seal.value;
                let hidden = match is_its_own {
                    true => Some(seal.stand_in.clone().into()),
                    // A variable that is sealed too keeps its value for its own seal.
                    false if self.holds(name, value) => None,
                    false => seal.hide_in(value),
                };
                if let Some(hidden) = hidden {
                    *value = hidden;
                }
            }
        }
        for name in self.names_sealed_inside(outer) {
            let value = variables.get(OsStr::new(name));
            if value.is_some_and(|value| !self.stands_in(name, value)) {
                variables.remove(OsStr::new(name));
            }
        }
    }

    /// `text` with the stand-in for each sealed value in it.
    pub fn without_values(&self, text: &OsStr) -> OsString {
        self.without_inner_values(0, text)
    }

    /// The same, for what the layers inside the first `outer` seal. Whoever wrote those layers
    /// could otherwise test guesses at the other values.
    pub fn without_inner_values(&self, outer: usize, text: &OsStr) -> OsString {
        let seals = self.seals().iter().filter(|seal| seal.outer >= outer);
        seals.fold(text.to_owned(), |text, seal| {
            seal.hide_in(&text).unwrap_or(text)
        })
    }

    /// The reverse, for a firn that leaves the sealing to the one around it.
    pub fn with_values(&self, text: &OsStr) -> OsString {
        self.seals()
            .iter()
            .rev()
            .fold(text.to_owned(), |text, seal| {
                let bytes = text.as_encoded_bytes();
                match bytes.contains_str(&seal.stand_in) {
                    true => bytes
                        .replace(&seal.stand_in, &seal.value)
                        .into_os_string_lossy(),
                    false => text,
                }
            })
    }

    /// Each that was made for this stack or for one beneath it.
    pub fn seals(&self) -> &[Arc<Seal>] {
        &self.content().seals
    }

    fn holds(&self, name: &OsStr, value: &OsStr) -> bool {
        let mut seals = self.seals().iter();
        seals.any(|seal| *name == *seal.name && *value == *seal.value)
    }

    fn stands_in(&self, name: &str, value: &OsStr) -> bool {
        let mut seals = self.seals().iter();
        seals.any(|seal| seal.name == name && *value == *seal.stand_in)
    }

    /// The variables that those layers let through, but only as stand-ins.
    pub fn names_sealed_inside(&self, outer: usize) -> BTreeSet<&str> {
        let secrets = (self.content().policies().skip(outer)).flat_map(|it| it.secrets());
        let sealed = secrets.filter(|(secret, _)| matches!(secret, Secret::Sealed { .. }));
        let mut names: BTreeSet<_> = sealed.filter_map(|(it, _)| it.variable()).collect();
        if !names.is_empty() {
            let rules = self.variables();
            names.retain(|name| rules.seals_inside(outer, name));
        }
        names
    }
}
