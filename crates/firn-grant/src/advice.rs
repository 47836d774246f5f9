//! What this crate's messages advise, for a front end to word.

use std::fmt;

use crate::entry::List;
use crate::wording::Wording;

/// One more member for a list of the base, as a user would ask for it without writing a profile.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Addition {
    pub list: List,
    /// A path or a program's name, as one word of a shell.
    pub argument: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Advice {
    Add(Addition),
    /// Make the addition, or extend the base with a profile that has `entry`.
    AddOrExtend {
        addition: Addition,
        entry: String,
    },
}

pub static WORDING: Wording<Advice> = Wording::new(|advice| match advice {
    Advice::Add(Addition { list, argument }) => {
        format!("{argument} in {}.{}", list.table(), list.key())
    }
    Advice::AddOrExtend { entry, .. } => format!("extend it with {entry}"),
});

impl fmt::Display for Advice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&WORDING.of(self))
    }
}

impl fmt::Display for Addition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Advice::Add(self.clone()).fmt(f)
    }
}
