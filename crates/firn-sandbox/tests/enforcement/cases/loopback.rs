//! An offline run's own servers work, and the host's stay out of reach, on whatever port they meet.

use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, IntoRawFd, OwnedFd};
use std::os::unix::net::UnixDatagram;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use rustix::net::{self, AddressFamily, SocketType, sockopt};

use crate::harness::calls::*;
use crate::harness::{Lab, Probe, eventually, rounds};

cases! {
    everywhere: [
        own_servers_answer_on_each_address,
        each_way_to_send_reaches_the_runs_socket_and_not_the_hosts,
        a_udp_socket_survives_its_maker_and_frees_its_port,
        a_closed_udp_socket_takes_no_more_datagrams,
        a_udp_socket_survives_in_a_message,
        a_datagram_is_sent_with_its_sockets_options,
        a_connection_is_confirmed_after_its_listener_has_gone,
        sharing_a_port_reaches_no_server_of_the_hosts,
        a_port_that_the_run_has_left_is_closed_again,
        a_peers_port_never_passes_to_the_host,
        swapping_the_socket_gains_nothing,
        a_port_that_keeps_changing_hands_never_leads_to_the_host,
        a_wildcard_server_is_on_the_loopback_alone,
    ]
    without_namespaces: [
        a_waiting_handshake_ends_with_its_listener,
        options_that_go_around_the_supervisor_are_refused,
        control_data_is_judged_on_a_connected_socket_too,
    ]
}

const GRANTS: [&str; 2] = ["offline", "write ws, deny ws/.env, offline"];
const HERE: (Ipv4Addr, u16) = (Ipv4Addr::LOCALHOST, 0);

/// Off 127.0.0.1, and below the ports that the kernel hands out, so that nobody else has it.
fn spare_address() -> SocketAddr {
    let ip = Ipv4Addr::new(127, fastrand::u8(1..), fastrand::u8(..), 1);
    (ip, fastrand::u16(20_000..30_000)).into()
}

fn converse((bound, called): (IpAddr, IpAddr)) -> io::Result<()> {
    let server = TcpListener::bind((bound, 0))?;
    let at = server.local_addr()?;
    let mut client = TcpStream::connect((called, at.port()))?;
    client.write_all(b"hello")?;
    let (peer, from) = server.accept()?;
    ensure(at.ip() == bound && from.port() == client.local_addr()?.port())?;
    drop((client, server));
    ensure(io::read_to_string(peer)? == "hello")?;
    ensure(errno(TcpStream::connect((called, at.port()))) == Some(ECONNREFUSED))?;

    let (server, client) = (UdpSocket::bind((bound, 0))?, UdpSocket::bind((called, 0))?);
    client.connect((called, server.local_addr()?.port()))?;
    client.send(b"ping")?;
    let (count, from) = server.recv_from(&mut [0; 8])?;
    server.send_to(b"pong!", from)?;
    ensure((count, client.recv(&mut [0; 8])?) == (4, 5))
}

fn own_servers_answer_on_each_address(lab: &Lab) {
    let mut pairs = vec![
        "127.0.0.1 127.0.0.1",
        "0.0.0.0 127.0.0.1",
        "0.0.0.0 0.0.0.0",
        "127.0.0.7 127.0.0.7",
    ];
    if TcpListener::bind("[::1]:0").is_ok() {
        pairs.extend([
            "::1 ::1",
            ":: ::1",
            ":: 127.0.0.1",
            "127.0.0.1 ::ffff:127.0.0.1",
        ]);
    }
    for grant in GRANTS {
        let mut probe = lab.start(grant);
        for pair in &pairs {
            let (bound, called) = pair.split_once(' ').unwrap();
            let outcome = probe.with((bound.parse().unwrap(), called.parse().unwrap()), converse);
            assert!(outcome.is_ok(), "{grant}: {pair}: {outcome:?}");
        }
    }
}

