//! What an HTTP client asks of the proxy.
//!
//! A plain request is written out afresh, with exactly its own body. Otherwise a second request
//! could ride behind it to a host that was never judged.

use std::io::{self, BufRead, BufReader, Read, Write};

use firn_grant::internal::network::{Destination, HostError};

use super::head::{LONGEST_HEAD, MOST_HEADERS, by_reach, is_one_of, push_header};
use super::login::Login;
use super::upstream::Upstream;

#[derive(Debug, thiserror::Error)]
pub(super) enum BadRequest {
    #[error("this is a proxy for HTTP, CONNECT and SOCKS5, and that request is none of them")]
    Syntax,
    #[error("a request's head may have {MOST_HEADERS} headers and {LONGEST_HEAD} bytes")]
    TooLarge,
    #[error("the request's head did not arrive in time")]
    TooSlow,
    #[error("a proxy needs a whole http:// or https:// URL; for anything else, use CONNECT")]
    Target,
    #[error("bad destination: {0}")]
    Destination(#[from] HostError),
    #[error("the request does not state the length of its body in exactly one way")]
    Length,
}

pub(super) enum HttpRequest {
    Tunnel(Destination),
    Plain(Plain),
}

pub(super) struct Plain {
    pub(super) destination: Destination,
    pub(super) body: Body,
    pub(super) upgrades: bool,
    /// Whether the proxy is to speak TLS to the server.
    pub(super) is_secure: bool,
    method: String,
    path: String,
    version: u8,
    headers: Vec<u8>,
    /// The value of its `Connection` header.
    connection: String,
}

impl HttpRequest {
    pub(super) fn parse(head: &[u8]) -> Result<Self, BadRequest> {
        let mut headers = [httparse::EMPTY_HEADER; MOST_HEADERS];
        let mut request = httparse::Request::new(&mut headers);
        match request.parse(head) {
            Ok(httparse::Status::Complete(_)) => {}
            Err(httparse::Error::TooManyHeaders) => return Err(BadRequest::TooLarge),
            _ => return Err(BadRequest::Syntax),
        }
        let (method, target) = request.method.zip(request.path).ok_or(BadRequest::Syntax)?;
        if method == "CONNECT" {
            return Ok(Self::Tunnel(target.parse()?));
        }
        let Url {
            is_secure,
            login,
            authority,
            path,
        } = Url::split(target).ok_or(BadRequest::Target)?;
        let destination = Destination::parse(authority, if is_secure { 443 } else { 80 })?;
        let has = |name| {
            request
                .headers
                .iter()
                .any(|header| is_one_of(header, &[name]))
        };
        let version = request.version.unwrap_or(1);
        let body = Body::of(request.headers, version)?;
        let (mut onward, mut for_this_hop) = by_reach(request.headers);
        // An upgrade is passed on, and with it whatever belongs to it. The proxy cannot carry one
        // after a body, so there the offer is withdrawn, and the server answers as usual.
        let upgrades = has("upgrade") && body == Body::Sized(0);
        onward.retain(|header| upgrades || !is_one_of(header, &["upgrade"]));
        for_this_hop.retain(|header| upgrades && !is_one_of(header, &["host"]));
        let others = for_this_hop
            .iter()
            .filter(|header| !is_one_of(header, &["upgrade"]));
        let first = if upgrades { "upgrade" } else { "close" };
        let connection: Vec<_> = [first]
            .into_iter()
            .chain(others.map(|it| it.name))
            .collect();
        // The client's own `Host` could name another site on the same server.
        let mut headers = format!("Host: {authority}\r\n").into_bytes();
        for header in onward.iter().chain(&for_this_hop) {
            if !is_one_of(header, &["host"]) {
                push_header(&mut headers, header);
            }
        }
        if let Some(login) = login.filter(|_| !has("authorization")) {
            headers.extend(Login::in_url(login).header("Authorization").bytes());
        }
        Ok(Self::Plain(Plain {
            destination,
            body,
            upgrades,
            is_secure,
            connection: connection.join(", "),
            method: method.to_owned(),
            path: if path.starts_with('/') {
                path.to_owned()
            } else {
                format!("/{path}")
            },
            version,
            headers,
        }))
    }
}

/// Whether the answer to such a request is the request itself, which must therefore hold no secret
/// (RFC 9110, section 9.3.8). Some servers ignore a method's case.
pub(super) fn is_reflected(method: &str) -> bool {
    method.eq_ignore_ascii_case("TRACE")
}

struct Url<'a> {
    is_secure: bool,
    login: Option<&'a str>,
    authority: &'a str,
    path: &'a str,
}

