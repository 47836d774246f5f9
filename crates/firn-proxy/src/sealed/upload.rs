//! A request's body, which the client is asked for only once the host wants it.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use hyper::body::{Body, Frame, Incoming, SizeHint};
use hyper::{Request, StatusCode, Version, header};
use tokio::sync::Notify;
use tokio::time::timeout;

/// Some hosts never say that they want it. Clients wait about as long.
const PATIENCE: Duration = Duration::from_secs(1);

pub(super) struct Upload {
    from: Incoming,
    /// Reading the body is what tells the client to go on.
    invitation: Option<Pin<Box<dyn Future<Output = ()> + Send>>>,
}

impl Upload {
    pub(super) fn of(mut request: Request<Incoming>) -> Request<Self> {
        let expects =
            request.version() == Version::HTTP_11 && request.headers().contains_key(header::EXPECT);
        let invitation = expects.then(|| {
            let invited = Arc::new(Notify::new());
            let host = Arc::clone(&invited);
            hyper::ext::on_informational(&mut request, move |answer| {
                if answer.status() == StatusCode::CONTINUE {
                    host.notify_one();
                }
            });
            Box::pin(async move { _ = timeout(PATIENCE, invited.notified()).await }) as _
        });
        request.map(|from| Self { from, invitation })
    }
}

impl Body for Upload {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        if let Some(invitation) = &mut self.invitation {
            ready!(invitation.as_mut().poll(context));
            self.invitation = None;
        }
        Pin::new(&mut self.from).poll_frame(context)
    }

    fn is_end_stream(&self) -> bool {
        self.from.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.from.size_hint()
    }
}
