//! A scratch project to time commands in.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::measure::{self, Timing, timed};

/// The policy that every sandbox is given.
pub(crate) const COMMON_POLICY: &str = "[fs: [write: [`cwd .], deny: [`cwd .env]], net: `offline]";

pub(crate) struct Lab {
    firn: PathBuf,
    earlier: Option<PathBuf>,
    scratch: tempfile::TempDir,
    /// A git repository with a `.env`.
    pub(crate) project: PathBuf,
}

impl Lab {
    pub(crate) fn new(firn: &Path, earlier: Option<&Path>, under: &Path) -> Result<Self> {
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
            .current_dir(command.get_current_dir()?);
        Some(earlier)
    }

    pub(crate) fn medians<const N: usize>(
        &self,
        rounds: usize,
        commands: [Command; N],
    ) -> Result<[Timing; N]> {
        self.medians_after(|| Ok(()), rounds, commands)
    }

    /// For commands that an earlier binary does not know.
    pub(crate) fn medians_today<const N: usize>(
        &self,
        rounds: usize,
        commands: [Command; N],
    ) -> Result<[Timing; N]> {
        measure::medians(|| Ok(()), rounds, commands, |_| None)
    }

    /// Calls `reset` before each run, off the clock.
    pub(crate) fn medians_after<const N: usize>(
        &self,
        reset: impl Fn() -> Result<()>,
        rounds: usize,
        commands: [Command; N],
    ) -> Result<[Timing; N]> {
        measure::medians(reset, rounds, commands, |command| self.earlier(command))
    }

    /// `firn run FLAGS -- WORDS`.
    pub(crate) fn confined(&self, flags: &[&str], words: &[&str]) -> Command {
        self.firn([&["run"], flags, &["--"], words].concat())
    }

    /// `/bin/true` under the common policy.
    pub(crate) fn launch(&self) -> Result<Command> {
        Ok(self.confined(
            &["--base", &self.write("common.ral", COMMON_POLICY)?],
            &["/bin/true"],
        ))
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
