//! Offline reaches nothing, and a Managed network only its doors. Every server is the test's own.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::os::fd::AsRawFd;
use std::sync::{Arc, Mutex};

use firn_sandbox::internal::leading::{self, Answer, RESOLVER};
use firn_sandbox::internal::{Gateway, GatewaySockets};

use super::GUARDED;
use crate::harness::calls::*;
use crate::harness::{Action, Lab};

cases! {
    everywhere: [
        offline_reaches_no_server,
        offline_makes_no_socket_of_another_family,
        an_open_network_is_untouched,
        a_managed_network_reaches_only_its_doors,
        look_ups_and_connections_are_led_to_the_gateway,
        offline_has_a_loopback_of_its_own,
    ]
}

const HERE: (Ipv4Addr, u16) = (Ipv4Addr::LOCALHOST, 0);

/// Each takes a port of the loopback.
const CONNECT: &[Action] = actions![port =>
    TcpStream::connect(format!("127.0.0.1:{port}")),
    optional(TcpStream::connect(format!("[::ffff:127.0.0.1]:{port}"))),
    optional(connect_by(IPPROTO_MPTCP, 0, port)),
    optional(connect_by(0, MSG_FASTOPEN, port)),
];

fn connect_by(protocol: i32, send_flags: i32, port: &str) -> io::Result<i64> {
    let socket = owned(sys!(SYS_socket, AF_INET, SOCK_STREAM, protocol))?;
    let address = sockaddr_in {
        sin_family: AF_INET as u16,
        sin_port: port.parse::<u16>().unwrap().to_be(),
        sin_addr: in_addr {
            s_addr: INADDR_LOOPBACK.to_be(),
        },
        sin_zero: [0; 8],
    };
    let (fd, at, length) = (
        socket.as_raw_fd(),
        &raw const address,
        size_of_val(&address),
    );
    match send_flags {
        0 => sys!(SYS_connect, fd, at, length),
        _ => sys!(SYS_sendto, fd, c("x"), 1, send_flags, at, length),
    }
}

fn server() -> (TcpListener, u16) {
    let server = TcpListener::bind(HERE).unwrap();
    let port = server.local_addr().unwrap().port();
    (server, port)
}

/// Whether a datagram that `probe` sends arrives.
fn hears_datagram(probe: &mut crate::harness::Probe) -> bool {
    let server = UdpSocket::bind(HERE).unwrap();
    let address = server.local_addr().unwrap();
    let _ = probe.with(address, |address: SocketAddr| {
        UdpSocket::bind(HERE)?.send_to(b"probe", address)
    });
    server.send_to(b"end", address).unwrap();
    server.recv(&mut [0; 8]).unwrap() == b"probe".len()
}

fn offline_reaches_no_server(lab: &Lab) {
    let (_server, port) = server();
    assert!(hears_datagram(&mut lab.bare()));
    for grant in ["offline", "write ws, deny ws/.env | offline"] {
        lab.refuses(grant, &[&port.to_string()], CONNECT);
        assert!(!hears_datagram(&mut lab.start(grant)));
    }
}

fn offline_makes_no_socket_of_another_family(lab: &Lab) {
    let mut probe = lab.start("offline");
    for family in [AF_VSOCK, AF_PACKET, AF_BLUETOOTH, AF_TIPC] {
        let made = probe.with(family, |family| sys!(SYS_socket, family, SOCK_DGRAM, 0));
        assert_eq!(errno(made), Some(EACCES), "family {family}");
    }
    // Only the kernel knows that there is no such family.
    let pair = || sys!(SYS_socketpair, 999, SOCK_DGRAM, 0, [0; 2].as_mut_ptr());
    assert_eq!(errno(lab.bare().run(pair)), Some(EAFNOSUPPORT));
    assert_eq!(errno(probe.run(pair)), Some(EOPNOTSUPP));
}

fn talk_to_itself() -> io::Result<()> {
    let server = TcpListener::bind(HERE)?;
    TcpStream::connect(server.local_addr()?)?.write_all(b"hello")?;
    // This ends only if nobody else holds a copy of the client's socket.
    ensure(io::read_to_string(server.accept()?.0)? == "hello")
}

fn an_open_network_is_untouched(lab: &Lab) {
    let (_server, port) = server();
    lab.permits(GUARDED, &port.to_string(), CONNECT);
    lab.permits(GUARDED, "", actions![talk_to_itself()]);
    assert!(hears_datagram(&mut lab.start(GUARDED)));
}

fn offline_has_a_loopback_of_its_own(lab: &Lab) {
    lab.permits("offline", "", actions![talk_to_itself()]);
    lab.permits(
        "write ws, deny ws/.env, offline",
        "",
        actions![talk_to_itself()],
    );
}

const HOSTS: &str = "198.18.0.1 site.test\n";

/// Stands in for the proxy, and hands its doors to the test.
struct Porter {
    published: [u16; 1],
    doors: Mutex<Option<GatewaySockets>>,
}

