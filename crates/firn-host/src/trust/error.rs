//! Why a project's profile cannot be trusted, or used.

use std::io;
use std::path::PathBuf;

use firn_grant::internal::authoring::Difference;
use firn_grant::internal::messages::escaped;

use crate::advice::Advice;

const MOST_SAMPLES: usize = 5;

#[derive(Debug, thiserror::Error)]
pub enum TrustError {
    #[error(
        "the project's profile {} permits more than when it was trusted:{}\n  \
         help: read it, and if that is meant, run {}",
        escaped(file),
        listed(gains),
        Advice::Trust
    )]
    Gained {
        file: PathBuf,
        gains: Vec<Difference>,
    },
    #[error(
        "the project's trusted profile {} has gone{}{}\n  \
         help: put it back, give another to {}, or go without it by {}",
        escaped(file),
        if gains.is_empty() { "" } else { ", and the default would permit more:" },
        sampled(gains), Advice::Trust, Advice::Distrust
    )]
    Gone {
        file: PathBuf,
        gains: Vec<Difference>,
    },
    #[error("there is no profile at {}; write one with {}, or name another file", escaped(.0), Advice::Init)]
    NoProfile(PathBuf),
    #[error(
        "{} is home or above it, and a profile there would apply to every project; change to a project's directory",
        escaped(.0)
    )]
    NoProject(PathBuf),
    #[error("there is nowhere to keep trust; set HOME to your home directory")]
    NoStore,
    #[error(
        "cannot tell whether this project has a trusted profile, as {} is out of reach\n  \
         help: give yourself back the permissions of the directories on that path, or pass {}",
        escaped(.0), Advice::Base
    )]
    OutOfReach(PathBuf),
    #[error(
        "cannot read this project's trust from {}: {error}\n  help: run {} again",
        escaped(file),
        Advice::Trust
    )]
    Unreadable { file: PathBuf, error: io::Error },
    #[error(
        "cannot change {}: {error}; do this outside any sandbox, as the user who owns that directory",
        escaped(file)
    )]
    Unwritable { file: PathBuf, error: io::Error },
}

fn listed(gains: &[Difference]) -> String {
    gains.iter().map(|gain| format!("\n+ {gain}")).collect()
}

/// Nobody is asked to accept these, so a few are enough.
fn sampled(gains: &[Difference]) -> String {
    match gains.split_at_checked(MOST_SAMPLES) {
        Some((first, rest)) if rest.len() > 1 => {
            format!("{}\n  and {} more", listed(first), rest.len())
        }
        _ => listed(gains),
    }
}
