//! What this crate's messages advise, for a front end to word.

use std::fmt;

use firn_grant::internal::messages::Wording;

/// A rule of the network, as its user would state it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Advice {
    /// `HOST[:PORT]`, in a sentence about the rule.
    Host(String),
    /// The same, for the user to copy.
    AddHost(String),
    /// A port of this machine's loopback.
    Port(u16),
    /// `HOST=ADDRESS`.
    Pin(String),
    Publish(u16),
    /// All the kinds of rule that open something.
    AnyOpening,
}

pub static WORDING: Wording<Advice> = Wording::new(|advice| match advice {
    Advice::Host(rule) | Advice::AddHost(rule) => format!("the host {rule}"),
    Advice::Port(port) => format!("the local port {port}"),
    Advice::Pin(pin) => format!("the pin {pin}"),
    Advice::Publish(port) => format!("the published port {port}"),
    Advice::AnyOpening => "hosts, local ports and published ports".into(),
});

impl fmt::Display for Advice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&WORDING.of(self))
    }
}
