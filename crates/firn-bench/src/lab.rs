//! A scratch project to time commands in.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::measure::{self, Timing, timed, variables};

/// The policy that every sandbox is given.
pub(crate) const COMMON_POLICY: &str = "[fs: [write: [`cwd .], deny: [`cwd .env]], net: `offline]";

pub(crate) struct Lab {
    firn: PathBuf,
    earlier: Option<PathBuf>,
    rounds_scale: f64,
    scratch: tempfile::TempDir,
    /// A git repository with a `.env`.
    pub(crate) project: PathBuf,
}

impl Lab {
    pub(crate) fn new(
        firn: &Path,
        earlier: Option<&Path>,
        under: &Path,
        rounds_scale: f64,
    ) -> Result<Self> {
        let scratch = tempfile::tempdir_in(under.canonicalize()?)?;
        // How a file came into the page cache changes the time that it takes to start by a tenth.
        let install = |binary: &Path, directory| {
            let copy = scratch.path().join(directory).join("firn");
            fs::create_dir(scratch.path().join(directory))?;
            fs::copy(binary, &copy)
                .with_context(|| format!("no binary at {}", binary.display()))?;
            fs::File::open(&copy)?.sync_all()?;
            anyhow::Ok(copy)
        };
        let lab = Self {
            firn: install(firn, "bin")?,
            earlier: earlier
                .map(|binary| install(binary, "earlier"))
                .transpose()?,
            project: scratch.path().join("project"),
            rounds_scale,
            scratch,
        };
        lab.write("project/.env", "TOKEN=dummy\n")?;
        timed(&mut lab.command(["git", "init", "--quiet"]))?;
        Ok(lab)
    }

    /// Writes a file beside the project, and returns its path.
    pub(crate) fn write(&self, name: &str, text: &str) -> Result<String> {
        let path = self.scratch.path().join(name);
        fs::create_dir_all(path.parent().context("a file has a directory")?)?;
        fs::write(&path, text)?;
        Ok(path
            .to_str()
            .context("the scratch directory's path must be Unicode")?
            .into())
    }

    pub(crate) fn command<'a>(&self, words: impl IntoIterator<Item = &'a str>) -> Command {
        let mut words = words.into_iter();
        let mut command = Command::new(words.next().unwrap_or_default());
        command.args(words).current_dir(&self.project);
        command
    }

    /// Runs a script in the project, unconfined. Each of its commands must succeed.
    pub(crate) fn shell(&self, script: &str) -> Result<()> {
        timed(&mut self.command(["sh", "-ec", script])).map(drop)
    }

    /// Moves a command to a directory beside the project.
    pub(crate) fn in_tree(&self, tree: &str, mut command: Command) -> Command {
        command.current_dir(self.project.with_file_name(tree));
        command
    }

    pub(crate) fn firn<'a>(&self, arguments: impl IntoIterator<Item = &'a str>) -> Command {
        let mut command = Command::new(&self.firn);
        command.args(arguments).current_dir(&self.project);
        command
    }

    /// The same command for the earlier binary, if there is one and the command is firn's.
    pub(crate) fn earlier(&self, command: &Command) -> Option<Command> {
        let binary = self
            .earlier
            .as_ref()
            .filter(|_| command.get_program() == self.firn)?;
        let mut earlier = Command::new(binary);
        earlier
            .args(command.get_args())
            .envs(variables(command))
            .current_dir(command.get_current_dir()?);
        Some(earlier)
    }

    /// How many rounds to run in place of the `usual` number.
    pub(crate) fn rounds(&self, usual: usize) -> usize {
        ((usual as f64 * self.rounds_scale).round() as usize).max(1)
    }

    pub(crate) fn medians<const N: usize>(
        &self,
        rounds: usize,
        commands: [Command; N],
    ) -> Result<[Timing; N]> {
        self.medians_by(timed, rounds, commands)
    }

    /// For commands that an earlier binary does not know.
    pub(crate) fn medians_today<const N: usize>(
        &self,
        rounds: usize,
        commands: [Command; N],
    ) -> Result<[Timing; N]> {
        measure::medians(timed, self.rounds(rounds), commands, |_| None)
    }

    /// For runs that `time_once` must prepare or check, off the clock.
    pub(crate) fn medians_by<const N: usize>(
        &self,
        time_once: impl Fn(&mut Command) -> Result<Duration>,
        rounds: usize,
        commands: [Command; N],
    ) -> Result<[Timing; N]> {
        measure::medians(time_once, self.rounds(rounds), commands, |command| {
            self.earlier(command)
        })
    }

    /// `firn run FLAGS -- WORDS`.
    pub(crate) fn confined(&self, flags: &[&str], words: &[&str]) -> Command {
        self.firn([&["run"], flags, &["--"], words].concat())
    }

    /// `/bin/true` under the common policy.
    pub(crate) fn launch(&self, flags: &[&str]) -> Result<Command> {
        let common = self.write("common.ral", COMMON_POLICY)?;
        Ok(self.confined(&[&["--base", &common], flags].concat(), &["/bin/true"]))
    }

    /// A profile of `entries` directories to read, with a denied file in every tenth.
    pub(crate) fn long_profile(&self, name: &str, entries: usize) -> Result<String> {
        let (mut read, mut deny) = (Vec::new(), Vec::new());
        for entry in 0..entries - entries / 10 {
            self.write(&format!("project/{name}/{entry}/key"), "")?;
            read.push(format!("`cwd {name}/{entry}"));
        }
        deny.extend((0..entries / 10).map(|entry| format!("`cwd {name}/{entry}/key")));
        self.write(
            &format!("{name}-{entries}.ral"),
            &format!(
                "[fs: [read: [{}], deny: [{}]]]",
                read.join(", "),
                deny.join(", ")
            ),
        )
    }
}
