//! This process as a run, and where the records of runs are.

use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use firn_grant::FreezeCtx;
use firn_grant::internal::authoring::Anchor;

/// The variable in which confined programs find the id.
pub(crate) const RUN_VARIABLE: &str = "FIRN_RUN";

const RECORDS: &str = "firn/runs";
const LIVE: &str = "firn/live";

pub fn new_run_id() -> String {
    format!("{:08x}", RandomState::new().hash_one(()) as u32)
}

/// One invocation of firn is one run.
pub fn run_id() -> &'static str {
    static ID: LazyLock<String> = LazyLock::new(new_run_id);
    &ID
}

pub fn records_directory(ctx: &FreezeCtx) -> Option<PathBuf> {
    Some(ctx.xdg(Anchor::XdgState)?.join(RECORDS))
}

/// Where each live run has an entry.
pub fn live_directory(ctx: &FreezeCtx) -> Option<PathBuf> {
    Some(ctx.xdg(Anchor::XdgState)?.join(LIVE))
}

/// The records and the entries of live runs that `is_at_risk`, which is asked first of the directory
/// above them. The usual ones count too, as other runs use those if only this one has the variable.
pub(crate) fn private_directories(
    ctx: &FreezeCtx,
    is_at_risk: impl Fn(&Path) -> bool,
) -> Vec<PathBuf> {
    let usual = ctx.home().zip(Anchor::XdgState.xdg());
    let usual = usual.map(|(home, (_, state))| home.join(state));
    let mut states: Vec<_> = ctx.xdg(Anchor::XdgState).into_iter().chain(usual).collect();
    states.dedup();
    let each = states
        .iter()
        .map(|state| [RECORDS, LIVE].map(|name| state.join(name)));
    // Either may be a link to somewhere else.
    let needs_a_look = |both: &[PathBuf; 2]| {
        both.iter().any(|it| it.is_symlink()) || both[0].parent().is_some_and(&is_at_risk)
    };
    each.filter(needs_a_look)
        .flatten()
        .filter(|it| is_at_risk(it))
        .collect()
}
