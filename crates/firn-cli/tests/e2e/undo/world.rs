//! A project with old files, a user who works in it, and that user's recorded runs.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Seek, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use super::tree::Tree;
use crate::fixture::{Fixture, Run};
use crate::outcome::Outcome;

const NOBODY: u32 = 65534;
const STARTED: &str = "<started>\n";
/// A write that follows the run's close sooner than firn notices it counts as the run's.
const CLOSES_ARE_NOTICED: Duration = Duration::from_millis(250);

/// Words that every script may use, inside and outside.
const PRELUDE: &str = r#"set -e
put() { for name; do case $name in */*) mkdir -p "${name%/*}";; esac; echo "old $name" >"$name"; done; }
noise() { head -c "$1" /dev/urandom >"$2"; }
py() { python3 -Sc "import ctypes, mmap, os, socket; libc = ctypes.CDLL(None); $1"; }
commit() { echo "$2" >"$1"; git add "$1"; git commit -qm "$1: $2"; }
"#;

#[derive(Clone, Copy, Debug)]
pub(super) struct Way {
    tier: &'static str,
    /// Where the tests run as root, this way is tried as the user nobody.
    is_ordinary: bool,
}

pub(super) const OWN: Way = Way::new("envelope", false);
pub(super) const TIERS: [Way; 2] = [Way::new("envelope", true), Way::new("supervised", false)];
/// For what modes would not forbid to root.
pub(super) const ORDINARY: [Way; 2] = [Way::new("envelope", true), Way::new("supervised", true)];

impl Way {
    const fn new(tier: &'static str, is_ordinary: bool) -> Self {
        Self { tier, is_ordinary }
    }

    fn is_nobodys(self) -> bool {
        self.is_ordinary && rustix::process::geteuid().is_root()
    }
}

pub(super) struct World {
    /// It holds the mounts that every command then shares.
    mounts: Option<Live>,
    pub(super) fixture: Fixture,
    /// `XDG_STATE_HOME`.
    pub(super) state: PathBuf,
    /// Where commands start, from the project.
    pub(super) directory: &'static str,
    way: Way,
}

impl World {
    #[track_caller]
    pub(super) fn new(way: Way, setup: &str) -> Self {
        // Shown if the test fails.
        println!("{way:?}");
        let fixture = Fixture::new();
        // The build directory may be closed to nobody. The binary comes last, to keep its owner.
        let install = match way.is_nobodys() {
            true => "chown -R 65534:65534 ..; chmod 755 ..; ln $FIRN ../bin || cp $FIRN ../bin",
            false => "ln -s $FIRN ../bin",
        };
        let install = format!("set -e; mkdir ../bin; {install}");
        fixture.sh(&install).succeeds();
        let world = Self {
            mounts: None,
            state: fixture.home.join(".local/state"),
            directory: ".",
            fixture,
            way,
        };
        world.prepare(setup);
        world
    }

    /// Old times, so that one which is not restored cannot pass for one that is.
    #[track_caller]
    fn prepare(&self, setup: &str) {
        let age = "find . -exec touch -hd @1500000000.123456789 {} +";
        self.sh(&format!("({setup}\n); {age}")).succeeds();
    }

    /// `directory` is a file system of 2 MiB. `None` where a user cannot have mounts of its own.
    #[track_caller]
    pub(super) fn with_small_disk(directory: &str, setup: &str) -> Option<Self> {
        let mount = format!("mkdir -p {directory}; mount -t tmpfs -o size=2m tmpfs {directory}");
        let world = Self::new(OWN, ":").with_mount(&mount)?;
        world.prepare(setup);
        Some(world)
    }

    /// The records are on a file system that has no extended attributes.
    #[track_caller]
    pub(super) fn with_records_on_ramfs(setup: &str) -> Option<Self> {
        let mount = "mkdir -p $XDG_STATE_HOME; mount -t ramfs ramfs $XDG_STATE_HOME";
        Self::new(OWN, setup).with_mount(mount)
    }

    /// The project is an overlay, and what `setup` makes lies in its lower layer.
    #[track_caller]
    pub(super) fn on_an_overlay(setup: &str) -> Option<Self> {
        let layers = "lowerdir=$PWD,upperdir=../upper,workdir=../work,userxattr";
        let mount = format!("mkdir ../upper ../work; mount -t overlay -o {layers} overlay $PWD");
        Self::new(OWN, setup).with_mount(&mount)
    }

    #[track_caller]
    fn with_mount(mut self, mount: &str) -> Option<Self> {
        (self.sh("unshare -Urm true").status == Some(0)).then_some(())?;
        let mut holder = self.command("unshare");
        holder.args(["-Urm", "sh", "-ec", &format!("{mount}; echo; read -r _")]);
        self.mounts = Some(Live::start(holder));
        Some(self)
    }

    fn command(&self, program: &str) -> Command {
        let directory = self.fixture.project.join(self.directory);
        let mut command = match &self.mounts {
            None => self.fixture.command(program),
            Some(holder) => {
                let mut enter = self.fixture.command("nsenter");
                enter.args(["-U", "-m", "--preserve-credentials", "-t"]);
                enter.arg(holder.pid().to_string());
                enter.args(["env", "-C"]).arg(&directory).arg(program);
                enter
            }
        };
        command.current_dir(directory);
        command.env("XDG_STATE_HOME", &self.state);
        command.env("ROOT", &self.fixture.root);
        command.env("TIER", self.way.tier);
        if self.way.is_nobodys() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    /// Unconfined, with `firn` on the path. It stops at the first step that fails.
    pub(super) fn sh(&self, script: &str) -> Outcome {
        let script = format!("{PRELUDE}{script}");
        self.command("sh").args(["-c", &script]).outcome()
    }

    fn run(&self, flags: &[&str], script: &str) -> Command {
        let mut firn = self.command("firn");
        firn.args(["run", "--enforcer", self.way.tier]).args(flags);
        firn.args(["--", "sh", "-c", &format!("{PRELUDE}{script}")]);
        firn
    }

    /// Under `firn run` with just these flags, and proves that the script started.
    #[track_caller]
    pub(super) fn inside(&self, flags: &[&str], script: &str) -> Outcome {
        let script = format!("printf '{STARTED}'; {script}");
        let mut outcome = self.run(flags, &script).outcome();
        assert!(outcome.stdout.starts_with(STARTED), "no start: {outcome}");
        outcome.stdout.drain(..STARTED.len());
        outcome
    }

    /// A recorded run in which every step succeeds. Gives its id.
    #[track_caller]
    pub(super) fn record(&self, script: &str) -> String {
        self.record_with(&[], script)
    }

    #[track_caller]
    pub(super) fn record_with(&self, flags: &[&str], script: &str) -> String {
        let flags = [&["--record"], flags].concat();
        let outcome = self.inside(&flags, &format!("echo $FIRN_RUN; {script}"));
        outcome.succeeds().lacks("refused a change");
        outcome.stdout.lines().next().unwrap().into()
    }

    /// A recorded run that has done `first`, and waits to do `last`.
    #[track_caller]
    pub(super) fn start(&self, first: &str, last: &str) -> Live {
        let script = format!("{first}; echo $FIRN_RUN; read -r _; {last}");
        Live::start(self.run(&["--record"], &script))
    }

    /// Runs `first` inside, then `others` outside, then `last` inside, all in one recorded run.
    #[track_caller]
    pub(super) fn meanwhile(&self, [first, others, last]: [&str; 3]) {
        let live = self.start(first, last);
        std::thread::sleep(CLOSES_ARE_NOTICED);
        self.sh(others).succeeds();
        std::thread::sleep(CLOSES_ARE_NOTICED);
        live.finish();
    }

    fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        let path = self.fixture.project.join(path);
        match &self.mounts {
            Some(holder) => format!("/proc/{}/root{}", holder.pid(), path.display()).into(),
            None => path,
        }
    }

    pub(super) fn record_of(&self, id: &str) -> PathBuf {
        self.path(self.state.join("firn/runs").join(id))
    }

    pub(super) fn tree(&self) -> Tree {
        self.tree_at(".")
    }

    pub(super) fn tree_at(&self, path: impl AsRef<Path>) -> Tree {
        Tree::of(&self.path(path))
    }

    #[track_caller]
    pub(super) fn holds(&self, path: &str, contents: &str) {
        let found = fs::read_to_string(self.path(path)).ok();
        assert_eq!(found.as_deref(), Some(contents), "in {path}");
    }

    #[track_caller]
    pub(super) fn lacks(&self, path: &str) {
        let found = self.path(path).symlink_metadata();
        assert!(found.is_err(), "{path} is there");
    }

    /// Undoes, redoes and undoes again what `change` records, comparing the trees each time.
    #[track_caller]
    pub(super) fn round_trip_of<T>(&self, tops: &[&str], change: impl FnOnce() -> T) {
        let trees = || -> Vec<_> { tops.iter().map(|it| self.tree_at(it)).collect() };
        let before = trees();
        change();
        let after = trees();
        assert!(before != after, "the run changed nothing");
        for (step, wanted) in [("undo", &before), ("redo", &after), ("undo", &before)] {
            println!("{step}");
            self.sh(&format!("firn {step}")).succeeds().is_quiet();
            for (found, wanted) in trees().iter().zip(wanted) {
                found.is(wanted);
            }
        }
    }

    #[track_caller]
    pub(super) fn round_trip(&self, script: &str) {
        self.round_trip_of(&["."], || self.record(script));
    }
}

impl Drop for World {
    fn drop(&mut self) {
        // An ordinary user could not remove what lies in a closed directory.
        if !rustix::process::geteuid().is_root() {
            self.fixture.sh("chmod -R u+rwX ..");
        }
    }
}

/// A program that has printed a line and waits for one. It ends when its input does.
pub(super) struct Live {
    child: Child,
    messages: File,
    pub(super) id: String,
}

impl Live {
    #[track_caller]
    fn start(mut command: Command) -> Self {
        let messages = tempfile::tempfile().unwrap();
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        command.stderr(messages.try_clone().unwrap());
        let (mut child, mut line) = (command.spawn().unwrap(), String::new());
        let mut output = BufReader::new(child.stdout.as_mut().unwrap());
        output.read_line(&mut line).unwrap();
        let id = line.trim_end().into();
        let live = Self {
            child,
            messages,
            id,
        };
        assert!(!line.is_empty(), "no start: {command:?}");
        live
    }

    pub(super) fn pid(&self) -> u32 {
        self.child.id()
    }

    #[track_caller]
    pub(super) fn finish(mut self) {
        writeln!(self.child.stdin.as_mut().unwrap()).unwrap();
        let status = self.child.wait().unwrap();
        assert!(status.success(), "{status}");
    }

    pub(super) fn kill(mut self) {
        self.child.kill().unwrap();
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        let _ = self.child.wait();
        // Shown if the test fails.
        let _ = self.messages.rewind();
        print!("{}", io::read_to_string(&self.messages).unwrap_or_default());
    }
}
