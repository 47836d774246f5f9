//! Adding secrets to requests: the only case in which the proxy opens a program's TLS.
//!
//! Each connection of a program has one connection to the real host, which speaks the same version
//! of HTTP and ends with it. Its thread runs both, so no runtime exists until a sealed host is called.

mod authority;
mod body;
mod choice;
mod exchange;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzz;
mod hello;
mod hop;
mod mask;
mod session;
mod upload;
mod vault;
mod websocket;

use std::io;
use std::net::TcpStream;
use std::sync::Arc;
use std::time::Instant;

use firn_grant::internal::network::Destination;

pub(crate) use self::session::serve_request;
pub use self::vault::Vault;
use crate::connections::Connection;
use crate::dial::OutboundConnector;
use crate::relay::Relay;

/// Carries a tunnel to `server`, which is open and judged.
pub(crate) fn tunnel(
    connection: &Connection,
    connector: &Arc<OutboundConnector>,
    destination: &Destination,
    server: TcpStream,
) -> io::Result<()> {
    match sealed_host(connection, connector, connector.named(destination), &server) {
        Some(destination) => session::serve_tunnel(connection, connector, destination, server),
        None => Relay::new(connection, server)?.both_ways(),
    }
}

/// The sealed host that the client is beginning to speak TLS to, if it is.
fn sealed_host(
    connection: &Connection,
    connector: &OutboundConnector,
    destination: Destination,
    server: &TcpStream,
) -> Option<Destination> {
    let (client, credentials) = (connection.inner(), &connector.credentials);
    if credentials.is_sealed(&destination) {
        return hello::is_coming(client, server).then_some(destination);
    }
    // On an open network the program looks names up by itself, and only its greeting has the name.
    let may_have_name =
        credentials.opens_tls() && destination.host.address().is_some() && connector.is_open();
    if !(may_have_name && hello::is_coming(client, server)) {
        return None;
    }
    let host = hello::peek_name(client, Instant::now() + connection.limits().handshake)?;
    let port = destination.port;
    Some(Destination { host, port }).filter(|named| credentials.is_sealed(named))
}
