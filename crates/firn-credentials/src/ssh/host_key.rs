//! Checking what a host has signed, with its key or with its certificate.

use ring::signature::{self as algorithms, RsaPublicKeyComponents, UnparsedPublicKey};
use wildmatch::WildMatch;

use super::wire::{Reader, string};

const CERTIFICATE: &[u8] = b"-cert-v01@openssh.com";
const FOR_A_HOST: u32 = 2;

/// The kinds of key that can be checked, each with its number of fields.
const KINDS: [(&[u8], usize); 4] = [
    (b"ssh-ed25519", 1),
    (b"ecdsa-sha2-nistp256", 2),
    (b"ecdsa-sha2-nistp384", 2),
    (b"ssh-rsa", 2),
];

pub(crate) fn can_check(key: &[u8]) -> bool {
    KINDS
        .iter()
        .any(|(kind, _)| Reader(key).string() == Some(kind))
}

/// Whether the owner of this plain key has signed `message`.
pub(crate) fn has_signed(key: &[u8], message: &[u8], signature: &[u8]) -> bool {
    verify(Reader(key), message, Reader(signature)).is_some()
}

fn verify(mut key: Reader<'_>, message: &[u8], mut signature: Reader<'_>) -> Option<()> {
    let (kind, method, signed) = (key.string()?, signature.string()?, signature.string()?);
    let verified = match (kind, method) {
        (b"ssh-ed25519", b"ssh-ed25519") => {
            UnparsedPublicKey::new(&algorithms::ED25519, key.string()?).verify(message, signed)
        }
        (b"ecdsa-sha2-nistp256" | b"ecdsa-sha2-nistp384", _) if method == kind => {
            let (algorithm, width) = match key.string()? {
                b"nistp256" => (&algorithms::ECDSA_P256_SHA256_FIXED, 32),
                _ => (&algorithms::ECDSA_P384_SHA384_FIXED, 48),
            };
            let mut numbers = Reader(signed);
            let both = [
                widened(numbers.number()?, width)?,
                widened(numbers.number()?, width)?,
            ];
            UnparsedPublicKey::new(algorithm, key.string()?).verify(message, &both.concat())
        }
        (b"ssh-rsa", b"rsa-sha2-256" | b"rsa-sha2-512") => {
            let algorithm = match method {
                b"rsa-sha2-256" => &algorithms::RSA_PKCS1_2048_8192_SHA256,
                _ => &algorithms::RSA_PKCS1_2048_8192_SHA512,
            };
            let (e, n) = (key.number()?, key.number()?);
            RsaPublicKeyComponents { n, e }.verify(algorithm, message, &widened(signed, n.len())?)
        }
        _ => return None,
    };
    verified.ok()
}

fn widened(number: &[u8], width: usize) -> Option<Vec<u8>> {
    Some([&vec![0; width.checked_sub(number.len())?], number].concat())
}

/// A host's certificate, whose authority has signed it.
pub(crate) struct Certificate<'a> {
    /// The host's plain key.
    pub(crate) key: Vec<u8>,
    pub(crate) authority: &'a [u8],
    names: Vec<&'a [u8]>,
    /// In seconds since 1970.
    validity: std::ops::Range<u64>,
}

impl<'a> Certificate<'a> {
    pub(crate) fn parse(blob: &'a [u8]) -> Option<Self> {
        let mut fields = Reader(blob);
        let kind = fields.string()?.strip_suffix(CERTIFICATE)?;
        let (_, count) = KINDS.iter().find(|(known, _)| *known == kind)?;
        let (_nonce, mut key) = (fields.string()?, string(kind));
        for _ in 0..*count {
            key.extend(string(fields.string()?));
        }
        let (_serial, purpose, _id) = (fields.u64()?, fields.u32()?, fields.string()?);
        let mut names = Reader(fields.string()?);
        let names = std::iter::from_fn(|| names.string()).collect();
        let validity = fields.u64()?..fields.u64()?;
        let (critical, _extensions, _reserved) =
            (fields.string()?, fields.string()?, fields.string()?);
        let authority = fields.string()?;
        let signed = &blob[..blob.len() - fields.0.len()];
        let is_sound = purpose == FOR_A_HOST
            && critical.is_empty()
            && has_signed(authority, signed, fields.string()?);
        is_sound.then_some(Self {
            key,
            authority,
            names,
            validity,
        })
    }

    /// A name may have wildcards. One that names no host would do for all, and so does for none.
    pub(crate) fn is_for(&self, host: &str, now: u64) -> bool {
        let matches = |name: &&[u8]| WildMatch::new(&String::from_utf8_lossy(name)).matches(host);
        self.validity.contains(&now) && self.names.iter().any(matches)
    }
}
