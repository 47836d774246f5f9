//! The questions that a stack answers.

use std::fmt;
use std::path::{Path, PathBuf};

use strum::{Display, VariantArray};

use crate::limits::Limit;
use crate::network::{Destination, Port};
use crate::secrets::SecretUse;
use crate::text::escaped;
use crate::verb::Verb;

/// Something that a program wants to do. A relative path starts from this process's working
/// directory, and every path is judged by the object that it leads to.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Request {
    /// Read a file or list a directory.
    Read(PathBuf),
    /// Create, change or remove something.
    Write(PathBuf),
    /// Run the program at this path. No `PATH` is searched.
    Run(PathBuf),
    /// Use the network.
    Net,
    /// Use a verb of the shell or its line editor.
    Verb(Verb),
    #[doc(hidden)]
    Connect(Destination),
    /// Let the host reach a port inside.
    #[doc(hidden)]
    Publish(Port),
    /// Inherit a variable.
    #[doc(hidden)]
    Variable(String),
    /// Take as much as this limit would allow.
    #[doc(hidden)]
    Use(Limit),
    /// Use a credential without holding it.
    #[doc(hidden)]
    Secret(SecretUse),
}

/// The ways to use a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Access {
    Read,
    Write,
    Run,
}

impl Access {
    pub fn of(self, path: impl Into<PathBuf>) -> Request {
        match self {
            Self::Read => Request::Read(path.into()),
            Self::Write => Request::Write(path.into()),
            Self::Run => Request::Run(path.into()),
        }
    }
}

impl Request {
    #[doc(hidden)]
    pub fn access(&self) -> Option<(Access, &Path)> {
        match self {
            Self::Read(path) => Some((Access::Read, path)),
            Self::Write(path) => Some((Access::Write, path)),
            Self::Run(path) => Some((Access::Run, path)),
            _ => None,
        }
    }
}

/// As `firn why` takes it: `read /etc/hosts`, `net`, `verb chdir`.
impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self, self.access()) {
            (_, Some((access, path))) => write!(f, "{access} {}", escaped(path)),
            (Self::Verb(verb), _) => write!(f, "verb {verb}"),
            (Self::Connect(destination), _) => write!(f, "net {destination}"),
            (Self::Publish(port), _) => write!(f, "publish {port}"),
            (Self::Variable(name), _) => write!(f, "env {}", escaped(name)),
            (Self::Use(amount), _) => write!(f, "{} {}", amount.key(), amount.value()),
            (Self::Secret(usage), _) => usage.fmt(f),
            _ => f.write_str("net"),
        }
    }
}
