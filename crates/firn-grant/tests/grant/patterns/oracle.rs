//! Asking git.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::process::Command;

use super::Case;
use crate::fixture::World;

/// A repository in the world's working directory.
pub(super) struct Oracle<'a>(&'a World);

impl<'a> Oracle<'a> {
    pub(super) fn new(world: &'a World) -> Self {
        let oracle = Self(world);
        let made = oracle
            .git()
            .args(["init", "--quiet", "--template="])
            .status();
        assert!(made.unwrap().success());
        oracle
    }

    /// With each case's entry of this number as its `.gitignore`, the index of the line that
    /// decides on each path. A path that no line matches is left out.
    pub(super) fn deciding_lines(&self, cases: &[Case], entry: usize) -> HashMap<PathBuf, usize> {
        let mut questions = Vec::new();
        for case in cases {
            let lines = case.entries.get(entry).map(|lines| lines.join("\n") + "\n");
            fs::write(case.under.join(".gitignore"), lines.unwrap_or_default()).unwrap();
            for path in &case.paths {
                questions.extend([path.as_os_str().as_bytes(), b"\0"].concat());
            }
        }
        let file = self.0.at("questions");
        fs::write(&file, questions).unwrap();
        let mut git = self.git();
        git.args(["check-ignore", "--no-index", "--verbose", "--stdin", "-z"]);
        let output = git.stdin(File::open(file).unwrap()).output().unwrap();
        // It gives 1 when nothing matches.
        assert!(matches!(output.status.code(), Some(0 | 1)), "{output:?}");
        let fields: Vec<_> = output.stdout.split(|byte| *byte == 0).collect();
        let answer = |[_file, number, _line, path]: &[&[u8]; 4]| {
            let number: usize = str::from_utf8(number).unwrap().parse().unwrap();
            (OsStr::from_bytes(path).into(), number - 1)
        };
        fields.as_chunks().0.iter().map(answer).collect()
    }

    /// It reads no configuration of the user's or the system's.
    fn git(&self) -> Command {
        let mut git = Command::new("git");
        git.current_dir(self.0.at("ws"))
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .env("HOME", self.0.at("home"))
            .env("GIT_CONFIG_NOSYSTEM", "1");
        git
    }
}
