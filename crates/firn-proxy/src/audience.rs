//! Who hears a sandbox's verdicts: the launches that are running in it.

use std::sync::{Arc, Mutex, Weak};

use firn_grant::internal::network::Destination;

use super::{NetRefusal, lock};

pub type Listener = Arc<dyn Fn(Result<&Destination, &NetRefusal>) + Send + Sync>;

#[derive(Default)]
pub(super) struct Audience(Mutex<Vec<Weak<Vec<Listener>>>>);

impl Audience {
    /// They listen for as long as the result is kept.
    pub(super) fn admit(&self, listeners: Vec<Listener>) -> Arc<Vec<Listener>> {
        let (seat, mut seats) = (Arc::new(listeners), lock(&self.0));
        seats.retain(|seat| seat.strong_count() > 0);
        seats.push(Arc::downgrade(&seat));
        seat
    }

    pub(super) fn tell(&self, verdict: Result<&Destination, &NetRefusal>) {
        let seats: Vec<_> = lock(&self.0).iter().filter_map(Weak::upgrade).collect();
        let listeners = seats.iter().flat_map(|seat| seat.iter());
        listeners.for_each(|listener| listener(verdict));
    }
}
