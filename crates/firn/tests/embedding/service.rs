//! An HTTPS host on the loopback, which notes the credentials that reach it.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::{Arc, mpsc};

use base64::Engine;
use firn::PolicyBuilder;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tokio_rustls::rustls::pki_types::PrivateKeyDer;
use tokio_rustls::rustls::{ServerConfig, ServerConnection, StreamOwned};

use crate::world::World;

/// The value of `HOST_TOKEN` in each case's environment.
pub(crate) const HOST_TOKEN: &str = "ghp_dummyhost0123456789abcdefghijk";
pub(crate) const TOKEN: &str = "ghp_dummygiven0123456789abcdefghij";

/// It answers to `a.test` and `b.test`, and the case trusts its authority.
pub(crate) struct Service {
    pub(crate) port: u16,
    heard: mpsc::Receiver<String>,
}

impl Service {
    pub(crate) fn start() -> Self {
        let config = Arc::new(certified());
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let port = listener.local_addr().unwrap().port();
        let (tell, heard) = mpsc::channel();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let _ = answer(stream, &config, &tell);
            }
        });
        Self { port, heard }
    }

    pub(crate) fn host(&self, name: &str) -> String {
        format!("{name}:{}", self.port)
    }

    /// A builder that knows where the names lead, and lets programs read the authority.
    pub(crate) fn builder(&self, world: &World) -> PolicyBuilder {
        let mut builder = world.builder();
        builder
            .resolve("a.test", Ipv4Addr::LOCALHOST)
            .resolve("b.test", Ipv4Addr::LOCALHOST)
            .read("../outside/authority.pem");
        builder
    }

    /// Shell text that sends `$variable` to `name`, and prints the answer. It works unconfined too.
    pub(crate) fn call(&self, name: &str, variable: &str) -> String {
        let host = self.host(name);
        let header = format!("\"Authorization: Bearer ${variable}\"");
        format!("curl -fsS --resolve {host}:127.0.0.1 -H {header} https://{host}/")
    }

    /// The credential of each request since the last call.
    pub(crate) fn heard(&self) -> Vec<String> {
        self.heard.try_iter().collect()
    }
}

fn certified() -> ServerConfig {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    (authority.distinguished_name).push(DnType::CommonName, "authority");
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    let encoded = base64::prelude::BASE64_STANDARD.encode(authority.der());
    let pem = format!("-----BEGIN CERTIFICATE-----\n{encoded}\n-----END CERTIFICATE-----\n");
    std::fs::write(std::env::var_os("SSL_CERT_FILE").unwrap(), pem).unwrap();

    let key = KeyPair::generate().unwrap();
    let names = CertificateParams::new(["a.test".into(), "b.test".into()]).unwrap();
    let chain = vec![names.signed_by(&key, &authority).unwrap().der().clone()];
    #[allow(deprecated, reason = "the other provider takes minutes to build")]
    let provider = tokio_rustls::rustls::crypto::ring::default_provider();
    let config = ServerConfig::builder_with_provider(provider.into());
    let config = config.with_safe_default_protocol_versions().unwrap();
    let config = config.with_no_client_auth();
    (config.with_single_cert(chain, PrivateKeyDer::Pkcs8(key.serialize_der().into()))).unwrap()
}

fn answer(
    stream: TcpStream,
    config: &Arc<ServerConfig>,
    tell: &mpsc::Sender<String>,
) -> io::Result<()> {
    let mut stream = StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), stream);
    for line in BufReader::new(&mut stream).lines() {
        match line? {
            line if line.is_empty() => break,
            line => drop((line.split_once(": Bearer")).map(|it| tell.send(it.1.trim().into()))),
        }
    }
    stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\nConnection: close\r\n\r\nhello")?;
    stream.conn.send_close_notify();
    stream.flush()
}
