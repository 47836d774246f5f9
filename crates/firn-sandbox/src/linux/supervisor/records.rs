//! What the supervisor remembers from one call to the next.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use rustix::fs::{Dev, Mode};
use rustix::io::Result;

use super::abstract_names::AbstractNames;
use super::ipc::{Queues, SystemV};
use super::kept_sockets::KeptSockets;
use super::launchers::Launchers;
use super::led_peers::LedPeers;
use super::loopback::{Loopback, Relatives};
use super::socket_names::SocketNames;
use super::terminals::Terminals;
use super::umask::Umasks;
use super::undumpable::Undumpable;
use crate::linux::errands::Errands;

pub(super) struct Records {
    pub(super) umasks: Umasks,
    pub(super) errands: Arc<Errands>,
    pub(super) launchers: Launchers,
    pub(super) undumpable: Undumpable,
    pub(super) system_v: SystemV,
    pub(super) queues: Queues,
    pub(super) terminals: Terminals,
    pub(super) sockets: KeptSockets,
    pub(super) loopback: Loopback,
    pub(super) led_peers: LedPeers,
    pub(super) abstract_names: AbstractNames,
    pub(super) socket_names: SocketNames,
    /// That of the one file system which holds an envelope's `/tmp` and `/dev/shm`.
    pub(super) scratch_device: OnceLock<Result<Dev>>,
    /// Whether a directory may have moved between two paths that patterns tell apart.
    pub(super) has_crossed_patterns: AtomicBool,
    /// Until then, an envelope's doubles are empty.
    pub(super) has_met_a_double: AtomicBool,
}

impl Records {
    pub(super) fn new(
        umask: Mode,
        errands: Arc<Errands>,
        launchers: Launchers,
        relatives: &Relatives,
    ) -> Self {
        Self {
            umasks: Umasks::new(umask),
            errands,
            launchers,
            undumpable: Undumpable::default(),
            system_v: SystemV::default(),
            queues: Queues::default(),
            terminals: Terminals::default(),
            sockets: KeptSockets::default(),
            loopback: Loopback::among(relatives),
            led_peers: LedPeers::default(),
            abstract_names: AbstractNames::default(),
            socket_names: SocketNames::default(),
            scratch_device: OnceLock::new(),
            has_crossed_patterns: AtomicBool::new(false),
            has_met_a_double: AtomicBool::new(false),
        }
    }
}
