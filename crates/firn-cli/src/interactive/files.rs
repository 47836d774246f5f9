//! Where the shell keeps its own files.

use std::fs::{DirBuilder, OpenOptions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use firn_grant::FreezeCtx;
use firn_grant::internal::authoring::Anchor;

/// The start-up file, if there is one. A broken link counts, so that it is reported.
pub(super) fn rc(ctx: &FreezeCtx) -> Option<PathBuf> {
    let path = ctx.xdg(Anchor::XdgConfig)?.join("firn/rc.ral");
    path.symlink_metadata().is_ok().then_some(path)
}

pub(super) fn history(ctx: &FreezeCtx) -> Option<PathBuf> {
    Some(ctx.xdg(Anchor::XdgState)?.join("firn/history"))
}

/// Makes the file if it is missing, for its owner's eyes only.
pub(super) fn ensure_private(path: &Path) -> io::Result<()> {
    if let Some(parent) = path.parent() {
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(parent)?;
    }
    OpenOptions::new()
        .append(true)
        .create(true)
        .mode(0o600)
        .open(path)
        .map(drop)
}
