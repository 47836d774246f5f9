use super::*;

fn behind(variable: &'static str, url: String, flags: &str) -> Setup {
    Setup {
        variables: vec![(variable, url)],
        ..Setup::new(flags)
    }
}

#[test]
fn a_request_goes_to_the_users_proxy_with_its_login() {
    let (upstream, heard) = recording_server();
    let proxy = behind(
        "http_proxy",
        format!("http://me:p%40ss@127.0.0.1:{upstream}/"),
        "host=a.test",
    )
    .start();
    assert_status(&proxy.get("b.test"), 403);
    assert_status(&proxy.get("a.test"), 200);
    assert_eq!(
        heard.recv().unwrap(),
        "GET http://a.test/ HTTP/1.1\r\nHost: a.test\r\nProxy-Authorization: Basic bWU6cEBzcw==\r\nConnection: close\r\n\r\n"
    );
}

#[test]
fn a_tunnel_goes_through_an_http_or_socks_proxy() {
    let port = echo_server();
    let upstream = Setup::allowing(port).start();
    for (variable, scheme) in [
        ("HTTPS_PROXY", "http://"),
        ("https_proxy", ""),
        ("all_proxy", "socks5h://me:pass@"),
    ] {
        let url = format!("{scheme}127.0.0.1:{}", upstream.port);
        let proxy = behind(variable, url, &format!("host=a.test:{port} host=b.test")).start();
        assert_eq!(exchange(proxy.tunnel(port), "hi"), "hi");
        let response = proxy.ask("CONNECT b.test:443 HTTP/1.1\r\n\r\n");
        assert_status(&response, 502);
        assert!(response.contains("through your proxy") && !response.contains("pass"));
    }
}

#[test]
fn no_proxy_exempts_what_it_lists() {
    let (upstream, _heard) = recording_server();
    // The name does not resolve here, so only the upstream proxy can answer.
    for (no_proxy, status) in [
        ("*", 502),
        ("x, .a.test", 502),
        ("A.test:80", 502),
        ("a.test:81", 200),
        ("est,10.0.0.0/8", 200),
    ] {
        let mut setup = behind(
            "http_proxy",
            format!("127.0.0.1:{upstream}"),
            "host=*.a.test",
        );
        setup.variables.push(("no_proxy", no_proxy.into()));
        assert_status(&setup.start().get("b.a.test"), status);
    }
}

#[test]
fn the_users_proxy_is_not_asked_for_loopback_or_an_inward_name() {
    let ((upstream, asked), (port, _heard)) = (recording_server(), recording_server());
    let flags = format!("host=a.test:{port} pin=a.test=127.0.0.1 host=b.test");
    let answers = vec!["192.0.2.1".parse().unwrap(), "10.0.0.1".parse().unwrap()];
    let proxy = Setup {
        answers,
        ..behind("http_proxy", format!("127.0.0.1:{upstream}"), &flags)
    }
    .start();
    assert_status(&proxy.get(&format!("a.test:{port}")), 200);
    assert_status(&proxy.get("b.test"), 403);
    assert!(asked.try_recv().is_err());
}

#[test]
fn a_proxy_that_firn_cannot_use_is_an_error_and_not_skipped() {
    let setup = behind(
        "https_proxy",
        "https://me:pass@proxy.test".into(),
        "host=a.test",
    );
    assert_eq!(
        setup.egress().err(),
        Some(NetError::Upstream("https_proxy"))
    );
}

#[test]
fn a_request_that_would_be_sent_back_has_no_login() {
    let (upstream, heard) = recording_server();
    let url = format!("http://me:pass@127.0.0.1:{upstream}/");
    let proxy = behind("http_proxy", url, "host=a.test").start();
    for (method, has_login) in [("OPTIONS", true), ("TRACE", false), ("trace", false)] {
        proxy.ask(&format!(
            "{method} http://a.test/ HTTP/1.1\r\nMax-Forwards: 0\r\n\r\n"
        ));
        assert_eq!(
            heard.recv().unwrap().contains("Basic"),
            has_login,
            "{method}"
        );
    }
}

#[test]
fn an_interim_response_does_not_end_a_tunnels_opening() {
    let upstream = server(|mut stream| {
        next_head(&stream);
        stream
            .write_all(b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\n\r\n")
            .unwrap();
        let _ = io::copy(&mut &stream, &mut &stream);
    });
    let proxy = behind(
        "https_proxy",
        format!("127.0.0.1:{upstream}"),
        "host=a.test",
    )
    .start();
    assert_eq!(exchange(proxy.tunnel(443), "hi"), "hi");
}
