//! Answering a child that speaks SOCKS5.

use std::io::{self, Write};
use std::sync::Arc;
use std::time::Instant;

use super::wire::{
    BAD_ADDRESS, CONNECT, Handshake, IPV4, NO_LOGIN, NO_METHOD, NOT_ALLOWED, SUCCEEDED,
    UNKNOWN_COMMAND, UNREACHABLE, VERSION, counted_bytes, fixed, message,
};
use crate::connections::Connection;
use crate::dial::{DialError, OutboundConnector};
use crate::sealed;
use crate::upstream::Purpose;

pub(crate) fn serve(
    connection: &Connection,
    connector: &Arc<OutboundConnector>,
    deadline: Instant,
) -> io::Result<()> {
    let mut client = connection.inner();
    let mut handshake = Handshake {
        stream: client,
        deadline,
    };
    fixed::<1>(&mut handshake)?;
    if !counted_bytes(&mut handshake)?.contains(&NO_LOGIN) {
        return client.write_all(&[VERSION, NO_METHOD]);
    }
    client.write_all(&[VERSION, NO_LOGIN])?;
    let mut reply = |status| client.write_all(&[VERSION, status, 0, IPV4, 0, 0, 0, 0, 0, 0]);
    let destination = match message(&mut handshake)? {
        (CONNECT, Some(destination)) => destination,
        (CONNECT, None) => return reply(BAD_ADDRESS),
        _ => return reply(UNKNOWN_COMMAND),
    };
    match connector.dial(&destination, Purpose::Tunnel) {
        Ok(route) => {
            reply(SUCCEEDED)?;
            sealed::tunnel(connection, connector, &destination, route.stream)
        }
        Err(DialError::Refused(_)) => reply(NOT_ALLOWED),
        Err(_) => reply(UNREACHABLE),
    }
}