fn raw_address(port: u16) -> sockaddr_in {
    sockaddr_in {
        sin_family: AF_INET as u16,
        sin_port: port.to_be(),
        sin_addr: in_addr {
            s_addr: INADDR_LOOPBACK.to_be(),
        },
        sin_zero: [0; 8],
    }
}

/// Sends `count` bytes, each a datagram, by `sendmmsg`, or one by `sendmsg` for a count of none.
fn send_by_header(socket: i32, to: &sockaddr_in, count: usize) -> io::Result<i64> {
    let data = iovec {
        iov_base: c"x".as_ptr().cast_mut().cast(),
        iov_len: 1,
    };
    // A `mmsghdr`, word by word.
    let header = [
        std::ptr::from_ref(to) as usize,
        size_of_val(to),
        &raw const data as usize,
        1,
        0,
        0,
        0,
        0,
    ];
    let mut batch = vec![header; count];
    match count {
        0 => sys!(SYS_sendmsg, socket, header.as_ptr(), MSG_DONTWAIT),
        _ => sys!(SYS_sendmmsg, socket, batch.as_mut_ptr(), count, 0)
            .and_then(|sent| ensure(batch.iter().all(|header| header[7] == 1)).map(|()| sent)),
    }
}

/// How many of its seven datagrams it was told were sent.
fn send_each_way(port: u16) -> io::Result<i64> {
    let socket = UdpSocket::bind(HERE)?;
    let (number, to) = (socket.as_raw_fd(), raw_address(port));
    let familyless = sockaddr_in {
        sin_family: AF_UNSPEC as u16,
        ..to
    };
    let _ = send_by_header(number, &familyless, 0);
    let sent = [
        socket.send_to(b"x", (HERE.0, port)).map(|it| it as i64),
        socket.send_to(b"x", ("0.0.0.0", port)).map(|it| it as i64),
        send_by_header(number, &to, 0),
        send_by_header(number, &to, 3),
        socket
            .connect((HERE.0, port))
            .and_then(|()| socket.send(b"x"))
            .map(|it| it as i64),
    ];
    Ok(sent.into_iter().flatten().sum())
}

/// How many datagrams have arrived.
fn heard(server: &UdpSocket) -> usize {
    server.set_nonblocking(true).unwrap();
    std::iter::from_fn(|| server.recv(&mut [0; 8]).ok()).count()
}

fn each_way_to_send_reaches_the_runs_socket_and_not_the_hosts(lab: &Lab) {
    let server = UdpSocket::bind(HERE).unwrap();
    let port = server.local_addr().unwrap().port();
    lab.bare().with(port, send_each_way).unwrap();
    assert!(heard(&server) >= 7);
    for grant in GRANTS {
        let mut probe = lab.start(grant);
        let to_itself = || {
            let own = UdpSocket::bind(HERE)?;
            ensure(send_each_way(own.local_addr()?.port())? == 7)?;
            (0..7).try_for_each(|_| own.recv(&mut [0]).map(drop))
        };
        probe.run(to_itself).unwrap();
        probe.with(port, send_each_way).unwrap();
        assert_eq!(heard(&server), 0);
    }
}

fn a_udp_socket_survives_its_maker_and_frees_its_port(lab: &Lab) {
    let mut probe = lab.start("offline");
    let moved = || {
        let made = std::thread::spawn(|| UdpSocket::bind(spare_address()))
            .join()
            .unwrap()?;
        let (copy, at) = (made.try_clone()?, made.local_addr()?);
        drop(made);
        ensure(errno(UdpSocket::bind(at)) == Some(EADDRINUSE))?;
        copy.send_to(b"x", at)?;
        copy.recv(&mut [0])?;
        drop(copy);
        UdpSocket::bind(at).map(|_| at)
    };
    let at = probe.run(moved).unwrap();
    eventually("the host could have the port", || {
        UdpSocket::bind(at).is_ok()
    });
}

