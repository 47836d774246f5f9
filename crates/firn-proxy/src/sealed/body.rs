//! An answer's head and body, as the program sees them.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use hyper::Response;
use hyper::body::{Body, Frame, Incoming, SizeHint};
use hyper::ext::ReasonPhrase;
use hyper::header::{HeaderMap, HeaderValue};
use tokio::time::{Sleep, sleep};

use super::mask::Mask;

pub(super) fn masked(response: Response<Incoming>, mask: Mask) -> Response<MaskedBody> {
    let (mut head, from) = response.into_parts();
    hide_in_headers(&mut head.headers, &mask);
    let reason = head.extensions.get::<ReasonPhrase>();
    if reason.is_some_and(|it| mask.hide(it.as_bytes()).is_some()) {
        head.extensions.remove::<ReasonPhrase>();
    }
    let body = MaskedBody {
        from,
        mask,
        waiting: None,
        last: None,
    };
    Response::from_parts(head, body)
}

fn hide_in_headers(headers: &mut HeaderMap, mask: &Mask) {
    let telling = headers.keys().filter(|name| mask.is_in_name(name.as_str()));
    for name in Vec::from_iter(telling.cloned()) {
        headers.remove(name);
    }
    for value in headers.values_mut() {
        if let Some(hidden) = mask.hide(value.as_bytes()) {
            *value = HeaderValue::from_bytes(&hidden).unwrap_or(HeaderValue::from_static(""));
        }
    }
}

type Next = Option<hyper::Result<Frame<Bytes>>>;

pub(super) struct MaskedBody {
    from: Incoming,
    mask: Mask,
    waiting: Option<Pin<Box<Sleep>>>,
    /// The trailers or the end, which follow what was held.
    last: Option<Next>,
}

impl Body for MaskedBody {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Next> {
        let this = self.get_mut();
        let data = |bytes| Poll::Ready(Some(Ok(Frame::data(bytes))));
        if let Some(last) = this.last.take() {
            return Poll::Ready(last);
        }
        while let Poll::Ready(next) = Pin::new(&mut this.from).poll_frame(context) {
            this.waiting = None;
            let last = match next.transpose()?.map(Frame::into_data) {
                Some(Ok(piece)) => match this.mask.push(piece) {
                    shown if shown.is_empty() => continue,
                    shown => return data(shown),
                },
                Some(Err(mut trailers)) => {
                    if let Some(headers) = trailers.trailers_mut() {
                        hide_in_headers(headers, &this.mask);
                    }
                    Some(Ok(trailers))
                }
                None => None,
            };
            if this.mask.patience().is_none() {
                return Poll::Ready(last);
            }
            this.last = Some(last);
            return data(this.mask.release());
        }
        // An answer of a known length is no conversation, and can wait.
        let is_stream = this.from.size_hint().exact().is_none();
        let Some(patience) = this.mask.patience().filter(|_| is_stream) else {
            return Poll::Pending;
        };
        let waiting = this
            .waiting
            .get_or_insert_with(|| Box::pin(sleep(patience)));
        ready!(waiting.as_mut().poll(context));
        data(this.mask.release())
    }

    fn is_end_stream(&self) -> bool {
        self.from.is_end_stream() && self.mask.patience().is_none() && self.last.is_none()
    }

    /// It is asked for before the first piece, and masking keeps every length.
    fn size_hint(&self) -> SizeHint {
        self.from.size_hint()
    }
}
