//! What the supervisor remembers from one call to the next.

use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;

use rustix::fs::{Dev, Mode};
use rustix::io::Result;

use super::abstract_names::AbstractNames;
use super::kept_sockets::KeptSockets;
use super::terminals::Terminals;
use super::umask::Umasks;

pub(super) struct Records {
    pub(super) umasks: Umasks,
    pub(super) terminals: Terminals,
    pub(super) sockets: KeptSockets,
    pub(super) abstract_names: AbstractNames,
    /// That of the one file system which holds an envelope's `/tmp` and `/dev/shm`.
    pub(super) scratch_device: OnceLock<Result<Dev>>,
    /// Whether a directory may have moved between two paths that patterns tell apart.
    pub(super) has_crossed_patterns: AtomicBool,
}

impl Records {
    pub(super) fn new(umask: Mode) -> Self {
        Self {
            umasks: Umasks::new(umask),
            terminals: Terminals::default(),
            sockets: KeptSockets::default(),
            abstract_names: AbstractNames::default(),
            scratch_device: OnceLock::new(),
            has_crossed_patterns: AtomicBool::new(false),
        }
    }
}
