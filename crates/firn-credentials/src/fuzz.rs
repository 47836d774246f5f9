//! What must hold of this crate's parsers, whatever they are given. `fuzz/` drives this.

#![allow(clippy::unwrap_used, reason = "a panic is how a finding is reported")]

use firn_grant::internal::network::Destination;

use crate::git::message::{Question, value};
use crate::ssh::host_key::{Certificate, has_signed};
use crate::ssh::known_hosts::KnownHost;
use crate::ssh::request::AgentRequest;
use crate::ssh::wire::{Reader, string};
use crate::trust::{java, pem};

/// Reads `bytes` as a request to the agent, as one to git's helper, and as each kind of file.
pub fn examine(bytes: &[u8]) {
    let signing = [&[13][..], &string(b""), &string(bytes), &[0; 4]].concat();
    AgentRequest::parse(bytes);
    match AgentRequest::parse(&signing) {
        AgentRequest::Sign { namespace } => {
            assert!(bytes.starts_with(&[b"SSHSIG", &string(namespace)[..]].concat()))
        }
        AgentRequest::LogIn { session, .. } => assert!(bytes.starts_with(&string(session))),
        other => assert!(matches!(other, AgentRequest::Other)),
    }
    Certificate::parse(bytes);
    let mut fields = Reader(bytes);
    if let Some(key) = fields.string() {
        has_signed(key, b"a session", fields.0);
    }

    let text = String::from_utf8_lossy(bytes);
    if let Some(question) = Question::parse(&text) {
        let asked = question.for_helper();
        assert!(!asked.contains(|it: char| it.is_control() && it != '\n'));
        assert_eq!(
            asked.lines().filter(|it| it.starts_with("host=")).count(),
            1
        );
        assert_eq!(value(&asked, "host").unwrap().parse(), Ok(question.host));
    }
    let host: Destination = "a.test:2222".parse().unwrap();
    let lines = KnownHost::find(&text, &host).lines();
    assert!(lines.lines().all(|line| line.contains("[a.test]:2222 ")));
    assert_eq!(KnownHost::find(&lines, &host).lines(), lines);
    for certificate in pem::certificates(&text) {
        // So no other kind of block lies inside it.
        assert_eq!(certificate.matches('-').count(), 20);
        pem::decoded(certificate);
    }
    if let Some(store) = java::with_certificate(bytes, b"one", "") {
        assert!(store.windows(3).any(|it| it == b"one"));
    }
}

#[test]
fn the_properties_hold_of_each_kind_of_input() {
    for bytes in [
        &b"SSHSIG\0\0\0\x03git\0\0\0\0\0\0\0\0\0\0\0\0"[..],
        b"action=get\nprotocol=https\nhost=b.test\nhost=A.test.\npath=x\n",
        b"@revoked * ssh-ed25519 AAAAC3NzaC1lZDI1NTE5\n*.test ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAA\n",
        b"-----BEGIN CERTIFICATE-----\nAA\n-----BEGIN PRIVATE KEY-----\n-----END CERTIFICATE-----",
        b"\xfe\xed\xfe\xed\0\0\0\x02\0\0\0\0aaaaaaaaaaaaaaaaaaaa",
        b"",
    ] {
        examine(bytes);
    }
}
