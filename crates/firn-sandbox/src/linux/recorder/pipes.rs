//! Messages over a pair of pipes, which cost a third of what a socket does.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::OwnedFd;

use serde::Serialize;
use serde::de::DeserializeOwned;

/// Its thread must block `SIGPIPE`.
pub(super) struct Pipes {
    input: BufReader<File>,
    output: File,
    bytes: Vec<u8>,
}

impl Pipes {
    pub(super) fn new([input, output]: [OwnedFd; 2]) -> Self {
        Self {
            input: BufReader::new(input.into()),
            output: output.into(),
            bytes: Vec::new(),
        }
    }

    /// One end, and the descriptors of the other.
    pub(super) fn pair() -> io::Result<(Self, [OwnedFd; 2])> {
        let ((input, far_output), (far_input, output)) = (io::pipe()?, io::pipe()?);
        let near = Self::new([input.into(), output.into()]);
        Ok((near, [far_input.into(), far_output.into()]))
    }

    pub(super) fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        let bytes = postcard::to_stdvec_cobs(message).map_err(io::Error::other)?;
        self.output.write_all(&bytes)
    }

    /// It is an error once the other end has closed.
    pub(super) fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        self.bytes.clear();
        self.input.read_until(0, &mut self.bytes)?;
        match self.bytes.last() {
            Some(0) => postcard::from_bytes_cobs(&mut self.bytes).map_err(io::Error::other),
            _ => Err(io::ErrorKind::UnexpectedEof.into()),
        }
    }
}
