//! Which of a sandbox's seals are for a host, and which a request tries to use.

use std::sync::Arc;

use firn_grant::Request;
use firn_grant::internal::network::Destination;
use firn_grant::internal::secrets::{Seal, SecretUse};
use hyper::header::{AUTHORIZATION, HeaderMap, HeaderValue};

use super::exchange::mentions;
use crate::NetRefusal;
use crate::dial::OutboundConnector;
use crate::head::MOST_HEADERS;

impl OutboundConnector {
    /// Those whose values may be sent there.
    pub(super) fn seals_for(&self, destination: &Destination) -> Vec<Arc<Seal>> {
        let live = self
            .credentials
            .seals
            .iter()
            .filter(|it| it.goes_to(destination));
        let mut seals: Vec<_> = live.map(|it| Arc::clone(&it.seal)).collect();
        if self.credentials.git_logins.contains(destination) {
            seals.extend(self.proxy.vault.git_logins(destination));
        }
        seals
    }

    /// The sealed variables whose stand-ins are there.
    pub(super) fn seals_mentioned_in(
        &self,
        headers: &HeaderMap,
    ) -> impl Iterator<Item = &Arc<Seal>> {
        let seals = self.credentials.seals.iter().map(|live| &live.seal);
        seals.filter(|seal| mentions(headers, seal))
    }

    /// Tells of each stand-in in the head of a request without TLS.
    pub(crate) fn note_stand_ins(&self, head: &[u8], destination: &Destination) {
        let mut headers = [httparse::EMPTY_HEADER; MOST_HEADERS];
        if self.credentials.seals.is_empty()
            || httparse::Request::new(&mut headers).parse(head).is_err()
        {
            return;
        }
        // Only the values matter.
        let values = headers
            .iter()
            .filter_map(|it| HeaderValue::from_bytes(it.value).ok());
        for seal in self.seals_mentioned_in(&values.map(|it| (AUTHORIZATION, it)).collect()) {
            let request =
                Request::Secret(SecretUse::Sealed(seal.name().into(), destination.clone()));
            let why = "the request has no TLS, so the host got the stand-in; use an https:// URL";
            self.refuse(&NetRefusal::of_secret(request, why));
        }
    }
}
