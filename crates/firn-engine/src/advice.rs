//! What this crate's messages advise, for a front end to word.

use std::fmt;

use firn_grant::internal::messages::Wording;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Advice {
    /// Names what serves the protocol.
    Server,
    /// Names what speaks to a server.
    Client,
    /// Names what passes a variable on.
    KeepVariable,
    /// Names what a user answers a question with.
    Answer,
}

pub static WORDING: Wording<Advice> = Wording::new(|advice| match advice {
    Advice::Server => "an engine".into(),
    Advice::Client => "a client".into(),
    Advice::Answer => "an approval".into(),
    Advice::KeepVariable => "to keep it".into(),
});

impl fmt::Display for Advice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&WORDING.of(self))
    }
}
