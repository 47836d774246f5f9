//! One random tree, and the runs on it. The seed also picks the tier, the user and the flags.

use std::fs;
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use fastrand::Rng;
use tempfile::TempDir;

use crate::player;
use crate::snapshot::Snapshot;

const NOBODY: u32 = 65534;
const FIRST_TREE: &str = "mkdir -p d/e e/d && for f in a b d/a d/b e/a d/e/a e/d/b; do echo $f >$f; done \
    && head -c 100000 /dev/urandom >d/c";

pub(crate) struct Trial<'a> {
    pub(crate) seed: u64,
    programs: &'a Path,
    root: TempDir,
    state: TempDir,
    /// On another file system.
    pub(crate) has_record_elsewhere: bool,
    user: Option<u32>,
    flags: Vec<&'static str>,
}

pub(crate) fn repeat(usual: u64, each: fn(&Trial)) {
    let number = |name, usual| std::env::var(name).map_or(usual, |it| it.parse().unwrap());
    let first = number("FIRN_TEST_SEED", 1);
    let trials = usual * number("FIRN_TEST_SCALE", 1);
    // The build directory may be closed to an ordinary user.
    let programs = tempfile::tempdir_in("/var/tmp").unwrap();
    fs::set_permissions(&programs, fs::Permissions::from_mode(0o755)).unwrap();
    let firn = std::env::var_os("FIRN_TEST_BINARY").unwrap_or(env!("CARGO_BIN_EXE_firn").into());
    for (name, program) in [
        ("firn", firn.into()),
        ("player", std::env::current_exe().unwrap()),
    ] {
        // Another thread's fork could keep a file that was written here open, and so unfit to run.
        let copied = Command::new("cp")
            .arg::<PathBuf>(program)
            .arg(programs.path().join(name))
            .status();
        assert!(copied.unwrap().success());
    }
    (first..first + trials).for_each(|seed| each(&Trial::new(seed, programs.path())));
}

impl<'a> Trial<'a> {
    fn new(seed: u64, programs: &'a Path) -> Self {
        let mut dice = Rng::with_seed(seed);
        let is_elsewhere = dice.u8(..5) == 0;
        let mut flags = vec![
            ["--enforcer=envelope", "--enforcer=supervised"][dice.usize(..2)],
            ["--base=reasonable", "--base=trusting"][dice.usize(..2)],
        ];
        // Under this limit few files are copied to spare, and some calls are refused.
        flags.extend((dice.u8(..3) == 0).then_some("--record-limit=200K"));
        let trial = Self {
            seed,
            has_record_elsewhere: is_elsewhere,
            programs,
            root: tempfile::tempdir_in("/var/tmp").unwrap(),
            state: tempfile::tempdir_in(if is_elsewhere { "/dev/shm" } else { "/var/tmp" })
                .unwrap(),
            user: (dice.bool() && rustix::process::geteuid().is_root()).then_some(NOBODY),
            flags,
        };
        let made = ["project", "home", "spare"].map(|name| trial.root.path().join(name));
        made.iter().for_each(|it| fs::create_dir(it).unwrap());
        let own = [trial.root.path(), trial.state.path()].map(PathBuf::from);
        (made.iter().chain(&own)).for_each(|it| chown(it, trial.user, trial.user).unwrap());
        let setup = format!("{FIRST_TREE} && player {} {seed} 40", player::WORD);
        trial.succeeds(trial.command("sh").args(["-c", &setup]));
        trial
    }

    pub(crate) fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.root.path().join("project"))
            .stdin(Stdio::null())
            .env_clear()
            .env("HOME", self.root.path().join("home"))
            .env("XDG_STATE_HOME", self.state.path())
            .env("PATH", format!("{}:/usr/bin:/bin", self.programs.display()));
        if let Some(user) = self.user {
            command.uid(user).gid(user);
        }
        command
    }

    /// Three players at once, after `first`. In some trials each has a sandbox of its own.
    pub(crate) fn recorded(&self, round: u64, calls: u64, first: &str) -> Command {
        let player = |number: u64| {
            let seed = (self.seed * 8 + round) * 4 + number;
            format!(
                "player {} {seed} {calls} ../spare \"$TMPDIR\"",
                player::WORD
            )
        };
        let players = [1, 2, 3].map(player);
        let mut firn = self.command("firn");
        let is_script = self.seed.is_multiple_of(4);
        firn.args((!is_script).then_some("run")).args(&self.flags);
        firn.args(["--record", "--write=../spare"]);
        if is_script {
            let stages = players.map(|it| format!("sh -c '{it}'"));
            firn.args(["-c", &format!("sh -c '{first}'\n{}", stages.join(" | "))]);
        } else {
            firn.args([
                "sh",
                "-c",
                &format!("{first}; {} & wait", players.join(" & ")),
            ]);
        }
        firn
    }

    #[track_caller]
    pub(crate) fn succeeds(&self, command: &mut Command) -> String {
        let Output {
            status,
            stdout,
            stderr,
        } = command.output().unwrap();
        let said = String::from_utf8([stdout, stderr].concat()).unwrap();
        self.require(
            status.success(),
            &format!("{command:?} ended with {status}:\n{said}"),
        );
        said
    }

    pub(crate) fn snapshot(&self) -> Snapshot {
        Snapshot::of(&self.root.path().join("project"))
    }

    /// Runs `firn undo` or `firn redo`. Says whether it found anything to do.
    #[track_caller]
    pub(crate) fn arrives_at(&self, wanted: &Snapshot, words: &[&str]) -> bool {
        let said = self.succeeds(self.command("firn").args(words));
        let has_acted = !said.starts_with("Nothing");
        self.compare(wanted, has_acted, &format!("after {words:?}: {said}"));
        has_acted
    }

    #[track_caller]
    pub(crate) fn arrives_but_for_directory_times(&self, wanted: &Snapshot, words: &[&str]) {
        let said = self.succeeds(self.command("firn").args(words));
        self.compare(wanted, false, &format!("after {words:?}: {said}"));
    }

    #[track_caller]
    fn compare(&self, wanted: &Snapshot, heeds_directory_times: bool, heading: &str) {
        let differences = self.snapshot().differences(wanted, heeds_directory_times);
        let report = format!("{heading}{}", differences.join("\n"));
        self.require(differences.is_empty(), &report);
    }

    /// A failed trial's files are kept, to be looked at.
    #[track_caller]
    fn require(&self, holds: bool, otherwise: &str) {
        let (root, state) = (self.root.path(), self.state.path());
        let (seed, user, flags) = (self.seed, self.user, &self.flags);
        assert!(
            holds,
            "seed {seed}, user {user:?}, {flags:?}, in {root:?} and {state:?}\n{otherwise}"
        );
    }
}

impl Drop for Trial<'_> {
    fn drop(&mut self) {
        let is_kept = std::thread::panicking();
        self.root.disable_cleanup(is_kept);
        self.state.disable_cleanup(is_kept);
        if !is_kept && !rustix::process::geteuid().is_root() {
            let _ = Command::new("chmod")
                .args(["-R", "u+rwx"])
                .arg(self.root.path())
                .status();
        }
    }
}

pub(crate) fn round_trip(trial: &Trial) {
    let before = trial.snapshot();
    trial.succeeds(&mut trial.recorded(0, 60, "true"));
    let after = trial.snapshot();
    if trial.arrives_at(&before, &["undo"]) {
        trial.arrives_at(&after, &["redo"]);
        trial.arrives_at(&before, &["undo"]);
    }
}
