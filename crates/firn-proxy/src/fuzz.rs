//! What must hold of the proxy's parsers, whatever they are sent. `fuzz/` drives this.

#![allow(clippy::unwrap_used, reason = "a panic is how a finding is reported")]

use firn_grant::internal::network::Destination;

use super::dns::wire::{Query, Question, Reply};
use super::head::{MOST_HEADERS, Response, is_one_of};
use super::request::{Body, HttpRequest, Plain};
use super::{own_proxies, socks};

pub use super::sealed::fuzz::examine as examine_sealed;

/// Reads `bytes` as an HTTP request with its body, as a response, as a SOCKS5 request, as a DNS
/// query, and as a tool's settings.
pub fn examine(bytes: &[u8]) {
    match HttpRequest::parse(bytes) {
        Ok(HttpRequest::Tunnel(destination)) => has_one_spelling(&destination),
        Ok(HttpRequest::Plain(plain)) => goes_where_it_was_judged_to(&plain),
        Err(error) => assert!(!error.to_string().contains(char::is_control)),
    }
    if let Ok(response) = Response::parse(bytes) {
        assert_eq!(bytes_after_head(&response.closing), Some(0));
    }
    if let Ok((_, Some(destination))) = socks::wire::message(&mut &*bytes) {
        has_one_spelling(&destination);
    }
    if let Some(query) = Query::parse(bytes) {
        if let Question::Ipv4(host) | Question::Ipv6(host) | Question::Record(host) =
            &query.question
        {
            has_one_spelling(&Destination {
                host: host.clone(),
                port: 1,
            });
        }
        let answer = query.answer(&Reply::Address([192, 0, 2, 1].into()));
        // It fits a datagram, and no server would answer it in turn.
        assert!(
            answer.len() <= 512 && answer[..2] == bytes[..2] && Query::parse(&answer).is_none()
        );
    }
    let text = String::from_utf8_lossy(bytes);
    (own_proxies::in_pairs(&text)
        .iter()
        .chain(&own_proxies::in_maven(&text)))
    .for_each(has_one_spelling);
    let body = &bytes[bytes.len() - bytes_after_head(bytes).unwrap_or(bytes.len())..];
    if let Some(chunks) = forwarded_chunks(body) {
        let followed = [&chunks, body].concat();
        assert_eq!(forwarded_chunks(&followed), Some(chunks));
    }
}

fn has_one_spelling(destination: &Destination) {
    let text = destination.to_string();
    assert!(text.bytes().all(|byte| byte.is_ascii_graphic()));
    assert_eq!(text.parse().as_ref(), Ok(destination));
}

fn goes_where_it_was_judged_to(plain: &Plain) {
    has_one_spelling(&plain.destination);
    let head = plain.head(None);
    let mut headers = [httparse::EMPTY_HEADER; MOST_HEADERS + 3];
    let mut sent = httparse::Request::new(&mut headers);
    assert_eq!(
        sent.parse(&head),
        Ok(httparse::Status::Complete(head.len()))
    );
    assert!(sent.path.unwrap().starts_with('/'));

    let values = |names: &[&str]| -> Vec<_> {
        let named = sent
            .headers
            .iter()
            .filter(|header| is_one_of(header, names));
        named.map(|header| header.value).collect()
    };
    let usual = if plain.is_secure { 443 } else { 80 };
    let host = |value| Destination::parse(str::from_utf8(value).unwrap(), usual).unwrap();
    let hosts: Vec<_> = values(&["host"]).into_iter().map(host).collect();
    assert_eq!(hosts, std::slice::from_ref(&plain.destination));
    assert!(values(&["content-length", "transfer-encoding"]).len() <= 1);
    assert!(values(&["proxy-authorization"]).is_empty());
}

fn bytes_after_head(bytes: &[u8]) -> Option<usize> {
    let start = bytes.windows(4).position(|four| four == b"\r\n\r\n")?;
    Some(bytes.len() - start - 4)
}

fn forwarded_chunks(body: &[u8]) -> Option<Vec<u8>> {
    let mut forwarded = Vec::new();
    Body::Chunked.copy(body, &mut forwarded).ok()?;
    Some(forwarded)
}

#[test]
fn the_properties_hold_of_each_kind_of_input() {
    for bytes in [
        &b"CONNECT A.test.:443 HTTP/1.1\r\n\r\n"[..],
        b"POST http://a.test?q HTTP/1.1\r\nHost: b.test\r\nTransfer-Encoding: chunked\r\n\r\n1\r\nx\r\n0\r\n\r\n",
        b"HTTP/1.0 200 OK\r\nConnection: keep-alive\r\n\r\n",
        b"\x05\x01\x00\x03\x06a.test\x00\x50",
        b"GET https://me:%0a@a.test HTTP/1.1\r\nConnection: x, content-length\r\nX: 1\r\n\r\n",
        b"id\x01\0\0\x01\0\0\0\0\0\0\x01A\x04test\0\0\x01\0\x01",
        b"proxy = a.test:1\n<proxy><host>b.test</host></proxy>",
        b"\x1b[2J",
    ] {
        examine(bytes);
    }
}
