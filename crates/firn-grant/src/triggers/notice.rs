//! What the user is told of a run's changes, and what to do about each.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};

use crate::git::config::Setting;
use crate::text::{escaped, shell_word};

/// A longer key, value or line is cut.
const LONGEST_QUOTED: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Notice {
    pub(super) path: PathBuf,
    pub(super) cause: Cause,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Cause {
    Held,
    NotRemoved,
    /// git could not update it in this work tree.
    Stale(PathBuf),
    NotRemovedByGit,
    Key(BString, KeyFault),
    /// The configuration was changed in another way than git's.
    InPlace,
    Unreadable,
    /// Its new contents have this many bytes or more.
    TooLong(usize),
    Hook,
    /// A file of git's that would redirect it.
    Redirects,
    LeadsAstray(PathBuf),
    LinkInTheWay,
    /// A directory cannot move while it holds this.
    Pinned,
    /// git would run this file, which is there already, in a new repository or worktree.
    WouldRun,
    /// The directory of a work tree would be taken for its git directory.
    SecondGitDirectory,
    Unsearchable,
    Changed,
    ManyChanged(usize),
    Deleted,
    LinkRemoved(PathBuf),
    StepsDropped(Vec<BString>),
    Uncleared(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum KeyFault {
    Unlisted,
    Value,
    ExistingSource,
    Address,
    Cache,
    NoRemote,
    WorkTree,
}

impl KeyFault {
    fn reason(self) -> &'static str {
        match self {
            Self::Unlisted => {
                "it is not one of the keys that are known to run and redirect nothing"
            }
            Self::Value => "that value could make git run or redirect something",
            Self::ExistingSource => {
                "a remote or submodule that was there before the run stays as it is"
            }
            Self::Address => {
                "a new remote or submodule needs a plain name, and an ordinary URL or path"
            }
            Self::Cache => {
                "that path leads into a cache, where a planted hook would run at your next push"
            }
            Self::NoRemote => "it must be the name of a remote, or `.`",
            Self::WorkTree => "a work tree must be a directory of its own inside the project",
        }
    }
}

impl Notice {
    pub(super) fn new(path: &Path, cause: Cause) -> Self {
        let path = path.to_owned();
        Self { path, cause }
    }

    pub(super) fn of_key(file: &Path, setting: &Setting, fault: KeyFault) -> Self {
        Self::new(file, Cause::Key(setting.key.clone(), fault))
    }

    /// For a held file that was left as it was.
    pub fn held(path: &Path) -> Self {
        Self::new(path, Cause::Held)
    }

    /// For a file that the closing could not clear away.
    pub fn uncleared(path: &Path, error: std::io::Error) -> Self {
        Self::new(path, Cause::Uncleared(error.to_string()))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether it is about the bytes of a file that git may check out.
    pub fn concerns_work_tree(&self) -> bool {
        self.cause == Cause::Held
    }

    /// One line, for a reader in the directory `here`.
    pub fn sentence(&self, here: &Path) -> String {
        let near = |path: &'_ Path| match path.strip_prefix(here) {
            Ok(rest) if !rest.as_os_str().is_empty() => rest.to_owned(),
            _ => path.to_owned(),
        };
        let (name, word) = (escaped(near(&self.path)), shell_word(near(&self.path)));
        let held = "as your tools would run it later, outside the sandbox";
        let outside = "if you mean it, do that outside firn";
        match &self.cause {
            Cause::Held => format!("{name} was not changed: it is held, {held}; {outside}"),
            Cause::NotRemoved => format!("{name} was not removed: it is held, {held}; {outside}"),
            Cause::Stale(tree) => {
                let command = match (here.strip_prefix(tree), self.path.strip_prefix(tree)) {
                    (Err(_), Ok(rest)) => format!(
                        "cd {} && git restore --merge -- {}",
                        shell_word(near(tree)),
                        shell_word(rest)
                    ),
                    _ => format!("git restore --merge -- {word}"),
                };
                format!(
                    "git could not update {name}: it is held, {held}; keep it out of commits, read `git diff`, then run this outside firn: {command}"
                )
            }
            Cause::NotRemovedByGit => format!(
                "git could not remove {name}: it is held, {held}; `git restore` leaves such a file, so run this outside firn: rm -- {word}"
            ),
            Cause::Key(key, fault) => format!(
                "{} was not changed in {name}: {}; if you mean it, run that git command outside firn",
                quoted(key),
                fault.reason()
            ),
            Cause::InPlace => format!(
                "{name} was not changed: it can be changed only key by key, so use `git config`"
            ),
            Cause::Unreadable => format!(
                "{name} was not changed: firn cannot read it, or its new contents, as git's configuration; {outside}"
            ),
            Cause::TooLong(limit) => format!(
                "{name} was not changed: firn judges its new contents only if they are shorter than {} MiB; {outside}",
                limit >> 20
            ),
            Cause::Hook => format!(
                "{name} was not written: git would run it as a hook later, outside the sandbox; {outside}"
            ),
            Cause::Redirects => format!(
                "{name} was not written: it would send git to files that firn does not hold; {outside}"
            ),
            Cause::LeadsAstray(to) => format!(
                "{name} was not made: it would lead to {}, where firn holds no repository's hooks or configuration; {outside}",
                escaped(to)
            ),
            Cause::LinkInTheWay => format!(
                "{name} cannot be a link: git or another tool would follow it to what it runs later; {outside}"
            ),
            Cause::Pinned => format!(
                "{name} was not moved, nor was a directory that holds it: it is held, {held}; {outside}"
            ),
            Cause::WouldRun => format!(
                "a repository was not set up around {name}, as git would run that file there; move it away first, or do that outside firn"
            ),
            Cause::SecondGitDirectory => format!(
                "{name} was not made: git could then take the work tree for its git directory; {outside}"
            ),
            Cause::Unsearchable => format!(
                "a change was refused, as firn could not look at {name}; make the directories on the way searchable"
            ),
            Cause::Changed => format!(
                "{name} was changed, and an editor, an agent or git may run what it says; read it before you work there"
            ),
            Cause::ManyChanged(count) => format!(
                "{count} files in {name} were changed, and an editor or an agent may run what they say; read them before you work there"
            ),
            Cause::Deleted => format!("{name} was removed, with the settings that it held"),
            Cause::LinkRemoved(to) => format!(
                "the link {name} was removed, as it had come to lead to {}, where firn holds no repository's hooks or configuration",
                escaped(to)
            ),
            Cause::Uncleared(error) => format!(
                "but firn could not change {name} ({error}); read it yourself before you use git there"
            ),
            Cause::StepsDropped(lines) => {
                let mut text = format!(
                    "these lines were dropped from {name}, as `--continue` would run them outside the sandbox:"
                );
                for line in lines.iter().take(3) {
                    // Writing to a `String` cannot fail.
                    let _ = write!(text, " `{}`", quoted(line));
                }
                text + if lines.len() > 3 { " and more" } else { "" }
            }
        }
    }
}

fn quoted(text: &[u8]) -> String {
    let mark = if text.len() > LONGEST_QUOTED {
        "…"
    } else {
        ""
    };
    escaped(text[..text.len().min(LONGEST_QUOTED)].to_os_str_lossy()) + mark
}
