//! What must hold of the exchange and of the mask, whatever they are sent. `fuzz/` drives this.

#![allow(clippy::unwrap_used, reason = "a panic is how a finding is reported")]

use std::sync::{Arc, LazyLock};

use bytes::Bytes;
use firn_grant::GrantStack;
use firn_grant::internal::secrets::Seal;
use hyper::header::{HOST, HeaderName, HeaderValue};
use memchr::memmem::find;

use super::mask::{Disguise, Mask};
use super::websocket::Frames;
use super::{exchange, hello};

/// It repeats its own start, as a hard case for a search in pieces.
const VALUE: &str = "ghp_ababcabd-dummy";

static SEAL: LazyLock<Arc<Seal>> =
    LazyLock::new(|| Arc::new(GrantStack::root().seal("T", VALUE.as_ref()).unwrap()));

/// Reads `bytes` as a greeting, as a request's headers, as an answer in pieces, and as frames.
pub fn examine(bytes: &[u8]) {
    hello::greeting(bytes);
    only_stand_ins_are_exchanged(bytes);
    let text = spelled_out(bytes, VALUE);
    let size = usize::from(bytes.first().unwrap_or(&0) % 32) + 1;
    pieces_are_masked_as_the_whole_is(&text, size);
    pieces_end_alike_whatever_the_value(&text, size);
    let frames = |mask, size| {
        let mut frames = Frames::new(mask);
        Vec::from_iter(text.chunks(size).flat_map(|piece| frames.push(piece)))
    };
    assert_eq!(frames(mask(), size), frames(mask(), text.len() + 1));
    assert!(frames(Mask::new(Disguise::all_of(&SEAL)), size).len() <= text.len());
}

/// For the value alone: nothing waits for its forms in Base64, so a cut may let one through.
fn mask() -> Mask {
    Mask::new(Disguise::all_of(&SEAL).take(1))
}

/// The last bytes stand for ever longer starts of `word`, which chance would not find.
fn spelled_out(bytes: &[u8], word: &str) -> Vec<u8> {
    let spell = |byte: &u8| match usize::from(*byte).checked_sub(256 - word.len()) {
        Some(last) => word.as_bytes()[..=last].to_vec(),
        None => vec![*byte],
    };
    bytes.iter().flat_map(spell).collect()
}

fn pieces_are_masked_as_the_whole_is(text: &[u8], size: usize) {
    let whole = mask().hide(text).unwrap_or_else(|| text.to_vec());
    for is_patient in [true, false] {
        let (mut mask, mut shown) = (mask(), Vec::new());
        for piece in text.chunks(size) {
            shown.extend(mask.push(Bytes::copy_from_slice(piece)));
            if !is_patient {
                shown.extend(mask.release());
            }
        }
        shown.extend(mask.release());
        assert!(shown.len() == text.len() && find(&shown, VALUE.as_bytes()).is_none());
        assert!(!is_patient || shown == whole);
    }
}

fn pieces_end_alike_whatever_the_value(text: &[u8], size: usize) {
    let is_whole_value = find(text, &VALUE.as_bytes()[4..]).is_some();
    for prefix in ["ghp_", ""].into_iter().filter(|_| !is_whole_value) {
        let ends = |rest: &str| {
            let [secret, shown] = [rest, "XXXXXXXXXXXXXX"].map(|it| format!("{prefix}{it}"));
            let mut mask = Mask::new(Disguise::new(secret.as_bytes(), shown.as_bytes()));
            let end = |piece| {
                (
                    mask.push(Bytes::copy_from_slice(piece)).len(),
                    mask.patience(),
                )
            };
            Vec::from_iter(text.chunks(size).map(end))
        };
        assert_eq!(ends(&VALUE[4..]), ends("Qq7Zk2Wm9Xv4Jp"));
    }
}

