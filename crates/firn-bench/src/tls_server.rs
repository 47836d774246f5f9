//! An HTTPS server on loopback, for the rows about sealed hosts.

use std::convert::Infallible;
use std::net::TcpListener;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::thread;

use anyhow::Result;
use hyper::body::{Body, Bytes, Frame, Incoming, SizeHint};
use hyper::server::conn::{http1, http2};
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::{TokioExecutor, TokioIo};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::pki_types::PrivatePkcs8KeyDer;

const MEGABYTE: usize = 1_000_000;

/// Answers `/N` as `site.test` with N megabytes. Gives its port, and its authority's certificate.
pub(crate) fn serve() -> Result<(u16, String)> {
    let mut facts = CertificateParams::default();
    facts.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    facts
        .distinguished_name
        .push(DnType::CommonName, "firn-bench");
    let (authority, key) = (
        CertifiedIssuer::self_signed(facts, KeyPair::generate()?)?,
        KeyPair::generate()?,
    );
    let certificate =
        CertificateParams::new(["site.test".to_owned()])?.signed_by(&key, &authority)?;
    #[allow(deprecated, reason = "it is the provider that firn is built with")]
    let provider = tokio_rustls::rustls::crypto::ring::default_provider();
    let mut settings = ServerConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(
            vec![certificate.into()],
            PrivatePkcs8KeyDer::from(key.serialize_der()).into(),
        )?;
    settings.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
    let acceptor = TlsAcceptor::from(Arc::new(settings));
    // Random, since the proxy searches it for the secret.
    let block = Bytes::from_iter(std::iter::repeat_with(|| fastrand::u8(..)).take(MEGABYTE));
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let port = listener.local_addr()?.port();
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let _ = runtime.block_on(answer(client, &acceptor, block.clone()));
        }
    });
    Ok((port, authority.pem()))
}

async fn answer(client: std::net::TcpStream, acceptor: &TlsAcceptor, block: Bytes) -> Result<()> {
    client.set_nonblocking(true)?;
    client.set_nodelay(true)?;
    let stream = acceptor
        .accept(tokio::net::TcpStream::from_std(client)?)
        .await?;
    let service = service_fn(move |request: Request<Incoming>| {
        let left = request.uri().path()[1..].parse().unwrap_or(0);
        let block = block.clone();
        async move { Ok::<_, Infallible>(Response::new(Repeated { block, left })) }
    });
    match stream.get_ref().1.alpn_protocol() {
        Some(b"h2") => {
            http2::Builder::new(TokioExecutor::new())
                .serve_connection(TokioIo::new(stream), service)
                .await?
        }
        _ => {
            http1::Builder::new()
                .serve_connection(TokioIo::new(stream), service)
                .await?
        }
    }
    Ok(())
}

struct Repeated {
    block: Bytes,
    left: usize,
}

impl Body for Repeated {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        Poll::Ready(self.left.checked_sub(1).map(|left| {
            self.left = left;
            Ok(Frame::data(self.block.clone()))
        }))
    }

    fn size_hint(&self) -> SizeHint {
        SizeHint::with_exact((self.left * self.block.len()) as u64)
    }
}
