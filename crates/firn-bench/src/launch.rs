//! What it costs to start a command.

use std::process::Command;

use anyhow::Result;

use crate::lab::{COMMON_POLICY, Lab};
use crate::measure::usage;
use crate::row::{absolute, compare};
use crate::tiers::SUPERVISED;
use crate::tools::require;

pub(crate) const TRUE: &[&str] = &["/bin/true"];

pub(crate) fn beside_bubblewrap(lab: &Lab) -> Result<()> {
    let launches = [bubblewrap(lab)?, lab.launch(&[])?, lab.confined(&[], TRUE)];
    let [theirs, common, default] = lab.medians(301, launches)?;
    compare(
        "Launch: project writable, `.env` denied, offline",
        common,
        "bubblewrap",
        theirs,
        Some(0.8),
    );
    compare(
        "Launch: default profile, in a repository",
        default,
        "bubblewrap",
        theirs,
        Some(1.25),
    );
    Ok(())
}

pub(crate) fn without_namespaces(lab: &Lab) -> Result<()> {
    let launches = [bubblewrap(lab)?, lab.confined(&[SUPERVISED], TRUE)];
    let [theirs, supervised] = lab.medians(301, launches)?;
    compare(
        "Launch: default profile, without namespaces",
        supervised,
        "bubblewrap",
        theirs,
        None,
    );
    Ok(())
}

pub(crate) fn memory(lab: &Lab) -> Result<()> {
    absolute(
        "Launch: peak memory",
        usage(&lab.confined(&[], TRUE))?.memory,
        "MB",
        15.0,
    );
    Ok(())
}

fn bubblewrap(lab: &Lab) -> Result<Command> {
    require("bwrap", "bubblewrap")?;
    let system = "bwrap --ro-bind /usr /usr --ro-bind /etc /etc --symlink usr/bin /bin --symlink usr/lib /lib \
                  --symlink usr/lib64 /lib64 --dev /dev --proc /proc --tmpfs /tmp --unshare-all --die-with-parent";
    let mut command = lab.command(system.split_whitespace());
    command.arg("--bind").args([&lab.project, &lab.project]);
    command
        .args(["--ro-bind", "/dev/null"])
        .arg(lab.project.join(".env"))
        .args(TRUE);
    Ok(command)
}

pub(crate) fn within_one_grant(lab: &Lab) -> Result<()> {
    let runs = "/bin/true\n".repeat(500);
    let granted = lab.write("runs.ral", &format!("grant {COMMON_POLICY} {{\n{runs}}}"))?;
    let bare = lab.write("runs.sh", &runs)?;
    let [ours, theirs] = lab.medians(15, [lab.firn([&*granted]), lab.command(["dash", &bare])])?;
    compare(
        "500 commands in one grant",
        ours,
        "dash, bare",
        theirs,
        Some(1.4),
    );
    Ok(())
}

pub(crate) fn by_size(lab: &Lab) -> Result<()> {
    let under = |name, entries| {
        anyhow::Ok(lab.confined(&["--base", &lab.long_profile(name, entries)?], TRUE))
    };
    let [long, short] = lab.medians(31, [under("long", 1000)?, under("short", 100)?])?;
    compare(
        "Launch: 1,000 entries",
        long,
        "100 entries",
        short,
        Some(10.0),
    );

    let mut projects = ["crowded", "empty"].map(|_| lab.confined(&[], TRUE));
    for (command, (name, files)) in projects.iter_mut().zip([("crowded", 50_000), ("empty", 1)]) {
        for file in 0..files {
            lab.write(&format!("{name}/{}/{file}", file % 500), "")?;
        }
        command.current_dir(lab.project.with_file_name(name));
    }
    let [crowded, empty] = lab.medians(101, projects)?;
    compare(
        "Launch: a project of 50,000 files",
        crowded,
        "one file",
        empty,
        None,
    );
    Ok(())
}
