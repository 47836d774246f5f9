//! What holding a project's triggers costs, and that it does not grow with the repository.

use anyhow::Result;

use crate::lab::Lab;
use crate::launch::TRUE;
use crate::row::compare;
use crate::tiers::TIERS;

/// The index alone tracks these files, which is all that firn could read of them.
const TRACKED: &str = "git init -q ../empty && git init -q ../large && cd ../large && blob=$(git hash-object -w /dev/null) && \
    seq 100000 | sed \"s|.*|100644 $blob\\tsrc/&/module.rs|\" | git update-index --index-info";

const WORKTREES: &str = "for tree in linked alone; do git init -q ../$tree; \
    git -C ../$tree -c user.name=a -c user.email=a@b commit -q --allow-empty -m first; done; \
    for n in $(seq 100); do git -C ../linked worktree add -q ../worktrees/$n; done";

const ROUND: &str = "git init -q a && cd a && for i in 1 2 3 4 5; do git config user.name $i && git config user.email a@b && \
    git commit -q --allow-empty -m $i && git switch -qc b$i; done && git worktree add -q ../b && cd .. && rm -rf a b";

pub(crate) fn launches_among_tracked_files(lab: &Lab) -> Result<()> {
    lab.shell(TRACKED)?;
    for (tier, suffix) in TIERS {
        let launches =
            ["large", "empty"].map(|tree| lab.in_tree(tree, lab.confined(&[tier], TRUE)));
        let [large, empty] = lab.medians_today(201, launches)?;
        let work = format!("Launch: 100,000 tracked files{suffix}");
        compare(&work, large, "an empty repository", empty, Some(1.15));
    }
    Ok(())
}

pub(crate) fn launches_among_worktrees(lab: &Lab) -> Result<()> {
    lab.shell(WORKTREES)?;
    for (tier, suffix) in TIERS {
        let launches =
            ["linked", "alone"].map(|tree| lab.in_tree(tree, lab.confined(&[tier], TRUE)));
        let [linked, alone] = lab.medians(101, launches)?;
        let work = format!("Launch in a repository with 100 linked worktrees{suffix}");
        compare(&work, linked, "one with none", alone, Some(1.5));
    }
    Ok(())
}

pub(crate) fn commands(lab: &Lab) -> Result<()> {
    for (tier, suffix) in TIERS {
        let round = |base| lab.confined(&[tier, base], &["sh", "-c", ROUND]);
        let [held, trusting] =
            lab.medians_today(31, ["--base=reasonable", "--base=trusting"].map(round))?;
        let work = format!("22 git commands in a new repository{suffix}");
        compare(&work, held, "`--base trusting`", trusting, None);
    }
    Ok(())
}
