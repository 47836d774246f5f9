//! Writing the least profile that a command needed, from watching it run.

mod cover;
mod draft;
mod needs;
mod programs;
mod text;
mod traffic;
mod usage;
mod vocabulary;

use std::sync::{Arc, Mutex};

use firn_grant::internal::network::Destination;
use firn_grant::{GrantStack, Refusal};
use firn_proxy::NetRefusal;
use firn_sandbox::internal::decisions::Observer;

use self::draft::Draft;
pub use self::text::Lesson;
use self::text::Text;
use self::usage::Usage;
use crate::watch::{Refusals, Watcher};
use crate::{Launcher, lock};

/// A [`Watcher`] that remembers what was permitted, and passes the rest on.
pub struct Learner {
    usage: Mutex<Usage>,
    refusals: Arc<Refusals>,
}

impl Learner {
    pub fn new(refusals: Arc<Refusals>) -> Self {
        let usage = Mutex::default();
        Self { usage, refusals }
    }

    /// Has the launcher's programs show the hosts that they reach, while the result lives.
    pub fn watch_hosts(&self, launcher: &mut Launcher) -> impl Send + use<> {
        let (address, serving) = launcher.offer_proxy().unzip();
        lock(&self.usage).traffic.proxy = address;
        serving
    }

    /// Looks at the disk as the command left it.
    pub fn profile(&self, lesson: &Lesson) -> String {
        let draft = Draft::new(&lock(&self.usage), lesson.ceiling);
        Text(&draft, lesson).to_string()
    }
}

impl Watcher for Learner {
    fn observer(self: Arc<Self>, stack: &GrantStack) -> Option<Observer> {
        let (stack, projection) = (stack.clone(), stack.projection());
        Some(Arc::new(move |decision| {
            lock(&self.usage).note(decision, &projection);
            self.refusals.note(&stack, &projection, decision);
        }))
    }

    fn guarded(&self, refusal: &Refusal) {
        self.refusals.guarded(refusal);
    }

    fn proxied(&self, verdict: Result<&Destination, &NetRefusal>) {
        if let Ok(destination) = verdict {
            lock(&self.usage).traffic.note_proxied(destination);
        }
        self.refusals.proxied(verdict);
    }
}
