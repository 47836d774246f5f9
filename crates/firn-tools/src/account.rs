//! The user's variables and files, as far as one reader may see them.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};

use firn_grant::internal::authoring::{Anchor, Place, project_root};
use firn_grant::internal::guard::Guard;
use firn_grant::{FreezeCtx, GrantStack};

use crate::project::Project;

const MAX_FILE_BYTES: u64 = 1 << 20;

pub(crate) struct Account<'a> {
    pub(crate) ctx: &'a FreezeCtx,
    guard: Guard<'a>,
    project: OnceCell<Option<Project>>,
    root: OnceCell<PathBuf>,
    has_library: OnceCell<bool>,
    anchors_in_project: RefCell<BTreeMap<Anchor, bool>>,
}

impl<'a> Account<'a> {
    /// A file that `reader` may not read counts as absent.
    pub(crate) fn new(ctx: &'a FreezeCtx, reader: &'a GrantStack) -> Self {
        Self {
            ctx,
            guard: Guard::new(reader, ctx.cwd()),
            project: OnceCell::new(),
            root: OnceCell::new(),
            has_library: OnceCell::new(),
            anchors_in_project: RefCell::default(),
        }
    }

    pub(crate) fn variable(&self, name: &str) -> Option<&'a str> {
        self.ctx.var(name)?.to_str()
    }

    /// Whether home has the directory where programs on macOS keep their files.
    pub(crate) fn has_library(&self) -> bool {
        let look = || {
            self.ctx
                .home()
                .is_some_and(|it| it.join("Library").is_dir())
        };
        *self.has_library.get_or_init(look)
    }

    pub(crate) fn path_of(&self, place: &Place) -> Option<PathBuf> {
        let mut path = match place.anchor {
            Anchor::Absolute => return Some(place.path.clone().into()),
            Anchor::Home => self.ctx.home()?.to_owned(),
            xdg => self.ctx.xdg(xdg)?,
        };
        if place.path != "." {
            path.push(&place.path);
        }
        Some(path)
    }

    /// Reads a leading `~` as a shell would.
    pub(crate) fn expanded(&self, path: &str) -> PathBuf {
        match path.strip_prefix("~/").zip(self.ctx.home()) {
            Some((rest, home)) => home.join(rest),
            None => path.into(),
        }
    }

    pub(crate) fn project_root(&self) -> &Path {
        self.root.get_or_init(|| project_root(self.ctx))
    }

    /// The working directory and those above it, as far as the project's root.
    pub(crate) fn project_directories(&self) -> impl Iterator<Item = &Path> {
        let (cwd, root) = (self.ctx.cwd(), self.project_root());
        cwd.ancestors()
            .take_while(move |it| *it == cwd || it.starts_with(root))
    }

    pub(crate) fn project_has(&self, name: &str) -> bool {
        self.project_directories().any(|it| it.join(name).exists())
    }

    pub(crate) fn search_path(&self) -> impl Iterator<Item = PathBuf> {
        env::split_paths(self.ctx.var("PATH").unwrap_or_default()).filter(|it| it.is_absolute())
    }

    pub(crate) fn has_program(&self, name: &str) -> bool {
        self.search_path().any(|it| it.join(name).exists())
    }

    /// Whether `path`, or any name on the way to it, is in the project.
    pub(crate) fn project_controls(&self, path: &Path) -> bool {
        self.project().is_some_and(|it| it.controls(path))
    }

    pub(crate) fn is_in_project(&self, real: &Path) -> bool {
        self.project().is_some_and(|it| it.holds(real))
    }

    /// Whether it is an XDG directory that lies in the project, or is reached through a link there.
    pub(crate) fn project_holds_anchor(&self, anchor: Anchor) -> bool {
        let look = || {
            let directory = self.ctx.xdg(anchor)?;
            // Most accounts keep them in the usual places, and that is seen without the disk.
            let usual = FreezeCtx::new(self.ctx.cwd(), [("HOME", self.ctx.home()?)]).xdg(anchor)?;
            if directory == usual && !directory.starts_with(self.project_root()) {
                return None;
            }
            let frozen = self.ctx.frozen(&Place::new(anchor, "."))?;
            let links = frozen.links().iter().map(|it| it.path.as_path());
            links
                .chain([frozen.real()])
                .find(|it| self.is_in_project(it))?;
            Some(())
        };
        let mut known = self.anchors_in_project.borrow_mut();
        *known.entry(anchor).or_insert_with(|| look().is_some())
    }

    fn project(&self) -> Option<&Project> {
        self.project
            .get_or_init(|| Project::around(self.ctx))
            .as_ref()
    }

    pub(crate) fn holds_home(&self, directory: &Path) -> bool {
        self.ctx.clone().with_cwd(directory).cwd_holds_home()
    }

    /// The contents of a regular file of at most 1 MiB.
    pub(crate) fn bytes(&self, file: &Path) -> Option<Vec<u8>> {
        let file = Some(file).filter(|it| it.is_absolute())?;
        self.guard.small_file(file, MAX_FILE_BYTES)
    }

    pub(crate) fn text(&self, file: &Path) -> Option<String> {
        Some(encoding_rs::UTF_8.decode(&self.bytes(file)?).0.into_owned())
    }

    /// What is in a directory, sorted. It is empty for anything else.
    pub(crate) fn members(&self, directory: &Path) -> Vec<PathBuf> {
        let names = directory.is_dir().then(|| self.guard.list(directory).ok());
        let names = names.flatten().into_iter().flatten();
        names.map(|name| directory.join(name)).collect()
    }
}
