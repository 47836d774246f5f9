//! Launches beside the coding agents' own sandboxes, where those are on `PATH`.

use std::process::Command;

use anyhow::Result;

use crate::lab::Lab;
use crate::row::compare;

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

pub(crate) fn run(lab: &Lab) -> Result<()> {
    let srt = lab.command([
        "srt",
        "-s",
        &lab.write("srt.json", SRT_SETTINGS)?,
        "--",
        "/bin/true",
    ]);
    beside(lab, "srt", srt)?;
    lab.write("home/.codex/config.toml", CODEX_SETTINGS)?;
    beside(
        lab,
        "codex sandbox",
        lab.command(["codex", "sandbox", "-P", "common", "--", "/bin/true"]),
    )
}

fn beside(lab: &Lab, name: &str, mut peer: Command) -> Result<()> {
    if which::which(peer.get_program()).is_ok() {
        peer.env("HOME", lab.project.with_file_name("home"));
        let [ours, theirs] = lab.medians(21, [lab.launch()?, peer])?;
        compare(
            "Launch: project writable, `.env` denied, offline",
            ours,
            name,
            theirs,
            None,
        );
    }
    Ok(())
}
