//! What `known_hosts` files say of one host.

use std::fmt;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use firn_grant::internal::network::Destination;
use firn_grant::internal::secrets::SSH_PORT;
use ring::hmac;
use wildmatch::WildMatch;

use super::host_key::{Certificate, can_check};
use super::wire::Reader;

pub(super) const IN_HOME: [&str; 2] = [".ssh/known_hosts", ".ssh/known_hosts2"];
pub(super) const OF_SYSTEM: [&str; 2] = ["/etc/ssh/ssh_known_hosts", "/etc/ssh/ssh_known_hosts2"];

/// A key as files hold it: its kind, and then itself in Base64.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct PublicKeyLine {
    kind: String,
    blob: Vec<u8>,
}

impl PublicKeyLine {
    /// A comment may follow.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let mut words = text.split_whitespace();
        let (kind, blob) = (words.next()?, BASE64_STANDARD.decode(words.next()?).ok()?);
        (Reader(&blob).string()? == kind.as_bytes()).then(|| Self {
            kind: kind.into(),
            blob,
        })
    }

    /// The plain key, if this is a host's certificate.
    fn certified(&self) -> Option<Self> {
        let blob = Certificate::parse(&self.blob)?.key;
        let kind = str::from_utf8(Reader(&blob).string()?).ok()?.into();
        Some(Self { kind, blob })
    }
}

impl fmt::Display for PublicKeyLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, BASE64_STANDARD.encode(&self.blob))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Key,
    Authority,
    Revoked,
}

const MARKS: [(&str, Role); 3] = [
    ("@cert-authority ", Role::Authority),
    ("@revoked ", Role::Revoked),
    ("", Role::Key),
];

pub(crate) struct KnownHost {
    pub(crate) destination: Destination,
    entries: Vec<(Role, PublicKeyLine)>,
}

impl KnownHost {
    /// As `ssh` does, it falls back on what is known of the host's usual port, for keys and for
    /// authorities apart.
    pub(crate) fn find(text: &str, destination: &Destination) -> Self {
        let mut known = Self {
            entries: entries_for(text, &name_with_port(destination)),
            destination: destination.clone(),
        };
        if destination.port != SSH_PORT {
            let mut usual = entries_for(text, &destination.host.unbracketed());
            usual.retain(|(role, _)| known.trusted().all(|(its, _)| its != role));
            known.entries.extend(usual);
        }
        known
    }

    pub(crate) fn is_known(&self) -> bool {
        self.trusted().next().is_some()
    }

    pub(crate) fn can_be_checked(&self) -> bool {
        self.trusted().any(|(_, key)| can_check(&key.blob))
    }

    /// Whether `shown`, a key or a certificate, is this host's.
    pub(crate) fn owns(&self, shown: &[u8], now: u64) -> bool {
        let has = |role, blob: &[u8]| {
            self.trusted()
                .any(|(its, key)| *its == role && key.blob == blob)
        };
        let Some(certificate) = Certificate::parse(shown) else {
            return has(Role::Key, shown);
        };
        has(Role::Key, &certificate.key)
            || (has(Role::Authority, certificate.authority)
                && certificate.is_for(&self.destination.host.unbracketed(), now)
                && !self.is_revoked(&certificate.key))
    }

    /// For `ssh` inside, which prefers the kinds of key that it knows the host to have.
    pub(crate) fn lines(&self) -> String {
        let name = name_with_port(&self.destination);
        let line = |(role, key): &(Role, PublicKeyLine)| {
            let (mark, _) = MARKS.iter().find(|(_, its)| its == role)?;
            can_check(&key.blob).then(|| format!("{mark}{name} {key}\n"))
        };
        self.entries.iter().filter_map(line).collect()
    }

    fn trusted(&self) -> impl Iterator<Item = &(Role, PublicKeyLine)> {
        self.entries
            .iter()
            .filter(|(_, key)| !self.is_revoked(&key.blob))
    }

    fn is_revoked(&self, blob: &[u8]) -> bool {
        (self.entries.iter()).any(|(role, key)| *role == Role::Revoked && key.blob == blob)
    }
}

fn name_with_port(destination: &Destination) -> String {
    match destination.port {
        SSH_PORT => destination.host.unbracketed(),
        port => format!("[{}]:{port}", destination.host.unbracketed()),
    }
}

fn entries_for(text: &str, name: &str) -> Vec<(Role, PublicKeyLine)> {
    let entry = |line: &str| {
        let line = line.trim_start().replace('\t', " ");
        let (rest, role) = MARKS
            .iter()
            .find_map(|(mark, role)| Some((line.strip_prefix(mark)?, *role)))?;
        let (hosts, key) = rest.trim_start().split_once(' ')?;
        let is_named = !hosts.starts_with(['#', '@']) && names(hosts, name);
        let key = is_named.then(|| PublicKeyLine::parse(key))??;
        // Revoking a certificate revokes the key in it.
        let certified = key.certified().filter(|_| role == Role::Revoked);
        Some((role, certified.unwrap_or(key)))
    };
    text.lines().filter_map(entry).collect()
}

/// Whether a line's hosts, which are patterns or one hashed name, include `name`.
fn names(hosts: &str, name: &str) -> bool {
    if let Some((salt, digest)) = hosts.strip_prefix("|1|").and_then(|it| it.split_once('|')) {
        let [salt, digest] =
            [salt, digest].map(|it| BASE64_STANDARD.decode(it).unwrap_or_default());
        let key = hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, &salt);
        return hmac::verify(&key, name.as_bytes(), &digest).is_ok();
    }
    let matches = |pattern: &str| WildMatch::new(&pattern.to_ascii_lowercase()).matches(name);
    let patterns = || hosts.split(',');
    patterns().any(matches)
        && !patterns()
            .filter_map(|it| it.strip_prefix('!'))
            .any(matches)
}
