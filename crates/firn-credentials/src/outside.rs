//! Running git outside the sandbox, where nothing that a confined program wrote may run.

use std::collections::BTreeSet;
use std::env;
use std::ffi::OsStr;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use firn_grant::internal::authoring::find_program;
use firn_grant::internal::secrets::git_user_configuration;
use firn_grant::{FreezeCtx, GrantStack, Request};
use firn_process::{Pid, reaping};
use rustix::fs::{Access, access};
use rustix::process::{Signal, geteuid, kill_process_group};

/// A helper may open a window, and wait for a person.
const PATIENCE: Duration = Duration::from_secs(300);
const LONGEST_ANSWER: u64 = 64 * 1024;

/// The group of the git that runs for one sandbox, while one does.
#[derive(Clone, Default)]
pub(crate) struct Running(Arc<Mutex<Option<Pid>>>);

impl Running {
    pub(crate) fn end(&self) {
        if let Some(group) = *self.group() {
            let _ = kill_process_group(group, Signal::KILL);
        }
    }

    fn group(&self) -> MutexGuard<'_, Option<Pid>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(crate) struct Outside<'a> {
    running: &'a Running,
    ctx: &'a FreezeCtx,
    /// The most that a confined program may write, if any layer restricts that.
    writer: Option<&'a GrantStack>,
}

impl<'a> Outside<'a> {
    pub(crate) fn new(
        ctx: &'a FreezeCtx,
        writer: Option<&'a GrantStack>,
        running: &'a Running,
    ) -> Self {
        Self {
            running,
            ctx,
            writer,
        }
    }

    /// A file of the user's git configuration that a program could change.
    pub(crate) fn writable_settings(&self) -> Option<PathBuf> {
        let mut files = git_user_configuration(self.ctx).into_iter();
        files.find(|file| self.is_writable(file))
    }

    /// What git prints when it is in no repository, if it succeeds.
    pub(crate) fn ask_without_project(
        &self,
        args: &[&str],
        input: &[u8],
    ) -> io::Result<Option<Vec<u8>>> {
        let mut git = self.git()?;
        git.current_dir("/")
            .env("PWD", "/")
            .env("GIT_DIR", "/dev/null");
        for name in ["GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_CONFIG"] {
            git.env_remove(name);
        }
        answer_of(git.args(args), input, self.running)
    }

    /// A setting that names a file, as the project has it. Reading one runs nothing.
    pub(crate) fn project_path(&self, key: &str) -> Option<PathBuf> {
        let mut git = self.git().ok()?;
        git.current_dir(self.ctx.cwd())
            .args(["config", "--type=path", "--get", key]);
        let answer = String::from_utf8(answer_of(&mut git, b"", self.running).ok()??).ok()?;
        Some(self.ctx.cwd().join(answer.trim_end_matches('\n')))
    }

    fn git(&self) -> io::Result<Command> {
        let all = env::split_paths(self.ctx.var("PATH").unwrap_or_default());
        let safe = all.filter(|it| it.is_absolute() && !self.is_writable(it));
        let path = env::join_paths(safe).map_err(io::Error::other)?;
        let program = find_program("git", Path::new("/"), Some(&path));
        let mut git = Command::new(program.map_err(io::Error::other)?);
        // Such as `PYTHONPATH`, `GIT_ASKPASS` or `NODE_OPTIONS=--require=/…`.
        for (name, value) in env::vars_os() {
            let text = value.to_string_lossy();
            if !is_users_place(&name) && paths_in(&text).any(|it| self.is_writable(it)) {
                git.env_remove(name);
            }
        }
        // The terminal is the program's.
        git.env("PATH", path).env("GIT_TERMINAL_PROMPT", "0");
        Ok(git)
    }

    /// Whether a program could change it, or a link on the way to it.
    fn is_writable(&self, path: &Path) -> bool {
        let may_write = |path: &Path| {
            let permits = |stack: &GrantStack| stack.judge(Request::Write(path.into())).is_ok();
            self.writer.is_some_and(permits) && is_users_to_change(path)
        };
        let mut links = path.ancestors().filter(|it| it.is_symlink());
        may_write(path) || links.any(|link| link.parent().is_some_and(may_write))
    }
}

/// A helper finds the user's own files by these variables, wherever they are.
fn is_users_place(name: &OsStr) -> bool {
    name == "HOME" || name == "TMPDIR" || name.as_encoded_bytes().starts_with(b"XDG_")
}

/// Each part of a value that could be an absolute path, with spaces in it or not.
fn paths_in(value: &str) -> impl Iterator<Item = &Path> {
    let lists = value.split([':', '=', ',', '"', '\'']);
    let parts = lists.flat_map(|part| part.split(' ').chain(part.find('/').map(|it| &part[it..])));
    let paths =
        BTreeSet::from_iter(parts.filter(|it| it.starts_with('/') && !it.starts_with("//")));
    paths.into_iter().map(Path::new)
}

/// Whether the modes let this user write it, or replace it or a directory above it.
fn is_users_to_change(path: &Path) -> bool {
    path.ancestors().any(|name| {
        let is_own = name
            .metadata()
            .is_ok_and(|it| it.uid() == geteuid().as_raw());
        is_own || access(name, Access::WRITE_OK).is_ok()
    })
}

fn answer_of(git: &mut Command, input: &[u8], running: &Running) -> io::Result<Option<Vec<u8>>> {
    // Unlike a pipe, it can time out.
    let (mut near, far) = UnixStream::pair()?;
    near.set_read_timeout(Some(PATIENCE))?;
    // What a helper says of its work may quote the password.
    git.stdin(far.as_fd().try_clone_to_owned()?)
        .stdout(OwnedFd::from(far))
        .stderr(Stdio::null());
    let mut child = reaping::reserve(|| git.process_group(0).spawn(), Pid::from_child)?;
    *running.group() = Some(Pid::from_child(&child));
    git.stdin(Stdio::null()).stdout(Stdio::null());
    let mut answer = Vec::new();
    let heard =
        (near.write_all(input)).and_then(|()| near.take(LONGEST_ANSWER).read_to_end(&mut answer));
    if heard.is_err() {
        running.end();
    }
    // Its id is safe to use only until it is reaped.
    *running.group() = None;
    let status = child.wait();
    reaping::release(Pid::from_child(&child));
    heard?;
    Ok(status?.success().then_some(answer))
}
