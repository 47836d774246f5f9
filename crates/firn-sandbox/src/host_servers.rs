//! Telling a connection to one of the host's servers from one to the command's own.

use std::net::SocketAddr;

const TABLES: [&str; 4] = ["tcp", "tcp6", "udp", "udp6"];
const TCP_LISTENING: &str = "0A";
const UDP_UNCONNECTED: &str = "07";

/// A sandbox has a loopback of its own, so an address there lies outside only if the host serves
/// its port.
pub(crate) fn lies_outside(address: SocketAddr) -> bool {
    let ip = address.ip().to_canonical();
    let is_local = (ip.is_loopback() || ip.is_unspecified()) && address.port() != 0;
    !is_local || host_serves(address.port())
}

fn host_serves(port: u16) -> bool {
    let suffix = format!(":{port:04X}");
    let serves = |row: &str| {
        let mut columns = row.split_whitespace();
        columns.nth(1).is_some_and(|local| local.ends_with(&suffix))
            && matches!(columns.nth(1), Some(TCP_LISTENING | UDP_UNCONNECTED))
    };
    let mut tables = TABLES
        .iter()
        .filter_map(|name| std::fs::read_to_string(format!("/proc/net/{name}")).ok());
    tables.any(|table| table.lines().any(serves))
}
