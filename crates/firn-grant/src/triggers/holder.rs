//! The holder's face to whatever makes the changes.

use std::path::Path;

use super::closing::{self, Closing};
use super::memory::Memory;
use super::notice::{Cause, Notice};
use super::role::{GitFile, Role, Scene};
use super::ruling::{Accepted, Arrival, Author, Change, Ruling};
use super::scene::Surroundings;
use super::sites::Sites;
use super::{changes, commonplace, contents, new_repository};
use crate::path::Found;

/// Rules on the changes of one run.
#[derive(Default)]
pub struct Holder {
    sites: Sites,
    memory: Memory,
}

impl Holder {
    /// `author` is asked only where it matters. A refusal is kept for [`Self::close`] too.
    pub fn rule(
        &mut self,
        around: Surroundings<'_>,
        change: Change<'_>,
        author: &dyn Fn() -> Author,
    ) -> Result<Ruling, Notice> {
        let (scene, memory) = self.parts(around);
        let ruling = changes::rule(scene, memory, change, author);
        ruling.inspect_err(|notice| self.refuse(around, notice.clone(), author()))
    }

    /// Whether a change may proceed, and need not wait for others of which this is true. If not, it
    /// must be given to [`Self::rule`].
    pub fn admits_as_commonplace(&mut self, around: Surroundings<'_>, change: Change<'_>) -> bool {
        let (scene, memory) = self.parts(around);
        commonplace::admits(scene, memory, change)
    }

    /// Rules on bytes for a name whose change was [`Ruling::ByContents`]. More may follow them, so a
    /// refusal counts only once it is given to [`Self::refuse`].
    pub fn rule_on_contents(
        &mut self,
        around: Surroundings<'_>,
        path: &Path,
        bytes: &[u8],
        arrival: Arrival,
    ) -> Result<Accepted, Notice> {
        let (scene, memory) = self.parts(around);
        let role = scene.role(memory, path)?;
        let accepted = contents::rule(scene, memory, (path, &role), bytes, arrival)?;
        match accepted {
            // git began from the file that its user meant to remove.
            Accepted::Same if arrival == Arrival::FromLock => {}
            Accepted::Same => memory.notices.settle(path),
            Accepted::New(_) if matches!(role, Role::Git(GitFile::Index, _)) => {}
            Accepted::New(_) => self.sites.forget(Path::new("/")),
        }
        for name in path.ancestors() {
            self.memory.seemingly_removed.remove(name);
        }
        Ok(accepted)
    }

    pub fn refuse(&mut self, around: Surroundings<'_>, notice: Notice, author: Author) {
        let has_dot_git = |tree: &&Path| around.files.find(&tree.join(".git")) != Found::Missing;
        let tree = || notice.path().ancestors().skip(1).find(has_dot_git);
        let stale = (author == Author::Git && notice.concerns_work_tree()).then(tree);
        let stale = stale
            .flatten()
            .map(|tree| Notice::new(notice.path(), Cause::Stale(tree.into())));
        self.memory.notices.add(stale.unwrap_or(notice), author);
    }

    pub fn has_news_for_git(&self) -> bool {
        self.memory.notices.has_any_for_git()
    }

    /// What the git that has just made a change is to be told.
    pub fn take_for_git(&mut self) -> Vec<Notice> {
        self.memory.notices.take_for_git()
    }

    /// What is to be done and said now that no command is running.
    pub fn close(&mut self, around: Surroundings<'_>) -> Closing {
        self.sites = Sites::default();
        let (scene, memory) = self.parts(around);
        closing::close(scene, memory)
    }

    /// Whether `real` may not simply be written, by a writer who shows nobody the bytes.
    pub(crate) fn holds(&mut self, around: Surroundings<'_>, real: &Path) -> bool {
        let (scene, memory) = self.parts(around);
        let is_held = |role: Role| match role {
            Role::DotGit | Role::Git(GitFile::Directory, _)
                if around.files.find(real) == Found::Directory =>
            {
                matches!(role, Role::Git(..))
            }
            Role::Git(GitFile::Sequence(_), _) => true,
            _ if role.takes_any_sound_file() => false,
            role => role.is_judged(),
        };
        scene.role(memory, real).map_or(true, is_held)
            || !matches!(new_repository::completed_by(around, real), Ok(None))
    }

    /// For such a writer, who is about to write it. Whether that may go unjudged.
    #[cfg(unix)]
    pub(crate) fn admits_write(&mut self, around: Surroundings<'_>, real: &Path) -> bool {
        let (scene, memory) = self.parts(around);
        memory.news.note(around, real);
        scene
            .role(memory, real)
            .is_ok_and(|it| !it.takes_any_sound_file())
    }

    fn parts<'a>(&'a mut self, around: Surroundings<'a>) -> (Scene<'a>, &'a mut Memory) {
        self.sites.expire();
        self.memory.forget_finished_sequence(around);
        let sites = &self.sites;
        (Scene { around, sites }, &mut self.memory)
    }
}
