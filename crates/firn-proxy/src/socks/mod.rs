//! SOCKS5 (RFC 1928), as a server for the child and as a client of the user's own proxy.

pub(crate) mod client;
pub(crate) mod server;
pub(crate) mod wire;