fn a_closed_udp_socket_takes_no_more_datagrams(lab: &Lab) {
    let call_closed = || {
        let (client, at) = (
            UdpSocket::bind(HERE)?,
            UdpSocket::bind(spare_address())?.local_addr()?,
        );
        client.connect(at)?;
        client.set_read_timeout(Some(std::time::Duration::from_secs(30)))?;
        client.send(b"x")?;
        client.recv(&mut [0])
    };
    for mut probe in [lab.bare(), lab.start("offline")] {
        assert_eq!(errno(probe.run(call_closed)), Some(ECONNREFUSED));
    }
}

fn a_udp_socket_survives_in_a_message(lab: &Lab) {
    let pass = || {
        let (server, (near, far)) = (UdpSocket::bind(HERE)?, UnixDatagram::pair()?);
        let at = server.local_addr()?;
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let (passed, mut control) = ([server.as_fd()], net::SendAncillaryBuffer::new(&mut space));
        control.push(net::SendAncillaryMessage::ScmRights(&passed));
        net::sendmsg(
            &near,
            &[IoSlice::new(b"x")],
            &mut control,
            net::SendFlags::empty(),
        )?;
        drop(server);
        // This has the supervisor look for it.
        UdpSocket::bind(HERE)?.send_to(b"x", at)?;
        let mut control = net::RecvAncillaryBuffer::new(&mut space);
        net::recvmsg(
            &far,
            &mut [IoSliceMut::new(&mut [0])],
            &mut control,
            net::RecvFlags::empty(),
        )?;
        let Some(net::RecvAncillaryMessage::ScmRights(mut arrived)) = control.drain().next() else {
            panic!("nothing was passed");
        };
        let server = UdpSocket::from(arrived.next().unwrap());
        server.send_to(b"x", at)?;
        (0..2).try_for_each(|_| server.recv(&mut [0]).map(drop))
    };
    lab.start("offline").run(pass).unwrap();
}

fn a_connection_is_confirmed_after_its_listener_has_gone(lab: &Lab) {
    let ask_twice = || {
        let server = TcpListener::bind(HERE)?;
        let (at, flags) = (server.local_addr()?, net::SocketFlags::NONBLOCK);
        let client = net::socket_with(AddressFamily::INET, SocketType::STREAM, flags, None)?;
        let _ = net::connect(&client, &at);
        let _peer = server.accept()?;
        drop(server);
        let _ = net::connect(&client, &at);
        Ok(net::connect(&client, &at)?)
    };
    for mut probe in [lab.bare(), lab.start("offline")] {
        assert_eq!(errno(probe.run(ask_twice)), Some(EISCONN));
    }
}

/// Bound with both options that let others have its port too.
fn sharing(kind: SocketType, at: SocketAddr) -> io::Result<OwnedFd> {
    let socket = net::socket_with(AddressFamily::INET, kind, net::SocketFlags::CLOEXEC, None)?;
    sockopt::set_socket_reuseaddr(&socket, true)?;
    sockopt::set_socket_reuseport(&socket, true)?;
    net::bind(&socket, &at)?;
    if kind == SocketType::STREAM {
        net::listen(&socket, 64)?;
    }
    Ok(socket)
}

fn was_called(server: &TcpListener) -> bool {
    server.set_nonblocking(true).unwrap();
    server.accept().is_ok()
}

/// The kernel spreads the calls over the sockets that share the port.
fn call_often(at: SocketAddr) -> io::Result<()> {
    for _ in 0..24 {
        let _ = TcpStream::connect(at);
        let _ = UdpSocket::bind(HERE)?.send_to(b"x", at);
    }
    Ok(())
}

