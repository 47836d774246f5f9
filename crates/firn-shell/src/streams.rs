//! Where a command reads and writes.

use std::io::{self, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::{Arc, Mutex};

use firn_process::terminal;
use rustix::event::PollFlags;
use rustix::fs::{FileType, fstat};
use rustix::io::Errno;
use rustix::stdio;

use crate::cancel::Cancel;
use crate::error::{Error, Result, no_authority};
use crate::limits::CAPTURE_BYTES;
use crate::{locked, new_thread};

/// A pipe that polls as writable takes this much without blocking.
const SURE_WRITE: usize = rustix::pipe::PIPE_BUF;
const READ_SIZE: usize = 64 << 10;
const LOOK_AHEAD: usize = 4 << 10;

/// Standard input, output and error.
#[derive(Clone)]
pub struct Streams {
    pub(crate) input: Input,
    pub(crate) output: Sink,
    pub(crate) errors: Sink,
}

impl Streams {
    /// This process's own.
    pub fn inherited() -> Self {
        Self {
            input: Input(Descriptor::Standard(stdio::stdin())),
            output: Sink::Open(Descriptor::Standard(stdio::stdout())),
            errors: Sink::Open(Descriptor::Standard(stdio::stderr())),
        }
    }

    /// These three, which are closed when the run ends.
    pub fn new(
        input: impl Into<OwnedFd>,
        output: impl Into<OwnedFd>,
        errors: impl Into<OwnedFd>,
    ) -> Self {
        Self {
            input: Input::from_fd(input.into()),
            output: Sink::from_fd(output.into()),
            errors: Sink::from_fd(errors.into()),
        }
    }

    /// Those of the three that a redirect has pointed at a regular file.
    pub(crate) fn redirected_files(&self) -> [Option<BorrowedFd<'_>>; 3] {
        let [output, errors] = [&self.output, &self.errors].map(|sink| match sink {
            Sink::Open(fd) => Some(fd),
            Sink::Buffer(_) | Sink::Forbidden => None,
        });
        [Some(&self.input.0), output, errors].map(|fd| match fd? {
            Descriptor::Owned(fd) if is_regular(fd.as_fd()) => Some(fd.as_fd()),
            _ => None,
        })
    }

    pub(crate) fn for_profile() -> Self {
        Self {
            output: Sink::Forbidden,
            errors: Sink::Forbidden,
            ..Self::inherited()
        }
    }
}

fn is_regular(fd: BorrowedFd<'_>) -> bool {
    fstat(fd).is_ok_and(|stat| FileType::from_raw_mode(stat.st_mode).is_file())
}

#[derive(Clone)]
pub(crate) enum Descriptor {
    Standard(BorrowedFd<'static>),
    Owned(Arc<OwnedFd>),
}

impl AsFd for Descriptor {
    fn as_fd(&self) -> BorrowedFd<'_> {
        match self {
            Self::Standard(fd) => *fd,
            Self::Owned(fd) => fd.as_fd(),
        }
    }
}

#[derive(Clone)]
pub(crate) struct Input(pub(crate) Descriptor);

impl Input {
    pub(crate) fn from_fd(fd: OwnedFd) -> Self {
        Self(Descriptor::Owned(Arc::new(fd)))
    }

    pub(crate) fn from_text(text: String) -> Result<Self> {
        let (reader, mut writer) = io::pipe()?;
        if text.len() <= SURE_WRITE {
            writer.write_all(text.as_bytes())?;
        } else {
            // The thread ends with a broken pipe if the command does not read everything.
            new_thread().spawn(move || writer.write_all(text.as_bytes()))?;
        }
        Ok(Self::from_fd(reader.into()))
    }

    pub(crate) fn read_all(&self, cancel: &Cancel) -> Result<Vec<u8>> {
        let buffer = Buffer::new(None);
        self.drain_into(&buffer, cancel)?;
        Ok(buffer.take())
    }

    pub(crate) fn drain_into(&self, buffer: &Buffer, cancel: &Cancel) -> Result<()> {
        let mut chunk = vec![0; READ_SIZE];
        loop {
            match self.read(&mut chunk, cancel)? {
                0 => return Ok(()),
                count => buffer.push(&chunk[..count], Some(cancel))?,
            }
        }
    }

    /// Reads no further than the line's end, so that the next command gets the rest.
    pub(crate) fn read_line(&self, cancel: &Cancel) -> Result<Vec<u8>> {
        let buffer = Buffer::new(None);
        let mut chunk = [0; LOOK_AHEAD];
        loop {
            cancel.wait_for(self.0.as_fd(), PollFlags::IN)?;
            let seen = peek(self.0.as_fd(), &mut chunk).unwrap_or(0);
            let line_end = chunk[..seen].iter().position(|&byte| byte == b'\n');
            let wanted = line_end.map_or(seen.max(1), |at| at + 1);
            let count = self.read(&mut chunk[..wanted], cancel)?;
            buffer.push(&chunk[..count], None)?;
            if count == 0 || chunk[..count].contains(&b'\n') {
                return Ok(buffer.take());
            }
        }
    }

    fn read(&self, into: &mut [u8], cancel: &Cancel) -> Result<usize> {
        let fd = self.0.as_fd();
        loop {
            cancel.wait_for(fd, PollFlags::IN)?;
            match terminal::borrow(fd, || rustix::io::read(fd, &mut *into)) {
                Err(Errno::INTR | Errno::AGAIN) => {}
                result => {
                    return result
                        .map_err(|error| Error::new(format!("cannot read the input: {error}")));
                }
            }
        }
    }
}

/// Copies what a read would give, and leaves it unread. Not every kind of file allows that.
fn peek(fd: BorrowedFd<'_>, into: &mut [u8]) -> io::Result<usize> {
    match rustix::fs::tell(fd) {
        Ok(offset) => Ok(rustix::io::pread(fd, into, offset)?),
        #[cfg(target_os = "linux")]
        Err(Errno::SPIPE) => {
            let (copy, writer) = io::pipe()?;
            let flags = rustix::pipe::SpliceFlags::NONBLOCK;
            let count = rustix::pipe::tee(fd, writer, into.len(), flags)?;
            Ok(rustix::io::read(copy, &mut into[..count])?)
        }
        Err(error) => Err(error.into()),
    }
}

#[derive(Clone)]
pub(crate) enum Sink {
    Open(Descriptor),
    Buffer(Arc<Buffer>),
    /// A profile's.
    Forbidden,
}

impl Sink {
    pub(crate) fn from_fd(fd: OwnedFd) -> Self {
        Self::Open(Descriptor::Owned(Arc::new(fd)))
    }

    pub(crate) fn write(&self, mut bytes: &[u8], cancel: Option<&Cancel>) -> Result<()> {
        let (fd, cancel) = match (self, cancel) {
            (Self::Buffer(buffer), _) => return buffer.push(bytes, cancel),
            (Self::Open(fd), Some(cancel)) => (fd.as_fd(), cancel),
            _ => return Err(no_authority("write output")),
        };
        while !bytes.is_empty() {
            cancel.wait_for(fd, PollFlags::OUT)?;
            match rustix::io::write(fd, &bytes[..bytes.len().min(SURE_WRITE)]) {
                Ok(count) => bytes = &bytes[count..],
                Err(Errno::INTR | Errno::AGAIN) => {}
                Err(Errno::PIPE) => return Err(io::Error::from(Errno::PIPE).into()),
                Err(error) => return Err(Error::new(format!("cannot write the output: {error}"))),
            }
        }
        Ok(())
    }
}

/// Output that is kept in memory.
pub(crate) struct Buffer {
    bytes: Mutex<Vec<u8>>,
    copy_to: Option<Sink>,
}

impl Buffer {
    pub(crate) fn new(copy_to: Option<Sink>) -> Arc<Self> {
        Arc::new(Self {
            bytes: Mutex::default(),
            copy_to,
        })
    }

    fn push(&self, more: &[u8], cancel: Option<&Cancel>) -> Result<()> {
        let mut bytes = locked(&self.bytes);
        if bytes.len() + more.len() > CAPTURE_BYTES {
            return Err(Error::new("the data passed the capture limit of 256 MiB")
                .with_help("send it to a file with `>`, or through a pipeline"));
        }
        bytes.extend_from_slice(more);
        self.copy_to
            .as_ref()
            .map_or(Ok(()), |sink| sink.write(more, cancel))
    }

    pub(crate) fn take(&self) -> Vec<u8> {
        std::mem::take(&mut locked(&self.bytes))
    }

    /// The text, less one final newline.
    pub(crate) fn take_capture(&self) -> Result<String> {
        let mut text = text_of(self.take())?;
        if text.ends_with('\n') {
            text.pop();
        }
        Ok(text)
    }
}

pub(crate) fn text_of(bytes: Vec<u8>) -> Result<String> {
    String::from_utf8(bytes).map_err(|error| {
        Error::new(format!(
            "the data is not UTF-8 text: {}",
            error.utf8_error()
        ))
        .with_help("read it with `from-bytes`, or convert it with `iconv`")
    })
}