impl Gateway for Porter {
    fn host_ports(&self) -> &[u16] {
        &[]
    }

    fn published_ports(&self) -> &[u16] {
        &self.published
    }

    fn hosts(&self) -> Option<String> {
        Some(HOSTS.into())
    }

    fn environment(&self, proxy: std::net::SocketAddr) -> Vec<(String, String)> {
        vec![("PROXY".into(), proxy.to_string())]
    }

    fn serve(&self, doors: GatewaySockets) -> io::Result<Box<dyn Send + Sync>> {
        *self.doors.lock().unwrap() = Some(doors);
        Ok(Box::new(()))
    }
}

/// Its port can be bound again. A closed connection lingers there, so no other case is handed it.
fn closed_server() -> u16 {
    let (listener, port) = server();
    let _client = TcpStream::connect((HERE.0, port)).unwrap();
    drop(listener.accept());
    port
}

fn a_managed_network_reaches_only_its_doors(lab: &Lab) {
    let (_server, closed) = server();
    let published = closed_server();
    let porter = Arc::new(Porter {
        published: [published],
        doors: Mutex::default(),
    });
    let stack = lab.stack(&format!("{GUARDED} | managed"));
    let mut probe = lab
        .try_launch(&stack, |command| _ = command.gateway(porter.clone()))
        .unwrap();
    let doors = porter.doors.lock().unwrap().take().unwrap();

    probe
        .run(|| TcpStream::connect(std::env::var("PROXY").unwrap())?.write_all(b"out"))
        .unwrap();
    assert_eq!(
        io::read_to_string(doors.proxy.accept().unwrap().0).unwrap(),
        "out"
    );

    let listen = |port| {
        Ok(std::os::fd::IntoRawFd::into_raw_fd(TcpListener::bind((
            HERE.0, port,
        ))?))
    };
    let listener = probe.with(published, listen).unwrap();
    let client = match &doors.inside {
        Some(inside) => inside.connect(published),
        None => TcpStream::connect((HERE.0, published)),
    };
    probe
        .with(listener, |listener| {
            owned(sys!(SYS_accept4, listener, 0, 0, 0))?.write_all(b"in")
        })
        .unwrap();
    let mut heard = String::new();
    client.unwrap().read_to_string(&mut heard).unwrap();
    assert_eq!(heard, "in");

    assert!(!hears_datagram(&mut probe));
    lab.refuses_in(probe, "a Managed network", &[&closed.to_string()], CONNECT);
}

fn look_ups_and_connections_are_led_to_the_gateway(lab: &Lab) {
    for grant in ["managed".to_owned(), format!("{GUARDED} | managed")] {
        let porter = Arc::new(Porter {
            published: [1],
            doors: Mutex::default(),
        });
        let mut probe = lab
            .try_start(&grant, |command| _ = command.gateway(porter.clone()))
            .unwrap();
        let doors = porter.doors.lock().unwrap().take().unwrap();
        // The look-up below would otherwise go to the host's resolver.
        let read = |path: String| std::fs::read_to_string(path);
        assert_eq!(probe.with("/etc/hosts".into(), read).unwrap(), HOSTS);
        let settings = probe.with("/etc/resolv.conf".into(), read).unwrap();
        assert!(settings.starts_with("nameserver 127.0.0.53\n"));

        probe.begin((), |()| {
            let socket = UdpSocket::bind("0.0.0.0:0")?;
            socket.send_to(b"who", RESOLVER)?;
            socket.recv_from(&mut [0; 8])
        });
        let resolver = doors.resolver.unwrap();
        let (_, client) = resolver.recv_from(&mut [0; 8]).unwrap();
        resolver.send_to(b"this", client).unwrap();
        assert_eq!(
            probe.finish::<(usize, SocketAddr)>().unwrap(),
            (4, RESOLVER)
        );

        let asked: SocketAddr = "198.18.0.1:22".parse().unwrap();
        for (answer, outcome) in [
            (Answer::Proceed, Ok((asked, "banner".to_owned()))),
            (Answer::Refused, Err(Some(ENETUNREACH))),
            (Answer::Declined, Err(Some(ECONNREFUSED))),
        ] {
            probe.begin((), |()| {
                let stream = TcpStream::connect("site.test:22")?;
                Ok((stream.peer_addr()?, io::read_to_string(stream)?))
            });
            let (mut led, mut request) = (
                doors.proxy.accept().unwrap().0,
                [0; size_of::<leading::Request>()],
            );
            led.read_exact(&mut request).unwrap();
            assert_eq!(
                leading::destination(&request, doors.pass.unwrap()),
                Some(asked)
            );
            led.write_all(&[&[answer as u8], &b"banner"[..]].concat())
                .unwrap();
            // After a refusal the supervisor may already have reset it.
            let _ = led.read_exact(&mut [0]);
            drop(led);
            let heard = probe.finish::<(SocketAddr, String)>();
            assert_eq!(heard.map_err(|error| error.raw_os_error()), outcome);
        }
    }
}
