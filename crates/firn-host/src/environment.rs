//! The environment that a confined program starts with.

use std::ffi::{OsStr, OsString};

use crate::credentials::looks_like_credential;

/// Decides which of the host's variables are passed on.
#[derive(Clone, Debug)]
pub enum EnvFilter {
    PassAll,
    DropCredentials { keep: Vec<String> },
}

impl EnvFilter {
    pub fn passes(&self, name: &OsStr) -> bool {
        match self {
            Self::PassAll => true,
            Self::DropCredentials { keep } => {
                keep.iter().any(|kept| name == kept.as_str())
                    || !looks_like_credential(&name.to_string_lossy())
            }
        }
    }

    /// This process's variables that are passed on.
    pub fn passed(&self) -> impl Iterator<Item = (OsString, OsString)> {
        std::env::vars_os().filter(|(name, _)| self.passes(name))
    }

    /// The names of this process's variables that are not.
    pub fn dropped(&self) -> impl Iterator<Item = OsString> {
        std::env::vars_os()
            .map(|(name, _)| name)
            .filter(|name| !self.passes(name))
    }
}
