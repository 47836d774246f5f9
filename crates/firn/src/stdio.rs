//! Where a command's standard streams lead.

use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;

/// Where one standard stream of a [`Command`](crate::Command) leads.
///
/// A file, a pipe, a socket or another child's stream converts to one. The type of the same name in
/// `std` does not, since only `std` can look inside it.
#[derive(Debug)]
pub struct Stdio(Kind);

#[derive(Debug)]
enum Kind {
    Inherit,
    Null,
    Piped,
    Given(OwnedFd),
}

/// The two ends of a stream. An inherited one has neither.
pub(crate) struct Ends {
    pub(crate) programs: Option<OwnedFd>,
    pub(crate) callers: Option<OwnedFd>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    Input,
    Output,
}

impl Stdio {
    /// This process's own stream.
    pub fn inherit() -> Self {
        Self(Kind::Inherit)
    }

    /// `/dev/null`.
    pub fn null() -> Self {
        Self(Kind::Null)
    }

    /// A new pipe, whose other end the [`Child`](crate::Child) has.
    pub fn piped() -> Self {
        Self(Kind::Piped)
    }

    pub(crate) fn open(&self, direction: Direction) -> io::Result<Ends> {
        let is_input = direction == Direction::Input;
        let (programs, callers) = match &self.0 {
            Kind::Inherit => (None, None),
            Kind::Given(stream) => (Some(stream.try_clone()?), None),
            Kind::Null => {
                let null = (File::options().read(is_input).write(!is_input)).open("/dev/null")?;
                (Some(null.into()), None)
            }
            Kind::Piped => match io::pipe()? {
                (reader, writer) if is_input => (Some(reader.into()), Some(writer.into())),
                (reader, writer) => (Some(writer.into()), Some(reader.into())),
            },
        };
        Ok(Ends { programs, callers })
    }
}

impl<Stream: Into<OwnedFd>> From<Stream> for Stdio {
    fn from(stream: Stream) -> Self {
        Self(Kind::Given(stream.into()))
    }
}
