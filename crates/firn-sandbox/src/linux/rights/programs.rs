//! Landlock's rules for running programs.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use firn_grant::internal::enforcer::{Access, Allowance, Excluded, Projection};
use landlock::AccessFs;
use rustix::fs::FileType;
use rustix::io::Errno;

use super::abi::Rights;
use super::ruleset::Builder;
use crate::linux::failure::{Context, Failure};
use crate::linux::paths::{
    Identity, is_out_of_reach, kind_of, pin, pin_allowance, pin_if_there, pin_nearest,
};
use crate::linux::plan::{Plan, ProgramRule, Source, writable_place};
use crate::linux::spares::Spares;
use crate::running::runs_everywhere;

/// How many entries of a denied directory are searched for a program before one is assumed.
const SEARCH_LIMIT: usize = 1000;

/// Returns the rules that also let files be read. It is `None` if the keeper would not notice when
/// the object of one is moved, or if none does.
pub(super) fn allow(
    rules: &mut Builder,
    plan: &Plan,
    root: BorrowedFd<'_>,
    spares: &Spares,
) -> Result<Option<Vec<ProgramRule>>, Failure> {
    let projection = plan.projection();
    let mut running = RunRules {
        rules,
        root,
        projection,
        spares,
        holes: None,
        ruled: plan.layout().is_none().then(Vec::new),
        may_be_shown_later: plan.has_namespaces() && plan.may_gain_files(),
    };
    if plan.layout().is_none() {
        running.holes = Some(holes(projection));
    }
    for allowance in projection.allowances(Access::Run) {
        running.allow(allowance)?;
    }
    if projection.scratch_runs() || runs_everywhere(projection) {
        for scratch in scratches(plan)
            .into_iter()
            .chain(projection.session_scratch())
        {
            running.allow_tree(scratch)?;
        }
    }
    Ok(running.ruled)
}

fn scratches(plan: &Plan) -> Vec<&Path> {
    let Some(layout) = plan.layout() else {
        return plan.own_directories().collect();
    };
    let own = layout.mounts().filter(|(path, mount)| {
        mount.source == Source::Scratch && !layout.shelters_allowance(path)
    });
    own.map(|(path, _)| path).collect()
}

struct RunRules<'a> {
    rules: &'a mut Builder,
    root: BorrowedFd<'a>,
    projection: &'a Projection,
    spares: &'a Spares,
    /// On the host's own tree, where no mount hides anything: what the rules must go around.
    holes: Option<Vec<&'a Path>>,
    ruled: Option<Vec<ProgramRule>>,
    /// Whether an approval can mount what the view lacks now.
    may_be_shown_later: bool,
}

