use std::io::Write;

use super::*;

#[test]
fn a_request_reaches_its_server_rewritten() {
    let (port, heard) = recording_server();
    let response = Setup::allowing(port).start().ask(&format!(
        "POST http://a.test:{port}?q HTTP/1.1\r\nHost: b.test\r\nProxy-Authorization: x\r\nContent-Length: 2\r\n\r\nhi"
    ));
    assert_eq!(
        response,
        "HTTP/1.1 200 OK\r\nContent-Length: 4\r\nConnection: close\r\n\r\npong"
    );
    assert_eq!(
        heard.recv().unwrap(),
        format!(
            "POST /?q HTTP/1.1\r\nHost: a.test:{port}\r\nContent-Length: 2\r\nConnection: close\r\n\r\nhi"
        )
    );
}

#[test]
fn nothing_rides_behind_a_request() {
    let (port, heard) = recording_server();
    let proxy = Setup::allowing(port).start();
    for (rest, ending) in [
        ("\r\n", "close\r\n\r\n"),
        ("Content-Length: 2\r\n\r\nhi", "\r\n\r\nhi"),
        (
            "Transfer-Encoding: chunked\r\n\r\n2;x=y\r\nhi\r\n0\r\n\r\n",
            "\r\n\r\n2\r\nhi\r\n0\r\n\r\n",
        ),
    ] {
        let response = proxy.ask(&format!(
            "PUT http://a.test:{port}/ HTTP/1.1\r\n{rest}GET http://b.test/ HTTP/1.1\r\n\r\n"
        ));
        assert_status(&response, 200);
        assert!(heard.recv().unwrap().ends_with(ending));
    }
}

#[test]
fn an_interim_response_lets_the_body_follow() {
    let port = server(|mut stream| {
        next_head(&stream);
        stream.write_all(b"HTTP/1.1 100 Continue\r\n\r\n").unwrap();
        assert_eq!(&bytes(&stream), b"hi");
        stream.write_all(b"HTTP/1.1 204 Done\r\n\r\n").unwrap();
    });
    let proxy = Setup::allowing(port).start();
    let mut client = connect(proxy.port);
    write!(
        client,
        "PUT http://a.test:{port}/ HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n"
    )
    .unwrap();
    assert_status(&next_head(&client), 100);
    assert_status(&exchange(client, "hi"), 204);
}

#[test]
fn an_upgrade_opens_the_stream_only_if_the_server_agrees() {
    for (status, echoed) in [(101, "later"), (200, "")] {
        let port = server(move |mut stream| {
            next_head(&stream);
            write!(stream, "HTTP/1.1 {status} Fine\r\n\r\n").unwrap();
            io::copy(&mut &stream, &mut &stream).unwrap();
        });
        let response = Setup::allowing(port).start().ask(&format!(
            "GET http://a.test:{port}/ HTTP/1.1\r\nUpgrade: x\r\n\r\nlater"
        ));
        assert_eq!(response.split_once("\r\n\r\n").unwrap().1, echoed);
    }
}

#[test]
fn a_tunnel_carries_bytes_sent_early_and_survives_a_half_close() {
    let port = echo_server();
    let response = Setup::allowing(port)
        .start()
        .ask(&format!("CONNECT A.test.:{port} HTTP/1.1\r\n\r\nearly"));
    assert_status(&response, 200);
    assert!(response.ends_with("\r\n\r\nearly"));
}

#[test]
fn socks_connects_refuses_and_rejects() {
    let port = echo_server();
    let setup = Setup::allowing(port);
    let proxy = setup.start();
    let ask = |command: u8, address: &[u8]| {
        let mut client = connect(proxy.port);
        client
            .write_all(&[&[5, 1, 0, 5, command, 0], address, &port.to_be_bytes()].concat())
            .unwrap();
        (bytes::<12>(&client)[3], client)
    };
    let (status, client) = ask(1, b"\x03\x06a.test");
    assert_eq!((status, exchange(client, "hi").as_str()), (0, "hi"));
    assert_eq!(ask(1, b"\x03\x06b.test").0, 2);
    assert_eq!(ask(1, &[1, 127, 0, 0, 1]).0, 2);
    assert_eq!(ask(1, b"\x03\x08b\0a.test").0, 8);
    assert_eq!(ask(3, b"\x03\x06a.test").0, 7);
    assert_eq!(setup.refusals.lock().unwrap().len(), 2);
}

#[test]
fn a_refusal_names_the_flag_and_looks_nothing_up() {
    let setup = Setup::new("host=a.test");
    let proxy = setup.start();
    for response in [
        proxy.get("b.test"),
        proxy.ask("CONNECT b.test:443 HTTP/1.1\r\n\r\n"),
    ] {
        assert_status(&response, 403);
        assert!(
            response.ends_with("connect: [allow: [`host b.test]]\n"),
            "{response}"
        );
    }
    assert!(setup.refusals.lock().unwrap()[0].contains("b.test:80"));
    assert!(setup.lookups.lock().unwrap().is_empty());
}

#[test]
fn a_name_leads_inwards_only_where_the_user_named_the_address() {
    let (port, heard) = recording_server();
    let get = |more: &str, answer: &str| {
        let setup = Setup {
            answers: vec![answer.parse().unwrap()],
            ..Setup::new(&format!("host=a.test:{port} {more}"))
        };
        setup.start().get(&format!("a.test:{port}"))
    };
    for (more, answer) in [
        ("", "127.0.0.1"),
        ("", "::ffff:127.0.0.1"),
        ("host=127.0.0.1:1 pin=b.test=127.0.0.1", "127.0.0.1"),
    ] {
        let response = get(more, answer);
        assert_status(&response, 403);
        assert!(
            response.contains("loopback address") && response.contains("the pin a.test=127.0.0.1")
        );
    }
    assert!(heard.try_recv().is_err());
    for more in [
        format!("host=127.0.0.1:{port}"),
        format!("port={port}"),
        "pin=a.test=127.0.0.1".into(),
    ] {
        assert_status(&get(&more, "127.0.0.1"), 200);
    }
}

