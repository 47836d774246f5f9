//! One request's way from the program to the real host, and its answer's way back.

use std::error::Error;
use std::sync::Arc;

use bytes::Bytes;
use firn_grant::Request as Asked;
use firn_grant::internal::network::Destination;
use firn_grant::internal::secrets::{Seal, SecretUse};
use http_body_util::{Either, Full};
use hyper::body::{Body, Incoming};
use hyper::client::conn::{http1, http2};
use hyper::header::{self, HeaderMap, HeaderValue};
use hyper::http::request::Parts;
use hyper::upgrade::OnUpgrade;
use hyper::{Method, Request, Response, StatusCode};
use tokio::sync::{Mutex, Notify};

use super::body::{MaskedBody, masked};
use super::exchange::{self, Exchanged};
use super::mask::{Disguise, Mask};
use super::upload::Upload;
use crate::NetRefusal;
use crate::dial::OutboundConnector;
use crate::request::is_reflected;

type Answer = Response<Either<MaskedBody, Full<Bytes>>>;
type Failure = Box<dyn Error + Send + Sync>;

/// The real host's end of a connection.
pub(super) enum Server {
    Http1(Mutex<http1::SendRequest<Upload>>),
    Http2(http2::SendRequest<Upload>),
    /// Nothing is sent to it, for this reason.
    Unverified(String),
}

/// A WebSocket that both sides have agreed to.
pub(super) struct Switch {
    pub(super) client: OnUpgrade,
    pub(super) server: OnUpgrade,
    pub(super) mask: Mask,
}

pub(super) struct Hop {
    pub(super) connector: Arc<OutboundConnector>,
    pub(super) destination: Destination,
    pub(super) server: Server,
    /// Told when the server will take no more requests.
    pub(super) closing: Arc<Notify>,
    pub(super) switch: Mutex<Option<Switch>>,
}

impl Hop {
    /// An error ends the request as the real host's own failure would have.
    pub(super) async fn answer(
        self: Arc<Self>,
        request: Request<Incoming>,
    ) -> Result<Answer, Failure> {
        let (mut head, body) = request.into_parts();
        if head.method == Method::CONNECT {
            return Ok(self.refusal(
                "a sealed host cannot be used as a proxy; connect to the other host itself",
            ));
        }
        let client = websocket_upgrade(&mut head);
        let seals = self.connector.seals_for(&self.destination);
        let Exchanged { is_any, logins } = self.exchange(&mut head, &seals);
        let values = seals.iter().flat_map(|seal| Disguise::all_of(seal));
        let mask = Mask::new(logins.into_iter().chain(values));
        let request = Upload::of(Request::from_parts(head, body));
        // Held until the answer is known, so that the connection is not closed under an upgrade.
        let mut turn;
        let mut response = match &self.server {
            Server::Unverified(why) => return Ok(self.refusal(why)),
            Server::Http1(sender) => {
                turn = sender.lock().await;
                turn.ready().await?;
                match turn.send_request(request).await {
                    Err(error) if error.is_parse() => {
                        return Ok(self.refusal(&format!("its answer is not HTTP that can be searched: {error}; tell whoever runs it")));
                    }
                    response => response?,
                }
            }
            Server::Http2(sender) => match sender.clone().try_send_request(request).await {
                Ok(response) => response,
                Err(unsent) if unsent.message().is_some() || was_turned_away(unsent.error()) => {
                    self.closing.notify_one();
                    return Err(h2::Error::from(h2::Reason::REFUSED_STREAM).into());
                }
                Err(failed) => return Err(failed.into_error().into()),
            },
        };
        if is_any && is_compressed(response.headers()) && !response.body().is_end_stream() {
            return Ok(self.refusal("the host compressed its answer although it was asked not to, so the secret could not be kept out of it; leave the secret out of that request"));
        }
        if let Some(client) =
            client.filter(|_| response.status() == StatusCode::SWITCHING_PROTOCOLS)
        {
            let (server, mask) = (hyper::upgrade::on(&mut response), mask.clone());
            *self.switch.lock().await = Some(Switch {
                client,
                server,
                mask,
            });
        }
        Ok(masked(response, mask).map(Either::Left))
    }

