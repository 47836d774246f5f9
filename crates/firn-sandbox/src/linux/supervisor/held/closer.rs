//! Finishing for the commands of a resident envelope, whose own threads' calls are trapped.

use std::os::fd::OwnedFd;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, mpsc};

use super::files::HeldFiles;
use crate::linux::failure::{Context, Failure};
use crate::linux::fork;

#[derive(Clone)]
pub(in crate::linux) struct Closer {
    held: Arc<HeldFiles>,
    running: Arc<AtomicUsize>,
    requests: mpsc::Sender<mpsc::Sender<String>>,
}

impl Closer {
    pub(in crate::linux) fn start(held: Arc<HeldFiles>) -> Result<Self, Failure> {
        let (requests, queue) = mpsc::channel::<mpsc::Sender<String>>();
        let own = Arc::clone(&held);
        let serve = move || {
            queue
                .iter()
                .for_each(|reply| drop(reply.send(own.finish())))
        };
        fork::vital_thread(serve).to("start a thread")?;
        Ok(Self {
            held,
            running: Arc::default(),
            requests,
        })
    }

    /// `errors` is the standard error of a command that is about to start.
    pub(in crate::linux) fn begin(&self, errors: OwnedFd) -> Running {
        self.running.fetch_add(1, SeqCst);
        Running {
            closer: self.clone(),
            errors: Some(errors),
        }
    }
}

/// It is dropped when a command has ended. The last of those that run together hears of them all.
pub(in crate::linux) struct Running {
    closer: Closer,
    errors: Option<OwnedFd>,
}

impl Drop for Running {
    fn drop(&mut self) {
        let Closer {
            held,
            running,
            requests,
        } = &self.closer;
        if running.fetch_sub(1, SeqCst) == 1
            && held.is_used()
            && let Some(errors) = self.errors.take()
        {
            let (reply, text) = mpsc::channel();
            let _ = requests.send(reply);
            held.tell(errors, &text.recv().unwrap_or_default());
        }
    }
}
