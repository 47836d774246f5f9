//! The entries of `secrets`.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{HTTPS_PORT, SSH_PORT, SecretUse};
use crate::complaint::Complaint;
use crate::data::Data;
use crate::network::{Destination, Endpoint, HostRule, Hosts};
use crate::variables::check_name;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Secret {
    /// The program gets this variable's value.
    Plain(String),
    /// It gets a stand-in, which the proxy exchanges on the way to these hosts.
    Sealed {
        name: String,
        hosts: Vec<HostRule>,
    },
    GitLogin(HostRule),
    Ssh(HostRule),
    GitSigning,
}

pub(crate) fn check_sealed_host(rule: &HostRule) -> Result<(), Complaint> {
    match rule.hosts {
        Hosts::Public => Err(Complaint::new(
            "a secret that every host may get is not sealed",
            "name its hosts, such as api.example.org or *.example.org",
        )),
        _ => Ok(()),
    }
}

pub(crate) fn check_server(rule: &HostRule) -> Result<(), Complaint> {
    rule.only().map(drop).ok_or_else(|| {
        Complaint::new(
            "a login is for one host",
            "name each without a wildcard, such as git.example.org",
        )
    })
}

pub(super) fn name_and_hosts(text: &str) -> Result<(&str, &str), Complaint> {
    let (name, hosts) = text.split_once('=').ok_or_else(|| {
        Complaint::new(
            "no host is named",
            "write NAME=HOST, such as API_TOKEN=api.example.org",
        )
    })?;
    check_name(name).map(|()| (name, hosts))
}

impl Secret {
    /// Reads `NAME=HOST[:PORT][,…]`.
    pub fn read_sealed(text: &str) -> Result<Self, Complaint> {
        let (name, hosts) = name_and_hosts(text)?;
        let hosts = hosts.split(',').map(|host| host.trim().parse());
        let (name, hosts) = (name.to_owned(), hosts.collect::<Result<_, _>>()?);
        Self::Sealed { name, hosts }.checked()
    }

    /// Refuses one that no record could hold.
    pub fn checked(self) -> Result<Self, Complaint> {
        self.variable().map_or(Ok(()), check_name)?;
        match &self {
            Self::Sealed { hosts, .. } => hosts.iter().try_for_each(check_sealed_host)?,
            Self::GitLogin(host) | Self::Ssh(host) => check_server(host)?,
            Self::Plain(_) | Self::GitSigning => {}
        }
        Ok(self)
    }

    pub fn variable(&self) -> Option<&str> {
        match self {
            Self::Plain(name) | Self::Sealed { name, .. } => Some(name),
            _ => None,
        }
    }

    /// Whether programs use it through firn, and never hold it.
    pub fn is_lent(&self) -> bool {
        !matches!(self, Self::Plain(_))
    }

    /// The one use of an entry that names no variable.
    pub fn login(&self) -> Option<SecretUse> {
        match self {
            Self::GitLogin(host) => host.at(HTTPS_PORT).map(SecretUse::GitLogin),
            Self::Ssh(host) => host.at(SSH_PORT).map(SecretUse::Ssh),
            Self::GitSigning => Some(SecretUse::GitSigning),
            Self::Plain(_) | Self::Sealed { .. } => None,
        }
    }

    pub(crate) fn permits(&self, usage: &SecretUse) -> bool {
        match (self, usage) {
            (Self::Plain(own), SecretUse::Sealed(name, _)) => own == name,
            (Self::Sealed { name: own, hosts }, SecretUse::Sealed(name, to)) => {
                own == name && hosts.iter().any(|host| host.serves(to, HTTPS_PORT))
            }
            _ => self.login().as_ref() == Some(usage),
        }
    }

    /// What it adds to its own layer's `connect`.
    pub(crate) fn endpoints(&self) -> Vec<Endpoint> {
        let opening = |to: Destination| Endpoint::opening(&to);
        let web = |rule: &HostRule| match rule.at(HTTPS_PORT) {
            Some(to) if to.host.is_loopback() => opening(to),
            _ => Endpoint::Host(rule.clone()),
        };
        match self {
            Self::Sealed { hosts, .. } => hosts.iter().map(web).collect(),
            Self::GitLogin(host) => vec![web(host)],
            Self::Ssh(host) => {
                Vec::from_iter(host.at(SSH_PORT).map(|to| match to.host.is_loopback() {
                    true => opening(to),
                    false => Endpoint::Host(HostRule::exactly(&to)),
                }))
            }
            Self::Plain(_) | Self::GitSigning => Vec::new(),
        }
    }

    pub fn to_data(&self) -> Data {
        match self {
            Self::Plain(name) => Data::tagged("plain", name.as_str()),
            Self::Sealed { name, hosts } => {
                let hosts = Data::list(hosts.iter().map(|host| Data::from(host.to_string())));
                let fields = [("name", name.as_str().into()), ("hosts", hosts)];
                Data::tagged("sealed", Data::record(fields))
            }
            Self::GitLogin(host) => Data::tagged("git-login", host.to_string()),
            Self::Ssh(host) => Data::tagged("ssh", host.to_string()),
            Self::GitSigning => Data::tag("git-signing"),
        }
    }
}

impl fmt::Display for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_data().fmt(f)
    }
}
