//! What this crate's messages advise, for a front end to word.

use std::ffi::OsStr;
use std::fmt;

use crate::entry::List;
use crate::network::{Endpoint, HostRule};
use crate::secrets::Secret;
use crate::text::shell_word;
use crate::wording::Wording;

/// One more entry for the base, as a user would ask for it without writing a profile.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Addition {
    pub slot: Slot,
    /// A path, a name or a number, as one word of a shell.
    pub argument: String,
}

/// The part of a grant that an addition goes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    List(List),
    AllowedHost,
    DeniedHost,
    AllowedPort,
    PublishedPort,
    Secret,
    Seal,
    GitLogin,
    Ssh,
    /// It takes no argument.
    GitSigning,
    DroppedVariable,
    Seconds,
    Memory,
    Processes,
}

impl Slot {
    /// Its table and its key there. `secrets` is a list of its own.
    pub fn keys(self) -> (&'static str, Option<&'static str>) {
        match self {
            Self::List(list) => (list.table(), Some(list.key())),
            Self::AllowedHost | Self::AllowedPort => ("connect", Some("allow")),
            Self::DeniedHost => ("connect", Some("deny")),
            Self::PublishedPort => ("connect", Some("publish")),
            Self::Secret | Self::Seal | Self::GitLogin | Self::Ssh | Self::GitSigning => {
                ("secrets", None)
            }
            Self::DroppedVariable => ("env", Some("deny")),
            Self::Seconds => ("limits", Some("seconds")),
            Self::Memory => ("limits", Some("memory")),
            Self::Processes => ("limits", Some("processes")),
        }
    }
}

impl Addition {
    pub fn new(slot: Slot, argument: impl AsRef<OsStr>) -> Self {
        let argument = shell_word(argument);
        Self { slot, argument }
    }

    pub fn allowing(endpoint: &Endpoint) -> Self {
        match endpoint {
            Endpoint::Host(rule) => Self::of_host(Slot::AllowedHost, rule),
            Endpoint::Ports(ports) => Self::new(Slot::AllowedPort, ports.to_string()),
        }
    }

    pub fn of_host(slot: Slot, rule: &HostRule) -> Self {
        let argument = hosts_word(rule.to_string());
        Self { slot, argument }
    }

    pub fn of_secret(secret: &Secret) -> Self {
        match secret {
            Secret::Plain(name) => Self::new(Slot::Secret, name),
            Secret::Sealed { name, hosts } => {
                let hosts: Vec<_> = hosts.iter().map(HostRule::to_string).collect();
                Self {
                    slot: Slot::Seal,
                    argument: format!("{}={}", shell_word(name), hosts_word(hosts.join(","))),
                }
            }
            Secret::GitLogin(host) => Self::of_host(Slot::GitLogin, host),
            Secret::Ssh(host) => Self::of_host(Slot::Ssh, host),
            Secret::GitSigning => Self {
                slot: Slot::GitSigning,
                argument: String::new(),
            },
        }
    }
}

/// A shell would read only a wildcard or the brackets of an address as something else.
fn hosts_word(hosts: String) -> String {
    match hosts.contains(['*', '[']) {
        true => shell_word(hosts),
        false => hosts,
    }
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
    Advice::Add(Addition { slot, argument }) => match slot.keys() {
        (table, Some(key)) => format!("{argument} in {table}.{key}"),
        (list, None) if *slot == Slot::GitSigning => format!("{} in {list}", Secret::GitSigning),
        (list, None) => format!("{argument} in {list}"),
    },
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