#[test]
fn a_malformed_request_is_rejected_without_repeating_it() {
    let (port, heard) = recording_server();
    let proxy = Setup::allowing(port).start();
    let post = |headers: &str| format!("POST http://a.test:{port}/ HTTP/1.1\r\n{headers}\r\n\r\n");
    for request in [
        "\x16\x03\x01 hello\r\n\r\n".to_owned(),
        "GET / HTTP/1.1\r\nHost: a.test\r\n\r\n".to_owned(),
        format!("GET ftp://a.test:{port}/ HTTP/1.1\r\n\r\n"),
        format!("GET http://a.test:{port}#b.test/ HTTP/1.1\r\n\r\n"),
        "CONNECT \u{9b}b.test:443 HTTP/1.1\r\n\r\n".to_owned(),
        post("Content-Length: 1\r\nTransfer-Encoding: chunked"),
        post("Content-Length: 1\r\nContent-Length: 2"),
        post("Content-Length: -1"),
        post("Transfer-Encoding: gzip"),
    ] {
        let response = proxy.ask(&request);
        assert_status(&response, 400);
        assert!(response.is_ascii() && !response.contains("b.test"));
    }
    assert!(heard.try_recv().is_err());
}

#[test]
fn a_server_that_fails_is_reported_as_such() {
    assert_status(&Setup::new("host=a.test").start().get("a.test"), 502);
    let port = server(|mut stream| {
        next_head(&stream);
        stream.write_all(b"SSH-2.0\r\n\r\n").unwrap();
    });
    assert_status(
        &Setup::allowing(port).start().get(&format!("a.test:{port}")),
        502,
    );
}

#[test]
fn a_login_in_the_url_becomes_a_header_and_names_no_host() {
    let (port, heard) = recording_server();
    let proxy = Setup::allowing(port).start();
    assert_status(&proxy.get(&format!("a.test:{port}@b.test")), 403);
    assert_status(&proxy.get(&format!("me:p%0a@ss@a.test:{port}")), 200);
    assert_eq!(
        heard.recv().unwrap(),
        format!(
            "GET / HTTP/1.1\r\nHost: a.test:{port}\r\nAuthorization: Basic bWU6cApAc3M=\r\nConnection: close\r\n\r\n"
        )
    );
    proxy.ask(&format!(
        "GET http://me@a.test:{port}/ HTTP/1.1\r\nAuthorization: own\r\n\r\n"
    ));
    assert!(!heard.recv().unwrap().contains("Basic"));
}

#[test]
fn a_header_for_one_hop_goes_no_further() {
    let (heard, requests) = mpsc::channel();
    let port = server(move |mut stream| {
        heard.send(next_head(&stream)).unwrap();
        let _ = stream.write_all(b"HTTP/1.1 204 Done\r\nConnection: x-back\r\nX-Back: 1\r\n\r\n");
    });
    let proxy = Setup::allowing(port).start();
    for (headers, passed) in [
        (
            "Connection: X-Hop , content-length\r\nx-hop: 1\r\nTE: trailers\r\nX-Kept: 2\r\nContent-Length: 0",
            "X-Kept: 2\r\nContent-Length: 0\r\nConnection: close",
        ),
        (
            "Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: x",
            "Upgrade: h2c\r\nHTTP2-Settings: x\r\nConnection: upgrade, HTTP2-Settings",
        ),
    ] {
        let response = proxy.ask(&format!(
            "GET http://a.test:{port}/ HTTP/1.1\r\n{headers}\r\n\r\n"
        ));
        assert_eq!(response, "HTTP/1.1 204 Done\r\nConnection: close\r\n\r\n");
        let expected = format!("GET / HTTP/1.1\r\nHost: a.test:{port}\r\n{passed}\r\n\r\n");
        assert_eq!(requests.recv().unwrap(), expected);
    }
}

#[test]
fn an_upgrade_that_comes_with_a_body_is_not_offered() {
    let (port, heard) = recording_server();
    let proxy = Setup::allowing(port).start();
    for connection in ["Connection: Upgrade\r\n", ""] {
        let response = proxy.ask(&format!(
            "POST http://a.test:{port}/ HTTP/1.1\r\n{connection}Upgrade: h2c\r\nContent-Length: 2\r\n\r\nhi"
        ));
        assert_status(&response, 200);
        assert_eq!(
            heard.recv().unwrap(),
            format!(
                "POST / HTTP/1.1\r\nHost: a.test:{port}\r\nContent-Length: 2\r\nConnection: close\r\n\r\nhi"
            )
        );
    }
}

#[test]
fn a_response_with_old_spellings_of_headers_is_mended() {
    let port = server(|mut stream| {
        next_head(&stream);
        let _ = stream.write_all(b"HTTP/1.1 200 OK\r\nSpaced : 1\r\nFolded: 2\r\n 3\r\n\r\npong");
    });
    assert_eq!(
        Setup::allowing(port).start().get(&format!("a.test:{port}")),
        "HTTP/1.1 200 OK\r\nSpaced: 1\r\nFolded: 2   3\r\nConnection: close\r\n\r\npong"
    );
}
