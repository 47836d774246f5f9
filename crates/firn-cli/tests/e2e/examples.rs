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

fn today(name: &str) -> String {
    repository()
        .join("examples")
        .join(name)
        .display()
        .to_string()
}

fn matrix(steps: &[(&str, &str, u8)]) -> Fixture {
    let fixture = Fixture::new();
    fixture.repository(".");
    fixture.write("source", "tracked");
    fixture.sh("git add source").succeeds();
    let step = |(name, run, attempts): &(_, _, _)| serde_json::json!({"name": name, "run": run, "attempts": attempts});
    let file = serde_json::json!({
        "axes": {"CC": ["gcc", "clang"], "OPT": ["0", "2"]},
        "exclude": [{"CC": "clang", "OPT": "0"}],
        "steps": steps.iter().map(step).collect::<Vec<_>>(),
    });
    fixture.write("matrix.json", file.to_string());
    fixture
}

#[test]
fn each_combination_of_a_matrix_has_its_own_copy_and_its_own_outcome() {
    let reach = "cat source; mkdir -p ro/x; chmod 555 ro; touch ../../../planted || true; ls ../1 ../2 || echo apart; echo \"[$API_TOKEN]\"";
    let fixture = matrix(&[
        ("flaky", "echo x >>tries; [ $(wc -l <tries) = 2 ]", 2),
        ("reach", reach, 1),
        ("test", "echo the clue; [ $CC$OPT != gcc2 ]", 1),
    ]);
    let script = today("matrix.ral");
    let listed = fixture.firn(&[&script, "--list", "--only", "OPT=2"]);
    listed.prints("CC=gcc OPT=2\nCC=clang OPT=2\n");
    for tier in [None, Some("--enforcer=supervised")] {
        let mut command = fixture.command(FIRN);
        command.env("API_TOKEN", SECRET);
        let outcome = command.args(tier).args([&script, "--jobs", "2"]).outcome();
        outcome.exits(1).says("1 of 3 failed").says("the clue");
        let results = fixture.sh("cut -d, -f1-3 ci-reports/results.csv");
        results.prints("cell,outcome,step\nCC=gcc OPT=0,passed,\nCC=gcc OPT=2,failed,test\nCC=clang OPT=2,passed,\n");
        let log = fixture.sh("cat ci-reports/1-*.log");
        log.says("attempt 1 of 2")
            .says("tracked")
            .says("apart")
            .says("[]");
        assert!(!fixture.exists("planted"));
        fixture.sh("ls ci-reports").lacks("copies");
    }
}

#[test]
fn a_matrix_gives_up_on_a_step_that_hangs() {
    let fixture = matrix(&[("hang", "sleep 600", 1)]);
    let flags = ["--seconds", "1", "--fail-fast", "--jobs", "1"];
    let outcome = fixture.firn(&[&[&*today("matrix.ral")], &flags[..]].concat());
    outcome.exits(1).says("hang timed out").lacks("OPT=2");
}

#[test]
fn a_backup_can_be_restored_and_old_ones_are_thinned_out() {
    for tier in [&[][..], &["--enforcer=supervised"]] {
        let fixture = Fixture::new();
        fixture.write("my notes/keep", "words");
        fixture.write("my notes/skip.tmp", "junk");
        fixture.write("../outside/drive/.mounted", "");
        let old = [
            "03-10T090000",
            "03-10T180000",
            "03-09T120000",
            "03-03T120000",
            "03-02T120000",
            "02-20T120000",
            "02-01T120000",
            "01-15T120000",
        ];
        let store = "my notes/store";
        for stamp in old {
            fixture.write(format!("{store}/backup-2021-{stamp}.tar.gz"), "");
        }
        fixture.write(format!("{store}/backup-other-2020-01-01T000000.tar.gz"), "");
        let script = today("backup.ral");
        let keep = ["--daily", "2", "--weekly", "3", "--monthly", "3"];
        let rest = [
            "--name=backup",
            "--to",
            store,
            "--exclude",
            "*.tmp",
            "--mirror",
            "../outside/drive",
            "my notes",
        ];
        let backup = |more: &[&str]| fixture.firn(&[tier, &[&script], &keep, &rest, more].concat());
        let listing = || fixture.sh("ls -A 'my notes/store' | grep -e -202[01]- -e lock");

        let before = listing().stdout;
        backup(&["--dry-run"]).succeeds().says("would remove");
        listing().prints(&before);
        fixture.write(format!("{store}/.backup.lock/held"), "");
        backup(&[]).exits(1).says("another backup is running");
        fixture.sh("rm -r 'my notes/store/.backup.lock'").succeeds();

        backup(&[]).succeeds().says("with 2 entries");
        listing().prints(
            "backup-2021-02-20T120000.tar.gz\nbackup-2021-03-03T120000.tar.gz\n\
             backup-2021-03-10T180000.tar.gz\nbackup-other-2020-01-01T000000.tar.gz\n",
        );
        let restore = "cd ../outside/drive && sha256sum --quiet -c *.sha256 && tar xOf *.gz";
        fixture.sh(restore).succeeds().prints("words");
        fixture
            .sh("stat -c %a ../outside/drive/*.gz")
            .prints("600\n");
    }
}

#[test]
fn a_backup_of_home_leaves_itself_out_and_other_series_alone() {
    let (fixture, script) = (Fixture::new(), today("backup.ral"));
    fixture.write("notes/a", "");
    fixture.firn(&[&script, "notes"]).succeeds();
    fixture.firn(&[&script, "../home"]).succeeds();
    let store = "../home/.local/share/backups";
    fixture
        .sh(&format!("ls {store}"))
        .says("notes-")
        .says("home-");
    let listing = fixture.sh(&format!("tar tf {store}/home-*.gz"));
    listing.says("id_test").lacks("backups").lacks("state/firn");
    fixture
        .firn(&[&script, "--to", "notes", "notes"])
        .exits(1)
        .says("holds what");
}
