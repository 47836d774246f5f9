//! Freezing: turning places and selectors into real paths, once, behind the guards that keep the
//! environment and the working tree from widening a grant.

mod ctx;
mod selectors;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use ctx::DEFAULT_PATH;
pub use ctx::FreezeCtx;

use crate::complaint::Complaint;
use crate::entry::{List, Reach, Target, Triggers};
use crate::floor::around_home;
use crate::git::{Repository, project_root};
use crate::path::windows::WindowsPath;
use crate::path::{FrozenPath, Node, Resolver, within};
use crate::payload::{self, Platform};
use crate::place::{Anchor, Place};
use crate::selector::Selector;
use crate::text::escaped;
use crate::triggers::Project;
use crate::warning::Warning;

/// The freezing of one record. Its entries share one look at the disk.
pub(crate) struct Freezer<'a> {
    ctx: &'a FreezeCtx,
    disk: Resolver,
    repository: Option<Repository>,
    search: Option<Arc<[PathBuf]>>,
    warnings: Vec<Warning>,
}

impl FreezeCtx {
    /// What an allowance of `place` would freeze to, unless it is dead or refused.
    #[doc(hidden)]
    pub fn frozen(&self, place: &Place) -> Option<FrozenPath> {
        let frozen = Freezer::new(self).place(List::Read, place).ok()?;
        frozen.map(|(path, _)| path)
    }
}

/// A repository can carry links that make one short entry cost megabytes at each look.
const MOST_DETOUR_BYTES: usize = 16 << 20;

impl<'a> Freezer<'a> {
    pub(crate) fn new(ctx: &'a FreezeCtx) -> Self {
        Self {
            ctx,
            disk: Resolver::default(),
            repository: None,
            search: None,
            warnings: Vec::new(),
        }
    }

    pub(crate) fn into_warnings(self) -> Vec<Warning> {
        self.warnings
    }

    /// What `target` stands for as a member of `list`.
    pub(crate) fn reach(&mut self, list: List, target: &Target) -> Result<Reach, Complaint> {
        let place = match target {
            Target::Name(name) => {
                payload::bare_name(name)?;
                let search = self
                    .search
                    .get_or_insert_with(|| self.ctx.search_path().into());
                return Ok(Reach::Named {
                    name: name.clone(),
                    search: search.clone(),
                });
            }
            Target::Selector(Selector::Scratch) => return Ok(Reach::Scratch),
            Target::Selector(selector) => return Ok(Reach::Trees(self.selector(list, *selector))),
            Target::Matching { under, .. } => {
                let under = self.place(list, under)?;
                return Ok(under.map_or(Reach::Trees(Vec::new()), |(path, _)| Reach::Under(path)));
            }
            Target::Triggers(triggers) => return self.project(list, triggers),
            Target::Place(place) | Target::Dir(place) => place,
        };
        let one_program = matches!(
            (list, target),
            (List::AllowExec | List::DenyExec, Target::Place(_))
        );
        match self.place(list, place)? {
            None => Ok(Reach::Trees(Vec::new())),
            Some((_, Node::Directory)) if one_program => Err(Complaint::new(
                "a place in an exec list is one program, and this is a directory",
                format!("did you mean `dir {place}?"),
            )),
            Some((path, _)) if one_program => Ok(Reach::Program(path)),
            Some((path, _)) => Ok(Reach::Trees(self.without_home(list, place, path))),
        }
    }

    /// A built-in base names `/usr` and `/opt` for the programs in them.
    fn without_home(&mut self, list: List, place: &Place, path: FrozenPath) -> Vec<FrozenPath> {
        let is_for_programs = self.ctx.is_built_in()
            && matches!(list, List::Read | List::AllowExec)
            && place.anchor == Anchor::Absolute;
        let parts =
            is_for_programs.then(|| around_home(path.real(), self.ctx.home(), &mut self.disk));
        let Some(parts) = parts.flatten() else {
            return vec![path];
        };
        let frozen = parts
            .iter()
            .filter_map(|part| FrozenPath::from_surface(part, &mut self.disk).ok());
        frozen.map(|(path, _)| path).collect()
    }

    fn project(&mut self, list: List, triggers: &Triggers) -> Result<Reach, Complaint> {
        let Some((under, _)) = self.place(list, &triggers.under)? else {
            return Ok(Reach::Trees(Vec::new()));
        };
        let mut caches = Vec::new();
        for cache in &triggers.caches {
            caches.extend(
                self.place(list, cache)?
                    .map(|(path, _)| path.real().to_owned()),
            );
        }
        let names = [&*triggers.held, &triggers.announced];
        let (project, fixed) =
            Project::freeze(under.real(), names, caches, self.ctx, &mut self.disk);
        let fixed = fixed
            .iter()
            .filter_map(|path| FrozenPath::from_surface(path, &mut self.disk).ok());
        Ok(Reach::Project {
            fixed: fixed.map(|(path, _)| path).collect(),
            project: Arc::new(project),
            under,
        })
    }

