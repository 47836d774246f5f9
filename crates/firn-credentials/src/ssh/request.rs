//! What a program asks of an ssh agent, as OpenSSH's `PROTOCOL.agent` describes it.

use super::host_key::{Certificate, has_signed};
use super::wire::Reader;

const REQUEST_IDENTITIES: u8 = 11;
const SIGN_REQUEST: u8 = 13;
const EXTENSION: u8 = 27;
const USERAUTH_REQUEST: u8 = 50;

pub(crate) enum AgentRequest<'a> {
    ListKeys,
    /// The host has signed the session's id, so this connection to the agent serves that session.
    Bind(Session<'a>),
    /// The agent is to serve the programs of another machine.
    Forward,
    /// A login in the session with this id. The newer form of it names the host's key too.
    LogIn {
        session: &'a [u8],
        host_key: Option<&'a [u8]>,
    },
    /// An SSH signature over a file or a commit, for this purpose.
    Sign {
        namespace: &'a [u8],
    },
    /// Asking after an extension does no harm, and is declined without a word.
    OtherExtension,
    Other,
}

pub(crate) struct Session<'a> {
    /// A key or a certificate.
    pub(crate) host_key: &'a [u8],
    pub(crate) id: &'a [u8],
}

impl<'a> AgentRequest<'a> {
    /// Whatever is not exactly one of the known requests is `Other`.
    pub(crate) fn parse(message: &'a [u8]) -> Self {
        let mut fields = Reader(message);
        let request = match fields.byte() {
            Some(REQUEST_IDENTITIES) => fields.end().map(|()| Self::ListKeys),
            Some(SIGN_REQUEST) => Self::signing(fields),
            Some(EXTENSION) => match fields.string() {
                Some(b"session-bind@openssh.com") => Self::binding(fields),
                _ => Some(Self::OtherExtension),
            },
            _ => None,
        };
        request.unwrap_or(Self::Other)
    }

    fn binding(mut fields: Reader<'a>) -> Option<Self> {
        let (host_key, id, signature) = (fields.string()?, fields.string()?, fields.string()?);
        let is_forwarded = fields.byte()? != 0;
        fields.end()?;
        if is_forwarded {
            return Some(Self::Forward);
        }
        let certified = Certificate::parse(host_key).map(|it| it.key);
        has_signed(certified.as_deref().unwrap_or(host_key), id, signature)
            .then_some(Self::Bind(Session { host_key, id }))
    }

    fn signing(mut fields: Reader<'a>) -> Option<Self> {
        let (_key, data, _flags) = (fields.string()?, fields.string()?, fields.u32()?);
        fields.end()?;
        match data.strip_prefix(b"SSHSIG") {
            Some(rest) => Self::signature(Reader(rest)),
            None => Self::login(Reader(data)),
        }
    }

    fn signature(mut fields: Reader<'a>) -> Option<Self> {
        let (namespace, _reserved) = (fields.string()?, fields.string()?);
        let (_hash, _digest) = (fields.string()?, fields.string()?);
        fields.end().map(|()| Self::Sign { namespace })
    }

    /// The key that it names may be a certificate of which the agent has only the plain key.
    fn login(mut fields: Reader<'a>) -> Option<Self> {
        let (session, kind, _user) = (fields.string()?, fields.byte()?, fields.string()?);
        let (service, method, is_signed) = (fields.string()?, fields.string()?, fields.byte()?);
        let (_algorithm, _key) = (fields.string()?, fields.string()?);
        let host_key = match method {
            b"publickey" => None,
            b"publickey-hostbound-v00@openssh.com" => Some(fields.string()?),
            _ => return None,
        };
        fields.end()?;
        (kind == USERAUTH_REQUEST && service == b"ssh-connection" && is_signed == 1)
            .then_some(Self::LogIn { session, host_key })
    }
}

#[cfg(test)]
mod tests {
    use ring::signature::{Ed25519KeyPair, KeyPair};

    use super::*;
    use crate::ssh::wire::string;

    fn strings(parts: &[&[u8]]) -> Vec<u8> {
        parts.iter().flat_map(|part| string(part)).collect()
    }

    #[test]
    fn only_the_hosts_own_signature_over_that_session_binds_it() {
        let [host, other] =
            [1, 2].map(|it| Ed25519KeyPair::from_seed_unchecked(&[it; 32]).unwrap());
        let key = strings(&[b"ssh-ed25519", host.public_key().as_ref()]);
        let binds = |signer: &Ed25519KeyPair, signed: &[u8]| {
            let signature = strings(&[b"ssh-ed25519", signer.sign(signed).as_ref()]);
            let fields = strings(&[b"session-bind@openssh.com", &key, b"session", &signature]);
            let message = [&[EXTENSION], &fields[..], &[0]].concat();
            matches!(AgentRequest::parse(&message), AgentRequest::Bind(_))
        };
        assert!(binds(&host, b"session"));
        assert!(!binds(&other, b"session") && !binds(&host, b"another"));
    }

    #[test]
    fn a_login_is_nothing_more_than_a_login() {
        let is_login = |service: &[u8], more: &[u8]| {
            let (method, key) = (
                strings(&[b"me", service, b"publickey"]),
                strings(&[b"kind", b"key"]),
            );
            let data = [
                &string(b"session")[..],
                &[USERAUTH_REQUEST],
                &method,
                &[1],
                &key,
                more,
            ]
            .concat();
            let message = [&[SIGN_REQUEST], &strings(&[b"key", &data])[..], &[0; 4]].concat();
            matches!(
                AgentRequest::parse(&message),
                AgentRequest::LogIn {
                    session: b"session",
                    ..
                }
            )
        };
        assert!(is_login(b"ssh-connection", b""));
        assert!(!is_login(b"another", b""));
        assert!(!is_login(b"ssh-connection", b"more"));
    }
}
