//! The reader, against `git ls-files` on sound and on damaged indexes.

use std::path::Path;
use std::process::{Command, Output};

use bstr::ByteSlice;

use super::{Index, leads_astray, staged};
use crate::path::{Files, OwnFiles};

/// One changed byte turns several of these into a path that leads astray.
const PATHS: &str = "a a.git/x d/a./b d/a./c/.gitx x./y zetc/passwd";

fn shell(directory: &Path, script: &str) -> Output {
    let mut shell = Command::new("sh");
    shell.args(["-ec", script]).current_dir(directory);
    shell
        .env("GIT_CONFIG_GLOBAL", "/dev/null")
        .output()
        .unwrap()
}

fn repository(hash: &str, version: u8, last: &str) -> tempfile::TempDir {
    let directory = tempfile::tempdir().unwrap();
    let script = format!(
        "git init -q --object-format={hash}; git config index.version {version}
         for f in {PATHS}; do mkdir -p $(dirname $f); touch $f; done; git add .; touch new; git add -N new; {last}"
    );
    let made = shell(directory.path(), &script);
    assert!(made.status.success(), "{made:?}");
    directory
}

const THREADS: &str = "git config index.threads 3; git add new";

#[test]
fn what_is_staged_changes_with_an_addition_and_not_with_a_refresh() {
    for (hash, version) in [("sha1", 2), ("sha1", 4), ("sha256", 2), ("sha256", 4)] {
        let directory = repository(hash, version, THREADS);
        let after = |script| {
            assert!(shell(directory.path(), script).status.success());
            shell(directory.path(), "cat .git/index").stdout
        };
        let first = after(":");
        let refreshed = after("touch -d 2001-01-01 a; git status; git write-tree");
        assert!(first != refreshed && staged(&first).is_some());
        assert_eq!(staged(&first), staged(&refreshed));
        let mut last = staged(&refreshed);
        for script in [
            "echo a >a; git add a",
            "chmod +x a; git add a",
            "git mv a b",
            "git update-index --skip-worktree b",
        ] {
            let next = staged(&after(script));
            assert!(next.is_some() && next != last, "{hash} {version} {script}");
            last = next;
        }
    }
}

#[test]
fn sound_indexes_give_the_paths_that_git_lists() {
    let split = "git update-index --split-index; touch b; git add b";
    for (hash, version) in [("sha1", 2), ("sha1", 4), ("sha256", 2), ("sha256", 4)] {
        for last in [":", THREADS, split] {
            let directory = repository(hash, version, last);
            let index = Index::read(&OwnFiles, &directory.path().join(".git")).unwrap();
            let mut ours = std::collections::BTreeSet::new();
            index.for_each_path(&OwnFiles, |it| {
                _ = ours.insert(format!("{}\n", it.display()))
            });
            ours.remove("\n");
            let gits = shell(directory.path(), "git ls-files").stdout;
            assert_eq!(String::from_iter(ours), gits.as_bstr(), "{hash} {last}");
            assert!(!leads_astray(&index.bytes, &OwnFiles));
        }
    }
}

#[test]
fn no_damage_hides_a_path_that_git_would_follow() {
    let number = |name, usual| std::env::var(name).map_or(usual, |it| it.parse().unwrap());
    let mut dice = fastrand::Rng::with_seed(number("FIRN_TEST_SEED", 1));
    let mut astray = 0;
    for (version, last) in [(2, ":"), (4, ":"), (4, THREADS)] {
        let directory = repository("sha1", version, last);
        let file = directory.path().join(".git/index");
        let sound = OwnFiles.read(&file, usize::MAX).unwrap();
        let names: Vec<_> = sound.find_iter(".").chain(sound.find_iter("z")).collect();
        for _ in 0..300 * number("FIRN_TEST_SCALE", 1) {
            let mut bytes = sound.clone();
            for _ in 0..dice.usize(1..4) {
                let at = names[dice.usize(..names.len())] + dice.usize(..8) - 5;
                bytes[at.min(sound.len() - 1)] = b"../\0\x01\x02\x04\x80"[dice.usize(..8)];
            }
            std::fs::write(&file, &bytes).unwrap();
            let listed = shell(directory.path(), "git ls-files -z").stdout;
            let is_astray = |path: &[u8]| {
                path.starts_with(b"/etc/")
                    || path.split_str("/").any(|it| it == b".." || it == b".git")
            };
            if listed.split_str("\0").any(is_astray) {
                assert!(leads_astray(&bytes, &OwnFiles), "{:?}", listed.as_bstr());
                astray += 1;
            }
        }
    }
    println!("git showed a path that leads astray in {astray}");
    assert!(astray > 10, "the damage is too harmless: {astray}");
}
