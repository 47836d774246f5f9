//! Putting values in the place of their stand-ins, in a request's headers.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use firn_grant::internal::network::Destination;
use firn_grant::internal::secrets::Seal;
use hyper::header::{self, HeaderMap, HeaderValue};
use hyper::http::request::Parts;
use memchr::memmem;

use super::mask::Disguise;

/// What was done to one request.
#[derive(Default)]
pub(super) struct Exchanged {
    pub(super) is_any: bool,
    /// The Basic credentials that were sent, and those that the program wrote.
    pub(super) logins: Vec<Disguise>,
}

/// The one site that the request is for. One server may have many, so this must be sealed too.
pub(super) fn site(request: &Parts, port: u16) -> Option<Destination> {
    let in_target = request.uri.authority().map(|it| Some(it.as_str()));
    let in_headers = request.headers.get_all(header::HOST).iter();
    let named = in_target
        .into_iter()
        .chain(in_headers.map(|it| it.to_str().ok()));
    let mut named = named.map(|text| Destination::parse(text?, port).ok());
    let first = named.next()??;
    named
        .all(|other| other.as_ref() == Some(&first))
        .then_some(first)
}

pub(super) fn exchange(headers: &mut HeaderMap, seals: &[Arc<Seal>]) -> Exchanged {
    let mut exchanged = Exchanged::default();
    for (_, value) in headers
        .iter_mut()
        .filter(|(name, _)| **name != header::HOST)
    {
        let in_login = || {
            let (scheme, written) = basic(value)?;
            let login = BASE64_STANDARD.decode(written).ok()?;
            let sent = BASE64_STANDARD.encode(with_values(&login, seals)?);
            let is_used =
                |it: &&Arc<Seal>| memmem::find(&login, it.stand_in().as_bytes()).is_some();
            let depth = seals.iter().filter(is_used).map(|it| it.depth()).min()?;
            let disguise = Disguise::new(sent.as_bytes(), BASE64_STANDARD.encode(login).as_bytes());
            let disguise = disguise.map(|it| it.at(depth));
            Some(([scheme, sent.as_bytes()].concat(), disguise))
        };
        let bare = with_values(value.as_bytes(), seals).map(|text| (text, None));
        if let Some((text, disguise)) = bare.or_else(in_login)
            && let Ok(mut real) = HeaderValue::from_bytes(&text)
        {
            // HTTP/2 then keeps it out of its table of recent headers.
            real.set_sensitive(true);
            *value = real;
            exchanged.is_any = true;
            exchanged.logins.extend(disguise);
        }
    }
    if exchanged.is_any {
        // The value could not be found in a compressed answer.
        headers.insert(
            header::ACCEPT_ENCODING,
            HeaderValue::from_static("identity"),
        );
        headers.remove(header::SEC_WEBSOCKET_EXTENSIONS);
        headers.remove("grpc-accept-encoding");
        if headers
            .get_all(header::TE)
            .iter()
            .any(|it| it != "trailers")
        {
            headers.remove(header::TE);
        }
    }
    exchanged
}

/// Whether a header has its stand-in, in a form that would be exchanged.
pub(super) fn mentions(headers: &HeaderMap, seal: &Seal) -> bool {
    let has = |text: &[u8]| memmem::find(text, seal.stand_in().as_bytes()).is_some();
    let decoded = |value| BASE64_STANDARD.decode(basic(value)?.1).ok();
    (headers.values()).any(|it| has(it.as_bytes()) || decoded(it).is_some_and(|login| has(&login)))
}

/// The scheme as it was spelled, with its space, and the encoded login.
fn basic(value: &HeaderValue) -> Option<(&[u8], &[u8])> {
    let (scheme, login) = value.as_bytes().split_at_checked("basic ".len())?;
    (scheme.eq_ignore_ascii_case(b"basic ")).then_some((scheme, login.trim_ascii()))
}

/// `None` if it has no stand-in.
fn with_values(text: &[u8], seals: &[Arc<Seal>]) -> Option<Vec<u8>> {
    let (mut rest, mut result) = (text, Vec::new());
    loop {
        let found = seals
            .iter()
            .filter_map(|seal| Some((memmem::find(rest, seal.stand_in().as_bytes())?, seal)));
        let Some((start, seal)) = found.min_by_key(|(start, _)| *start) else {
            return (rest.len() < text.len()).then(|| [&result, rest].concat());
        };
        result.extend([&rest[..start], seal.expose().as_bytes()].concat());
        rest = &rest[start + seal.stand_in().len()..];
    }
}
