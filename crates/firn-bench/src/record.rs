//! What recording a run costs, and that it follows the changes and not the tree.

use std::process::Command;

use anyhow::Result;

use crate::lab::Lab;
use crate::launch::TRUE;
use crate::measure::{self, Usage, timed, usage};
use crate::row::{absolute, compare};
use crate::tiers::TIERS;

const LARGE_TREE: &str = "git init -q ../large && cd ../large && \
    for d in $(seq 200); do mkdir $d && (cd $d && for f in $(seq 1000); do echo $f >$f; done); done";
const SMALL_TREE: &str = "git init -q ../small && cd ../small && \
    head -c 3000000 /dev/urandom | split -b 1500 -a 3 - f";

const REWRITES: [(&str, &str); 2] = [
    (
        "in place",
        "text=$(printf %1500s); for f in f*; do echo \"$text\" >$f; done",
    ),
    ("with `sed -i`", "sed -i s/a/b/ f*"),
];
const HALF_OF_LARGE: &str = "for d in $(seq 100); do for f in $d/*; do echo new >$f; done; done";

/// These rows share a tree that is slow to make.
pub(crate) fn in_a_large_tree(lab: &Lab) -> Result<()> {
    lab.shell(LARGE_TREE)?;
    launches(lab)?;
    undo_many_files(lab)
}

fn launches(lab: &Lab) -> Result<()> {
    lab.shell("git init -q ../empty")?;
    for (tier, suffix) in TIERS {
        let launches = ["large", "empty"]
            .map(|tree| within(lab, tree, lab.confined(&[tier, "--record"], TRUE)));
        let [large, empty] = lab.medians_today(201, launches)?;
        let work = format!("Recorded launch: 200,000 files{suffix}");
        compare(&work, large, "an empty repository", empty, Some(1.15));
    }
    Ok(())
}

pub(crate) fn rewrites(lab: &Lab) -> Result<()> {
    lab.shell(SMALL_TREE)?;
    for (how, script) in REWRITES {
        for (tier, suffix) in TIERS {
            let rewrite = |flags| within(lab, "small", lab.confined(flags, &["sh", "-c", script]));
            // Otherwise each run would pay for the writes of the one before it.
            let settled = |rewrite: &mut _| lab.shell("sync").and_then(|()| timed(rewrite));
            let both = [rewrite(&[tier, "--record"]), rewrite(&[tier])];
            let [recorded, unrecorded] = measure::medians(settled, lab.rounds(21), both, |_| None)?;
            let work = format!("Rewrite 2,000 small files {how} under `--record`{suffix}");
            compare(&work, recorded, "unrecorded", unrecorded, Some(1.3));
        }
    }
    Ok(())
}

/// The records go with the scratch projects.
fn within(lab: &Lab, tree: &str, mut command: Command) -> Command {
    command.env("XDG_STATE_HOME", lab.project.with_file_name("state"));
    lab.in_tree(tree, command)
}

/// Its blocks are real, as a copy would pass over holes.
pub(crate) fn remove_a_large_file(lab: &Lab) -> Result<()> {
    let in_project = |command| within(lab, "project", command);
    timed(&mut lab.command(["sh", "-c", "head -c 10000000000 /dev/zero >large && sync"]))?;
    let remove = lab.confined(&["--record", "--record-limit=11G"], &["rm", "large"]);
    for (work, command) in [
        ("Remove a 10 GB file under `--record`", remove),
        ("Undo that", lab.firn(["undo"])),
    ] {
        absolute(
            &format!("{work}: written"),
            usage(&in_project(command))?.written,
            "MB",
            1.0,
        );
    }
    Ok(std::fs::remove_file(lab.project.join("large"))?)
}

fn undo_many_files(lab: &Lab) -> Result<()> {
    timed(&mut within(
        lab,
        "large",
        lab.confined(&["--record"], &["sh", "-c", HALF_OF_LARGE]),
    ))?;
    for words in [&["changes", "--json"][..], &["undo"], &["redo"]] {
        let Usage {
            memory, seconds, ..
        } = usage(&within(lab, "large", lab.firn(words.iter().copied())))?;
        let work = format!(
            "`firn {}` of 100,000 files, in {seconds:.1} s",
            words.join(" ")
        );
        absolute(&work, memory, "MB", 200.0);
    }
    Ok(())
}
