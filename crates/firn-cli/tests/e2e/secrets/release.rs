//! `examples/release.ral`, on a real crate, against a host that wants a login and a token.

use std::path::Path;

use super::service::{Service, TELLTALE, TIERS, TOKEN};
use crate::fixture::Run;
use crate::manual::repository;
use crate::outcome::Outcome;

/// The program prints what its build script could reach.
const BUILD: &str = r#"fn main() {
    let token = std::env::var("RELEASE_TOKEN").is_ok();
    let wrote = std::fs::write("src/planted", "").is_ok();
    println!("cargo::rustc-env=REACHED={token} {wrote}");
}"#;

fn project() -> Service {
    let service = Service::start();
    let fixture = &service.fixture;
    let helper = format!("printf 'username=me\\npassword={TOKEN}\\n'");
    fixture.program("../bin/git-credential-own", &helper);
    let manifest = "[package]\nname = \"demo\"\nversion = \"1.9.3\"\nedition = \"2021\"\n";
    fixture.write("Cargo.toml", manifest);
    fixture.write("build.rs", BUILD);
    fixture.write("src/main.rs", r#"fn main() { println!(env!("REACHED")) }"#);
    fixture.write(".gitignore", "/target\n/dist\n");
    let prepare = "cargo run -q && rm -r target src/planted && git init -q && git add . \
        && git commit -qm first && git tag v1.9.3 \
        && for it in 'feat(cli): a $flag' 'fix: a crash' tidy; do git commit -q --allow-empty -m \"$it\"; done \
        && git init -q --bare ../outside/app && git config --global credential.helper own \
        && git remote add origin https://$A/git/app";
    with_cargo(&service, prepare).prints("true true\n");
    service
}

fn with_cargo(service: &Service, script: &str) -> Outcome {
    let toolchain = Path::new(env!("CARGO")).parent().unwrap();
    let mut command = service.shell(&format!("PATH=$TOOLCHAIN:$PATH; {script}"));
    command.env("TOOLCHAIN", toolchain);
    command.env("RUSTUP_HOME", toolchain.parent().unwrap());
    command.env("SCRIPT", repository().join("examples/release.ral"));
    command.env("RELEASE_TOKEN", TOKEN).outcome()
}

#[test]
fn a_release_is_built_without_credentials_and_published_with_them() {
    let service = project();
    let notes = "### Added\n\n- a $flag\n\n### Fixed\n\n- a crash\n\n### Changed\n\n- tidy\n";
    let dry = with_cargo(&service, "$FIRN $SCRIPT --bump minor --dry-run");
    dry.succeeds().says("## 1.10.0 (").says(notes);
    service.sh("git status --porcelain").prints("");

    for (tier, (bump, version)) in TIERS.iter().zip([("minor", "1.10.0"), ("patch", "1.10.1")]) {
        let flags = format!("--bump {bump} --upload https://$A/ping");
        with_cargo(
            &service,
            &format!("$FIRN {tier} --trace $PINS $SCRIPT {flags}"),
        )
        .succeeds()
        .says(&format!("released demo {version}"))
        .lacks(TELLTALE);
        let archive = format!("demo-{version}.tar.gz");
        let unpack =
            format!("cd dist; sha256sum --quiet -c {archive}.sha256 && tar xf {archive} && ./demo");
        service.sh(&unpack).prints("false false\n");
        let pushed =
            format!("git -C ../outside/app show v{version}:Cargo.lock v{version}:CHANGELOG.md");
        service
            .sh(&pushed)
            .says(&format!("version = \"{version}\""))
            .says(notes);
        let mut uploads = service.heard();
        uploads.retain(|it| it["url"].as_str().is_some_and(|url| url.contains(&archive)));
        assert_eq!(uploads.len(), 2);
        assert!(
            uploads
                .iter()
                .all(|it| it["headers"]["authorization"] == format!("Bearer {TOKEN}"))
        );
        with_cargo(&service, "$FIRN $SCRIPT")
            .exits(1)
            .says("no commit since");
        service.sh("git commit -q --allow-empty -m more").succeeds();
    }
}

#[test]
fn a_release_whose_tests_fail_changes_nothing() {
    let service = project();
    let test = "#[test] fn broken() { panic!(\"it broke\") }";
    service.fixture.write("tests/broken.rs", test);
    with_cargo(&service, "$FIRN $SCRIPT")
        .exits(1)
        .says("commit or stash");
    let commit =
        "git add . && git commit -qm test && git remote set-url origin file://$OUTSIDE/app";
    service.sh(commit).succeeds();
    with_cargo(&service, "$FIRN $SCRIPT")
        .exits(101)
        .says("it broke");
    service
        .sh("git status --porcelain; git tag")
        .prints("v1.9.3\n");

    service
        .sh("git rm -qr tests && git commit -qm mend")
        .succeeds();
    let refusing = service
        .fixture
        .program("../outside/app/hooks/pre-receive", "exit 1");
    with_cargo(&service, "$FIRN $SCRIPT --bump major")
        .exits(1)
        .says("attempt 3 of 4");
    std::fs::remove_file(refusing).unwrap();
    with_cargo(&service, "$FIRN $SCRIPT --resume").succeeds();
    service.sh("git -C ../outside/app tag").prints("v2.0.0\n");
}