fn sharing_a_port_reaches_no_server_of_the_hosts(lab: &Lab) {
    const KINDS: [SocketType; 2] = [SocketType::STREAM, SocketType::DGRAM];
    let join = |at| Ok(KINDS.map(|kind| sharing(kind, at).map(IntoRawFd::into_raw_fd).is_ok()));
    let host_on = |at| -> (TcpListener, UdpSocket) {
        let [tcp, udp] = KINDS.map(|kind| sharing(kind, at).unwrap());
        (tcp.into(), udp.into())
    };
    for (grant, is_reached) in [("", true), ("offline", false)] {
        for is_run_first in [true, false] {
            let (mut probe, at) = (lab.start(grant), spare_address());
            if is_run_first {
                assert_eq!(probe.with(at, join).unwrap(), [true; 2]);
            }
            let (tcp, udp) = host_on(at);
            if !is_run_first {
                probe.with(at, join).unwrap();
            }
            probe.with(at, call_often).unwrap();
            assert_eq!([was_called(&tcp), heard(&udp) > 0], [is_reached; 2]);
            if !is_run_first && !is_reached {
                // Nor has the run taken the host's clients.
                UdpSocket::bind(HERE).unwrap().send_to(b"x", at).unwrap();
                let _client = TcpStream::connect(at).unwrap();
                eventually("the host's servers heard", || was_called(&tcp));
                assert_eq!(heard(&udp), 1);
            }
        }
    }
}

fn a_port_that_the_run_has_left_is_closed_again(lab: &Lab) {
    let closes = || TcpListener::bind(spare_address())?.local_addr();
    let only_stops_listening = || {
        let at = spare_address();
        let socket = sharing(SocketType::STREAM, at)?;
        net::shutdown(&socket, net::Shutdown::Read)?;
        std::mem::forget(socket);
        Ok(at)
    };
    for leave in [closes, only_stops_listening] {
        for (grant, is_reached) in [("", true), ("offline", false)] {
            let mut probe = lab.start(grant);
            let at = probe.run(leave).unwrap();
            let server = TcpListener::from(sharing(SocketType::STREAM, at).unwrap());
            let connected = probe.with(at, |at| TcpStream::connect(at).map(drop));
            assert_eq!([connected.is_ok(), was_called(&server)], [is_reached; 2]);
        }
    }
}

fn a_peers_port_never_passes_to_the_host(lab: &Lab) {
    let aim = || {
        let (server, client) = (UdpSocket::bind(spare_address())?, UdpSocket::bind(HERE)?);
        client.connect(server.local_addr()?)?;
        Ok((client.into_raw_fd(), server.local_addr()?))
    };
    for (grant, is_reached) in [("", true), ("offline", false)] {
        let mut probe = lab.start(grant);
        let (client, at) = probe.run(aim).unwrap();
        // This has the supervisor let go of the closed socket.
        probe.with(at, |at| UdpSocket::bind(at).map(drop)).unwrap();
        let server = UdpSocket::bind(at);
        let _ = probe.with(client, |client| sys!(SYS_write, client, c("x"), 1));
        let _ = probe.with(client, |client| {
            sys!(SYS_sendto, client, c("x"), 1, 0, 0, 0)
        });
        assert_eq!(server.is_ok_and(|server| heard(&server) > 0), is_reached);
    }
}

/// A call on a local socket is handed back, and by then its number may be a UDP socket's.
fn swapping_the_socket_gains_nothing(lab: &Lab) {
    let server = UdpSocket::bind(HERE).unwrap();
    let swap = |(port, rounds): (u16, u64)| {
        let (udp, (local, _peer)) = (UdpSocket::bind(HERE)?, UnixDatagram::pair()?);
        let (slot, to) = (local.try_clone()?, raw_address(port));
        let put = |from: i32| _ = sys!(SYS_dup3, from, slot.as_raw_fd(), 0);
        let meddle = || {
            [udp.as_raw_fd(), local.as_raw_fd()]
                .into_iter()
                .for_each(put)
        };
        Ok(race(rounds, meddle, |_| {
            send_by_header(slot.as_raw_fd(), &to, 0).is_ok()
        }))
    };
    let port = server.local_addr().unwrap().port();
    let mut bare = lab.bare();
    eventually("an unconfined datagram arrived", || {
        bare.with((port, 1000), swap).is_ok() && heard(&server) > 0
    });
    lab.start("offline")
        .with((port, rounds(3000)), swap)
        .unwrap();
    assert_eq!(heard(&server), 0);
}

