//! Writing to the user. Styles are stripped unless the stream is a terminal that wants colour.

use std::cell::Cell;
use std::fmt::Display;
use std::io::{self, Write};

use anstream::adapter::strip_str;
use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use firn_process::terminal;

use crate::live::own_run;

pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();
pub(crate) const GOOD: Style = AnsiColor::Green.on_default().bold();
pub(crate) const BAD: Style = AnsiColor::Red.on_default().bold();
pub(crate) const CAUTION: Style = AnsiColor::Yellow.on_default().bold();

/// Prints a command's result. A reader that has had enough is no error.
pub(crate) fn print(text: impl Display) -> io::Result<()> {
    match anstream::stdout().write_all(text.to_string().as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(io::Error::other(format!(
            "cannot print the result: {error}"
        ))),
        _ => Ok(()),
    }
}

pub(crate) fn print_json(value: &serde_json::Value) -> io::Result<()> {
    print(format_args!("{value:#}\n"))
}

thread_local! {
    static IS_THE_PROMPT: Cell<bool> = const { Cell::new(false) };
}

/// Prints whole lines of firn's own, or holds them back while a program has the terminal in raw
/// mode, where they would spoil its screen.
pub(crate) fn tell(text: impl Display) {
    let text = text.to_string();
    match own_run::live().filter(|_| !IS_THE_PROMPT.get() && terminal::is_raw(io::stderr())) {
        Some(run) => run.hold_back(&strip_str(&text).to_string()),
        None => tell_now(text),
    }
}

/// With standard error gone, there is nobody left to tell.
pub(crate) fn tell_now(text: impl Display) {
    let text = text.to_string();
    let _ = writeln!(anstream::stderr(), "{}", text.trim_end());
}

/// This thread speaks only between its programs, so nothing of it is held back, in whatever mode
/// one of them has left the terminal.
pub(crate) fn become_the_prompt() {
    IS_THE_PROMPT.set(true);
}

pub(crate) fn error(message: impl Display) {
    tell(format_args!("{BAD}firn:{BAD:#} {message}"));
}

pub(crate) fn warn(message: impl Display) {
    tell(format_args!("firn: {CAUTION}warning:{CAUTION:#} {message}"));
}

/// For text that arrives already styled.
pub(crate) fn messages_are_coloured() -> bool {
    AutoStream::choice(&io::stderr()) != ColorChoice::Never
}
