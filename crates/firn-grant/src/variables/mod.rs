//! Which of firn's variables a program gets, as `env` and `secrets` decide.

mod credentials;
mod loader;
mod wildcard;

use std::collections::BTreeSet;
use std::ffi::OsStr;

use serde::{Deserialize, Serialize};

pub use credentials::looks_like_credential;
pub use wildcard::Wildcard;
pub(crate) use wildcard::{around_stars, check_name, matches as wildcard_matches};

use crate::policy::Policy;

/// What passes any `env` table, unless it is denied. `docs/environment.md` lists these too.
#[rustfmt::skip]
pub(crate) const FLOOR: [&str; 19] = [
    "PATH", "HOME", "USER", "LOGNAME", "SHELL", "PWD", "TMPDIR",
    "TERM", "TERMINFO", "COLORTERM", "NO_COLOR", "COLUMNS", "LINES",
    "LANG", "LANGUAGE", "LC_*", "LOCALE_ARCHIVE", "TZ", "TZDIR",
];

/// What a stack says of variables.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Variables(Vec<LayerRules>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct LayerRules {
    /// `None` if the layer leaves `env` open.
    allow: Option<Vec<Wildcard>>,
    deny: Vec<Wildcard>,
    /// Whether it withholds the credentials that it does not name.
    lists_secrets: bool,
    plain: BTreeSet<String>,
    sealed: BTreeSet<String>,
    is_restrictive: bool,
}

/// What one layer says of one variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Passage {
    /// The layer has nothing to say.
    Open,
    Floor,
    Allowed,
    Secret,
    /// Only its stand-in passes.
    Sealed,
    Denied,
    /// Its `env` does not allow it.
    Unlisted,
    /// It looks like a credential or is a search path of the loader's, and is not among the secrets.
    Withheld,
}

impl Passage {
    fn is_open(self) -> bool {
        !matches!(self, Self::Denied | Self::Unlisted | Self::Withheld)
    }
}

impl Variables {
    pub(crate) fn of<'a>(policies: impl Iterator<Item = &'a Policy>) -> Self {
        let rules = |policy: &Policy| {
            let tables = || policy.environments().map(|(table, _)| table);
            let allow = || tables().flat_map(|table| table.allow.clone()).collect();
            let names = |is_sealed: bool| {
                let secrets = policy.secrets().filter(|(it, _)| it.is_lent() == is_sealed);
                let names = secrets.filter_map(|(it, _)| it.variable());
                names.map(str::to_owned).collect()
            };
            LayerRules {
                allow: policy.writes_env().then(allow),
                deny: tables().flat_map(|table| table.deny.clone()).collect(),
                lists_secrets: policy.lists_secrets(),
                plain: names(false),
                sealed: names(true),
                is_restrictive: policy.is_restrictive(),
            }
        };
        Self(policies.map(rules).collect())
    }

    /// Whether programs get its value.
    pub fn passes(&self, name: &OsStr) -> bool {
        let name = name.to_string_lossy();
        let mut passages = self.passages(&name);
        passages.all(|it| it.is_open() && it != Passage::Sealed)
    }

    /// Whether programs get its value or a stand-in.
    pub fn reaches(&self, name: &str) -> bool {
        self.reaches_inside(0, name)
    }

    /// Whether it is one of the loader's that no program gets, even if its launcher sets it.
    pub fn keeps_from_loader(&self, name: &OsStr) -> bool {
        loader::steers_the_loader(name)
            && self.0.iter().any(|layer| layer.is_restrictive)
            && !(name.to_str().is_some_and(loader::is_search_path) && self.passes(name))
    }

    /// Whether a layer names it in `deny`. Such a variable is not even set by firn.
    pub fn denies(&self, name: &str) -> bool {
        let mut denied = self.0.iter().flat_map(|layer| &layer.deny);
        denied.any(|it| it.matches(name))
    }

    /// Asks only the layers inside the first `outer`.
    pub(crate) fn reaches_inside(&self, outer: usize, name: &str) -> bool {
        self.passages(name).skip(outer).all(Passage::is_open)
    }

    /// Whether the layers inside the first `outer` let its stand-in through, and not its value.
    pub fn seals_inside(&self, outer: usize, name: &str) -> bool {
        let mut passages = self.passages(name).skip(outer);
        passages.any(|it| it == Passage::Sealed) && self.reaches_inside(outer, name)
    }

    /// One for each layer, outermost first.
    pub(crate) fn passages(&self, name: &str) -> impl Iterator<Item = Passage> {
        let (mut is_vouched_for, mut is_restricted) = (false, false);
        // Whatever its name, it is one from the first layer that seals it.
        let mut is_known_credential = false;
        let is_search_path = loader::is_search_path(name);
        self.0.iter().map(move |layer| {
            let any_matches = |list: &[Wildcard]| list.iter().any(|it| it.matches(name));
            let (is_plain, is_sealed) = (layer.plain.contains(name), layer.sealed.contains(name));
            is_vouched_for |= is_plain || is_sealed;
            is_known_credential |= is_sealed;
            // `env` alone passes no credential: this layer or one around it must name it.
            let needs_naming = layer.lists_secrets || (layer.allow.is_some() && !is_vouched_for);
            let is_first_to_restrict = layer.is_restrictive && !is_restricted;
            is_restricted |= layer.is_restrictive;
            match &layer.allow {
                _ if any_matches(&layer.deny) => Passage::Denied,
                _ if is_plain => Passage::Secret,
                _ if is_sealed => Passage::Sealed,
                _ if needs_naming && (is_known_credential || looks_like_credential(name)) => {
                    Passage::Withheld
                }
                _ if is_search_path
                    && (needs_naming || (is_first_to_restrict && !is_vouched_for)) =>
                {
                    Passage::Withheld
                }
                None => Passage::Open,
                Some(allowed) if any_matches(allowed) => Passage::Allowed,
                Some(_) if FLOOR.iter().any(|it| wildcard::matches(it, name)) => Passage::Floor,
                Some(_) => Passage::Unlisted,
            }
        })
    }
}
