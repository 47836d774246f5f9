//! Following what a policy excludes when the host moves it, as an editor does to make a backup.

use std::collections::HashSet;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use firn_grant::internal::enforcer::{Access, Excluded, Projection};
use rustix::fs::fstat;

use super::paths::{Identity, path_of, pin_under};

/// An object that keeps its identity when its path changes.
struct Mark {
    object: OwnedFd,
    identity: Identity,
    /// Where it was when it was marked.
    path: PathBuf,
    purpose: Purpose,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Purpose {
    /// It is denied, or this relative path beneath it is.
    Denies(PathBuf),
    /// Patterns or triggers keep what lies beneath it from this access, by its path.
    Restricts(Access),
}

pub(super) struct Marks {
    host_root: OwnedFd,
    marks: Vec<Mark>,
    marked: HashSet<(Identity, Purpose)>,
}

impl Marks {
    pub(super) fn new(host_root: OwnedFd) -> Self {
        Self {
            host_root,
            marks: Vec::new(),
            marked: HashSet::new(),
        }
    }

    /// Marks what is excluded now, where another name beside it could be used.
    pub(super) fn renew(&mut self, projection: &Projection, new_names: &[PathBuf]) {
        self.marks
            .retain(|mark| fstat(&mark.object).is_ok_and(|it| it.st_nlink > 0));
        let marked = self
            .marks
            .iter()
            .map(|it| (it.identity, it.purpose.clone()));
        self.marked = marked.collect();
        let denied = projection
            .exclusions()
            .iter()
            .filter(|it| it.kind() == Excluded::Deny);
        for real in denied.map(|it| it.real()) {
            let Some(parent) = real.parent() else {
                continue;
            };
            if projection.allows(Access::Read, parent) || new_names.iter().any(|it| it == real) {
                self.mark(real, Purpose::Denies(PathBuf::new()));
                // The nearest directory that there is.
                parent.ancestors().any(|above| {
                    let rest = real.strip_prefix(above).unwrap_or(real);
                    self.mark(above, Purpose::Denies(rest.into()))
                });
            }
        }
        for under in projection.pattern_trees().iter().map(|it| it.under()) {
            let access = if under.kind() == Excluded::Deny {
                Access::Read
            } else {
                Access::Write
            };
            self.mark(under.real(), Purpose::Restricts(access));
        }
        for project in projection.projects() {
            self.mark(project.root(), Purpose::Restricts(Access::Write));
        }
    }

    /// Returns whether anything is there.
    fn mark(&mut self, path: &Path, purpose: Purpose) -> bool {
        let Ok(object) = pin_under(&self.host_root, path) else {
            return false;
        };
        let Ok(identity) = Identity::of_fd(&object) else {
            return false;
        };
        if self.marked.insert((identity, purpose.clone())) {
            self.marks.push(Mark {
                object,
                identity,
                path: path.into(),
                purpose,
            });
        }
        true
    }

    pub(super) fn denied_objects(&self) -> Arc<[Identity]> {
        let denied = self
            .marks
            .iter()
            .filter(|it| it.purpose == Purpose::Denies(PathBuf::new()));
        denied.map(|mark| mark.identity).collect()
    }

    fn moved(&self) -> impl Iterator<Item = (&Mark, PathBuf)> {
        self.marks.iter().filter_map(|mark| {
            let now = path_of(&mark.object).ok().filter(|now| *now != mark.path)?;
            let is_there =
                pin_under(&self.host_root, &now).and_then(Identity::of_fd) == Ok(mark.identity);
            is_there.then_some((mark, now))
        })
    }

    /// Where what was denied is now, if it has moved.
    pub(super) fn new_names(&self) -> Vec<PathBuf> {
        let names = self.moved().filter_map(|(mark, now)| match &mark.purpose {
            Purpose::Denies(rest) => Some(now.join(rest).components().collect()),
            Purpose::Restricts(_) => None,
        });
        names.collect()
    }

    /// A directory whose rules go by its path, and which is still within reach under another.
    pub(super) fn escaped(&self, projection: &Projection) -> Option<PathBuf> {
        let is_within_reach = |(mark, now): &(&Mark, PathBuf)| match mark.purpose {
            Purpose::Restricts(access) => projection.permits(access, now),
            Purpose::Denies(_) => false,
        };
        self.moved()
            .find(is_within_reach)
            .map(|(mark, _)| mark.path.clone())
    }
}
