//! Where a name leads, as the person who launches may say.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use firn_grant::internal::network::{Host, HostError};

use crate::error::NetError;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pin {
    pub host: Host,
    pub(crate) address: IpAddr,
}

impl Pin {
    pub fn new(name: &str, address: IpAddr) -> Result<Self, NetError> {
        format!("{name}={}", Host::from(address)).parse()
    }
}

impl FromStr for Pin {
    type Err = NetError;

    fn from_str(text: &str) -> Result<Self, NetError> {
        let (host, address) = text.split_once('=').ok_or(NetError::Pin)?;
        let address = address.parse::<Host>().ok().and_then(|host| host.address());
        match Host::with_port(host)? {
            (host, None) if host.name().is_some() => Ok(Self {
                host,
                address: address.ok_or(HostError::Address)?,
            }),
            _ => Err(NetError::Pin),
        }
    }
}

impl fmt::Display for Pin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.host, self.address)
    }
}
