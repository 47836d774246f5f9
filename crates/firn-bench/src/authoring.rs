//! Comparing profiles.

use anyhow::Result;

use crate::lab::Lab;
use crate::row::absolute;

pub(crate) fn run(lab: &Lab) -> Result<()> {
    // The second only loses, so `diff` succeeds.
    let (old, new) = (
        lab.long_profile("entries", 1009)?,
        lab.long_profile("entries", 1000)?,
    );
    let [diff] = lab.medians(11, [lab.firn(["diff", &old, &new])])?;
    absolute(
        "`diff` of two 1,000-entry profiles",
        diff.time.as_secs_f64() * 1e3,
        "ms",
        1000.0,
    );
    Ok(())
}