    /// Completes once no more requests can pass, unless the connection has become a WebSocket.
    pub(super) async fn closed(&self) {
        self.closing.notified().await;
        if let Server::Http1(sender) = &self.server {
            drop(sender.lock().await);
        }
        if self.switch.lock().await.is_some() {
            std::future::pending().await
        }
    }

    /// `seals` are those of the connection's host. A stand-in that stays is told of.
    fn exchange(&self, request: &mut Parts, seals: &[Arc<Seal>]) -> Exchanged {
        let Self {
            connector,
            destination,
            ..
        } = self;
        let site = exchange::site(request, destination.port);
        let of_site = site.iter().flat_map(|site| connector.seals_for(site));
        let mut due: Vec<_> = of_site.filter(|seal| seals.contains(seal)).collect();
        let mut otherwise = "the request does not name that host alone, so it got the stand-in; set one Host header";
        if is_reflected(request.method.as_str()) {
            due.clear();
            otherwise =
                "a host sends a TRACE request back, so it got the stand-in; use another method";
        }
        for seal in connector
            .seals_mentioned_in(&request.headers)
            .filter(|it| !due.contains(it))
        {
            let to = site
                .as_ref()
                .filter(|_| seals.contains(seal))
                .unwrap_or(destination);
            let request = Asked::Secret(SecretUse::Sealed(seal.name().into(), to.clone()));
            connector.refuse(&NetRefusal::of_secret_under(
                &connector.stack,
                request,
                otherwise,
            ));
        }
        exchange::exchange(&mut request.headers, &due)
    }

    fn refusal(&self, why: &str) -> Answer {
        let request = Asked::Connect(self.destination.clone());
        let refusal = NetRefusal::of_secret(request, why);
        self.connector.refuse(&refusal);
        let text = Full::from(format!("firn: {refusal}\n"));
        let mut answer = Response::new(Either::Right(text));
        *answer.status_mut() = StatusCode::BAD_GATEWAY;
        let kind = HeaderValue::from_static("text/plain; charset=utf-8");
        answer.headers_mut().insert(header::CONTENT_TYPE, kind);
        answer
    }
}

/// An offer of any other protocol is withdrawn, since no value could be hidden in that.
fn websocket_upgrade(request: &mut Parts) -> Option<OnUpgrade> {
    let mut offers = request.headers.get_all(header::UPGRADE).iter();
    if !offers.all(|offer| offer.as_bytes().eq_ignore_ascii_case(b"websocket")) {
        request.headers.remove(header::UPGRADE);
    }
    let upgrade = request.extensions.remove::<OnUpgrade>();
    upgrade.filter(|_| request.headers.contains_key(header::UPGRADE))
}

fn is_compressed(headers: &HeaderMap) -> bool {
    let codings = [header::CONTENT_ENCODING, header::TRANSFER_ENCODING];
    let values = codings.iter().flat_map(|name| headers.get_all(name));
    let mut codings = values.flat_map(|value| value.as_bytes().split(|byte| *byte == b','));
    codings.any(|coding| {
        let coding = coding.trim_ascii().to_ascii_lowercase();
        matches!(
            &*coding,
            b"gzip" | b"x-gzip" | b"deflate" | b"br" | b"zstd" | b"compress" | b"x-compress"
        )
    })
}

/// Whether the server has said that it did not begin the request, and will begin no other.
fn was_turned_away(error: &hyper::Error) -> bool {
    let cause = error.source().and_then(|it| it.downcast_ref::<h2::Error>());
    cause.is_some_and(|it| it.is_go_away() && it.is_remote())
}
