//! TLS to a server, for a sealed host or a client that asks the proxy for an `https://` URL.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use firn_grant::internal::messages::escaped;
use firn_grant::internal::network::{Destination, Host};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::{ClientConfig, ClientConnection};

use super::verifier::Verifier;
use super::{head, lock};

/// The authorities that the user trusts: the system's, or those of `SSL_CERT_FILE` and
/// `SSL_CERT_DIR`. They are read when they are first needed.
#[derive(Default)]
pub(super) struct Trust(OnceLock<Result<Arc<ClientConfig>, rustls::Error>>);

impl Trust {
    #[cfg(test)]
    pub(super) fn only(&self, authority: CertificateDer<'static>) {
        self.0.get_or_init(|| trusting(vec![authority]));
    }

    fn configuration(&self) -> Result<Arc<ClientConfig>, rustls::Error> {
        let read = || trusting(rustls_native_certs::load_native_certs().certs);
        self.0.get_or_init(read).clone()
    }
}

#[allow(deprecated, reason = "the other provider takes minutes to build")]
pub(super) fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

pub(super) fn trusting(
    authorities: Vec<CertificateDer<'static>>,
) -> Result<Arc<ClientConfig>, rustls::Error> {
    let verifier = Verifier::new(authorities, provider())?;
    let configuration = ClientConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
        .with_no_client_auth();
    Ok(Arc::new(configuration))
}

pub(super) fn server_name(host: &Host) -> io::Result<ServerName<'static>> {
    host.unbracketed().try_into().map_err(io::Error::other)
}

/// Why TLS with a server did not begin, and what to do.
pub(super) fn why_not(server: &Destination, error: &io::Error) -> String {
    // It may quote the server's certificate.
    let why = escaped(error.to_string());
    let cause = error.get_ref().and_then(|it| it.downcast_ref());
    let advice = match cause {
        Some(rustls::Error::InvalidCertificate(_)) => {
            "if you trust its authority, name that in SSL_CERT_FILE"
        }
        _ => "check that it serves HTTPS on that port",
    };
    format!("could not speak TLS with {server}: {why}; {advice}")
}

/// One thread may read while another writes: neither waits for the network under the lock.
pub(super) struct Session(Mutex<ClientConnection>);

impl Session {
    /// Fails unless the server proves that it is `host`.
    pub(super) fn open(
        stream: &TcpStream,
        host: &Host,
        trust: &Trust,
        deadline: Instant,
    ) -> io::Result<Self> {
        let name = server_name(host)?;
        let configuration = trust.configuration().map_err(io::Error::other)?;
        let mut connection =
            ClientConnection::new(configuration, name).map_err(io::Error::other)?;
        while connection.is_handshaking() || connection.wants_write() {
            if connection.wants_write() {
                connection.write_tls(&mut { stream })?;
            } else {
                head::peek(stream, &mut [0], Some(deadline))?;
                take_in(&mut connection, stream)?;
            }
        }
        Ok(Self(Mutex::new(connection)))
    }

    /// `wait` returns once `stream` has bytes, or has ended.
    pub(super) fn read(
        &self,
        stream: &TcpStream,
        buffer: &mut [u8],
        wait: impl Fn() -> io::Result<usize>,
    ) -> io::Result<usize> {
        loop {
            match lock(&self.0).reader().read(buffer) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                outcome => return outcome,
            }
            match wait() {
                // Many servers just hang up. The client knows how long its answer is.
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(0),
                waited => waited?,
            };
            take_in(&mut lock(&self.0), stream)?;
        }
    }

    pub(super) fn write(&self, mut stream: &TcpStream, bytes: &[u8]) -> io::Result<usize> {
        let (mut connection, mut records) = (lock(&self.0), Vec::new());
        let taken = connection.writer().write(bytes)?;
        while connection.wants_write() {
            connection.write_tls(&mut records)?;
        }
        drop(connection);
        stream.write_all(&records).map(|()| taken)
    }
}

fn take_in(connection: &mut ClientConnection, mut stream: &TcpStream) -> io::Result<()> {
    connection.read_tls(&mut stream)?;
    connection
        .process_new_packets()
        .map(drop)
        .map_err(io::Error::other)
}
