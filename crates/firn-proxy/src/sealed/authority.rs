//! The run's certificate authority. Its key is made in memory, and is never written anywhere.

use std::io;
use std::sync::Arc;

use firn_grant::internal::network::Host;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DistinguishedName, DnType,
    ExtendedKeyUsagePurpose, IsCa, KeyPair, KeyUsagePurpose,
};
use rustls::ServerConfig;
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer};

use crate::tls::provider;

pub(super) struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    pub(super) fn new() -> Result<Self, rcgen::Error> {
        let mut facts = CertificateParams::default();
        facts.distinguished_name = called("firn, for one run");
        facts.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        facts.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        CertifiedIssuer::self_signed(facts, KeyPair::generate()?).map(Self)
    }

    pub(super) fn certificate(&self) -> &CertificateDer<'static> {
        self.0.der()
    }

    /// What a program is shown in the place of `host`, for one protocol or for none.
    pub(super) fn serving(
        &self,
        host: &Host,
        protocol: Option<&[u8]>,
    ) -> io::Result<Arc<ServerConfig>> {
        let (certificate, key) = self.certify(host).map_err(io::Error::other)?;
        let mut configuration = ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .and_then(|it| {
                it.with_no_client_auth()
                    .with_single_cert(vec![certificate], key.into())
            })
            .map_err(io::Error::other)?;
        configuration.alpn_protocols.extend(protocol.map(Vec::from));
        // No other connection could resume this one.
        configuration.send_tls13_tickets = 0;
        Ok(Arc::new(configuration))
    }

    fn certify(
        &self,
        host: &Host,
    ) -> Result<(CertificateDer<'static>, PrivatePkcs8KeyDer<'static>), rcgen::Error> {
        let mut facts = CertificateParams::new([host.unbracketed()])?;
        // A common name may be shorter than a host's.
        facts.distinguished_name = called("a sealed host");
        // Python and Java insist on these.
        facts.is_ca = IsCa::ExplicitNoCa;
        facts.use_authority_key_identifier_extension = true;
        facts.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        facts.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        let key = KeyPair::generate()?;
        Ok((
            facts.signed_by(&key, &self.0)?.into(),
            key.serialize_der().into(),
        ))
    }
}

fn called(text: &str) -> DistinguishedName {
    let mut name = DistinguishedName::new();
    name.push(DnType::CommonName, text);
    name
}
