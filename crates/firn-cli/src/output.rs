//! Writing to the user. Styles are stripped unless the stream is a terminal that wants colour.

use std::fmt::Display;
use std::io::{self, Write};

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};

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

/// Prints whole lines of firn's own. With standard error gone, there is nobody left to tell.
pub(crate) fn tell(text: impl Display) {
    let text = text.to_string();
    let _ = writeln!(anstream::stderr(), "{}", text.trim_end());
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
