//! The scripts under `examples/`, on real projects and archives.

use crate::fixture::{FIRN, Fixture, Run, SECRET};
use crate::manual::repository;

fn example(name: &str) -> String {
    let path = repository().join("examples").join(name);
    path.display().to_string()
}

#[test]
fn a_build_script_sees_no_secret_and_changes_no_source() {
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
    let script = example("build-offline.ral");
    run(FIRN, &[&script]).exits(1).says("generate-lockfile");
    run("cargo", &["run"]).prints("true true\n");
    fixture.sh("rm -r target src/planted").succeeds();
    run(FIRN, &[&script, "run"]).prints("false false\n");
}

#[test]
fn archives_are_unpacked_apart_and_a_bad_one_leaves_nothing() {
    let fixture = Fixture::new();
    fixture.write("../outside/tree/file", "inside");
    fixture.write("../outside/bad.tar", "not an archive");
    let pack = "tar -C ../outside -czf '../outside/my files.tar.gz' tree";
    fixture.sh(pack).succeeds();
    let args = [
        &*example("unpack.ral"),
        "../outside/bad.tar",
        "../outside/my files.tar.gz",
    ];
    fixture.firn(&args).exits(1).says("bad.tar: tar failed");
    assert_eq!(fixture.read("my files/tree/file"), "inside");
    assert!(!fixture.exists("bad"));
    fixture.firn(&args).says("my files is already there");
    assert!(fixture.exists("my files/tree/file"));
}

#[test]
fn a_check_writes_only_what_it_declares() {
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
    let outcome = fixture.firn(&[&example("checks.ral")]);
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
