//! git in a tree of 50,000 files.

use std::fmt::Write;

use anyhow::Result;

use super::TARGETS;
use crate::lab::Lab;
use crate::tiers::Job;

const FILES: usize = 50_000;

pub(crate) fn checkout(lab: &Lab) -> Result<()> {
    make_branches(lab)?;
    let job = Job {
        name: "`git checkout` that changes 10,000 of 50,000 files",
        reset: "git checkout -q old; sync",
        script: "git checkout -q new",
        check: "[ $(grep -rlx '// new' src | wc -l) = 10000 ]",
        rounds: 5,
        targets: TARGETS,
        ..Job::default()
    };
    job.beside_bare(lab)
}

pub(crate) fn status(lab: &Lab) -> Result<()> {
    make_branches(lab)?;
    // git reads each file that is no older than its index, until the index is written again.
    lab.shell("sleep 1; git status; for f in src/0/0/*; do echo >>$f; done; sync")?;
    let job = Job {
        name: "`git status` among 50,000 files",
        reset: "rm -f status.txt",
        script: "git status --short >status.txt",
        check: "[ $(grep -c '^ M' status.txt) = 20 ]",
        rounds: 31,
        targets: TARGETS,
        ..Job::default()
    };
    job.beside_bare(lab)
}

/// `old` has 20 files to a directory and is checked out. `new` changes every fifth file.
fn make_branches(lab: &Lab) -> Result<()> {
    let mut history = String::new();
    for (branch, parent, step) in [("old", "", 1), ("new", "from refs/heads/old\n", 5)] {
        writeln!(history, "commit refs/heads/{branch}")?;
        write!(history, "committer a <a@b> 0 +0000\ndata 0\n{parent}")?;
        for file in (0..FILES).step_by(step) {
            let path = format!("src/{}/{}/module-{file}.rs", file / 1000, file / 20);
            let text = format!("pub const PLACE: &str = \"{path}\";\n").repeat(20);
            writeln!(history, "M 100644 inline {path}")?;
            writeln!(history, "data <<END\n// {branch}\n{text}END")?;
        }
    }
    lab.write("history", &history)?;
    lab.shell("git fast-import --quiet <../history; git checkout -q old")
}
