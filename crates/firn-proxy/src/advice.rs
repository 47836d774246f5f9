//! What this crate's messages advise, for a front end to word.

use std::fmt;

use firn_grant::internal::messages::Wording;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Advice {
    /// `HOST=ADDRESS`.
    Pin(String),
}

pub static WORDING: Wording<Advice> = Wording::new(|Advice::Pin(pin)| format!("the pin {pin}"));

impl fmt::Display for Advice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&WORDING.of(self))
    }
}
