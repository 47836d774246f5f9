//! This process as a live run.

use std::ffi::OsString;
use std::sync::{Arc, OnceLock};

use firn_grant::internal::authoring::project_root;
use firn_host::{Ceiling, live_directory, run_id};
use firn_live::{About, Desk, HeldBack, Run};

use crate::output::{self, DIM};

static OWN: OnceLock<Arc<Run>> = OnceLock::new();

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
    let run = Run::new(about, live_directory(ctx), desk);
    // Elsewhere there is no log to read, and nothing calls `finish`.
    if cfg!(target_os = "linux") {
        let _ = OWN.set(run.clone());
    }
    run
}

pub(crate) fn live() -> Option<&'static Arc<Run>> {
    OWN.get().filter(|run| !run.has_ended())
}

/// Call it once every sandbox has ended.
#[cfg(target_os = "linux")]
pub(crate) fn finish() {
    if let Some(run) = OWN.get() {
        run.end();
        sum_up();
    }
}

/// Says what was held back from the terminal since the last call.
pub(crate) fn sum_up() {
    let HeldBack { texts, omitted } = OWN.get().map(|it| it.take_held_back()).unwrap_or_default();
    if texts.is_empty() {
        return;
    }
    let mut lines = vec![format!(
        "{DIM}firn: held back while the terminal was in raw mode:{DIM:#}"
    )];
    if omitted > 0 {
        lines.push(format!("{DIM}({omitted} earlier, not shown){DIM:#}"));
    }
    lines.extend(texts.into_iter().map(|(text, times)| match times {
        1 => text,
        _ => format!("{text} {DIM}({times} times){DIM:#}"),
    }));
    output::tell_now(lines.join("\n"));
}