impl<'a> Url<'a> {
    fn split(url: &'a str) -> Option<Self> {
        let (scheme, rest) = url.split_once("://")?;
        let is_secure = match scheme.to_ascii_lowercase().as_str() {
            "http" => false,
            "https" => true,
            _ => return None,
        };
        let (place, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        let (login, authority) = place.rsplit_once('@').unzip();
        Some(Self {
            is_secure,
            login,
            authority: authority.unwrap_or(place),
            path,
        })
    }
}

impl Plain {
    /// The head to send to the server, or to the proxy that relays it.
    pub(super) fn head(&self, relayed: Option<&(&Upstream, Destination)>) -> Vec<u8> {
        let Self {
            method,
            path,
            version,
            connection,
            ..
        } = self;
        let (origin, login) = relayed
            .map(|(upstream, target)| {
                let origin = if target.port == 80 {
                    target.host.to_string()
                } else {
                    target.to_string()
                };
                (format!("http://{origin}"), upstream.authorization())
            })
            .unwrap_or_default();
        let login = if is_reflected(method) { "" } else { &login };
        let first = format!("{method} {origin}{path} HTTP/1.{version}\r\n");
        let last = format!("{login}Connection: {connection}\r\n\r\n");
        [first.as_bytes(), &self.headers, last.as_bytes()].concat()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Body {
    Sized(u64),
    Chunked,
}

impl Body {
    fn of(headers: &[httparse::Header<'_>], version: u8) -> Result<Self, BadRequest> {
        let mut framing = headers
            .iter()
            .filter(|header| is_one_of(header, &["content-length", "transfer-encoding"]));
        let body = match (framing.next(), framing.next()) {
            (None, _) => Some(Self::Sized(0)),
            (Some(header), None) if is_one_of(header, &["content-length"]) => {
                let digits = str::from_utf8(header.value)
                    .ok()
                    .filter(|text| !text.starts_with('+'));
                digits
                    .and_then(|digits| digits.parse().ok())
                    .map(Self::Sized)
            }
            (Some(header), None)
                if version == 1 && header.value.eq_ignore_ascii_case(b"chunked") =>
            {
                Some(Self::Chunked)
            }
            _ => None,
        };
        body.ok_or(BadRequest::Length)
    }

    pub(super) fn copy(self, from: impl Read, mut to: impl Write) -> io::Result<()> {
        let mut from = BufReader::with_capacity(32 * 1024, from);
        if let Self::Sized(length) = self {
            return copy_exactly(&mut from, &mut to, length);
        }
        loop {
            let Ok(httparse::Status::Complete((_, length))) =
                httparse::parse_chunk_size(&line(&mut from)?)
            else {
                return Err(io::ErrorKind::InvalidData.into());
            };
            if length == 0 {
                // Trailers are dropped, as a proxy may.
                return to.write_all(b"0\r\n\r\n");
            }
            to.write_all(format!("{length:x}\r\n").as_bytes())?;
            copy_exactly(&mut from, &mut to, length)?;
            if line(&mut from)? != b"\r\n" {
                return Err(io::ErrorKind::InvalidData.into());
            }
            to.write_all(b"\r\n")?;
        }
    }
}

fn line(from: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    from.take(4096).read_until(b'\n', &mut line)?;
    Ok(line)
}

fn copy_exactly(from: &mut impl BufRead, to: &mut impl Write, length: u64) -> io::Result<()> {
    if io::copy(&mut from.take(length), to)? < length {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(())
}
