//! The environment that a confined program starts with.

use std::ffi::{OsStr, OsString};

use firn_grant::GrantStack;
use firn_grant::internal::messages::escaped;
use firn_sandbox::internal::steers_the_loader;

use crate::advice::Advice;
use crate::credentials::looks_like_credential;

/// Decides which of the host's variables are passed on.
#[derive(Clone, Debug)]
pub enum EnvFilter {
    PassAll,
    DropCredentials { keep: Vec<String> },
}

impl EnvFilter {
    pub(crate) fn for_stack(stack: &GrantStack, keep: &[String]) -> Self {
        if stack.is_restrictive() {
            Self::DropCredentials { keep: keep.into() }
        } else {
            Self::PassAll
        }
    }

    /// The names that are passed on because they were asked for.
    pub(crate) fn kept(&self) -> &[String] {
        match self {
            Self::PassAll => &[],
            Self::DropCredentials { keep } => keep,
        }
    }

    /// One for each variable that was to be kept and cannot be.
    pub(crate) fn warnings(&self) -> impl Iterator<Item = String> {
        let futile = self
            .kept()
            .iter()
            .filter(|name| steers_the_loader(name.as_ref()));
        futile.map(|name| {
            let (keep, name) = (Advice::KeepVariable, escaped(name));
            format!("{keep} {name} has no effect, as it steers the loader; set it inside instead: env {name}=… CMD")
        })
    }

    /// The filter that passes what both do.
    pub fn and(self, other: &Self) -> Self {
        match self {
            Self::PassAll => other.clone(),
            Self::DropCredentials { mut keep } => {
                keep.retain(|name| other.passes(name.as_ref()));
                Self::DropCredentials { keep }
            }
        }
    }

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
