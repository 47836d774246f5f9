//! The policy as one running sandbox holds it: who answers for each path, and with what verdict.

use std::path::{Path, PathBuf};
use std::sync::{Arc, PoisonError, RwLock};

use firn_grant::internal::enforcer::{Access, Projection, within};

use super::blueprint::Blueprint;
use super::envelope::{Layout, SHARED_MEMORY, Source};
use crate::command::runs_everywhere;

pub(super) struct Bounds {
    /// Its exclusions are resolved again whenever the disk changes.
    projection: RwLock<Arc<Projection>>,
    ground: Ground,
    /// Whether Landlock, left alone with a write, could permit one that the policy refuses.
    kernel_is_wider: bool,
}

pub(super) enum Ground {
    Envelope(Arc<Layout>),
    /// The host's own tree. There is a scratch exactly when files are restricted.
    Host {
        scratch: Option<PathBuf>,
        holds_files: bool,
    },
}

impl Bounds {
    pub(super) fn new(blueprint: &Blueprint, projection: Arc<Projection>, ground: Ground) -> Self {
        Self {
            projection: RwLock::new(projection),
            ground,
            kernel_is_wider: blueprint.exposed_stream && !blueprint.abi.truncates(),
        }
    }

    pub(super) fn projection(&self) -> Arc<Projection> {
        Arc::clone(
            &self
                .projection
                .read()
                .unwrap_or_else(PoisonError::into_inner),
        )
    }

    pub(super) fn refresh(&self) -> Arc<Projection> {
        let fresh = Arc::new(self.projection().refreshed());
        *self
            .projection
            .write()
            .unwrap_or_else(PoisonError::into_inner) = Arc::clone(&fresh);
        fresh
    }

    pub(super) fn layout(&self) -> Option<&Layout> {
        match &self.ground {
            Ground::Envelope(layout) => Some(layout),
            Ground::Host { .. } => None,
        }
    }

    pub(super) fn supervises_writes(&self) -> bool {
        match &self.ground {
            Ground::Envelope(layout) => self.kernel_is_wider || layout.supervises_any(),
            Ground::Host { holds_files, .. } => *holds_files,
        }
    }

    /// Whether the kernel, left alone with any write, refuses whatever the policy refuses.
    pub(super) fn kernel_is_narrower(&self) -> bool {
        self.layout().is_some() && !self.kernel_is_wider
    }

    /// Whether it also permits, at `path`, whatever the policy permits.
    pub(super) fn kernel_holds_writes(&self, path: &Path) -> bool {
        self.kernel_is_narrower() && self.layout().is_some_and(|layout| !layout.supervises(path))
    }

    /// The guard's judgment, with the sandbox's own scratch added.
    pub(super) fn permits(&self, access: Access, path: &Path) -> bool {
        let projection = self.projection();
        if self.is_private(path) {
            return access != Access::Run
                || projection.scratch_runs()
                || runs_everywhere(&projection);
        }
        if access != Access::Run && self.is_shared_memory(path) {
            return !projection.excludes(access, path);
        }
        projection.permits(access, path)
    }

    /// Whether `path` is in the launch's own scratch.
    pub(super) fn is_private(&self, path: &Path) -> bool {
        match &self.ground {
            Ground::Envelope(layout) => matches!(layout.enclosing(path).1.source, Source::Scratch),
            Ground::Host { scratch, .. } => scratch
                .as_ref()
                .is_some_and(|scratch| path.starts_with(scratch)),
        }
    }

    /// Without a mount namespace, programs need the host's own.
    fn is_shared_memory(&self, path: &Path) -> bool {
        self.layout().is_none()
            && path
                .parent()
                .is_some_and(|parent| within(SHARED_MEMORY.as_ref(), parent))
    }

    /// Whether a name must keep its place, because an exclusion or an allowance is reached through it.
    pub(super) fn pins(&self, path: &Path) -> bool {
        self.projection().pins(path)
            || match &self.ground {
                Ground::Envelope(layout) => layout.beneath(path).next().is_some(),
                Ground::Host { scratch, .. } => {
                    scratch.as_deref() == Some(path) || self.leads_to_write_place(path)
                }
            }
    }

    /// Whether `path` is a place that may be written, or one of the parents that it needs.
    pub(super) fn leads_to_write_place(&self, path: &Path) -> bool {
        let projection = self.projection();
        let mut places = projection
            .allowances(Access::Write)
            .iter()
            .map(|allowance| allowance.path());
        places.any(|place| place.starts_with(path) && projection.permits(Access::Write, place))
    }

    /// The directory that `TMPDIR` names.
    pub(super) fn scratch(&self) -> Option<&Path> {
        match &self.ground {
            Ground::Envelope(layout) => layout.scratch(),
            Ground::Host { scratch, .. } => scratch.as_deref(),
        }
    }
}
