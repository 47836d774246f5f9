//! Naming paths so that the profile holds on another machine, and for the next version of a tool.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use firn_grant::internal::authoring::{Anchor, List, Place, Target, project_root};
use firn_grant::internal::enforcer::{Access, Projection, within};
use firn_grant::{GrantStack, Origin, Policy};

use crate::Ceiling;
use crate::starter::project_anchor;

/// Directories that one tool owns, whose layout is no business of a profile's.
const UNITS: [&str; 3] = [".git", "node_modules", "__pycache__"];
/// Files that mark such a directory: a virtual environment's, and a build cache's.
const UNIT_MARKS: [&str; 2] = ["pyvenv.cfg", "CACHEDIR.TAG"];

pub(super) struct Vocabulary<'a> {
    pub(super) ceiling: &'a Ceiling,
    /// The built-in base that the ceiling is or builds on, by name.
    pub(super) base: Option<(&'a str, &'a Policy)>,
    pub(super) permitted: Arc<Projection>,
    floor: Arc<Projection>,
    root: PathBuf,
    /// What stands for `root`.
    anchor: Anchor,
    /// The project's own place, whose name differs from one machine to the next.
    own: Option<PathBuf>,
    /// The toolchains, caches and settings that a built-in base names, and its spelling of each.
    known: Vec<(PathBuf, Option<&'a Place>)>,
}

impl<'a> Vocabulary<'a> {
    pub(super) fn new(ceiling: &'a Ceiling, ancestor: Option<&'a Ceiling>) -> Self {
        let model = ancestor.unwrap_or(ceiling);
        let outermost = model.requested_layers().next().map(|layer| &layer.policy);
        let base = model.built_in_base().zip(outermost);
        let floor = GrantStack::root().push(Policy::deny_all(), Origin::default());
        Self {
            permitted: ceiling.stack.projection(),
            floor: floor.projection(),
            root: project_root(&ceiling.ctx),
            anchor: project_anchor(&ceiling.ctx),
            own: ceiling.own_place().map(|it| it.directory().to_owned()),
            known: base.map_or_else(Vec::new, |(_, base)| known_places(base)),
            base,
            ceiling,
        }
    }

    pub(super) fn cwd(&self) -> &Path {
        self.ceiling.ctx.cwd()
    }

    pub(super) fn is_own(&self, path: &Path) -> bool {
        self.own.as_ref().is_some_and(|own| within(own, path))
    }

    /// Whether every profile reads it: the floor's files, and the links that lead to them.
    pub(super) fn is_floor(&self, path: &Path) -> bool {
        let mut links = self.floor.links().iter();
        self.floor.permits(Access::Read, path)
            || links.any(|link| within(&link.path, path))
            || ["/dev", "/proc"].iter().any(|own| path.starts_with(own))
    }

    /// Whether it is the host's temporary directory, in whose place a profile gives a scratch.
    pub(super) fn is_tempdir(&self, directory: &Path) -> bool {
        let named = self.ceiling.ctx.var("TMPDIR").map(Path::new);
        let mut shared = named.into_iter().chain([Path::new("/tmp")]);
        directory != self.cwd() && shared.any(|shared| shared == directory)
    }

    /// Whether every sandbox shows it, on the way to the floor or the working directory.
    pub(super) fn is_skeleton(&self, directory: &Path) -> bool {
        let mut floor = self.floor.allowances(Access::Read).iter();
        within(directory, self.cwd()) || floor.any(|file| within(directory, file.path()))
    }

    /// Whether one entry for `directory` may stand for entries beneath it.
    pub(super) fn can_grant(&self, access: Access, directory: &Path) -> bool {
        !within(directory, self.cwd()) && self.can_name(access, directory)
    }

    /// Whether the ceiling permits it, and it is neither home nor a top directory of the system.
    pub(super) fn can_name(&self, access: Access, directory: &Path) -> bool {
        let is_top = directory.components().count() <= 2;
        let holds_home = self
            .ceiling
            .ctx
            .home()
            .is_some_and(|home| within(directory, home));
        !is_top && !holds_home && self.permitted.permits(access, directory)
    }

    /// The toolchain, cache or package directory that holds `path`, if one does.
    pub(super) fn unit(&self, access: Access, path: &Path) -> Option<PathBuf> {
        let is_unit = |directory: &Path| {
            self.known.iter().any(|(known, _)| known == directory)
                || UNITS.iter().any(|name| directory.ends_with(name))
                || UNIT_MARKS.iter().any(|mark| directory.join(mark).exists())
        };
        let units = path
            .ancestors()
            .filter(|dir| self.can_grant(access, dir) && is_unit(dir));
        units.last().map(Path::to_owned)
    }

    pub(super) fn spell(&self, path: &Path) -> Place {
        let mut known = self.known.iter().filter(|(known, _)| known == path);
        match known.find_map(|(_, place)| {
            place.filter(|p| ![Anchor::Absolute, Anchor::Cwd].contains(&p.anchor))
        }) {
            Some(place) => place.clone(),
            None => self
                .in_project(path)
                .unwrap_or_else(|| self.ceiling.ctx.spell(path)),
        }
    }

    fn in_project(&self, path: &Path) -> Option<Place> {
        let rest = path.strip_prefix(&self.root).ok()?;
        Some(Place::beneath(self.anchor, rest.to_str()?))
    }

    /// The entries of one of the built-in base's lists, if `policy` has them all.
    pub(super) fn inherited(&self, policy: &Policy, list: List) -> Vec<&'a Target> {
        let entries = self.base.into_iter().flat_map(|(_, it)| it.entries(list));
        let own = entries.filter(|(_, added)| added.is_none());
        let targets = Vec::from_iter(own.map(|(entry, _)| entry.target()));
        let has = |target: &&Target| policy.entries(list).any(|(it, _)| it.target() == *target);
        match targets.iter().all(has) {
            true => targets,
            false => Vec::new(),
        }
    }

    /// An entry of the ceiling's, no longer tied to this working directory.
    pub(super) fn respell(&self, target: &Target) -> Target {
        let moved = |place: &Place| {
            let from_root = self.cwd().strip_prefix(&self.root).ok();
            let from_root = from_root.filter(|_| place.anchor == Anchor::Cwd);
            let path = from_root.map(|it| PathBuf::from_iter(it.join(&place.path).components()));
            let path = path.as_deref().and_then(Path::to_str);
            path.map_or(place.clone(), |path| Place::beneath(self.anchor, path))
        };
        target.moved(moved).unwrap_or_else(|| target.clone())
    }
}

fn known_places(base: &Policy) -> Vec<(PathBuf, Option<&Place>)> {
    let lists = [List::Write, List::Read, List::AllowExec];
    let entries = lists.into_iter().flat_map(|list| base.entries(list));
    let own = entries.filter(|(_, added)| added.is_none());
    own.flat_map(|(entry, _)| {
        let frozen = entry.frozen().iter();
        frozen.map(|path| (path.real().to_owned(), entry.target().place()))
    })
    .collect()
}
