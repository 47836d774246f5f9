//! Reading the start of a conversation, in bounded time and space, and not a byte beyond it.

use std::collections::HashSet;
use std::io::{self, Read};
use std::net::TcpStream;
use std::time::Instant;

pub(super) const LONGEST_HEAD: usize = 64 * 1024;
pub(super) const MOST_HEADERS: usize = 256;

/// Makes the next read give up at `deadline`.
pub(super) fn expire_at(stream: &TcpStream, deadline: Instant) -> io::Result<()> {
    let left = deadline.saturating_duration_since(Instant::now());
    if left.is_zero() {
        return Err(io::ErrorKind::TimedOut.into());
    }
    stream.set_read_timeout(Some(left))
}

pub(super) fn is_timeout(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut
    )
}

/// Waits for bytes and leaves them unread. Without a deadline the stream's own time-out applies.
pub(super) fn peek(
    stream: &TcpStream,
    buffer: &mut [u8],
    deadline: Option<Instant>,
) -> io::Result<usize> {
    loop {
        deadline.map_or(Ok(()), |deadline| expire_at(stream, deadline))?;
        match stream.peek(buffer) {
            Ok(0) => return Err(io::ErrorKind::UnexpectedEof.into()),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            outcome => return outcome,
        }
    }
}

/// Reads an HTTP head through its blank line. One that is too long is `FileTooLarge`.
pub(super) fn read(mut stream: &TcpStream, deadline: Option<Instant>) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    let mut waiting = [0; 4096];
    while !is_whole(&head) {
        if head.len() >= LONGEST_HEAD {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let (start, count) = (head.len(), peek(stream, &mut waiting, deadline)?);
        for byte in &waiting[..count] {
            head.push(*byte);
            if is_whole(&head) {
                break;
            }
        }
        stream.read_exact(&mut head[start..])?;
    }
    Ok(head)
}

/// The same, from a source that has a buffer of its own.
pub(super) fn read_bytewise(mut from: impl Read) -> io::Result<Vec<u8>> {
    let (mut head, mut byte) = (Vec::new(), [0]);
    while !is_whole(&head) {
        if head.len() >= LONGEST_HEAD {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        from.read_exact(&mut byte)?;
        head.extend(byte);
    }
    Ok(head)
}

fn is_whole(head: &[u8]) -> bool {
    head.ends_with(b"\n\r\n") || head.ends_with(b"\n\n")
}

pub(super) fn push_header(head: &mut Vec<u8>, header: &httparse::Header<'_>) {
    // A server's value may be folded over several lines.
    let unfolded = |byte: &u8| if b"\r\n".contains(byte) { b' ' } else { *byte };
    head.extend([header.name.as_bytes(), b": "].concat());
    head.extend(header.value.iter().map(unfolded).chain(*b"\r\n"));
}

pub(super) fn is_one_of(header: &httparse::Header<'_>, names: &[&str]) -> bool {
    names
        .iter()
        .any(|name| header.name.eq_ignore_ascii_case(name))
}

/// Headers about one connection, which a proxy does not pass on.
const HOP_HEADERS: [&str; 6] = [
    "connection",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
];

/// The proxy carries the body as these describe it, so they stay whatever `Connection` names.
const FRAMING_HEADERS: [&str; 2] = ["content-length", "transfer-encoding"];

/// The headers that go on to the next hop, and those that `Connection` keeps to this one.
pub(super) fn by_reach<'a, 'b>(
    headers: &'a [httparse::Header<'b>],
) -> (Vec<&'a httparse::Header<'b>>, Vec<&'a httparse::Header<'b>>) {
    let named: HashSet<_> = headers
        .iter()
        .filter(|header| is_one_of(header, &["connection", "proxy-connection"]))
        .flat_map(|header| header.value.split(|byte| *byte == b','))
        .map(|name| name.trim_ascii().to_ascii_lowercase())
        .collect();
    let is_named = |name: &str| named.contains(name.to_ascii_lowercase().as_bytes());
    headers
        .iter()
        .filter(|header| !is_one_of(header, &HOP_HEADERS))
        .partition(|header| is_one_of(header, &FRAMING_HEADERS) || !is_named(header.name))
}

pub(super) struct Response {
    pub(super) status: u16,
    /// The same head, telling the client that the connection ends with this response.
    pub(super) closing: Vec<u8>,
}

impl Response {
    pub(super) fn parse(head: &[u8]) -> io::Result<Self> {
        let mut headers = [httparse::EMPTY_HEADER; MOST_HEADERS];
        let mut response = httparse::Response::new(&mut headers);
        // RFC 9112, section 5, has a proxy mend these.
        let parsed = httparse::ParserConfig::default()
            .allow_spaces_after_header_name_in_responses(true)
            .allow_obsolete_multiline_headers_in_responses(true)
            .parse_response(&mut response, head)
            .is_ok_and(|status| status.is_complete());
        let status = response
            .code
            .filter(|_| parsed)
            .ok_or_else(|| io::Error::other("its answer is not HTTP"))?;
        let (version, reason) = (response.version.unwrap_or(1), response.reason.unwrap_or(""));
        let mut closing = format!("HTTP/1.{version} {status} {reason}\r\n").into_bytes();
        for header in by_reach(response.headers).0 {
            push_header(&mut closing, header);
        }
        closing.extend(b"Connection: close\r\n\r\n");
        Ok(Self { status, closing })
    }
}
