//! Serving an HTTP client: one plain request, or one CONNECT tunnel, on each connection.

use std::fmt::Display;
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::time::{Duration, Instant};

use super::connections::Connection;
use super::dial::{DialError, OutboundConnector, Route};
use super::head::{self, Response};
use super::relay::Relay;
use super::request::{BadRequest, Body, HttpRequest, Plain};
use super::upstream::Purpose;

/// How long a rejected client may go on sending before it is cut off.
const LINGER: Duration = Duration::from_secs(2);

pub(super) fn serve(
    connection: &Connection,
    connector: &OutboundConnector,
    deadline: Instant,
) -> io::Result<()> {
    let mut client = connection.inner();
    let request = match head::read(client, Some(deadline)) {
        Ok(head) => HttpRequest::parse(&head),
        Err(error) if error.kind() == io::ErrorKind::FileTooLarge => Err(BadRequest::TooLarge),
        Err(error) if head::is_timeout(&error) => Err(BadRequest::TooSlow),
        Err(error) => return Err(error),
    };
    let (destination, purpose) = match &request {
        Ok(HttpRequest::Tunnel(destination)) => (destination, Purpose::Tunnel),
        Ok(HttpRequest::Plain(plain)) => (&plain.destination, Purpose::Request),
        Err(bad @ BadRequest::TooLarge) => return reject(client, 431, bad),
        Err(bad @ BadRequest::TooSlow) => return reject(client, 408, bad),
        Err(bad) => return reject(client, 400, bad),
    };
    let Route { stream, relayed } = match connector.dial(destination, purpose) {
        Ok(route) => route,
        Err(error @ DialError::Refused(_)) => return reject(client, 403, &error),
        Err(error) => return reject(client, 502, &error),
    };
    let relay = Relay::new(connection, stream)?;
    match &request {
        Ok(HttpRequest::Plain(plain)) => forward(&relay, plain, &plain.head(relayed.as_ref())),
        _ => {
            client.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n")?;
            relay.both_ways()
        }
    }
}

/// A whole response. Clients hide the body of a refused CONNECT, so the status line says it too.
pub(super) fn rejection(status: u16, why: &dyn Display) -> String {
    let text = format!("firn: {why}");
    format!(
        "HTTP/1.1 {status} {text}\r\nContent-Type: text/plain; charset=utf-8\r\n\
         Content-Length: {}\r\nConnection: close\r\n\r\n{text}\n",
        text.len() + 1
    )
}

fn reject(mut client: &TcpStream, status: u16, why: &dyn Display) -> io::Result<()> {
    client.write_all(rejection(status, why).as_bytes())?;
    client.shutdown(Shutdown::Write)?;
    // Closing with input unread would reset the connection, and the answer would be lost.
    let deadline = Instant::now() + LINGER;
    loop {
        head::expire_at(client, deadline)?;
        if client.read(&mut [0; 8192])? == 0 {
            return Ok(());
        }
    }
}

fn forward(relay: &Relay<'_>, request: &Plain, head: &[u8]) -> io::Result<()> {
    let mut server = relay.outer();
    server.write_all(head)?;
    if request.upgrades && request.body == Body::Sized(0) {
        // The client's next bytes may pass only once the server has agreed to stop speaking HTTP.
        if pass_response_head(relay)? {
            return relay.both_ways();
        }
        return relay.run(|| discard(relay), || relay.copy_inwards());
    }
    let send = || match request.body.copy(relay.patient(relay.inner()), server) {
        Err(error) if error.kind() == io::ErrorKind::InvalidData => Err(error),
        // A server may answer and hang up before it has read the whole body.
        _ => discard(relay),
    };
    relay.run(send, || {
        pass_response_head(relay).and_then(|_| relay.copy_inwards())
    })
}

fn discard(relay: &Relay<'_>) -> io::Result<()> {
    io::copy(&mut relay.patient(relay.inner()), &mut io::sink()).map(drop)
}

/// Passes interim responses and the final head on, and says whether the protocol has switched.
fn pass_response_head(relay: &Relay<'_>) -> io::Result<bool> {
    let mut client = relay.inner();
    loop {
        let head = relay
            .patiently(|| head::peek(relay.outer(), &mut [0], None))
            .and_then(|_| head::read(relay.outer(), None));
        match head.and_then(|head| Ok((Response::parse(&head)?, head))) {
            Ok((Response { status: 101, .. }, head)) => {
                return client.write_all(&head).map(|()| true);
            }
            Ok((
                Response {
                    status: 100..=199, ..
                },
                head,
            )) => client.write_all(&head)?,
            Ok((Response { closing, .. }, _)) => return client.write_all(&closing).map(|()| false),
            Err(error) => {
                client.write_all(
                    rejection(502, &format_args!("the server did not answer: {error}")).as_bytes(),
                )?;
                return Err(error);
            }
        }
    }
}
