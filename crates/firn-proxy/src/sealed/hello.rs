//! Looking at the start of a tunnel, without taking anything from it.

use std::net::TcpStream;
use std::thread;
use std::time::{Duration, Instant};

use firn_grant::internal::network::Host;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;
use rustls::server::Acceptor;

use crate::head;

/// The type of a TLS record that holds a handshake.
const HANDSHAKE: u8 = 22;
const LONGEST: usize = 32 * 1024;

/// Waits until either side speaks, and says whether that is the client, with TLS.
pub(super) fn is_coming(client: &TcpStream, server: &TcpStream) -> bool {
    let mut both = [client, server].map(|side| PollFd::new(side, PollFlags::IN));
    let mut first = [0];
    retry_on_intr(|| poll(&mut both, None)).is_ok()
        && !both[0].revents().is_empty()
        && head::peek(client, &mut first, None).is_ok()
        && first == [HANDSHAKE]
}

pub(super) fn peek_name(client: &TcpStream, deadline: Instant) -> Option<Host> {
    let mut waiting = vec![0; LONGEST];
    loop {
        let count = head::peek(client, &mut waiting, Some(deadline)).ok()?;
        match greeting(&waiting[..count]) {
            Greeting::Unfinished if count < LONGEST => thread::sleep(Duration::from_millis(5)),
            Greeting::For(host) => return Some(host),
            Greeting::Unfinished | Greeting::Nameless => return None,
        }
    }
}

pub(super) enum Greeting {
    Unfinished,
    For(Host),
    Nameless,
}

pub(super) fn greeting(mut bytes: &[u8]) -> Greeting {
    let mut acceptor = Acceptor::default();
    while acceptor.read_tls(&mut bytes).is_ok_and(|count| count > 0) {
        match acceptor.accept() {
            Ok(None) => {}
            Ok(Some(accepted)) => {
                let host = accepted.client_hello().server_name().map(str::parse);
                return host
                    .and_then(Result::ok)
                    .map_or(Greeting::Nameless, Greeting::For);
            }
            Err(_) => return Greeting::Nameless,
        }
    }
    Greeting::Unfinished
}
