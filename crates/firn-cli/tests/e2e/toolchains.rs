//! Real toolchains, under the default base and under what `learn` makes of them.

use std::path::Path;

use crate::fixture::Fixture;
use crate::learn::{learn, refuses};

/// Shell text that puts the toolchain running these tests on `PATH`. Its caches stay the fixture's.
pub(crate) fn with_cargo(fixture: &Fixture) -> String {
    let toolchain = Path::new(env!("CARGO")).ancestors().nth(2).unwrap();
    let rustup = toolchain
        .ancestors()
        .find(|dir| dir.ends_with("toolchains"));
    let rustup = rustup.and_then(Path::parent).unwrap_or(toolchain);
    fixture.write("../home/.cargo/config.toml", "");
    format!(
        "export PATH={}/bin:$PATH RUSTUP_HOME={}",
        toolchain.display(),
        rustup.display()
    )
}

fn cargo_package(fixture: &Fixture, directory: &str) {
    let manifest = "[package]\nname = 'demo'\nversion = '0.1.0'\nedition = '2021'\n";
    fixture.write(format!("{directory}/Cargo.toml"), manifest);
    fixture.write(format!("{directory}/build.rs"), "fn main() {}");
    let code = "fn main() {}\n#[test]\nfn passes() {}\n";
    fixture.write(format!("{directory}/src/main.rs"), code);
}

#[test]
fn cargo_tests_a_workspace_from_a_linked_worktree_and_from_its_member() {
    let fixture = Fixture::new();
    fixture.write(
        "Cargo.toml",
        "[workspace]\nmembers = ['member']\nresolver = '2'\n",
    );
    cargo_package(&fixture, "member");
    fixture.repository(".");
    let worktree = "git add . && git commit -qm second && git worktree add -q ../tree";
    fixture.sh(worktree).succeeds();
    let cargo = with_cargo(&fixture);
    for directory in ["../tree", "../tree/member"] {
        let script =
            format!("{cargo}; cd {directory}; touch build.rs; $FIRN run --explain cargo test");
        fixture
            .sh(&script)
            .succeeds()
            .says("1 passed")
            .lacks("firn:");
    }
}

#[test]
fn cargo_makes_a_workspaces_first_target_directory_from_its_member() {
    for tier in ["", "--enforcer=supervised"] {
        let fixture = Fixture::new();
        fixture.write(
            "Cargo.toml",
            "[workspace]\nmembers = ['member']\nresolver = '2'\n",
        );
        cargo_package(&fixture, "member");
        fixture.repository(".");
        let script = format!(
            "{}; cd member; $FIRN run {tier} cargo test",
            with_cargo(&fixture)
        );
        fixture.sh(&script).succeeds().says("1 passed");
        fixture.sh("echo target*").prints("target\n");
    }
}

#[test]
fn npm_installs_a_package_and_runs_its_program() {
    let fixture = Fixture::new();
    let tool = r#"{"name": "tool", "version": "1.0.0", "bin": {"tool": "cli.js"}}"#;
    fixture.write("tool/package.json", tool);
    fixture.write("tool/cli.js", "#!/usr/bin/env node\nconsole.log(6 * 7)");
    fixture.write("package.json", r#"{"scripts": {"test": "tool"}}"#);
    let script = "npm pack ./tool && npm install --offline --no-audit ./tool-1.0.0.tgz && npm test";
    fixture.sh("mkdir -p ~/.npm/_cacache").succeeds();
    fixture.inside(&["--offline"], script).succeeds().says("42");
    assert!(fixture.exists("../home/.npm/_cacache/content-v2"));
}

#[test]
fn learning_a_cargo_build() {
    let fixture = Fixture::new();
    cargo_package(&fixture, ".");
    fixture.write("notes", "");
    let profile = learn(
        &fixture,
        &with_cargo(&fixture),
        "cargo build",
        "rm -r target",
    );
    assert!(profile.contains("`dir `rustup"), "{profile}");
    refuses(&fixture, &["write src/main.rs", "run id", "net"]);
}

#[test]
fn learning_a_python_test_run() {
    let fixture = Fixture::new();
    fixture.write(
        "app/__init__.py",
        "import json\nANSWER = json.loads('42')\n",
    );
    let test = "import unittest, app\nclass T(unittest.TestCase):\n    def test(self): assert app.ANSWER == 42\n";
    fixture.write("test_app.py", test);
    fixture.write("private/key", "");
    fixture.write(".env", "");
    learn(
        &fixture,
        "",
        "python3 -m unittest",
        "rm -rf __pycache__ app/__pycache__",
    );
    refuses(
        &fixture,
        &[
            "read private/key",
            "read .env",
            "write test_app.py",
            "run id",
            "net",
        ],
    );
}

#[test]
fn learning_a_node_script() {
    let fixture = Fixture::new();
    fixture.write("node_modules/answer/index.js", "module.exports = 42");
    let script = "const fs = require('fs'); fs.mkdirSync('dist', {recursive: true});
        fs.writeFileSync('dist/out', `${require('answer')} ${fs.readFileSync('input')}`)";
    fixture.write("main.js", script);
    fixture.write("input", "in");
    fixture.write(".env", "");
    learn(&fixture, "", "node main.js", "rm -r dist");
    assert_eq!(fixture.read("dist/out"), "42 in");
    refuses(&fixture, &["read .env", "write main.js", "run sh", "net"]);
}