impl RunRules<'_> {
    fn allow(&mut self, allowance: &Allowance) -> Result<(), Failure> {
        let path = allowance.path();
        let object = pin_allowance(self.root, path)?;
        // The rule stays with the host's object, and gives nothing while that is out of sight.
        if self.may_be_shown_later
            && !self.projection.allows(Access::Read, path)
            && let Ok(hidden) = pin(path)
            && (allowance.is_tree() || kind_of(&hidden) != Ok(FileType::Directory))
        {
            self.rules.allow(hidden, AccessFs::Execute)?;
        }
        if let Some(place) = writable_place(self.projection, path) {
            return match pin_nearest(self.root, place)? {
                Some((nearest, _))
                    if self.holes.is_none() || self.projection.permits(Access::Read, nearest) =>
                {
                    self.allow_tree(nearest)
                }
                _ => self.allow_absent(place),
            };
        }
        let is_directory = |object| kind_of(object) == Ok(FileType::Directory);
        if !allowance.is_tree() && object.is_none_or(is_directory) {
            return Ok(());
        }
        if self.holes.is_none() || self.projection.permits(Access::Read, path) {
            return self.allow_tree(path);
        }
        // Running needs reading, so only the readable parts of it get a rule.
        let readable = self
            .projection
            .allowances(Access::Read)
            .iter()
            .map(Allowance::path);
        readable
            .filter(|place| place.starts_with(path))
            .try_for_each(|place| self.allow_tree(place))
    }

    fn allow_tree(&mut self, path: &Path) -> Result<(), Failure> {
        let holes = self.holes.as_deref().unwrap_or_default();
        if holes.iter().any(|hole| path.starts_with(hole)) {
            return Ok(());
        }
        if holes.iter().any(|hole| hole.starts_with(path)) {
            // The keeper watches only the names that a policy gives.
            self.ruled = None;
            return children(path, usize::MAX)
                .on("list", path)?
                .iter()
                .try_for_each(|child| self.allow_tree(child));
        }
        let rights: Rights = match self.holes {
            Some(_) => AccessFs::Execute | AccessFs::ReadFile,
            None => AccessFs::Execute.into(),
        };
        match pin_if_there(self.root, path)? {
            Some(object) => self.allow_object((path, None), object, rights),
            None => self.allow_absent(path),
        }
    }

    fn allow_object(
        &mut self,
        (path, spare): (&Path, Option<PathBuf>),
        object: impl AsFd,
        rights: Rights,
    ) -> Result<(), Failure> {
        if let Some(ruled) = &mut self.ruled {
            let (path, object) = (path.into(), Identity::of_fd(&object).on("open", path)?);
            ruled.push(ProgramRule {
                path,
                object,
                spare,
            });
        }
        self.rules.allow(object, rights)
    }

    /// A rule follows its object, so it goes on the directory that `mkdir` will put there.
    fn allow_absent(&mut self, path: &Path) -> Result<(), Failure> {
        let is_place = self.holes.is_some() && writable_place(self.projection, path) == Some(path);
        match is_place.then(|| self.spares.prepare(path)).flatten() {
            Some((spare, object)) => {
                let rights = AccessFs::Execute | AccessFs::ReadFile;
                self.allow_object((path, Some(spare)), object, rights)
            }
            None => Ok(()),
        }
    }
}

/// Going around an object keeps programs in new directories beside it from running, so that is
/// done only for what could run itself.
fn holes(projection: &Projection) -> Vec<&Path> {
    let allowances = projection.allowances(Access::Run);
    let is_reached = |path: &Path| {
        let mut places = allowances.iter().map(|allowance| {
            writable_place(projection, allowance.path()).unwrap_or(allowance.path())
        });
        places.any(|place| path.starts_with(place) || place.starts_with(path))
    };
    let excluded = projection
        .exclusions()
        .iter()
        .filter(|exclusion| match exclusion.kind() {
            Excluded::Run => exclusion.real().exists(),
            Excluded::Deny => is_reached(exclusion.real()) && may_hold_program(exclusion.real()),
            Excluded::Readonly => false,
        });
    excluded.map(|exclusion| exclusion.real()).collect()
}

fn may_hold_program(denied: &Path) -> bool {
    let mut unseen = vec![denied.to_owned()];
    for _ in 0..SEARCH_LIMIT {
        let Some(path) = unseen.pop() else {
            return false;
        };
        match path.symlink_metadata() {
            Ok(found) if found.is_dir() => match children(&path, SEARCH_LIMIT) {
                Ok(children) => unseen.extend(children),
                Err(_) => return true,
            },
            Ok(found) if found.is_file() && found.mode() & 0o111 != 0 => return true,
            _ => {}
        }
    }
    true
}

/// Empty for what cannot be listed, unless that is for want of descriptors or memory.
fn children(directory: &Path, most: usize) -> io::Result<Vec<PathBuf>> {
    match directory.read_dir() {
        Ok(entries) => Ok(entries
            .flatten()
            .map(|entry| entry.path())
            .take(most)
            .collect()),
        Err(error) if Errno::from_io_error(&error).is_some_and(is_out_of_reach) => Ok(Vec::new()),
        Err(error) => Err(error),
    }
}
