//! A clean `cargo build` of `serde_json` and what it depends on.

use anyhow::Result;

use crate::lab::Lab;
use crate::measure::timed;
use crate::row::compare;

const MANIFEST: &str = r#"
package = { name = "timed", version = "0.1.0", edition = "2024" }
dependencies = { serde_json = "1" }
workspace = {}
"#;

pub(crate) fn run(lab: &Lab) -> Result<()> {
    lab.write("project/Cargo.toml", MANIFEST)?;
    lab.write(
        "project/src/main.rs",
        "fn main() { println!(\"{}\", serde_json::json!([1])); }",
    )?;
    timed(&mut lab.command(["cargo", "fetch", "--quiet"]))?;

    let build = [
        "cargo",
        "build",
        "--quiet",
        "--offline",
        "--target-dir",
        "target",
    ];
    let from_clean = |build: &mut _| lab.shell("rm -rf target").and_then(|()| timed(build));
    let under = |flags| lab.confined(flags, &build);
    let contenders = [
        lab.command(build),
        under(&[]),
        under(&["--enforcer", "supervised"]),
        under(&["--explain"]),
    ];
    let [bare, envelope, supervised, explained] = lab.medians_by(from_clean, 9, contenders)?;
    compare("Clean `cargo build`", envelope, "bare", bare, Some(1.03));
    compare(
        "Clean `cargo build`, without namespaces",
        supervised,
        "bare",
        bare,
        Some(1.25),
    );
    compare(
        "Clean `cargo build` under `--explain`",
        explained,
        "bare",
        bare,
        Some(1.3),
    );
    Ok(())
}
