use firn_sandbox::internal::Gateway;

use super::*;
use crate::publish::Connect;

#[test]
fn a_host_port_is_forwarded() {
    let port = echo_server();
    let egress = Setup::new(&format!("port={port} host=127.0.0.1:{port}"))
        .egress()
        .unwrap();
    assert_eq!(egress.host_ports(), [port]);
    let (inside, inside_port) = listener();
    let _serving = egress
        .open(listener().0, None, vec![(port, inside)], None)
        .unwrap();
    assert_eq!(exchange(connect(inside_port), "hi"), "hi");
}

#[test]
fn what_a_sandbox_sent_as_it_ended_still_arrives() {
    let (port, heard) = recording_server();
    let egress = Setup::new(&format!("port={port}")).egress().unwrap();
    let (inside, inside_port) = listener();
    connect(inside_port).write_all(b"last words").unwrap();
    drop(
        egress
            .open(listener().0, None, vec![(port, inside)], None)
            .unwrap(),
    );
    assert_eq!(heard.recv().unwrap(), "last words");
}

/// A closed connection lingers on it, so no other test is handed it.
fn spare_port() -> u16 {
    let (spare, port) = listener();
    let _client = connect(port);
    drop(spare.accept());
    port
}

#[test]
fn a_server_that_answers_and_ends_at_once_is_heard_on_a_published_port() {
    let ((server, inner), published) = (listener(), spare_port());
    let egress = Setup::new(&format!("publish={published}"))
        .egress()
        .unwrap();
    let slowly: Connect = Box::new(move |_| {
        let stream = connect(inner);
        std::thread::sleep(std::time::Duration::from_millis(50));
        Ok(stream)
    });
    let serving = egress
        .open(listener().0, None, Vec::new(), Some(slowly))
        .unwrap();
    let visitor = connect(published);
    server.accept().unwrap().0.write_all(b"last words").unwrap();
    drop(serving);
    assert_eq!(rest(&visitor), "last words");
}

#[test]
fn a_published_port_leads_to_the_sandbox_that_listens() {
    let (inner, published) = (echo_server(), spare_port());
    let egress = Setup::new(&format!("publish={published}"))
        .egress()
        .unwrap();
    let open = |connect: Connect| {
        egress
            .open(listener().0, None, Vec::new(), Some(connect))
            .unwrap()
    };
    let listening = open(Box::new(move |_| Ok(connect(inner))));
    let _deaf = open(Box::new(|_| Err(io::ErrorKind::ConnectionRefused.into())));
    assert_eq!(exchange(connect(published), "hi"), "hi");
    drop(listening);
    assert_eq!(rest(&connect(published)), "");
}

#[test]
fn a_port_that_cannot_be_published_is_an_error() {
    let (_taken, port) = listener();
    let egress = Setup::new(&format!("publish={port}")).egress().unwrap();
    let opened = egress.open(
        listener().0,
        None,
        Vec::new(),
        Some(Box::new(|_| Err(io::ErrorKind::Other.into()))),
    );
    assert!(
        opened
            .err()
            .unwrap()
            .to_string()
            .contains(&format!("{port} in connect.publish"))
    );
    assert_eq!(
        Setup::new("publish=81 port=81").egress().err(),
        Some(NetError::BothWays(81))
    );
}

#[test]
fn a_range_gives_way_to_a_published_port_and_to_a_denied_one() {
    let setup = Setup::new("port=80-84 publish=81 deny=localhost:83 | port=79-99 publish=81");
    let egress = setup.egress().unwrap();
    assert_eq!(egress.host_ports(), [80, 82, 84]);
    assert_eq!(egress.published_ports(), [81]);
}
