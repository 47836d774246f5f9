//! Long output, through the user's pager if it goes to a terminal.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::process::{Child, Command, Stdio};

use anstream::AutoStream;
use firn_process::Signal;
use firn_process::signals::Flag;

/// Styles are stripped unless standard output wants colour. A reader that has had enough is no
/// error.
pub(crate) fn page(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let colour = AutoStream::choice(&io::stdout());
    let mut pager = io::stdout().is_terminal().then(start).flatten();
    let sink: Box<dyn Write> = match pager.as_mut().and_then(|it| it.stdin.take()) {
        Some(input) => Box::new(BufWriter::new(input)),
        None => Box::new(BufWriter::new(io::stdout())),
    };
    let mut sink = AutoStream::new(sink, colour);
    let written = write(&mut sink).and_then(|()| sink.flush());
    drop(sink);
    pager.as_mut().map(Child::wait).transpose()?;
    match written {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

fn start() -> Option<Child> {
    let mut pager = match std::env::var_os("PAGER") {
        Some(line) if line.is_empty() => return None,
        Some(line) => {
            let mut shell = Command::new("/bin/sh");
            shell.arg("-c").arg(line);
            shell
        }
        None => Command::new("less"),
    };
    if std::env::var_os("LESS").is_none() {
        // It shows colour, and ends at once if all fits on the screen.
        pager.env("LESS", "FRX");
    }
    let pager = pager.stdin(Stdio::piped()).spawn().ok()?;
    // Ctrl-C is for the pager, which must not lose its terminal to the shell.
    let _ = Flag::default().set_on(Signal::INT);
    Some(pager)
}
