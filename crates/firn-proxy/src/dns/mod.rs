//! The name server of a sandbox. It gives each allowed name an address of the sandbox's own, and
//! passes no query on.

pub(crate) mod wire;

use std::io::{self, PipeReader, Read, Write};
use std::net::UdpSocket;
use std::sync::Arc;
use std::thread;

use firn_grant::internal::network::{Host, LOOPBACK};
use rustix::event::{PollFd, PollFlags, poll};

use self::wire::{Query, Question, Reply};
use crate::connections::{Connection, STACK};
use crate::dial::OutboundConnector;

/// Past this many look-ups at once, a query is dropped, and its client asks again.
const MOST_LOOKUPS: usize = 256;

pub(crate) fn serve_datagrams(
    socket: UdpSocket,
    connector: &Arc<OutboundConnector>,
    stopped: &PipeReader,
) {
    let socket = Arc::new(socket);
    let mut watched = [
        PollFd::new(stopped, PollFlags::IN),
        PollFd::new(&socket, PollFlags::IN),
    ];
    let mut buffer = [0; 1024];
    while watched[0].revents().is_empty() {
        if poll(&mut watched, None).is_ok()
            && let Ok((length, client)) = socket.recv_from(&mut buffer)
            && Arc::strong_count(&socket) <= MOST_LOOKUPS
        {
            let (query, socket, connector) =
                (buffer[..length].to_vec(), socket.clone(), connector.clone());
            let reply = move || answer(&query, &connector).map(|it| socket.send_to(&it, client));
            let _ = thread::Builder::new().stack_size(STACK).spawn(reply);
        }
    }
}

pub(crate) fn serve_stream(
    connection: &Connection,
    connector: &OutboundConnector,
) -> io::Result<()> {
    let mut client = connection.inner();
    client.set_nodelay(true)?;
    client.set_read_timeout(Some(connection.limits().handshake))?;
    connection.mark_delivered();
    loop {
        let mut length = [0; 2];
        client.read_exact(&mut length)?;
        let mut query = vec![0; u16::from_be_bytes(length).into()];
        client.read_exact(&mut query)?;
        let reply = answer(&query, connector).ok_or(io::ErrorKind::InvalidData)?;
        client.write_all(&[&(reply.len() as u16).to_be_bytes(), &reply[..]].concat())?;
    }
}

pub(crate) fn answer(message: &[u8], connector: &OutboundConnector) -> Option<Vec<u8>> {
    let query = Query::parse(message)?;
    Some(query.answer(&reply(&query.question, connector)))
}

fn reply(question: &Question, connector: &OutboundConnector) -> Reply {
    let addresses = &connector.proxy.addresses;
    let is_open = |name: &Host| connector.rules().permits_some_port(name);
    let is_known = |name: &Host| {
        is_open(name)
            || connector.proxy.own_proxies().has_host(name)
            || connector.may_be_opened(name)
    };
    match question {
        Question::Ipv4(name) if is_this_machine(name) => Reply::Address(LOOPBACK[0]),
        Question::Ipv6(name) if is_this_machine(name) => Reply::Address(LOOPBACK[1]),
        Question::Ipv4(name) | Question::Ipv6(name) if !is_known(name) => {
            connector.refuse_lookup(name);
            Reply::NoSuchName
        }
        Question::Ipv4(name)
            if is_open(name) && !addresses.has(name) && !connector.may_exist(name) =>
        {
            Reply::NoSuchName
        }
        Question::Ipv4(name) => match addresses.assign(name) {
            Some(address) => Reply::Address(address.into()),
            None => Reply::Failure,
        },
        Question::Ipv6(_) => Reply::Nothing,
        Question::Record(name) if is_this_machine(name) || is_known(name) => Reply::Nothing,
        Question::Name(address) => match addresses.name_for(&(*address).into()) {
            name if name.name().is_some() && is_open(&name) => Reply::Name(name),
            _ => Reply::NoSuchName,
        },
        Question::Record(_) | Question::Other => Reply::NoSuchName,
    }
}

/// RFC 6761 keeps all of `localhost` for it.
fn is_this_machine(name: &Host) -> bool {
    name.is_localhost() || name.name().is_some_and(|name| name.ends_with(".localhost"))
}