fn only_stand_ins_are_exchanged(bytes: &[u8]) {
    let text = spelled_out(bytes, SEAL.stand_in());
    let mut lines = text.split(|byte| *byte == b'\n');
    let (mut request, ()) = hyper::Request::new(()).into_parts();
    request.uri = lines.next().unwrap().try_into().unwrap_or_default();
    let header = |line: &[u8]| {
        let (name, value) = line.split_at(line.iter().position(|byte| *byte == b':')?);
        HeaderName::from_bytes(name)
            .ok()
            .zip(HeaderValue::from_bytes(&value[1..]).ok())
    };
    for (name, value) in lines.filter_map(header) {
        request.headers.append(name, value);
    }
    if let Some(site) = exchange::site(&request, 443) {
        let name = site.host.name().unwrap_or_default().as_bytes();
        let mut hosts = request.headers.get_all(HOST).iter();
        assert!(hosts.all(|it| it.as_bytes().to_ascii_lowercase().starts_with(name)));
    }
    let before = request.headers.clone();
    match exchange::exchange(&mut request.headers, &[Arc::clone(&SEAL)]).is_any {
        true => assert!(exchange::mentions(&before, &SEAL)),
        false => assert_eq!(request.headers, before),
    }
    assert_eq!(request.headers.get_all(HOST), before.get_all(HOST));
}

#[test]
fn the_properties_hold_however_the_value_is_cut() {
    for first in 0..32 {
        examine(&[&[first][..], b"a \xf0\xff\xf6\xff\xf8c\xff\xff b\xf9"].concat());
        examine(
            &[
                &[first][..],
                b"\x16\xff\xf1\x81\x7e\x00\x13\xffx\x81\x05\xf2",
            ]
            .concat(),
        );
    }
    examine(b"https://a.test/\nHost:A.test:443\nX:\xff\xff\nAuthorization:Basic eDp5\nhost:\xff");
    examine(b"\x1f guess \xfe");
    examine(b"");
}

#[test]
fn a_line_never_waits_and_an_unfinished_word_does_not_for_ever() {
    let mut mask = Mask::new(Disguise::new(b"dummy value!", b"XXXXXXXXXXXX"));
    assert_eq!(mask.push("data: dummy\n\n".into()), "data: dummy\n\n");
    assert_eq!(mask.push("<dummy v".into()), "");
    assert_eq!(mask.push("alue!>\n".into()), "<XXXXXXXXXXXX>\n");
    assert_eq!(mask.push("dummy".into()), "");
    assert!(mask.patience().is_some() && mask.release() == "dummy");
    assert_eq!(mask.push(" value!\n".into()), "XXXXXXX\n");
}

#[test]
fn an_inner_value_that_is_a_part_of_an_outer_one_uncovers_nothing() {
    let text = b"<dummy_outer_value> <dummy_outer>";
    for size in 1..=text.len() {
        let inner = Disguise::new(b"dummy_outer", b"iiiiiiiiiii").map(|it| it.at(1));
        let outer = Disguise::new(b"dummy_outer_value", b"ooooooooooooooooo");
        let mut mask = Mask::new(inner.into_iter().chain(outer));
        let mut shown = Vec::from_iter(text.chunks(size).flat_map(|it| mask.push(it.into())));
        shown.extend(mask.release());
        assert_eq!(shown, b"<ooooooooooooooooo> <iiiiiiiiiii>");
        assert_eq!(mask.hide(text), Some(shown));
    }
}

#[test]
fn a_frame_is_passed_on_whole_though_it_ends_as_the_value_starts() {
    let frame = |text: &[u8]| [&[0x81, 126, 0, text.len() as u8], text].concat();
    let mut frames = Frames::new(mask());
    assert_eq!(frames.push(&frame(b"ghp_ababc")), frame(b"ghp_ababc"));
    let whole = frame(VALUE.as_bytes());
    let shown = Vec::from_iter(whole.chunks(1).flat_map(|byte| frames.push(byte)));
    assert_eq!(shown, frame(SEAL.stand_in().as_bytes()));
}
