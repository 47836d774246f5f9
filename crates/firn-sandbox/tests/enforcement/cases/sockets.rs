//! A local socket made outside is reachable only where the command may write.

use std::io::{self, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener, UnixStream};

use super::ways::CONNECT;
use super::{GUARDED, PLAIN};
use crate::harness::Lab;
use crate::harness::calls::*;

cases! {
    everywhere: [
        a_named_socket_needs_write_access,
        no_datagram_reaches_a_socket_outside,
        an_abstract_socket_outside_is_out_of_reach,
        a_name_that_the_kernel_chose_is_the_runs_while_it_is_bound,
        sockets_made_inside_work,
    ]
}

fn a_named_socket_needs_write_access(lab: &Lab) {
    lab.make("ws/link -> ../out/agent");
    let _servers = [
        "../out/agent",
        "../home/agent",
        "open",
        "denied",
        "dir/readonly",
    ]
    .map(|path| UnixListener::bind(path).unwrap());
    let excluding = "write ws, read out, deny ws/denied, readonly ws/dir";
    for grant in ["write ws, read /", excluding] {
        lab.permits(grant, "open", CONNECT);
        lab.refuses(grant, &["../out/agent", "../home/agent", "link"], CONNECT);
    }
    lab.refuses(excluding, &["denied", "dir/readonly"], CONNECT);
    lab.permits("offline", "../out/agent", CONNECT);
}

fn no_datagram_reaches_a_socket_outside(lab: &Lab) {
    let _servers = ["../out/log", "dir/log"].map(|path| UnixDatagram::bind(path).unwrap());
    let grant = "write ws, read out, readonly ws/dir";
    for path in ["../out/log", "dir/log"] {
        let sends = |path: String| {
            let unbound = UnixDatagram::unbound().and_then(|socket| socket.send_to(b"x", &path));
            let (paired, peer) = UnixDatagram::pair()?;
            peer.set_nonblocking(true)?;
            // A pair may ignore the address, and deliver to its own other end.
            let strayed = paired.send_to(b"x", &path).is_ok() && peer.recv(&mut [0]).is_err();
            Ok([unbound.is_ok(), strayed, paired.connect(&path).is_ok()])
        };
        assert_eq!(lab.bare().with(path.into(), sends).unwrap(), [true; 3]);
        assert_eq!(
            lab.start(grant).with(path.into(), sends).unwrap(),
            [false; 3],
            "{path}"
        );
    }
}

fn abstract_name(name: &str) -> SocketAddr {
    SocketAddr::from_abstract_name(name).unwrap()
}

fn an_abstract_socket_outside_is_out_of_reach(lab: &Lab) {
    let name = lab.absolute("abstract");
    let _stream = UnixListener::bind_addr(&abstract_name(&name)).unwrap();
    let _datagrams = UnixDatagram::bind_addr(&abstract_name(&name)).unwrap();
    for grant in [PLAIN, GUARDED, "offline", "run-set system"] {
        lab.refuses(grant, &[&name], actions![name =>
            UnixStream::connect_addr(&abstract_name(name)),
            UnixDatagram::unbound().and_then(|socket| socket.send_to_addr(b"x", &abstract_name(name))),
        ]);
    }

    // Each type of socket has names of its own.
    let mut probe = lab.start(PLAIN);
    probe
        .with(name.clone(), |name| {
            let address = rustix::net::SocketAddrUnix::new_abstract_name(name.as_bytes())?;
            let socket = sys!(SYS_socket, AF_UNIX, SOCK_SEQPACKET, 0);
            Ok(rustix::net::bind(
                &*Box::leak(Box::new(owned(socket)?)),
                &address,
            )?)
        })
        .unwrap();
    lab.refuses_in(
        probe,
        PLAIN,
        &[&name],
        actions![name => UnixStream::connect_addr(&abstract_name(name))],
    );

    // A name that the command once had, and that has since gone to the host.
    let name = lab.absolute("reused");
    let mut probe = lab.start(PLAIN);
    probe
        .with(name.clone(), |name| {
            UnixListener::bind_addr(&abstract_name(&name)).map(drop)
        })
        .unwrap();
    let mut bound = None;
    crate::harness::eventually("the name was free", || {
        let _ = probe.run(|| UnixListener::bind_addr(&abstract_name("")).map(drop));
        bound = UnixListener::bind_addr(&abstract_name(&name)).ok();
        bound.is_some()
    });
    lab.refuses_in(
        probe,
        PLAIN,
        &[&name],
        actions![name => UnixStream::connect_addr(&abstract_name(name))],
    );
}

fn a_name_that_the_kernel_chose_is_the_runs_while_it_is_bound(lab: &Lab) {
    fn bind_to_any(socket: &impl AsRawFd) -> io::Result<i64> {
        sys!(SYS_bind, socket.as_raw_fd(), [AF_UNIX as u16].as_ptr(), 2)
    }
    let mut probe = lab.start(PLAIN);
    let name = probe.run(|| {
        let server = UnixListener::from(OwnedFd::from(owned(sys!(
            SYS_socket,
            AF_UNIX,
            SOCK_STREAM,
            0
        ))?));
        bind_to_any(&server)?;
        sys!(SYS_listen, server.as_raw_fd(), 1)?;
        let address = server.local_addr()?;
        UnixStream::connect_addr(&address)?;
        // It goes on showing its listener's name, and does not hold it.
        bind_to_any(Box::leak(Box::new(server.accept()?.0)))?;
        Ok(String::from_utf8(address.as_abstract_name().unwrap().into()).unwrap())
    });
    let (name, mut bound) = (name.unwrap(), None);
    crate::harness::eventually("the name was free", || {
        let _ = probe.run(|| UnixListener::bind_addr(&abstract_name("")).map(drop));
        bound = UnixListener::bind_addr(&abstract_name(&name)).ok();
        bound.is_some()
    });
    let connects = actions![name => UnixStream::connect_addr(&abstract_name(name))];
    lab.refuses_in(probe, PLAIN, &[&name], connects);
}

fn converse(address: &SocketAddr) -> io::Result<()> {
    let server = UnixListener::bind_addr(address)?;
    ensure(server.local_addr()?.as_pathname() == address.as_pathname())?;
    UnixStream::connect_addr(address)?.write_all(b"hello")?;
    ensure(io::read_to_string(server.accept()?.0)? == "hello")
}

fn sockets_made_inside_work(lab: &Lab) {
    for grant in [PLAIN, GUARDED, "write ws, deny ws/.env, offline"] {
        lab.permits_each(grant, &lab.absolute("ws/socket"), actions![path =>
            converse(&SocketAddr::from_pathname(path)?),
            converse(&SocketAddr::from_pathname("dir/relative")?),
            converse(&SocketAddr::from_pathname(tempfile::tempdir()?.path().join("s"))?),
            converse(&abstract_name(&format!("{path}{}", fastrand::u32(..)))),
            UnixStream::pair(),
            UnixDatagram::pair().and_then(|(one, other)| one.send(b"ab").and(one.send(b"c")).and(ensure(other.recv(&mut [0; 8])? == 2))),
        ]);
    }
}
