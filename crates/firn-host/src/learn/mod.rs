//! Writing the least profile that a command needed, from watching it run.

mod cover;
mod draft;
mod needs;
mod programs;
mod text;
mod usage;
mod vocabulary;

use std::sync::{Arc, Mutex};

use firn_grant::{GrantStack, Refusal};
use firn_proxy::{Destination, NetRefusal};
use firn_sandbox::internal::decisions::Observer;

use self::draft::Draft;
pub use self::text::Lesson;
use self::text::Text;
use self::usage::Usage;
use crate::lock;
use crate::watch::{Refusals, Watcher};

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
            lock(&self.usage).note_destination(destination);
        }
        self.refusals.proxied(verdict);
    }
}
