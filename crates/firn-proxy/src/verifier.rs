//! Verifying a server as the user's own tools would.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{
    CertificateError, DigitallySignedStruct, Error, OtherError, RootCertStore, SignatureScheme,
};

/// The usual rules, but a server may also show one of the trusted certificates itself, as a
/// self-signed one does. OpenSSL accepts that.
#[derive(Debug)]
pub(super) struct Verifier {
    usual: Arc<WebPkiServerVerifier>,
    trusted: Vec<CertificateDer<'static>>,
}

impl Verifier {
    pub(super) fn new(
        trusted: Vec<CertificateDer<'static>>,
        provider: Arc<CryptoProvider>,
    ) -> Result<Self, Error> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(trusted.iter().cloned());
        let usual = WebPkiServerVerifier::builder_with_provider(roots.into(), provider).build();
        let usual = usual.map_err(|_| CertificateError::UnknownIssuer)?;
        Ok(Self { usual, trusted })
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        shown: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        revocation: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match self
            .usual
            .verify_server_cert(shown, intermediates, name, revocation, now)
        {
            // Its dates have been checked by then.
            Err(Error::InvalidCertificate(CertificateError::Other(OtherError(why))))
                if why.downcast_ref() == Some(&webpki::Error::CaUsedAsEndEntity) =>
            {
                if !self.trusted.contains(shown) {
                    return Err(CertificateError::UnknownIssuer.into());
                }
                verify_server_name(&shown.try_into()?, name)
                    .map(|()| ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        signer: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.usual
            .verify_tls12_signature(message, signer, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        signer: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.usual
            .verify_tls13_signature(message, signer, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.usual.supported_verify_schemes()
    }
}

#[test]
fn a_self_signed_certificate_must_be_trusted_current_and_for_that_name() {
    let made = |last_year| {
        let mut facts = rcgen::CertificateParams::new(["a.test".to_owned()]).unwrap();
        facts.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
        facts.not_after = rcgen::date_time_ymd(last_year, 1, 1);
        CertificateDer::from(
            facts
                .self_signed(&rcgen::KeyPair::generate().unwrap())
                .unwrap(),
        )
    };
    let [current, expired, strangers] = [3000, 2000, 3000].map(made);
    let verifier = Verifier::new(
        vec![current.clone(), expired.clone()],
        crate::tls::provider(),
    )
    .unwrap();
    let passes = |shown, name: &str| {
        let name = name.try_into().unwrap();
        verifier
            .verify_server_cert(shown, &[], &name, &[], UnixTime::now())
            .is_ok()
    };
    assert!(passes(&current, "a.test"));
    assert!(
        !passes(&current, "b.test") && !passes(&expired, "a.test") && !passes(&strangers, "a.test")
    );
}