    /// `None` for a place that names nothing on this host.
    fn place(
        &mut self,
        list: List,
        place: &Place,
    ) -> Result<Option<(FrozenPath, Node)>, Complaint> {
        let Some(spelled) = self.spelled(place)? else {
            return Ok(None);
        };
        let (path, node) = FrozenPath::from_surface(&spelled, &mut self.disk).map_err(|real| {
            let message = format!("it leads to {}, which is not Unicode", escaped(real));
            Complaint::new(message, "rename that, or grant a directory above it")
        })?;
        if self.disk.detour_bytes() > MOST_DETOUR_BYTES {
            return Err(Complaint::new(
                "the links that this grant's entries lead through pass the limit of 16 MiB of text",
                "name the places where the links lead",
            ));
        }
        match self.escape(place, &path)? {
            Some(escape) if !self.ctx.is_built_in() => return Err(escape),
            Some(escape) if !list.excludes() => {
                let text = format!("{} is dropped: {}", list.holding(place), escape.message);
                self.warnings.push(Warning::routine(text));
                return Ok(None);
            }
            _ => {}
        }
        if matches!(place.anchor, Anchor::Cwd | Anchor::Project)
            && !list.excludes()
            && !path.links().is_empty()
        {
            self.warn_if_it_leaves_anchor(list, place, &path)?;
        }
        Ok(Some((path, node)))
    }

    fn spelled(&mut self, place: &Place) -> Result<Option<PathBuf>, Complaint> {
        let Place { anchor, path } = place;
        if *anchor == Anchor::Absolute {
            return Ok(payload::absolute(path, Platform::HOST)?.map(PathBuf::from));
        }
        payload::subpath(*anchor, path)?;
        let spelled = self.anchor(*anchor)?.join(path);
        if Platform::HOST == Platform::Windows {
            let plain = WindowsPath::parse(&spelled.to_string_lossy());
            let plain = plain.map_err(|fault| payload::not_a_windows_file(&fault))?;
            return Ok(Some(plain.to_string().into()));
        }
        Ok(Some(spelled))
    }

    fn anchor(&mut self, anchor: Anchor) -> Result<PathBuf, Complaint> {
        match anchor {
            Anchor::Cwd => self.cwd(),
            Anchor::Project => self.cwd().map(|_| project_root(self.ctx)),
            Anchor::Tempdir => self.ctx.tempdir().map(Path::to_owned),
            Anchor::Gitdir => Ok(self.repository()?.gitdir.clone()),
            Anchor::Gitcommon => Ok(self.repository()?.common.clone()),
            // The escape guard is stated in home's terms, so an XDG variable cannot stand in for it.
            home_or_xdg => {
                let home = self.ctx.bound_home()?;
                Ok(self.ctx.xdg(home_or_xdg).unwrap_or_else(|| home.to_owned()))
            }
        }
    }

    fn cwd(&mut self) -> Result<PathBuf, Complaint> {
        let cwd = self.ctx.cwd();
        if cwd.is_absolute() {
            return Ok(self.disk.real(cwd));
        }
        let message = format!(
            "the working directory is the relative path {}",
            escaped(cwd)
        );
        Err(Complaint::new(
            message,
            "freeze the grant in an absolute one",
        ))
    }

    fn repository(&mut self) -> Result<&Repository, Complaint> {
        let repository = match self.repository.take() {
            Some(known) => known,
            None => Repository::for_anchors(&self.cwd()?, self.ctx, &mut self.disk)?,
        };
        Ok(self.repository.insert(repository))
    }

    /// What to say of an XDG place whose real path is outside home.
    fn escape(&mut self, place: &Place, path: &FrozenPath) -> Result<Option<Complaint>, Complaint> {
        let Some((variable, _)) = place.anchor.xdg() else {
            return Ok(None);
        };
        let home = self.disk.real(self.ctx.bound_home()?);
        if within(&home, path.real()) {
            return Ok(None);
        }
        let cause = match self.ctx.absolute_var(variable) {
            Some(value) => format!("{variable} is {}", escaped(value)),
            None => format!("{variable} is not set"),
        };
        let (real, home) = (path.real(), escaped(home));
        let meant = Place::new(Anchor::Absolute, real.to_string_lossy());
        Ok(Some(Complaint::new(
            format!(
                "it leads to {}, outside the home directory {home} ({cause})",
                escaped(real)
            ),
            format!("keep it inside home, or write {meant} if that is what you mean"),
        )))
    }

    fn warn_if_it_leaves_anchor(
        &mut self,
        list: List,
        place: &Place,
        path: &FrozenPath,
    ) -> Result<(), Complaint> {
        let start = self.anchor(place.anchor)?;
        let name = match place.anchor {
            Anchor::Project => "project",
            _ => "working directory",
        };
        if within(&start, path.surface()) && !within(&start, path.real()) {
            self.warnings.push(Warning::new(format!(
                "{} leaves the {name} through a link, and grants {}",
                list.holding(place),
                escaped(path.real())
            )));
        }
        Ok(())
    }
}
