//! A scratch world for one test: a home with a dummy secret, a project, and a place outside both.

use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use firn_process::signals::{Flag, is_ignored};
use rustix::process::Signal;

use crate::outcome::Outcome;

pub(crate) const FIRN: &str = env!("CARGO_BIN_EXE_firn");

/// The contents of `home/.ssh/id_test` and `outside/secret`.
pub(crate) const SECRET: &str = "dummy-secret-value";

const STARTED: &str = "<started>\n";

/// Relative paths given to its methods are taken from `project`, where commands start.
pub(crate) struct Fixture {
    pub(crate) root: PathBuf,
    pub(crate) home: PathBuf,
    pub(crate) project: PathBuf,
    pub(crate) outside: PathBuf,
    _cleanup: tempfile::TempDir,
}

impl Fixture {
    pub(crate) fn new() -> Self {
        stop_passing_on_ignored_signals();
        // Not under /tmp, which a sandbox replaces: a refusal there would prove nothing.
        let cleanup = tempfile::tempdir_in("/var/tmp").unwrap();
        let root = cleanup.path().canonicalize().unwrap();
        let fixture = Self {
            home: root.join("home"),
            project: root.join("project"),
            outside: root.join("outside"),
            root,
            _cleanup: cleanup,
        };
        fs::create_dir(&fixture.project).unwrap();
        fixture.write("../home/.ssh/id_test", SECRET);
        fixture.write("../outside/secret", SECRET);
        fixture.write(
            "../home/.gitconfig",
            "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n",
        );
        fixture
    }

    /// Writes a file, with its missing parents, and gives its absolute path.
    pub(crate) fn write(&self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> String {
        let path = self.project.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path.canonicalize().unwrap().display().to_string()
    }

    /// Writes an executable `sh` script.
    pub(crate) fn program(&self, path: impl AsRef<Path>, body: &str) -> String {
        let draft = self.write("../draft", format!("#!/bin/sh\n{body}\n"));
        let path = self.write(path, "");
        // Another test's fork could keep a file that was written here open, and so unfit to run.
        let mut install = self.command("install");
        install.args(["-m755", &draft, &path]).outcome().succeeds();
        fs::remove_file(draft).unwrap();
        path
    }

    /// A copy, since the built-in bases let programs in a directory of `PATH` run, and no link's.
    pub(crate) fn put_firn_on_path(&self) {
        if !self.exists("../bin/firn") {
            self.sh("mkdir -p ../bin && { ln $FIRN ../bin/firn || cp $FIRN ../bin/firn; }")
                .succeeds();
        }
    }

    /// Writes `NAME.ral`, outside the project, returning `record`.
    pub(crate) fn profile(&self, name: &str, record: &str) -> String {
        self.write(format!("../{name}.ral"), format!("return {record}\n"))
    }

    pub(crate) fn read(&self, path: impl AsRef<Path>) -> String {
        let path = self.project.join(path);
        fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
    }

    pub(crate) fn exists(&self, path: impl AsRef<Path>) -> bool {
        self.project.join(path).symlink_metadata().is_ok()
    }

    /// Makes `path` a repository with one commit.
    pub(crate) fn repository(&self, path: &str) {
        self.sh(&format!(
            "git init -q {path} && git -C {path} commit -q --allow-empty -m first"
        ))
        .succeeds();
    }

    /// Any program, unconfined, in the fixture's environment. `root/bin` is first on its `PATH`.
    pub(crate) fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let path = format!("{}/bin:/usr/local/bin:/usr/bin:/bin", self.root.display());
        let mut command = Command::new(program);
        command
            .current_dir(&self.project)
            .stdin(Stdio::null())
            .env_clear()
            .env("HOME", &self.home)
            .env("LANG", "C.UTF-8")
            .env("PATH", path);
        command
    }

    /// Runs a script in `sh`, unconfined. `$FIRN` is the binary.
    pub(crate) fn sh(&self, script: &str) -> Outcome {
        let mut command = self.command("sh");
        command.env("FIRN", FIRN).args(["-c", script]).outcome()
    }

    pub(crate) fn firn(&self, args: &[&str]) -> Outcome {
        self.command(FIRN).args(args).outcome()
    }

    /// Runs a script in `sh` under `firn run`, and proves that it started.
    #[track_caller]
    pub(crate) fn inside(&self, policy: &[&str], script: &str) -> Outcome {
        self.inside_at(".", policy, script)
    }

    #[track_caller]
    pub(crate) fn inside_at(&self, directory: &str, policy: &[&str], script: &str) -> Outcome {
        let mut outcome = self
            .command(FIRN)
            .current_dir(self.project.join(directory))
            .arg("run")
            .args(policy)
            .args(["--", "sh", "-c", &format!("printf '{STARTED}'; {script}")])
            .outcome();
        assert!(outcome.stdout.starts_with(STARTED), "no start: {outcome}");
        outcome.stdout.drain(..STARTED.len());
        outcome
    }
}

/// `nohup`, or `&` in a script, starts the tests with these ignored. Programs would inherit that,
/// but not a handler that does nothing.
fn stop_passing_on_ignored_signals() {
    for signal in [Signal::HUP, Signal::INT, Signal::QUIT] {
        if is_ignored(signal) {
            Flag::default().set_on(signal).unwrap();
        }
    }
}

/// Waits for a condition. Only a failing test waits the whole minute.
#[track_caller]
pub(crate) fn eventually(what: &str, holds: impl Fn() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed().as_secs() < 60, "waited in vain for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Runs a [`Command`] to its end.
pub(crate) trait Run {
    fn outcome(&mut self) -> Outcome;
    fn outcome_with_input(&mut self, input: &str) -> Outcome;
}

impl Run for Command {
    fn outcome(&mut self) -> Outcome {
        let output = self.output().unwrap();
        Outcome::new(self, &output)
    }

    fn outcome_with_input(&mut self, input: &str) -> Outcome {
        self.stdin(Stdio::piped());
        self.stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = self.spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        let output = std::thread::scope(|scope| {
            // A program may exit without reading everything.
            scope.spawn(move || stdin.write_all(input.as_bytes()).ok());
            child.wait_with_output().unwrap()
        });
        Outcome::new(self, &output)
    }
}
