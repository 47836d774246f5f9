use std::time::Duration;

use super::*;

const MOMENT: Duration = Duration::from_millis(200);

#[test]
fn an_oversized_head_is_rejected() {
    let proxy = Setup::new("host=a.test").start();
    for headers in [
        format!("X: {}\r\n", "x".repeat(70_000)),
        "X: x\r\n".repeat(300),
    ] {
        assert_status(
            &proxy.ask(&format!("GET http://a.test/ HTTP/1.1\r\n{headers}\r\n")),
            431,
        );
    }
}

#[test]
fn a_head_that_trickles_for_ever_is_cut_off() {
    let limits = Limits {
        handshake: 5 * MOMENT,
        ..Limits::default()
    };
    let proxy = Setup {
        limits,
        ..Setup::new("host=a.test")
    }
    .start();
    let mut client = connect(proxy.port);
    let reader = client.try_clone().unwrap();
    client.write_all(b"G").unwrap();
    thread::spawn(move || {
        while client.write_all(b"E").is_ok() {
            thread::sleep(MOMENT / 4);
        }
    });
    assert_status(&next_head(&reader), 408);
}

#[test]
fn five_hundred_tunnels_are_open_at_once() {
    let port = echo_server();
    let proxy = Setup::allowing(port).start();
    let tunnels: Vec<_> = (0..500).map(|_| proxy.tunnel(port)).collect();
    for (n, tunnel) in tunnels.into_iter().enumerate() {
        assert_eq!(exchange(tunnel, &n.to_string()), n.to_string());
    }
}

#[test]
fn a_connection_past_the_limit_is_told_so() {
    let port = echo_server();
    let limits = Limits {
        connections: 2,
        ..Limits::default()
    };
    let proxy = Setup {
        limits,
        ..Setup::allowing(port)
    }
    .start();
    let [first, _second] = [proxy.tunnel(port), proxy.tunnel(port)];
    assert_status(&rest(&connect(proxy.port)), 503);
    assert_eq!(exchange(first, "still here"), "still here");
}

#[test]
fn silence_ends_a_connection_only_once_it_is_half_closed() {
    let (keep, _kept) = mpsc::channel();
    let port = server(move |mut stream| {
        stream.write_all(&bytes::<2>(&stream)).unwrap();
        keep.send(stream).unwrap();
    });
    let limits = Limits {
        half_closed: MOMENT,
        ..Limits::default()
    };
    let proxy = Setup {
        limits,
        ..Setup::allowing(port)
    }
    .start();
    let mut tunnel = proxy.tunnel(port);
    thread::sleep(3 * MOMENT);
    tunnel.write_all(b"hi").unwrap();
    assert_eq!(&bytes(&tunnel), b"hi");
    assert_eq!(exchange(tunnel, ""), "");
}

#[test]
fn bulk_crosses_unchanged_in_both_directions() {
    let port = echo_server();
    let proxy = Setup::allowing(port).start();
    let tunnel = proxy.tunnel(port);
    let sent: Vec<u8> = (0..=250).cycle().take(20_000_000).collect();
    let mut received = Vec::new();
    thread::scope(|scope| {
        scope.spawn(|| {
            (&tunnel)
                .write_all(&sent)
                .and_then(|()| tunnel.shutdown(Shutdown::Write))
                .unwrap()
        });
        (&tunnel).read_to_end(&mut received).unwrap();
    });
    assert!(received == sent);
}

#[test]
fn connections_end_with_their_sandbox() {
    let port = echo_server();
    let proxy = Setup::allowing(port).start();
    let tunnel = proxy.tunnel(port);
    drop(proxy);
    assert_eq!(rest(&tunnel), "");
}
