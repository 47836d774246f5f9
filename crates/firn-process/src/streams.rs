//! The three standard descriptors.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;

use rustix::stdio::{dup2_stdin, dup2_stdout};

/// Standard input and output, for a protocol's use alone. A script in this process can name
/// descriptors 0 and 1, so they lead nowhere from now on.
pub fn take_standard_streams() -> io::Result<(File, File)> {
    let input = io::stdin().as_fd().try_clone_to_owned()?;
    let output = io::stdout().as_fd().try_clone_to_owned()?;
    let null = File::options().read(true).write(true).open("/dev/null")?;
    dup2_stdin(&null)?;
    dup2_stdout(&null)?;
    Ok((input.into(), output.into()))
}
