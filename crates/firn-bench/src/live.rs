//! What it costs to register a run, to start a command from inside it, and to let it be widened.

use std::path::Path;

use anyhow::{Context, Result};

use crate::lab::{COMMON_POLICY, Lab};
use crate::launch::TRUE;
use crate::row::compare;
use crate::tiers::TIERS;

/// Enough that the one launch around them hardly counts.
const LAUNCHES: usize = 200;

pub(crate) fn run(lab: &Lab) -> Result<()> {
    registering(lab)?;
    inner_launches(lab)?;
    while_asking(lab)
}

fn registering(lab: &Lab) -> Result<()> {
    // A run cannot register where a file has the place of the directory.
    let blocked = lab.write("blocked/firn/live", "")?;
    let state = Path::new(&blocked)
        .ancestors()
        .nth(2)
        .context("no state directory")?;
    for (tier, suffix) in TIERS {
        let [registered, mut unregistered] = [(); 2].map(|()| lab.confined(&[tier], TRUE));
        unregistered.env("XDG_STATE_HOME", state);
        let [registered, unregistered] = lab.medians_today(501, [registered, unregistered])?;
        let work = format!("Launch that registers{suffix}");
        compare(
            &work,
            registered,
            "one that cannot",
            unregistered,
            Some(1.03),
        );
    }
    Ok(())
}

fn inner_launches(lab: &Lab) -> Result<()> {
    let common = format!("--base={}", lab.write("project/common.ral", COMMON_POLICY)?);
    let firn = lab.firn([]).get_program().to_string_lossy().into_owned();
    for (tier, suffix) in TIERS {
        for (name, flag) in [("default profile", ""), ("one short layer", &*common)] {
            let script = format!("'{firn}' run {tier} {flag} /bin/true || exit\n").repeat(LAUNCHES);
            let words = ["dash", "-c", &script];
            let inside = lab.confined(&[tier, "--allow-exec", &firn], &words);
            let [inner, outer] = lab.medians_today(7, [inside, lab.command(words)])?;
            let work = format!("{LAUNCHES} launches inside a run: {name}{suffix}");
            compare(&work, inner, "the same outside", outer, Some(1.0));
        }
    }
    Ok(())
}

fn while_asking(lab: &Lab) -> Result<()> {
    let unpack = "cp -r /usr/include copy && rm -r copy";
    for (tier, suffix) in TIERS {
        for (name, rounds, words) in [
            ("Launch", 201, TRUE),
            ("Copy and remove `/usr/include`", 7, &["sh", "-c", unpack]),
        ] {
            let commands = [&[tier, "--ask"][..], &[tier]].map(|flags| lab.confined(flags, words));
            let [asking, plain] = lab.medians_today(rounds, commands)?;
            compare(
                &format!("{name}, with `--ask`{suffix}"),
                asking,
                "without",
                plain,
                None,
            );
        }
    }
    Ok(())
}
