//! Look-ups, and the connections that a sandbox leads to the proxy.

use std::net::{SocketAddr, UdpSocket};

use firn_sandbox::internal::Gateway;
use firn_sandbox::internal::leading::{self, Answer, RESOLVER};

use super::*;

const A: u8 = 1;
const PTR: u8 = 12;
const TXT: u8 = 16;
const AAAA: u8 = 28;
const NO_SUCH_NAME: u8 = 3;

fn query(name: &str, kind: u8) -> Vec<u8> {
    let mut query = b"id\x01\0\0\x01\0\0\0\0\0\0".to_vec();
    for label in name.split('.') {
        query.extend([label.len() as u8].into_iter().chain(label.bytes()));
    }
    query.extend([0, 0, kind, 0, 1]);
    query
}

/// The response's code, and the data of its record.
fn look_up(egress: &Egress, name: &str, kind: u8) -> (u8, Vec<u8>) {
    let [server, client] = [(); 2].map(|()| UdpSocket::bind("127.0.0.1:0").unwrap());
    client.connect(server.local_addr().unwrap()).unwrap();
    let _serving = egress.answer_lookups(server).unwrap();
    let (query, mut response) = (query(name, kind), [0; 512]);
    client.send(b"no query").and(client.send(&query)).unwrap();
    let length = client.recv(&mut response).unwrap();
    assert_eq!(response[12..query.len()], query[12..]);
    let data = response[..length].get(query.len() + 12..);
    (response[3] & 0xf, data.unwrap_or_default().to_vec())
}

/// Connects as the supervisor does, and waits for the outcome.
fn lead(port: u16, to: SocketAddr) -> (Option<Answer>, TcpStream) {
    let mut stream = connect(port);
    stream.write_all(&leading::request(to, PASS)).unwrap();
    let [answer] = bytes(&stream);
    stream.write_all(&[0]).unwrap();
    (Answer::of(answer), stream)
}

fn address_of(egress: &Egress, name: &str) -> IpAddr {
    <[u8; 4]>::try_from(look_up(egress, name, A).1)
        .unwrap()
        .into()
}

#[test]
fn only_an_allowed_name_resolves_and_no_other_reaches_a_resolver() {
    let setup = Setup {
        answers: vec!["203.0.113.1".parse().unwrap()],
        ..Setup::new("host=a.test:22 host=*.b.test deny=no.b.test")
    };
    let egress = setup.egress().unwrap();
    assert!(egress.hosts().unwrap().ends_with("198.18.0.1\ta.test\n"));
    assert_eq!(look_up(&egress, "A.test", A), (0, vec![198, 18, 0, 1]));
    assert_eq!(look_up(&egress, "x.b.test", A), (0, vec![198, 18, 0, 2]));
    assert_eq!(look_up(&egress, "x.b.test", AAAA), (0, vec![]));
    assert_eq!(
        look_up(&egress, "app.localhost", A),
        (0, vec![127, 0, 0, 1])
    );
    assert_eq!(
        look_up(&egress, "1.0.18.198.in-addr.arpa", PTR).1,
        b"\x01a\x04test\0"
    );
    for (name, kind) in [
        ("b.test", A),
        ("no.b.test", AAAA),
        ("c.test", TXT),
        ("\x1b.b.test", A),
    ] {
        assert_eq!(
            look_up(&egress, name, kind),
            (NO_SUCH_NAME, vec![]),
            "{name}"
        );
    }
    assert_eq!(*setup.lookups.lock().unwrap(), ["x.b.test"]);
    let refusals = setup.refusals.lock().unwrap();
    assert_eq!(refusals.len(), 2);
    assert!(
        refusals[0].starts_with("refused to look up b.test: ")
            && refusals[0].contains("`host b.test")
    );
}

#[test]
fn an_allowed_name_that_does_not_exist_has_no_address() {
    let setup = Setup::new("host=*.b.test");
    assert_eq!(
        look_up(&setup.egress().unwrap(), "x.b.test", A).0,
        NO_SUCH_NAME
    );
    assert!(setup.refusals.lock().unwrap().is_empty());
}

#[test]
fn a_led_connection_is_judged_by_the_name_behind_its_address() {
    let (echo, closed) = (echo_server(), echo_server());
    // Bound and not listening, so that nobody else gets the port.
    let idle = rustix::net::socket(
        rustix::net::AddressFamily::INET,
        rustix::net::SocketType::STREAM,
        None,
    )
    .unwrap();
    rustix::net::bind(&idle, &SocketAddr::from(([127, 0, 0, 1], 0))).unwrap();
    let silent = SocketAddr::try_from(rustix::net::getsockname(&idle).unwrap())
        .unwrap()
        .port();
    let setup = Setup::new(&format!(
        "host=a.test:{echo} host=a.test:{silent} pin=a.test=127.0.0.1"
    ));
    let (egress, (listener, port)) = (setup.egress().unwrap(), listener());
    let _serving = egress.open(listener, Some(PASS), Vec::new(), None).unwrap();
    let to = |port| SocketAddr::new(address_of(&egress, "a.test"), port);

    let (answer, stream) = lead(port, to(echo));
    assert_eq!(
        (answer, exchange(stream, "hi").as_str()),
        (Some(Answer::Proceed), "hi")
    );
    assert_eq!(lead(port, to(silent)).0, Some(Answer::Declined));
    assert_eq!(lead(port, to(closed)).0, Some(Answer::Refused));
    assert!(setup.refusals.lock().unwrap()[0].contains(&format!("a.test:{closed}")));
    assert_eq!(
        lead(port, ([127, 0, 0, 1], echo).into()).0,
        Some(Answer::Refused)
    );

    // A supervisor that will not wait still hears a refusal.
    let mut hurried = connect(port);
    hurried
        .write_all(&[&leading::request(to(closed), PASS)[..], &[0]].concat())
        .unwrap();
    assert_eq!(Answer::of(bytes::<1>(&hurried)[0]), Some(Answer::Refused));

    let (_, mut resolver) = lead(port, RESOLVER);
    let query = query("a.test", A);
    resolver
        .write_all(&[&[0, query.len() as u8], &query[..]].concat())
        .unwrap();
    assert!(bytes::<42>(&resolver).ends_with(&[198, 18, 0, 1]));
}

#[test]
fn the_proxy_stands_in_for_the_users_own() {
    let (site, heard) = recording_server();
    let setup = Setup {
        variables: vec![("https_proxy", "http://proxy.test:3128".into())],
        ..Setup::allowing(site)
    };
    let (egress, (listener, port)) = (setup.egress().unwrap(), listener());
    let _serving = egress.open(listener, Some(PASS), Vec::new(), None).unwrap();
    let own = SocketAddr::new(address_of(&egress, "proxy.test"), 3128);
    for (host, status) in [("b.test", 403), ("a.test", 200)] {
        let request = format!("GET http://{host}:{site}/ HTTP/1.1\r\n\r\n");
        assert_status(&exchange(lead(port, own).1, &request), status);
    }
    assert!(heard.recv().unwrap().contains("a.test") && setup.lookups.lock().unwrap().is_empty());
    assert_eq!(
        lead(port, SocketAddr::new(own.ip(), 22)).0,
        Some(Answer::Refused)
    );
}
