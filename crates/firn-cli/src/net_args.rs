//! The flags that select the Managed network.

use firn_proxy::{HostRule, NetRules, Pin, Port};

#[derive(clap::Args, Debug)]
pub(crate) struct NetArgs {
    /// Close the network but for this host; *.NAME covers subdomains; no port means 80 and 443
    #[arg(long, value_name = "HOST[:PORT]")]
    allow_host: Vec<HostRule>,
    /// The address that firn's proxy uses for HOST
    #[arg(long, value_name = "HOST=ADDRESS")]
    resolve: Vec<Pin>,
    /// Close the network but for this port of the host's loopback
    #[arg(long, value_name = "N")]
    allow_port: Vec<Port>,
    /// Close the network, and let the host reach this port inside
    #[arg(long, value_name = "N")]
    publish: Vec<Port>,
}

impl NetArgs {
    pub(crate) fn rules(&self) -> NetRules {
        NetRules {
            hosts: self.allow_host.clone(),
            pins: self.resolve.clone(),
            ports: self.allow_port.clone(),
            published: self.publish.clone(),
        }
    }
}
