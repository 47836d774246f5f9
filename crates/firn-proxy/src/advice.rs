//! What this crate's messages advise, for a front end to word.

use std::fmt;

use firn_grant::internal::messages::Wording;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Advice {
    /// `HOST=ADDRESS`.
    Pin(String),
    /// Put this request to the user.
    Ask(String),
}

pub static WORDING: Wording<Advice> = Wording::new(|advice| match advice {
    Advice::Pin(pin) => format!("the pin {pin}"),
    Advice::Ask(request) => format!("the user can approve {request}"),
});

impl fmt::Display for Advice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&WORDING.of(self))
    }
}
