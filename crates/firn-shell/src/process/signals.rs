//! The signals of a process that is a shell. A session inside another program installs none of this.

use std::io;
use std::sync::Arc;
use std::thread::sleep;
use std::time::Duration;

use firn_sandbox::internal::{die_of, is_ignored};
use rustix::process::Signal;
use rustix::stdio::stdin;
use rustix::termios::tcgetattr;
use signal_hook::iterator::Signals;

use super::job::{claim_terminal, set_modes};
use super::{Cancel, orphans};
use crate::context::Host;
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
    for signal in ending.iter().map(|signal| signal.as_raw()) {
        signal_hook::flag::register_usize(signal, cancel.flag(), signal.unsigned_abs() as usize)?;
    }
    orphans::adopt();
    cancel.programs().adopts_orphans = true;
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
                later.pending().for_each(drop);
            }
            orphans::reap();
        },
    )
}

/// Ctrl-C stops the line that is running. A hang-up or SIGTERM stops everything under `session`.
pub(crate) fn serve_prompt(session: Cancel, host: Arc<Host>) -> io::Result<()> {
    // Catching these, unlike ignoring them, does not pass to programs.
    let survived = [Signal::INT, Signal::QUIT, Signal::TSTP];
    let ending = ENDING.into_iter().filter(|&signal| !is_ignored(signal));
    claim_terminal();
    let modes = tcgetattr(stdin()).ok();
    watch(ending.chain(survived), move |signal, _| {
        match (signal, host.jobs.foreground()) {
            (Signal::INT, Some(line)) => line.first_live().stop(signal),
            (Signal::TERM | Signal::HUP, line) => {
                session.stop(signal);
                if line.is_none() {
                    // The line editor is waiting for a key, and will get no chance to tidy up.
                    set_modes(modes.clone());
                    host.wind_up(&session);
                    die_of(signal);
                }
            }
            _ => {}
        }
    })
}

fn watch(
    signals: impl Iterator<Item = Signal>,
    mut react: impl FnMut(Signal, &mut Signals) + Send + 'static,
) -> io::Result<()> {
    let mut signals = Signals::new(signals.map(Signal::as_raw))?;
    let watcher = new_thread().spawn(move || {
        while let Some(number) = { signals.forever().next() } {
            if let Some(signal) = Signal::from_named_raw(number) {
                react(signal, &mut signals);
            }
        }
    });
    watcher.map(drop)
}