/// The run and the host each take the port whenever they can, while the run keeps calling it.
fn a_port_that_keeps_changing_hands_never_leads_to_the_host(lab: &Lab) {
    let call = |(at, rounds): (SocketAddr, u64)| {
        let meddle = || drop(TcpListener::bind(at));
        let reaches = |_| {
            let socket = net::socket(AddressFamily::INET, SocketType::STREAM, None).unwrap();
            net::connect(&socket, &at).is_ok()
        };
        Ok(race(rounds, meddle, reaches))
    };
    let at = spare_address();
    let callers = |probe: &mut Probe, rounds| {
        let (probe, count) = (Mutex::new(probe), AtomicU64::new(0));
        let serve = || {
            if let Ok(server) = TcpListener::bind(at) {
                std::thread::yield_now();
                count.fetch_add(was_called(&server).into(), Relaxed);
            }
        };
        race(1, serve, |_| {
            probe.lock().unwrap().with((at, rounds), call).is_ok()
        });
        count.into_inner()
    };
    let mut bare = lab.bare();
    eventually("an unconfined call reached the host", || {
        callers(&mut bare, 200) > 0
    });
    assert_eq!(callers(&mut lab.start("offline"), rounds(1000)), 0);
}

/// The device that it is kept to, or none.
fn device_of(socket: &impl AsRawFd) -> io::Result<i32> {
    let (mut device, mut length) = (0_i32, 4_u32);
    sys!(
        SYS_getsockopt,
        socket.as_raw_fd(),
        SOL_SOCKET,
        SO_BINDTOIFINDEX,
        &raw mut device,
        &raw mut length
    )?;
    Ok(device)
}

fn a_wildcard_server_is_on_the_loopback_alone(lab: &Lab) {
    let devices = || {
        let (tcp, udp) = (
            TcpListener::bind("0.0.0.0:0")?,
            UdpSocket::bind("0.0.0.0:0")?,
        );
        let unbound = net::socket(AddressFamily::INET, SocketType::STREAM, None)?;
        net::listen(&unbound, 1)?;
        udp.connect((HERE.0, udp.local_addr()?.port()))?;
        net::connect_unspec(&udp)?;
        Ok([device_of(&tcp)?, device_of(&udp)?, device_of(&unbound)?])
    };
    assert_eq!(lab.bare().run(devices).unwrap(), [0; 3]);
    let mut probe = lab.start("offline");
    // An envelope has no other device.
    let expected = i32::from(lab.setting.without_namespaces());
    assert_eq!(probe.run(devices).unwrap(), [expected; 3]);
    let elsewhere = probe.run(|| TcpListener::bind("203.0.113.1:0").map(drop));
    assert_eq!(errno(elsewhere), Some(EADDRNOTAVAIL));
}

fn a_waiting_handshake_ends_with_its_listener(lab: &Lab) {
    let overflow = || {
        let server = TcpListener::bind(spare_address())?;
        net::listen(&server, 0)?;
        let at = server.local_addr()?;
        let _queued = TcpStream::connect(at)?;
        let flags = net::SocketFlags::NONBLOCK;
        let waiting = net::socket_with(AddressFamily::INET, SocketType::STREAM, flags, None)?;
        ensure(net::connect(&waiting, &at) == Err(rustix::io::Errno::INPROGRESS))?;
        Ok((waiting.into_raw_fd(), at))
    };
    let says = |waiting: i32| {
        // SAFETY: `overflow` left this descriptor open in the probe.
        let mut stream =
            TcpStream::from(unsafe { BorrowedFd::borrow_raw(waiting) }.try_clone_to_owned()?);
        stream.set_nonblocking(false)?;
        Ok(stream.write_all(b"x").is_ok())
    };
    for (grant, is_reached) in [("", true), ("offline", false)] {
        let mut probe = lab.start(grant);
        let (waiting, at) = probe.run(overflow).unwrap();
        let mut server = None;
        eventually("the host could have the port", || {
            server = TcpListener::bind(at).ok();
            server.is_some()
        });
        let server = server.unwrap();
        assert_eq!(probe.with(waiting, says).unwrap(), is_reached);
        if is_reached {
            server.accept().unwrap().0.read_exact(&mut [0]).unwrap();
        }
    }
}

