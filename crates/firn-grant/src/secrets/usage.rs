//! One use of a credential that the program does not hold.

use std::fmt;

use super::Secret;
use super::entry::name_and_hosts;
use crate::complaint::Complaint;
use crate::network::{Destination, HostRule};
use crate::text::escaped;

pub const HTTPS_PORT: u16 = 443;
pub const SSH_PORT: u16 = 22;
pub const AGENT_VARIABLE: &str = "SSH_AUTH_SOCK";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum SecretUse {
    /// Have this variable's value sent there.
    Sealed(String, Destination),
    GitLogin(Destination),
    Ssh(Destination),
    GitSigning,
}

impl SecretUse {
    /// Reads the two parts of its display.
    pub fn read(kind: &str, object: &str) -> Result<Self, Complaint> {
        Ok(match kind {
            "git-signing" => Self::GitSigning,
            "git-login" => Self::GitLogin(Destination::parse(object, HTTPS_PORT)?),
            "ssh" => Self::Ssh(Destination::parse(object, SSH_PORT)?),
            _ => {
                let (name, host) = name_and_hosts(object)?;
                Self::Sealed(name.into(), Destination::parse(host, HTTPS_PORT)?)
            }
        })
    }

    /// The entry that an author would write to permit it.
    pub fn entry(&self) -> Secret {
        match self {
            Self::Sealed(name, to) => Secret::Sealed {
                name: name.clone(),
                hosts: vec![HostRule::naming(to, HTTPS_PORT)],
            },
            Self::GitLogin(to) => Secret::GitLogin(HostRule::naming(to, HTTPS_PORT)),
            Self::Ssh(to) => Secret::Ssh(HostRule::naming(to, SSH_PORT)),
            Self::GitSigning => Secret::GitSigning,
        }
    }

    pub fn destination(&self) -> Option<&Destination> {
        match self {
            Self::Sealed(_, to) | Self::GitLogin(to) | Self::Ssh(to) => Some(to),
            Self::GitSigning => None,
        }
    }
}

/// As `firn why` takes it.
impl fmt::Display for SecretUse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sealed(name, to) => write!(f, "seal {}={to}", escaped(name)),
            Self::GitLogin(to) => write!(f, "git-login {to}"),
            Self::Ssh(to) => write!(f, "ssh {to}"),
            Self::GitSigning => f.write_str("git-signing"),
        }
    }
}
