//! Serving an HTTP client: one plain request, or one CONNECT tunnel, on each connection.

use std::fmt::Display;
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::connections::Connection;
use super::dial::{DialError, OutboundConnector, Route};
use super::head::{self, Response};
use super::relay::Relay;
use super::request::{BadRequest, HttpRequest, Plain};
use super::tls::Session;
use super::upstream::Purpose;
use super::{sealed, tls};

/// How long a rejected client may go on sending before it is cut off.
const LINGER: Duration = Duration::from_secs(2);

pub(super) fn serve(
    connection: &Connection,
    connector: &Arc<OutboundConnector>,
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
        Ok(HttpRequest::Plain(plain)) if plain.is_secure => (&plain.destination, Purpose::Tunnel),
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
    let Ok(HttpRequest::Plain(plain)) = &request else {
        client.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n")?;
        return sealed::tunnel(connection, connector, destination, stream);
    };
    let (head, named) = (plain.head(relayed.as_ref()), connector.named(destination));
    if !plain.is_secure {
        connector.note_stand_ins(&head, &named);
    } else if connector.credentials.is_sealed(&named) {
        return sealed::serve_request(connection, connector, named, stream, head);
    }
    let deadline = Instant::now() + connection.limits().connect;
    let secure = || Session::open(&stream, &destination.host, &connector.proxy.trust, deadline);
    let tls = match plain.is_secure.then(secure).transpose() {
        Ok(tls) => tls,
        Err(error) => return reject(client, 502, &tls::why_not(destination, &error)),
    };
    let relay = &Relay::new(connection, stream)?;
    forward(&Server { relay, tls }, plain, &head)
}

/// The far end of a plain request.
struct Server<'a> {
    relay: &'a Relay<'a>,
    tls: Option<Session>,
}

impl Server<'_> {
    fn wait(&self) -> io::Result<usize> {
        let relay = self.relay;
        relay.patiently(|| head::peek(relay.outer(), &mut [0], None))
    }

    fn read_head(&self) -> io::Result<Vec<u8>> {
        match self.tls {
            Some(_) => head::read_bytewise(self),
            None => self
                .wait()
                .and_then(|_| head::read(self.relay.outer(), None)),
        }
    }

    fn copy_inwards(&self) -> io::Result<()> {
        match self.tls {
            Some(_) => io::copy(&mut { self }, &mut self.relay.inner()).map(drop),
            None => self.relay.copy_inwards(),
        }
    }
}

impl Read for &Server<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match &self.tls {
            Some(tls) => tls.read(self.relay.outer(), buffer, || self.wait()),
            None => self.relay.patient(self.relay.outer()).read(buffer),
        }
    }
}

impl Write for &Server<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &self.tls {
            Some(tls) => tls.write(self.relay.outer(), bytes),
            None => self.relay.outer().write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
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

pub(super) fn reject(mut client: &TcpStream, status: u16, why: &dyn Display) -> io::Result<()> {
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

fn forward(mut server: &Server<'_>, request: &Plain, head: &[u8]) -> io::Result<()> {
    let relay = server.relay;
    server.write_all(head)?;
    if request.upgrades {
        // The client's next bytes may pass only once the server has agreed to stop speaking HTTP.
        let has_switched = pass_response_head(server)?;
        let send = || match has_switched {
            true => io::copy(&mut relay.patient(relay.inner()), &mut { server }).map(drop),
            false => discard(relay),
        };
        return relay.run(send, || server.copy_inwards());
    }
    let send = || match request.body.copy(relay.patient(relay.inner()), server) {
        Err(error) if error.kind() == io::ErrorKind::InvalidData => Err(error),
        // A server may answer and hang up before it has read the whole body.
        _ => discard(relay),
    };
    relay.run(send, || {
        pass_response_head(server).and_then(|_| server.copy_inwards())
    })
}

fn discard(relay: &Relay<'_>) -> io::Result<()> {
    io::copy(&mut relay.patient(relay.inner()), &mut io::sink()).map(drop)
}

/// Passes interim responses and the final head on, and says whether the protocol has switched.
fn pass_response_head(server: &Server<'_>) -> io::Result<bool> {
    let mut client = server.relay.inner();
    loop {
        let head = server.read_head();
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
