//! Serving a connection that a program made by itself, and that the sandbox has led here.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::sync::{Arc, Once};
use std::thread;
use std::time::{Duration, Instant};

use firn_grant::internal::network::Destination;
use firn_sandbox::internal::leading::{self, Answer, Pass, RESOLVER, Request};
use rustix::net::sockopt::set_socket_linger;

use super::connections::{Connection, STACK};
use super::dial::{DialError, OutboundConnector};
use super::upstream::Purpose;
use super::{dns, head, sealed};

/// What became of a led connection.
pub(super) enum Led {
    Served,
    /// The program takes this for a proxy, firn's or the user's own, and is about to say what it wants.
    ToProxy,
}

pub(super) fn serve(
    connection: &Connection,
    connector: &Arc<OutboundConnector>,
    pass: Option<Pass>,
    deadline: Instant,
) -> io::Result<Led> {
    let (mut client, mut request) = (connection.inner(), [0; size_of::<Request>()]);
    head::expire_at(client, deadline)?;
    client.read_exact(&mut request)?;
    let address = pass.and_then(|pass| leading::destination(&request, pass));
    let address = address.ok_or(io::ErrorKind::PermissionDenied)?;
    let destination = connector.named(&address.into());
    let is_permitted = connector.rules().permits(&destination);
    let stands_in = address == client.local_addr()?
        || (!is_permitted && connector.proxy.own_proxies().has(&destination));
    if stands_in || (address == RESOLVER && !connector.is_open()) {
        client.write_all(&[Answer::Proceed as u8])?;
        client.read_exact(&mut [0])?;
        return match stands_in {
            true => Ok(Led::ToProxy),
            false => dns::serve_stream(connection, connector).map(|()| Led::Served),
        };
    }
    // The supervisor sets its own bound on how long it waits.
    client.set_read_timeout(None)?;
    let may_proceed = is_permitted || connector.may_wait(&destination);
    match dial(client, connector, &destination, may_proceed)? {
        Some(server) => sealed::tunnel(connection, connector, &destination, server)?,
        // A program that was told to proceed must not take this for an orderly end.
        None => set_socket_linger(client, Some(Duration::ZERO))?,
    }
    Ok(Led::Served)
}

/// Answers with the outcome, or sooner if the supervisor will wait no longer.
fn dial(
    client: &TcpStream,
    connector: &OutboundConnector,
    destination: &Destination,
    may_proceed: bool,
) -> io::Result<Option<TcpStream>> {
    let answered = Once::new();
    let answer = |answer: Answer| answered.call_once(|| _ = { client }.write_all(&[answer as u8]));
    thread::scope(|scope| {
        let hurry = || {
            if { client }.read_exact(&mut [0]).is_ok() && may_proceed {
                answer(Answer::Proceed);
            }
        };
        thread::Builder::new()
            .stack_size(STACK)
            .spawn_scoped(scope, hurry)?;
        let route = connector.dial(destination, Purpose::Tunnel);
        answer(match &route {
            Ok(_) => Answer::Proceed,
            Err(DialError::Refused(_)) => Answer::Refused,
            Err(DialError::Unreachable(_, why))
                if why.kind() == io::ErrorKind::ConnectionRefused =>
            {
                Answer::Declined
            }
            Err(_) => Answer::Unreachable,
        });
        Ok(route.ok().map(|route| route.stream))
    })
}
