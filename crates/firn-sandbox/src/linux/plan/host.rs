//! The facts about a machine and a launch that a plan depends on.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use firn_grant::internal::enforcer::{Access, Projection};
use serde::{Deserialize, Serialize};

use super::inherited::Inherited;
use super::network::Ports;

#[derive(Clone)]
pub(in crate::linux) struct Host {
    pub(in crate::linux) tier: Tier,
    pub(in crate::linux) abi: Abi,
    /// Whether `pidfd_getfd` works. Docker refuses it.
    pub(in crate::linux) lends_descriptors: bool,
    /// A standard stream is a file that may only be read. It lies on the host's own mount, where
    /// nothing but the supervisor stops `chmod`.
    pub(in crate::linux) exposed_stream: bool,
    /// Whether somebody listens to the decisions.
    pub(in crate::linux) observed: bool,
    pub(in crate::linux) attendance: Attendance,
    pub(in crate::linux) inherited: Option<Inherited>,
    /// The directories in which a witness must hear of every change.
    pub(in crate::linux) recorded: Vec<PathBuf>,
    pub(in crate::linux) ports: Ports,
}

/// What the run that a sandbox belongs to does for it while it lasts.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(in crate::linux) enum Attendance {
    None,
    /// It hears of refusals, and a firn inside can reach it.
    Door,
    /// The same, and its user may give the sandbox more.
    Widening,
}

#[derive(Clone)]
pub(in crate::linux) enum Tier {
    Envelope(Disk),
    Supervised {
        disk: Disk,
        /// The sandbox's own directory. There is one exactly when files are restricted.
        private: Option<PathBuf>,
    },
}

/// What the names that a command sees depend on.
#[derive(Clone, Default)]
pub(in crate::linux) struct Disk {
    pub(in crate::linux) working_directory: PathBuf,
    /// Whether the standard streams are on a terminal.
    pub(in crate::linux) has_console: bool,
    /// The places to write that do not exist.
    pub(in crate::linux) absent: BTreeSet<PathBuf>,
    /// The places to write that are regular files.
    pub(in crate::linux) files: BTreeSet<PathBuf>,
}

impl Disk {
    /// Those in which a program may want a name beside a granted file, to save that by rename.
    pub(super) fn directories_of_files(
        &self,
        projection: &Projection,
    ) -> impl Iterator<Item = &Path> {
        let files = self.files.iter();
        let files = files.filter(|file| projection.permits(Access::Write, file));
        let directories: BTreeSet<_> = files.filter_map(|file| file.parent()).collect();
        directories.into_iter().filter(|it| it.parent().is_some())
    }
}

/// A version of Landlock.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(in crate::linux) struct Abi(pub(in crate::linux) i32);

impl Abi {
    /// Files can be renamed and linked between directories.
    pub(in crate::linux) fn reparents(self) -> bool {
        self.0 >= 2
    }

    pub(in crate::linux) fn truncates(self) -> bool {
        self.0 >= 3
    }

    /// Signals and abstract sockets stay within a domain.
    pub(in crate::linux) fn scopes(self) -> bool {
        self.0 >= 6
    }

    /// Reaching a named socket is a right of its own.
    pub(in crate::linux) fn resolves_sockets(self) -> bool {
        self.0 >= 9
    }

    /// Binding a UDP socket, and naming where it sends, are rights.
    pub(in crate::linux) fn addresses_datagrams(self) -> bool {
        self.0 >= 10
    }
}
