//! Launches beside other sandboxes, where those are on `PATH`.

use std::process::Command;

use anyhow::Result;

use crate::lab::Lab;
use crate::row::compare;
use crate::tiers::SUPERVISED;

const SRT_SETTINGS: &str = r#"{
  "network": {"allowedDomains": [], "deniedDomains": []},
  "filesystem": {"denyRead": [".env"], "allowWrite": ["."], "denyWrite": [".env"]}
}"#;

const CODEX_SETTINGS: &str = r#"
check_for_update_on_startup = false
default_permissions = "common"
analytics.enabled = false

[permissions.common]
network.enabled = false
filesystem = { ":root" = "read", ":workspace_roots" = { "." = "write", ".env" = "deny" } }
"#;

const COMMON: &str = "Launch: project writable, `.env` denied, offline";

/// Those that coding agents come with.
pub(crate) fn with_namespaces(lab: &Lab) -> Result<()> {
    let settings = lab.write("srt.json", SRT_SETTINGS)?;
    let srt = lab.command(["srt", "-s", &settings, "--", "/bin/true"]);
    lab.write("home/.codex/config.toml", CODEX_SETTINGS)?;
    let codex = lab.command(["codex", "sandbox", "-P", "common", "--", "/bin/true"]);
    for (name, peer) in [("srt", srt), ("codex sandbox", codex)] {
        beside(lab, COMMON, lab.launch(&[])?, name, peer, 21)?;
    }
    Ok(())
}

/// These rest on Landlock, which cannot deny a file in a directory that it grants.
pub(crate) fn without_namespaces(lab: &Lab) -> Result<()> {
    // `wrap` is the cheaper of nono's two ways to launch, as it leaves no supervisor behind.
    let mut nono = lab.command("nono wrap --silent --allow . --block-net -- /bin/true".split(' '));
    nono.env("NONO_NO_UPDATE_CHECK", "1");
    let landrun = "landrun --best-effort --rox /usr --ro /etc --rw . -- /bin/true";
    let landrun = lab.command(landrun.split(' '));
    let work = format!("{COMMON}, without namespaces");
    for (name, peer) in [
        ("nono wrap, with `.env` not denied", nono),
        (
            "landrun, with `.env` not denied and only ports closed",
            landrun,
        ),
    ] {
        beside(lab, &work, lab.launch(&[SUPERVISED])?, name, peer, 201)?;
    }
    Ok(())
}

fn beside(
    lab: &Lab,
    work: &str,
    ours: Command,
    name: &str,
    mut peer: Command,
    rounds: usize,
) -> Result<()> {
    if which::which(peer.get_program()).is_ok() {
        let home = lab.project.with_file_name("home");
        std::fs::create_dir_all(&home)?;
        peer.env("HOME", home);
        let [ours, theirs] = lab.medians(rounds, [ours, peer])?;
        compare(work, ours, name, theirs, None);
    }
    Ok(())
}
