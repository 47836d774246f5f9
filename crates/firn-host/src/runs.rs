//! This process as a run, and where the records of runs are.

use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::sync::LazyLock;

use firn_grant::FreezeCtx;
use firn_grant::internal::authoring::Anchor;

/// The variable in which confined programs find the id.
pub(crate) const RUN_VARIABLE: &str = "FIRN_RUN";

const RECORDS: &str = "firn/runs";
const LIVE: &str = "firn/live";

/// One invocation of firn is one run.
pub fn run_id() -> &'static str {
    static ID: LazyLock<String> =
        LazyLock::new(|| format!("{:08x}", RandomState::new().hash_one(()) as u32));
    &ID
}

pub fn records_directory(ctx: &FreezeCtx) -> Option<PathBuf> {
    Some(ctx.xdg(Anchor::XdgState)?.join(RECORDS))
}

/// Where each live run has an entry.
pub fn live_directory(ctx: &FreezeCtx) -> Option<PathBuf> {
    Some(ctx.xdg(Anchor::XdgState)?.join(LIVE))
}

/// With the usual one, which other runs use if only this one has the variable.
pub(crate) fn records_directories(ctx: &FreezeCtx) -> Vec<PathBuf> {
    let usual = ctx.home().zip(Anchor::XdgState.xdg());
    let usual = usual.map(|(home, (_, state))| home.join(state).join(RECORDS));
    let mut all: Vec<_> = records_directory(ctx).into_iter().chain(usual).collect();
    all.dedup();
    all
}
