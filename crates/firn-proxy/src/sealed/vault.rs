//! What the sandboxes of one invocation share for their sealed hosts.

use std::collections::VecDeque;
use std::io;
use std::sync::{Arc, Mutex, OnceLock};

use firn_grant::internal::network::Destination;
use firn_grant::internal::secrets::Seal;
use rustls::ClientConfig;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use super::authority::Authority;
use crate::{lock, tls};

/// A helper may give a new token each time. Past this many, the oldest stops working.
const MOST_LOGINS: usize = 64;

#[derive(Default)]
pub struct Vault {
    authority: OnceLock<Result<Authority, rcgen::Error>>,
    trusted: OnceLock<Arc<str>>,
    client: OnceLock<Result<Arc<ClientConfig>, rustls::Error>>,
    git_logins: Mutex<VecDeque<(Destination, Arc<Seal>)>>,
}

impl Vault {
    /// That of the run's authority, which programs must trust.
    pub fn certificate(&self) -> io::Result<&CertificateDer<'static>> {
        self.authority().map(Authority::certificate)
    }

    /// Sets the authorities, as PEM, that can vouch for a sealed host. Call it before a program
    /// starts, since one may be able to change their files. The first call holds.
    pub fn trust(&self, authorities: &Arc<str>) {
        self.trusted.get_or_init(|| Arc::clone(authorities));
    }

    /// Has it exchanged on the way to `host`, for each sandbox that may use git's login there.
    pub fn add_git_login(&self, host: &Destination, seal: Seal) {
        let (login, mut logins) = ((host.clone(), Arc::new(seal)), lock(&self.git_logins));
        logins.retain(|known| *known != login);
        if logins.len() == MOST_LOGINS {
            logins.pop_front();
        }
        logins.push_back(login);
    }

    pub(crate) fn git_logins(&self, host: &Destination) -> Vec<Arc<Seal>> {
        let logins = lock(&self.git_logins);
        let its = logins.iter().filter(|(known, _)| known == host);
        its.map(|(_, seal)| Arc::clone(seal)).collect()
    }

    pub(super) fn authority(&self) -> io::Result<&Authority> {
        let authority = self.authority.get_or_init(Authority::new).as_ref();
        authority.map_err(|error| io::Error::other(format!("cannot make an authority: {error}")))
    }

    /// For the real host, to which it offers these protocols.
    pub(super) fn client(&self, protocols: Vec<Vec<u8>>) -> io::Result<Arc<ClientConfig>> {
        let build = || {
            let pem = self.trusted.get().map_or("", AsRef::as_ref);
            tls::trusting(
                CertificateDer::pem_slice_iter(pem.as_bytes())
                    .flatten()
                    .collect(),
            )
        };
        let shared = self.client.get_or_init(build).clone();
        let mut configuration = Arc::unwrap_or_clone(shared.map_err(io::Error::other)?);
        configuration.alpn_protocols = protocols;
        Ok(Arc::new(configuration))
    }
}
