//! What this crate's messages advise, for a front end to word.

use std::fmt;

use firn_grant::internal::messages::Wording;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Advice {
    /// Find the names of the built-in profiles.
    ListBuiltIns,
}

pub static WORDING: Wording<Advice> = Wording::new(|advice| match advice {
    Advice::ListBuiltIns => "the host's library says which there are".into(),
});

impl fmt::Display for Advice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&WORDING.of(self))
    }
}
