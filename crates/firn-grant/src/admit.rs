//! Admitting a program: the only way to the token that a launch needs.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{self, Path, PathBuf};
use std::sync::Arc;

use crate::freeze::DEFAULT_PATH;
use crate::interpreter::interpreters;
use crate::judge::{Judge, Refusal};
use crate::path::{Node, Resolver, Walk};
use crate::projection::Projection;
use crate::request::Access;
use crate::stack::GrantStack;
use crate::text::escaped;

/// A program that a stack lets run, and what it may then do.
///
/// Only [`GrantStack::admit`] makes one:
///
/// ```compile_fail,E0451
/// let stack = firn_grant::GrantStack::root();
/// let projection = stack.projection();
/// let _ = firn_grant::Admitted { path: "/bin/sh".into(), name: "sh".into(), projection, stack };
/// ```
#[derive(Clone, Debug)]
pub struct Admitted {
    path: PathBuf,
    name: OsString,
    projection: Arc<Projection>,
    stack: GrantStack,
}

impl Admitted {
    /// The absolute path as it was found, with its links not followed.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The name as it was given, for `argv[0]`.
    pub fn name(&self) -> &OsStr {
        &self.name
    }

    #[doc(hidden)]
    pub fn projection(&self) -> &Arc<Projection> {
        &self.projection
    }

    #[doc(hidden)]
    pub fn stack(&self) -> &GrantStack {
        &self.stack
    }
}

/// Why a program cannot be launched.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum AdmitError {
    /// Nothing has that name.
    #[error("{}: {}", escaped(.0), if is_bare(.0) { "command not found" } else { "no such file" })]
    NotFound(OsString),
    /// It exists, but is no program.
    #[error("{}: {reason}", escaped(path))]
    NotRunnable {
        /// The path as it was found.
        path: PathBuf,
        /// What it is instead.
        reason: String,
    },
    /// The stack does not let it run.
    #[error(transparent)]
    Refused(#[from] Refusal),
}

impl AdmitError {
    /// The status that shells give this failure: 127 if not found, else 126.
    pub fn exit_code(&self) -> u8 {
        if matches!(self, Self::NotFound(_)) {
            127
        } else {
            126
        }
    }
}

impl GrantStack {
    /// Finds `program` as a shell in `cwd` would with `search_path` for its `PATH`, and judges it.
    /// For a path that the stack hides, the answer does not depend on what is there.
    pub fn admit(
        &self,
        program: impl AsRef<OsStr>,
        cwd: &Path,
        search_path: Option<&OsStr>,
    ) -> Result<Admitted, AdmitError> {
        let name = program.as_ref();
        let mut judge = Judge::new(self.content());
        let (path, walk) = locate(name, cwd, search_path, &mut judge.disk)?;
        let mut interpreters = Vec::new();
        if self.is_restrictive() && (walk.is_program() || !judge.can_read(&walk.real)) {
            match is_bare(name) {
                true => judge.judge_walk(Access::Run, &path, &walk).map(drop)?,
                false => judge.judge_hiding_links(Access::Run, &path, &walk)?,
            }
            interpreters = judge.judge_interpreters(&walk)?;
        }
        check_runnable(name, &path, &walk)?;
        let programs = interpreters
            .iter()
            .map(|interpreter| &interpreter.walk)
            .chain([&walk]);
        let projection = programs.fold(self.projection_on(&mut judge.disk), Projection::starting);
        Ok(Admitted {
            path,
            name: name.to_owned(),
            projection,
            stack: self.clone(),
        })
    }

    /// Admits the bundled tool `name`, which runs as the absolute `binary` with `name` for
    /// `argv[0]`. A directory of programs does not allow it, so on a refusal that is no exclusion
    /// the caller should try `PATH`.
    #[doc(hidden)]
    pub fn admit_bundled(&self, name: &str, binary: &Path) -> Result<Admitted, AdmitError> {
        let mut judge = Judge::new(self.content());
        let walk = judge.disk.resolve(binary);
        judge.judge_tool(name, &walk.real)?;
        let projection = self.projection_on(&mut judge.disk).starting(&walk);
        Ok(Admitted {
            path: binary.to_owned(),
            name: name.into(),
            projection,
            stack: self.clone(),
        })
    }

    /// For a program that a firn has admitted inside a sandbox under `outer`. Its path may lead
    /// elsewhere there, and a verdict from here would tell of the host, so the kernel gives that.
    #[doc(hidden)]
    pub fn admit_inside(&self, outer: &Projection, path: PathBuf, name: OsString) -> Admitted {
        let mut disk = Resolver::default();
        let projection = Arc::new(self.projection_on(&mut disk).inside(outer));
        let program = disk.resolve(&Path::new("/").join(&path));
        let runs_there = |walk: &&Walk| {
            outer.permits_object(Access::Run, &walk.real, false)
                && walk.links().all(|link| outer.shows(link))
        };
        let chain = match runs_there(&&program) {
            true => interpreters(&program, &mut disk),
            false => Vec::new(),
        };
        let programs = chain.iter().map(|it| &it.walk).chain([&program]);
        Admitted {
            projection: programs
                .filter(runs_there)
                .fold(projection, Projection::starting),
            path,
            name,
            stack: self.clone(),
        }
    }
}

/// The path that [`GrantStack::admit`] would judge, for a caller that is not itself confined.
pub fn find_program(
    program: impl AsRef<OsStr>,
    cwd: &Path,
    search_path: Option<&OsStr>,
) -> Result<PathBuf, AdmitError> {
    let name = program.as_ref();
    let (path, walk) = locate(name, cwd, search_path, &mut Resolver::default())?;
    check_runnable(name, &path, &walk).map(|()| path)
}

fn is_bare(name: &OsStr) -> bool {
    !name.to_string_lossy().contains(path::is_separator)
}

fn locate(
    name: &OsStr,
    cwd: &Path,
    search_path: Option<&OsStr>,
    disk: &mut Resolver,
) -> Result<(PathBuf, Walk), AdmitError> {
    let absolute = |path: &Path| {
        let joined = cwd.join(path);
        path::absolute(&joined).unwrap_or(joined)
    };
    if !is_bare(name) {
        let path = absolute(name.as_ref());
        let walk = disk.resolve(&path);
        return Ok((path, walk));
    }
    let entries = env::split_paths(search_path.unwrap_or(DEFAULT_PATH.as_ref()));
    let directories: Vec<_> = entries.map(|entry| absolute(&entry)).collect();
    let found = disk.search(&directories, name).or_else(|| {
        let paths = directories.iter().map(|directory| directory.join(name));
        let mut found = paths.map(|path| (disk.resolve(&path), path));
        found
            .find_map(|(walk, path)| matches!(walk.node, Node::File { .. }).then_some((path, walk)))
    });
    found.ok_or_else(|| AdmitError::NotFound(name.to_owned()))
}

fn check_runnable(name: &OsStr, path: &Path, walk: &Walk) -> Result<(), AdmitError> {
    let reason = match walk.node {
        Node::File {
            executable: true, ..
        } => return Ok(()),
        Node::Missing => return Err(AdmitError::NotFound(name.to_owned())),
        Node::File { .. } => "permission denied: it is not executable (chmod +x makes it so)",
        Node::Directory => "it is a directory",
        Node::Link(_) => "too many levels of symbolic links",
        Node::Other => "it is not a regular file",
    };
    Err(AdmitError::NotRunnable {
        path: path.to_owned(),
        reason: reason.to_owned(),
    })
}
