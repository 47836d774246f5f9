//! Evidence for and against a request, kept apart until the request is enforced.

use super::axes::Clause;
use crate::entry::{Entry, List};
use crate::origin::Origin;
use crate::verb::Verb;

/// An entry, and where it was written.
#[derive(Clone, Copy)]
pub(crate) struct Citation<'a> {
    pub list: List,
    pub entry: &'a Entry,
    pub origin: &'a Origin,
}

/// Why a layer speaks for a request.
#[derive(Clone, Copy)]
pub(crate) enum Ground<'a> {
    /// The layer omits the axis.
    Open,
    Entry(Citation<'a>),
    Verb(Verb, &'a Origin),
    Clause(Clause<'a>, &'a Origin),
    Floor,
    Scratch,
}

/// What a layer would have to list.
#[derive(Clone, Copy)]
pub(crate) enum Lack {
    Entry {
        layer: usize,
        list: List,
    },
    Verb {
        layer: usize,
        verb: Verb,
    },
    Connect {
        layer: usize,
    },
    Variable {
        layer: usize,
    },
    Secret {
        layer: usize,
    },
    /// No layer has a list of secrets, so none lends a login.
    Login,
}

impl Lack {
    pub(crate) fn layer(self) -> Option<usize> {
        match self {
            Self::Entry { layer, .. }
            | Self::Verb { layer, .. }
            | Self::Connect { layer }
            | Self::Variable { layer }
            | Self::Secret { layer } => Some(layer),
            Self::Login => None,
        }
    }
}

/// Why a layer speaks against a request.
#[derive(Clone, Copy)]
pub(crate) enum Objection<'a> {
    Entry(Citation<'a>),
    Offline(&'a Origin),
    Clause(Clause<'a>, &'a Origin),
}

/// The pair (for, against), each with its witnesses. A lack is never an objection, so joining can
/// mend the one and never the other.
pub(crate) struct Evidence<'a> {
    pub support: Result<Vec<Ground<'a>>, Vec<Lack>>,
    pub against: Vec<Objection<'a>>,
}

impl<'a> Evidence<'a> {
    /// What an empty stack says.
    pub(crate) fn unopposed() -> Self {
        Self {
            support: Ok(Vec::new()),
            against: Vec::new(),
        }
    }

    pub(crate) fn of(ground: Option<Ground<'a>>, otherwise: Lack) -> Self {
        let support = ground
            .map(|ground| vec![ground])
            .ok_or_else(|| vec![otherwise]);
        Self {
            support,
            against: Vec::new(),
        }
    }

    pub(crate) fn supporting(ground: Ground<'a>) -> Self {
        Self {
            support: Ok(vec![ground]),
            against: Vec::new(),
        }
    }

    pub(crate) fn objecting(against: Vec<Objection<'a>>) -> Self {
        Self {
            against,
            ..Self::unopposed()
        }
    }

    /// Stacking: (and, or).
    pub(crate) fn meet(mut self, other: Self) -> Self {
        self.against.extend(other.against);
        let support = match (self.support, other.support) {
            (Ok(ours), Ok(theirs)) => Ok([ours, theirs].concat()),
            (Err(ours), Err(theirs)) => Err([ours, theirs].concat()),
            (Err(lacks), Ok(_)) | (Ok(_), Err(lacks)) => Err(lacks),
        };
        Self {
            support,
            against: self.against,
        }
    }

    pub(crate) fn permits(&self) -> bool {
        self.support.is_ok() && self.against.is_empty()
    }
}
