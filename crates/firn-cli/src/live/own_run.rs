//! This process as a live run.

use std::ffi::OsString;
use std::sync::Arc;

use firn_grant::internal::authoring::project_root;
use firn_host::{Ceiling, live_directory, run_id};
use firn_live::{About, Desk, Run};

/// The run that `ceiling` starts. `command` is what its user knows it by.
pub(crate) fn begin(
    ceiling: &Ceiling,
    command: &[OsString],
    desk: Option<Arc<dyn Desk>>,
) -> Arc<Run> {
    let ctx = &ceiling.ctx;
    let about = About {
        id: run_id().into(),
        cwd: ctx.cwd().into(),
        project: project_root(ctx),
        command: command.into(),
    };
    Run::new(about, live_directory(ctx), desk)
}

/// Call it once every sandbox has ended.
pub(crate) fn finish() {}
