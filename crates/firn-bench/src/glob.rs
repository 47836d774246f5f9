//! A script's own walk of a large tree, which firn judges name by name.

use std::collections::HashSet;

use anyhow::{Result, ensure};

use crate::lab::Lab;
use crate::measure::printed;
use crate::row::compare;

const SCRIPT: &str = "grant [fs: [read: [`absolute /usr]]] { to-lines !{glob '/usr/**/*.h'} }";
/// An ordinary user cannot list all of `/usr`, which gives status 1.
const FIND: &str = "find /usr -name '*.h' 2>/dev/null; [ $? -le 1 ]";

pub(crate) fn beside_find(lab: &Lab) -> Result<()> {
    let script = lab.write("glob.ral", SCRIPT)?;
    let walks = || [lab.firn([&*script]), lab.command(["sh", "-c", FIND])];
    let [globbed, found] = walks().map(|mut walk| printed(&mut walk));
    ensure_alike(&globbed?, &found?)?;
    let [ours, theirs] = lab.medians(7, walks())?;
    let work = "`glob '/usr/**/*.h'` in a grant";
    compare(work, ours, "`find /usr -name '*.h'`", theirs, Some(2.0));
    Ok(())
}

/// They may differ a little, as `glob` passes over hidden names.
fn ensure_alike(globbed: &str, found: &str) -> Result<()> {
    let [globbed, found] = [globbed, found].map(|it| it.lines().collect::<HashSet<_>>());
    ensure!(
        !found.is_empty(),
        "/usr has no headers; install the C library's"
    );
    let differing = globbed.symmetric_difference(&found).count();
    ensure!(
        differing <= found.len() / 20,
        "`glob` gave {} names and `find` {}, and {differing} differ",
        globbed.len(),
        found.len()
    );
    Ok(())
}
