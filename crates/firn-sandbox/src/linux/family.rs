//! One lock for the keepers of a sandbox and of all those inside it.
//!
//! A change is judged by the names around it, so no keeper may make one while another judges.

use std::os::fd::OwnedFd;
use std::sync::{Arc, Mutex};

use rustix::fs::{FlockOperation, MemfdFlags, fcntl_lock, memfd_create};
use rustix::io::{Result, retry_on_intr};

use crate::lock;

pub(super) struct Family(Mutex<State>);

struct State {
    /// There is none until a sandbox has a relative. Its lock belongs to the process, so it ends
    /// with a keeper that is killed. Closing any copy would end it too, so none is made.
    file: Option<Arc<OwnedFd>>,
    /// How many of this keeper's threads have the turn. Their own locks keep them apart.
    threads: usize,
}

pub(super) struct FamilyTurn<'a>(&'a Family);

impl Family {
    pub(super) fn new(inherited: Option<OwnedFd>) -> Self {
        Self(Mutex::new(State {
            file: inherited.map(Arc::new),
            threads: 0,
        }))
    }

    /// The file for a new relative.
    pub(super) fn share(&self) -> Result<Arc<OwnedFd>> {
        let mut state = lock(&self.0);
        if let Some(file) = &state.file {
            return Ok(Arc::clone(file));
        }
        let file = Arc::new(memfd_create(c"turns", MemfdFlags::CLOEXEC)?);
        if state.threads > 0 {
            fcntl_lock(&file, FlockOperation::LockExclusive)?;
        }
        Ok(Arc::clone(state.file.insert(file)))
    }

    pub(super) fn has_relatives(&self) -> bool {
        lock(&self.0).file.is_some()
    }

    pub(super) fn turn(&self) -> Result<FamilyTurn<'_>> {
        let mut state = lock(&self.0);
        if let (0, Some(file)) = (state.threads, &state.file) {
            retry_on_intr(|| fcntl_lock(file, FlockOperation::LockExclusive))?;
        }
        state.threads += 1;
        Ok(FamilyTurn(self))
    }
}

impl Drop for FamilyTurn<'_> {
    fn drop(&mut self) {
        let mut state = lock(&self.0.0);
        state.threads -= 1;
        if let (0, Some(file)) = (state.threads, &state.file) {
            let _ = fcntl_lock(file, FlockOperation::Unlock);
        }
    }
}
