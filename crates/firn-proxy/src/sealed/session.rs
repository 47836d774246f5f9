//! One connection to a sealed host: TLS on both sides, and HTTP between them.

use std::io::{self, Cursor};
use std::net::TcpStream;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use firn_grant::Request;
use firn_grant::internal::network::Destination;
use hyper::service::service_fn;
use hyper::{client, server};
use hyper_util::rt::{TokioExecutor, TokioIo};
use rustix::net::sockopt::{set_socket_keepalive, set_tcp_keepidle};
use rustls::server::Acceptor;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, ReadBuf};
use tokio::sync::Notify;
use tokio::time::timeout;
use tokio_rustls::{LazyConfigAcceptor, TlsConnector};

use super::hop::{Hop, Server, Switch};
use super::websocket;
use crate::NetRefusal;
use crate::connections::Connection;
use crate::dial::OutboundConnector;
use crate::head::{LONGEST_HEAD, MOST_HEADERS};
use crate::tls;

const HTTP2: &[u8] = b"h2";
const HTTP1: &[u8] = b"http/1.1";

/// What a host may send ahead of the program: on one stream, and on all of a connection's.
const STREAM_WINDOW: u32 = 4 << 20;
const CONNECTION_WINDOW: u32 = 16 << 20;

const KEEP_ALIVE: Duration = Duration::from_secs(60);

/// For a client that is about to greet the host with TLS.
pub(super) fn serve_tunnel(
    connection: &Connection,
    connector: &Arc<OutboundConnector>,
    destination: Destination,
    server: TcpStream,
) -> io::Result<()> {
    let patience = connection.limits().handshake;
    run(
        connection,
        connector,
        &destination,
        server,
        async |client, server| {
            let greeted = timeout(
                patience,
                LazyConfigAcceptor::new(Acceptor::default(), client),
            )
            .await??;
            let offered = Vec::from_iter(
                greeted
                    .client_hello()
                    .alpn()
                    .into_iter()
                    .flatten()
                    .map(Vec::from),
            );
            let known = [HTTP2, HTTP1].map(Vec::from).into_iter();
            let offered: Vec<_> = known.filter(|it| offered.contains(it)).collect();
            let hop = open(connector, destination.clone(), server, offered.clone()).await;
            let protocol = match hop.server {
                Server::Http2(_) => Some(HTTP2),
                // An explanation must reach a client that knows only HTTP/2.
                Server::Unverified(_) => offered.last().map(Vec::as_slice),
                Server::Http1(_) => {
                    Some(HTTP1).filter(|it| offered.iter().any(|known| known == it))
                }
            };
            let authority = connector.proxy.vault.authority()?;
            let configuration = authority.serving(&hop.destination.host, protocol)?;
            let client = timeout(patience, greeted.into_stream(configuration)).await??;
            match protocol {
                Some(HTTP2) => speak_http2(client, hop).await,
                _ => speak_http1(client, hop, false).await,
            }
        },
    )
}

/// For a client that has asked the proxy for an `https://` URL. `head` is what the host is to get.
pub(crate) fn serve_request(
    connection: &Connection,
    connector: &Arc<OutboundConnector>,
    destination: Destination,
    server: TcpStream,
    head: Vec<u8>,
) -> io::Result<()> {
    run(
        connection,
        connector,
        &destination,
        server,
        async |client, server| {
            let hop = open(connector, destination.clone(), server, Vec::new()).await;
            let (from_client, to_client) = client.into_split();
            let client = tokio::io::join(Cursor::new(head).chain(from_client), to_client);
            speak_http1(client, hop, true).await
        },
    )
}

fn run(
    connection: &Connection,
    connector: &OutboundConnector,
    destination: &Destination,
    server: TcpStream,
    serve: impl AsyncFnOnce(tokio::net::TcpStream, tokio::net::TcpStream) -> io::Result<()>,
) -> io::Result<()> {
    let server = connection.attach(server)?;
    // The proxy answers the client's own pings, so it must notice by itself that the host has gone.
    let _ = set_socket_keepalive(&server, true).and(set_tcp_keepidle(&server, KEEP_ALIVE));
    // That leg is always loopback, where a default such as BBR would only pace it.
    #[cfg(target_os = "linux")]
    let _ = rustix::net::sockopt::set_tcp_congestion(connection.inner(), "reno");
    let adopted = |stream: &TcpStream| {
        stream.set_nodelay(true)?;
        stream.set_nonblocking(true)?;
        tokio::net::TcpStream::from_std(stream.try_clone()?)
    };
    let start = || {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let streams = runtime.block_on(async {
            io::Result::Ok((adopted(connection.inner())?, adopted(&server)?))
        })?;
        io::Result::Ok((runtime, streams))
    };
    let (runtime, (client, server)) = start().inspect_err(|error| {
        let why = format!("the proxy cannot take one more connection: {error}; make fewer at once, or raise `ulimit -Hn`");
        connector.refuse(&NetRefusal::of_secret(Request::Connect(destination.clone()), &why));
    })?;
    runtime.block_on(Box::pin(serve(client, server)))
}