fn options_that_go_around_the_supervisor_are_refused(lab: &Lab) {
    fn set(kind: i32, level: i32, name: i32) -> io::Result<i64> {
        let (socket, on) = (owned(sys!(SYS_socket, AF_INET, kind, 0))?, 1_i32);
        sys!(
            SYS_setsockopt,
            socket.as_raw_fd(),
            level,
            name,
            &raw const on,
            4
        )
    }
    lab.refuses(
        "offline",
        &[""],
        actions![
            optional(set(SOCK_STREAM, IPPROTO_TCP, TCP_FASTOPEN_CONNECT)),
            set(SOCK_STREAM, SOL_SOCKET, SO_BINDTOIFINDEX),
            set(SOCK_STREAM, IPPROTO_IP, IP_OPTIONS),
            set(SOCK_DGRAM, IPPROTO_UDP, 1),
        ],
    );
    // Older kernels cork at this level too. Any kernel looks at the descriptor first.
    let cork = || sys!(SYS_setsockopt, -1_i32, IPPROTO_UDPLITE, 1, [1].as_ptr(), 4);
    assert_eq!(errno(lab.bare().run(cork)), Some(EBADF));
    assert_eq!(errno(lab.start("offline").run(cork)), Some(ENOPROTOOPT));
}

fn a_datagram_is_sent_with_its_sockets_options(lab: &Lab) {
    const UDP_SEGMENT: i32 = 103;
    let exchange = || {
        let (sender, receiver) = (UdpSocket::bind(HERE)?, UdpSocket::bind(HERE)?);
        for (socket, level, name, value) in [
            (&sender, IPPROTO_UDP, UDP_SEGMENT, 2),
            (&sender, IPPROTO_IP, IP_TTL, 7),
            (&receiver, IPPROTO_IP, IP_RECVTTL, 1),
        ] {
            sys!(
                SYS_setsockopt,
                socket.as_raw_fd(),
                level,
                name,
                [value].as_ptr(),
                4
            )?;
        }
        sender.send_to(b"aabb", receiver.local_addr()?)?;
        // An `iovec`, room for a `cmsghdr` and a number, and a `msghdr`.
        let (mut data, mut control) = ([0_u8; 8], [0_u64; 3]);
        let part = [data.as_mut_ptr() as usize, data.len()];
        let mut header = [
            0,
            0,
            part.as_ptr() as usize,
            1,
            control.as_mut_ptr() as usize,
            24,
            0,
        ];
        let length = sys!(SYS_recvmsg, receiver.as_raw_fd(), header.as_mut_ptr(), 0)?;
        Ok((length, control[2] as u32))
    };
    for grant in ["", "offline"] {
        assert_eq!(lab.start(grant).run(exchange).unwrap(), (2, 7), "{grant}");
    }
}

fn control_data_is_judged_on_a_connected_socket_too(lab: &Lab) {
    fn send_with(name: i32) -> io::Result<i64> {
        let socket = UdpSocket::bind(HERE)?;
        socket.connect(socket.local_addr()?)?;
        // A `cmsghdr` and a number, and a `msghdr` with no data.
        let control = [20, (IPPROTO_IP as u64) | (name as u64) << 32, 1];
        let header = [
            0,
            0,
            0,
            0,
            control.as_ptr() as usize,
            size_of_val(&control),
            0,
        ];
        sys!(SYS_sendmsg, socket.as_raw_fd(), header.as_ptr(), 0)
    }
    lab.bare().with(IP_RETOPTS, send_with).unwrap();
    let mut probe = lab.start("offline");
    probe.with(IP_TTL, send_with).unwrap();
    assert_eq!(errno(probe.with(IP_RETOPTS, send_with)), Some(EINVAL));
}
