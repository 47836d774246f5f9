//! The signals of a process that is a shell. A session inside another program installs none of this.

use std::io;
use std::sync::Arc;
use std::thread::sleep;
use std::time::Duration;

use firn_process::signals::{Listener, die_of, is_ignored};
use firn_process::terminal::{self, Modes};
use firn_process::{Signal, reaping};

use crate::cancel::Cancel;
use crate::context::Shared;
use crate::new_thread;

const ENDING: [Signal; 3] = [Signal::INT, Signal::TERM, Signal::HUP];
/// One request often arrives twice, sent to the process and then to its group.
const ECHO: Duration = Duration::from_millis(200);

/// The first signal stops the script, the second its clean-ups, and the third firn itself.
pub(crate) fn serve_script(cancel: &Cancel) -> io::Result<()> {
    let ending: Vec<_> = ENDING
        .into_iter()
        .filter(|&signal| !is_ignored(signal))
        .collect();
    // The handler itself marks the script, so that it cannot take a program's death by the same
    // signal for an ordinary failure.
    for &signal in &ending {
        cancel.flag().set_on(signal)?;
    }
    let _ = reaping::adopt_orphans();
    cancel.programs().include_orphans();
    let mut tokens = [cancel.clone(), cancel.for_clean_up()].into_iter();
    watch(
        ending.into_iter().chain([Signal::CHILD]),
        move |signal, later| {
            if signal != Signal::CHILD {
                match tokens.next() {
                    Some(token) => token.stop(signal),
                    None => die_of(signal),
                }
                sleep(ECHO);
                // What arrived meanwhile is the same request, or a child that has ended.
                later.discard_pending();
            }
            reaping::reap_orphans();
        },
    )
}

/// Ctrl-C stops the line that is running. A hang-up or SIGTERM stops everything under `session`.
pub(crate) fn serve_prompt(session: Cancel, shared: Arc<Shared>) -> io::Result<()> {
    // Catching these, unlike ignoring them, does not pass to programs.
    let survived = [Signal::INT, Signal::QUIT, Signal::TSTP];
    let ending = ENDING.into_iter().filter(|&signal| !is_ignored(signal));
    terminal::claim();
    let modes = Modes::save();
    watch(ending.chain(survived), move |signal, _| {
        match (signal, shared.jobs.foreground()) {
            (Signal::INT, Some(line)) => line.first_live().stop(signal),
            (Signal::TERM | Signal::HUP, line) => {
                session.stop(signal);
                if line.is_none() {
                    // The line editor is waiting for a key, and will get no chance to tidy up.
                    modes.restore();
                    shared.wind_up(&session);
                    die_of(signal);
                }
            }
            _ => {}
        }
    })
}

fn watch(
    signals: impl Iterator<Item = Signal>,
    mut react: impl FnMut(Signal, &mut Listener) + Send + 'static,
) -> io::Result<()> {
    let mut listener = Listener::new(signals)?;
    let watcher = new_thread().spawn(move || {
        while let Some(signal) = listener.next() {
            react(signal, &mut listener);
        }
    });
    watcher.map(drop)
}