async fn open(
    connector: &Arc<OutboundConnector>,
    destination: Destination,
    stream: tokio::net::TcpStream,
    protocols: Vec<Vec<u8>>,
) -> Arc<Hop> {
    let closing = Arc::new(Notify::new());
    let verified = verify(
        connector,
        &destination,
        stream,
        protocols,
        Arc::clone(&closing),
    );
    let verified = timeout(connector.proxy.limits.connect, verified).await;
    let server = verified.unwrap_or_else(|late| Err(late.into()));
    Arc::new(Hop {
        connector: Arc::clone(connector),
        server: server
            .unwrap_or_else(|error| Server::Unverified(tls::why_not(&destination, &error))),
        destination,
        closing,
        switch: Default::default(),
    })
}

/// Fails unless the server proves that it is the destination's host.
async fn verify(
    connector: &OutboundConnector,
    destination: &Destination,
    stream: tokio::net::TcpStream,
    protocols: Vec<Vec<u8>>,
    closing: Arc<Notify>,
) -> io::Result<Server> {
    let client = TlsConnector::from(connector.proxy.vault.client(protocols)?);
    let stream = client
        .connect(tls::server_name(&destination.host)?, stream)
        .await?;
    let is_http2 = stream.get_ref().1.alpn_protocol() == Some(HTTP2);
    let stream = TokioIo::new(MayHangUp(stream));
    let drive = |connection: Pin<Box<dyn Future<Output = hyper::Result<()>> + Send>>| {
        tokio::spawn(async move {
            let _ = connection.await;
            closing.notify_one();
        })
    };
    if is_http2 {
        let mut builder = client::conn::http2::Builder::new(TokioExecutor::new());
        builder
            .initial_stream_window_size(STREAM_WINDOW)
            .initial_connection_window_size(CONNECTION_WINDOW)
            .max_header_list_size(4 * LONGEST_HEAD as u32);
        let (sender, connection) = builder.handshake(stream).await.map_err(io::Error::other)?;
        drive(Box::pin(connection));
        return Ok(Server::Http2(sender));
    }
    let mut builder = client::conn::http1::Builder::new();
    builder
        .preserve_header_case(true)
        .title_case_headers(true)
        .max_headers(MOST_HEADERS)
        .allow_spaces_after_header_name_in_responses(true)
        .allow_obsolete_multiline_headers_in_responses(true);
    let (sender, connection) = builder.handshake(stream).await.map_err(io::Error::other)?;
    drive(Box::pin(connection.with_upgrades()));
    Ok(Server::Http1(sender.into()))
}

async fn speak_http1(
    client: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    hop: Arc<Hop>,
    may_half_close: bool,
) -> io::Result<()> {
    let mut builder = server::conn::http1::Builder::new();
    builder
        .preserve_header_case(true)
        .auto_date_header(false)
        .header_read_timeout(None)
        .half_close(may_half_close)
        .max_headers(MOST_HEADERS);
    let service = service_fn(|request| Arc::clone(&hop).answer(request));
    let mut connection = pin!(
        builder
            .serve_connection(TokioIo::new(client), service)
            .with_upgrades()
    );
    let ended = tokio::select! {
        ended = &mut connection => ended,
        () = hop.closed() => {
            connection.as_mut().graceful_shutdown();
            connection.await
        }
    };
    ended.map_err(io::Error::other)?;
    let Some(Switch {
        client,
        server,
        mask,
    }) = hop.switch.lock().await.take()
    else {
        return Ok(());
    };
    let (client, server) = tokio::try_join!(client, server).map_err(io::Error::other)?;
    websocket::carry(TokioIo::new(client), TokioIo::new(server), mask).await
}

async fn speak_http2(
    client: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    hop: Arc<Hop>,
) -> io::Result<()> {
    let mut builder = server::conn::http2::Builder::new(TokioExecutor::new());
    builder
        .auto_date_header(false)
        .max_header_list_size(LONGEST_HEAD as u32);
    let service = service_fn(|request| Arc::clone(&hop).answer(request));
    let mut connection = pin!(builder.serve_connection(TokioIo::new(client), service));
    let ended = tokio::select! {
        ended = &mut connection => ended,
        () = hop.closed() => {
            connection.as_mut().graceful_shutdown();
            connection.await
        }
    };
    ended.map_err(io::Error::other)
}

/// Many servers end TLS by just hanging up. HTTP itself tells whether an answer was cut short.
struct MayHangUp<S>(S);

impl<S: AsyncRead + Unpin> AsyncRead for MayHangUp<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0)
            .poll_read(context, buffer)
            .map(|read| match read {
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(()),
                read => read,
            })
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for MayHangUp<S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(context)
    }
}
