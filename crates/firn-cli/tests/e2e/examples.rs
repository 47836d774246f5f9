//! The scripts under `examples/`, today's and each release's, on real projects and archives.

use crate::fixture::{FIRN, Fixture, Run, SECRET};
use crate::manual::repository;
use crate::released::releases;

/// Today's version of an example, and that of each release.
fn versions(name: &str) -> impl Iterator<Item = String> {
    let trees = releases().into_iter().chain([repository()]);
    trees.map(move |tree| tree.join("examples").join(name).display().to_string())
}

#[test]
fn a_build_script_sees_no_secret_and_changes_no_source() {
    for script in versions("build-offline.ral") {
        let fixture = Fixture::new();
        fixture.write(".env", SECRET);
        fixture.write("Cargo.toml", "[package]\nname = 'demo'\nedition = '2021'");
        fixture.write("src/main.rs", r#"fn main() { println!(env!("REACHED")) }"#);
        fixture.write(
            "build.rs",
            r#"fn main() {
                let (read, wrote) = (std::fs::read(".env"), std::fs::write("src/planted", ""));
                let read = read.is_ok_and(|bytes| !bytes.is_empty());
                println!("cargo::rustc-env=REACHED={read} {}", wrote.is_ok());
            }"#,
        );
        let toolchain = std::path::Path::new(env!("CARGO")).parent().unwrap();
        let run = |program: &str, args: &[&str]| {
            let mut command = fixture.command(program);
            command.env("PATH", format!("{}:/usr/bin:/bin", toolchain.display()));
            command.env("RUSTUP_HOME", toolchain.parent().unwrap());
            command.args(args).outcome()
        };
        run(FIRN, &[&script]).exits(1).says("generate-lockfile");
        run("cargo", &["run"]).prints("true true\n");
        fixture.sh("rm -r target src/planted").succeeds();
        run(FIRN, &[&script, "run"])
            .succeeds()
            .prints("false false\n");
    }
}

#[test]
fn archives_are_unpacked_apart_and_a_bad_one_leaves_nothing() {
    for script in versions("unpack.ral") {
        let fixture = Fixture::new();
        fixture.write("../outside/tree/file", "inside");
        fixture.write("../outside/bad.tar", "not an archive");
        let pack = "tar -C ../outside -czf '../outside/my files.tar.gz' tree";
        fixture.sh(pack).succeeds();
        let args = [&*script, "../outside/bad.tar", "../outside/my files.tar.gz"];
        fixture.firn(&args).exits(1).says("bad.tar: tar failed");
        assert_eq!(fixture.read("my files/tree/file"), "inside");
        assert!(!fixture.exists("bad"));
        fixture.firn(&args).says("my files is already there");
        assert!(fixture.exists("my files/tree/file"));
    }
}

#[test]
fn a_check_writes_only_what_it_declares() {
    for script in versions("checks.ral") {
        let fixture = Fixture::new();
        fixture.repository(".");
        let check = |name: &str, script: &str, writes: &[&str]| serde_json::json!({"name": name, "run": ["sh", "-c", script], "writes": writes});
        let checks = [
            check("build", "mkdir -p out && touch out/made", &["out"]),
            check("stray", "echo started; touch stray", &[]),
            check("greedy", "touch ../outside/made", &[".."]),
            check("hook", "touch .git/hooks/made", &["."]),
        ];
        fixture.write("checks.json", serde_json::to_string(&checks).unwrap());
        let outcome = fixture.firn(&[&script]);
        outcome.exits(1).says("ok      build").says("    started");
        outcome
            .says("FAILED  stray")
            .says("FAILED  greedy")
            .says("FAILED  hook");
        assert!(fixture.exists("out/made"));
        for path in ["stray", "../outside/made", ".git/hooks/made"] {
            assert!(!fixture.exists(path), "{path}");
        }
    }
}
