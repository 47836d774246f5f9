//! Programs that a row cannot do without.

use anyhow::{Context, Result};

/// A script would fail with only a status, and perhaps after a long set-up.
pub(crate) fn require(program: &str, package: &str) -> Result<()> {
    let found = which::which(program).ok().map(drop);
    found.with_context(|| format!("`{program}` is not on PATH; install {package}"))
}
