//! What places are resolved against.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fmt, io};

use foldhash::HashMap;
use strum::VariantArray;

use crate::complaint::Complaint;
use crate::path::{Resolver, beneath};
use crate::place::{Anchor, Place};
use crate::text::escaped;

const HOME: &str = if cfg!(windows) { "USERPROFILE" } else { "HOME" };
const TMPDIR: &str = if cfg!(windows) { "TEMP" } else { "TMPDIR" };

/// Where programs are looked for when `PATH` is unset.
pub(crate) const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// A working directory and a snapshot of the environment. It is cheap to clone.
#[derive(Clone)]
pub struct FreezeCtx {
    cwd: Arc<Path>,
    variables: Arc<HashMap<OsString, OsString>>,
    built_in: bool,
    project: Option<Arc<Path>>,
}

impl FreezeCtx {
    /// This process's working directory and environment.
    pub fn of_process() -> io::Result<Self> {
        Ok(Self::new(env::current_dir()?, env::vars_os()))
    }

    /// An absolute working directory, and the variables that bind home, `PATH` and the like.
    pub fn new<K, V>(cwd: impl Into<PathBuf>, variables: impl IntoIterator<Item = (K, V)>) -> Self
    where
        K: Into<OsString>,
        V: Into<OsString>,
    {
        let variables = variables
            .into_iter()
            .map(|(name, value)| (key(name.into()), value.into()));
        Self {
            cwd: cwd.into().into(),
            variables: Arc::new(variables.collect()),
            built_in: false,
            project: None,
        }
    }

    /// The same environment, in another directory.
    #[must_use]
    pub fn with_cwd(mut self, cwd: impl Into<PathBuf>) -> Self {
        self.cwd = cwd.into().into();
        self
    }
}

#[doc(hidden)]
impl FreezeCtx {
    #[must_use]
    pub fn with_var(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        Arc::make_mut(&mut self.variables).insert(key(name.into()), value.into());
        self
    }

    /// The rules for a built-in base, whose text the user cannot mend: an XDG allowance that
    /// leaves home is dropped with a warning, an XDG exclusion is kept wherever it leads, and a
    /// repository at or above home is not the project's.
    #[must_use]
    pub fn for_built_in(mut self) -> Self {
        self.built_in = true;
        self
    }

    /// Settles the project's real root, whatever repositories lie between it and the working
    /// directory.
    #[must_use]
    pub fn in_project(mut self, root: &Path) -> Self {
        self.project = Some(root.into());
        self
    }

    pub fn cwd(&self) -> &Path {
        &self.cwd
    }

    /// A variable that is set and not empty.
    pub fn var(&self, name: &str) -> Option<&OsStr> {
        let value = match cfg!(windows) {
            true => self.variables.get(&key(name.into()))?,
            false => self.variables.get(OsStr::new(name))?,
        };
        (!value.is_empty()).then_some(value)
    }

    /// Home as spelled, if it is set and absolute.
    pub fn home(&self) -> Option<&Path> {
        self.absolute_var(HOME)
    }

    /// Whether the working directory is home, or a directory above it.
    pub fn cwd_holds_home(&self) -> bool {
        let mut disk = Resolver::default();
        let cwd = disk.real(&self.cwd);
        self.holds_home(&cwd, &mut disk)
    }

    /// The directory of an XDG anchor, as spelled.
    pub fn xdg(&self, anchor: Anchor) -> Option<PathBuf> {
        let (variable, default) = anchor.xdg()?;
        let moved = self.absolute_var(variable).map(Path::to_owned);
        moved.or_else(|| Some(self.home()?.join(default)))
    }

    /// The place that an author would write for a real path: under the closest of the working
    /// directory, an XDG directory and home, or else absolute.
    pub fn spell(&self, real: &Path) -> Place {
        let mut disk = Resolver::default();
        let home = self.home().map(|home| disk.real(home));
        let xdg = Anchor::VARIANTS.iter().filter_map(|anchor| {
            let directory = disk.real(&self.xdg(*anchor)?);
            beneath(home.as_ref()?, &directory).map(|_| (*anchor, directory))
        });
        let mut anchors: Vec<_> = xdg.collect();
        anchors.extend(home.map(|home| (Anchor::Home, home)));
        anchors.push((Anchor::Cwd, disk.real(&self.cwd)));
        let anchored = anchors.iter().filter(|(_, root)| root.parent().is_some());
        let anchored = anchored.filter_map(|(anchor, root)| Some((*anchor, beneath(root, real)?)));
        match anchored
            .rev()
            .min_by_key(|(_, rest)| rest.as_os_str().len())
        {
            Some((anchor, rest)) => Place::beneath(anchor, &rest.to_string_lossy()),
            None => Place::new(Anchor::Absolute, real.to_string_lossy()),
        }
    }
}

impl FreezeCtx {
    /// The names of the variables that are set.
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.variables.keys().filter_map(|name| name.to_str())
    }

    pub(crate) fn settled_project(&self) -> Option<&Path> {
        self.project.as_deref()
    }

    pub(crate) fn is_built_in(&self) -> bool {
        self.built_in
    }

    pub(crate) fn absolute_var(&self, name: &str) -> Option<&Path> {
        self.var(name)
            .map(Path::new)
            .filter(|path| path.is_absolute())
    }

    /// Whether the real `directory` is the root, home, or an ancestor of home.
    pub(crate) fn holds_home(&self, directory: &Path, disk: &mut Resolver) -> bool {
        let home = self.home().map(|home| disk.real(home));
        directory.parent().is_none() || home.is_some_and(|home| beneath(directory, &home).is_some())
    }

    /// The absolute entries of `PATH`.
    pub(crate) fn search_path(&self) -> Vec<PathBuf> {
        let path = self.var("PATH").unwrap_or(DEFAULT_PATH.as_ref());
        env::split_paths(path)
            .filter(|entry| entry.is_absolute())
            .collect()
    }

    pub(super) fn bound_home(&self) -> Result<&Path, Complaint> {
        self.bound(HOME)?.ok_or_else(|| {
            let hint = format!("set {HOME} to your home directory, or write an `absolute place");
            Complaint::new(format!("{HOME} is not set"), hint)
        })
    }

    pub(super) fn tempdir(&self) -> Result<&Path, Complaint> {
        Ok(self.bound(TMPDIR)?.unwrap_or(Path::new("/tmp")))
    }

    fn bound(&self, name: &str) -> Result<Option<&Path>, Complaint> {
        match self.var(name).map(Path::new) {
            Some(path) if !path.is_absolute() => Err(Complaint::new(
                format!("{name} is the relative path {}", escaped(path)),
                format!("set {name} to an absolute path"),
            )),
            bound => Ok(bound),
        }
    }
}

/// The environment holds secrets, so it is left out.
impl fmt::Debug for FreezeCtx {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FreezeCtx")
            .field("cwd", &self.cwd)
            .finish_non_exhaustive()
    }
}

fn key(name: OsString) -> OsString {
    if cfg!(windows) {
        name.to_ascii_uppercase()
    } else {
        name
    }
}
