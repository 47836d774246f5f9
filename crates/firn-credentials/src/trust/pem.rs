//! Certificates as text. They are found and copied without being decoded, which a launch would notice.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use memchr::memmem;

const BEGIN: &str = "-----BEGIN CERTIFICATE-----";
const END: &str = "-----END CERTIFICATE-----";

/// Each with its first and last lines.
pub(crate) fn certificates(text: &str) -> impl Iterator<Item = &str> {
    memmem::find_iter(text.as_bytes(), BEGIN).filter_map(|start| {
        let inside = &text[start + BEGIN.len()..];
        // Base64 has no dash, so a certificate that was cut short takes no key along.
        let length = memchr::memchr(b'-', inside.as_bytes())?;
        let end = start + BEGIN.len() + length + END.len();
        inside[length..].starts_with(END).then(|| &text[start..end])
    })
}

pub(crate) fn decoded(certificate: &str) -> Option<Vec<u8>> {
    let inside = certificate.strip_prefix(BEGIN)?.strip_suffix(END)?;
    BASE64_STANDARD
        .decode(String::from_iter(inside.lines().map(str::trim)))
        .ok()
}

pub(crate) fn of_certificate(der: &[u8]) -> String {
    let lines = der
        .chunks(48)
        .map(|line| BASE64_STANDARD.encode(line) + "\n");
    format!("{BEGIN}\n{}{END}\n", String::from_iter(lines))
}
