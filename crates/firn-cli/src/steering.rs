//! Making this invocation a run that its user can see and widen, and ending it.

use std::ffi::OsString;
use std::io::{self, Write};
use std::sync::{Arc, OnceLock};

use firn_host::{Ceiling, LiveRun};
use firn_sandbox::internal::is_inside_a_run;

use crate::live::own_run;
use crate::output;
use crate::status::Failure;

static LIVE: OnceLock<Arc<LiveRun>> = OnceLock::new();

/// `command` is what its user knows it by. What a firn starts inside a run belongs to that run.
pub(crate) fn begin(ceiling: &mut Ceiling, command: &[OsString]) -> Result<(), Failure> {
    if is_inside_a_run() {
        return Ok(());
    }
    let live = ceiling.go_live(|ceiling, desk| own_run::begin(ceiling, command, desk));
    let live = LIVE.get_or_init(|| live);
    match (
        ceiling.stack.takes_approvals(),
        ceiling.stack.is_restrictive(),
    ) {
        (true, _) => live.register().map_err(|error| {
            let advice = "set XDG_STATE_HOME to a directory that you may write, or leave out --ask";
            format!("nobody could answer this run: {error}; {advice}")
        })?,
        (false, true) => _ = live.register(),
        (false, false) => {}
    }
    Ok(())
}

/// Ends what inner firns have left running. Gives the flags that the approvals stand for.
pub(crate) fn end() -> Vec<String> {
    let additions = LIVE.get().map(|live| live.end()).unwrap_or_default();
    additions.iter().map(ToString::to_string).collect()
}

pub(crate) fn tell_of_approvals(flags: &[String]) {
    if !flags.is_empty() {
        let flags = flags.join(" ");
        output::tell(format_args!(
            "firn: to need no approval next time, add: {flags}"
        ));
    }
}

/// Standard error for whole lines, which are held back while it is a terminal in raw mode.
pub(crate) struct Messages;

impl Write for Messages {
    fn write(&mut self, lines: &[u8]) -> io::Result<usize> {
        output::tell(String::from_utf8_lossy(lines));
        Ok(lines.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
