//! Work that is nearly all system calls on files.

use anyhow::Result;

use crate::lab::Lab;
use crate::measure::timed;
use crate::row::compare;

pub(crate) fn run(lab: &Lab) -> Result<()> {
    timed(&mut lab.command(["tar", "-cf", "include.tar", "-C", "/usr", "include"]))?;
    let unpack = ["sh", "-c", "tar -xf include.tar && rm -r include"];
    in_both_tiers(lab, "Unpack and remove `/usr/include`", &unpack, 1.5)?;
    // Nothing matches, so every file is read to its end.
    let search = ["sh", "-c", "! grep -r 'no such text' /usr/include"];
    in_both_tiers(lab, "`grep -r` over `/usr/include`", &search, 1.1)
}

fn in_both_tiers(lab: &Lab, work: &str, words: &[&str], target: f64) -> Result<()> {
    let tier = |name| lab.confined(&["--enforcer", name], words);
    let [bare, envelope, supervised] = lab.medians(
        15,
        [
            lab.command(words.iter().copied()),
            tier("envelope"),
            tier("supervised"),
        ],
    )?;
    compare(work, envelope, "bare", bare, Some(target));
    compare(
        &format!("{work}, without namespaces"),
        supervised,
        "bare",
        bare,
        None,
    );
    Ok(())
}
