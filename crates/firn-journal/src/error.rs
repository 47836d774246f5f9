//! Why a record cannot be made, read or acted on.

use std::io;
use std::path::{Path, PathBuf};

use firn_grant::internal::messages::escaped;

/// None of these has changed a record. Their remedies are for the binary to word.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {step} {}: {error}", escaped(path))]
    Io {
        step: &'static str,
        path: PathBuf,
        error: io::Error,
    },
    #[error("{} is damaged: {fault}", escaped(file))]
    Damaged { file: PathBuf, fault: String },
    #[error(
        "{} has format {version}, which only a later firn reads",
        escaped(file)
    )]
    Newer { file: PathBuf, version: u32 },
    #[error("run {0} is still live")]
    Live(String),
    #[error("another firn is working on the record of run {0}")]
    Busy(String),
}

impl Error {
    pub(crate) fn damaged(file: &Path, fault: impl Into<String>) -> Self {
        let (file, fault) = (file.into(), fault.into());
        Self::Damaged { file, fault }
    }
}

pub(crate) trait Context<T> {
    fn to(self, step: &'static str, path: &Path) -> Result<T, Error>;
}

impl<T, E: Into<io::Error>> Context<T> for Result<T, E> {
    fn to(self, step: &'static str, path: &Path) -> Result<T, Error> {
        self.map_err(|error| Error::Io {
            step,
            path: path.into(),
            error: error.into(),
        })
    }
}
