//! Reading, undoing and removing a record in the user's store.

use firn_grant::internal::messages::escaped;
use firn_journal::{Changed, Effect, Error, Left, Request, Since, Store};

use super::{Change, ChangeKind, Conflict, Undo};
use crate::ErrorKind;
use crate::error::Cause;

#[derive(Clone)]
pub(super) struct Stored(pub(super) Store);

impl Stored {
    pub(super) fn changes(&self, id: &str) -> Result<Vec<Change>, Cause> {
        let record = self.0.open(id).map_err(with_remedy)?;
        let changes = record.changes().map_err(with_remedy)?;
        Ok(changes.list(|_| true).iter().filter_map(change).collect())
    }

    pub(super) fn undo(&self, id: &str) -> Result<Undo, Cause> {
        let report = self.0.open(id).and_then(|it| it.undo(&Request::default()));
        let report = report.map_err(with_remedy)?.unwrap_or_default();
        let conflict = |(path, why): (_, Left)| Conflict {
            path,
            reason: why.reason(|other| escaped(other)),
        };
        Ok(Undo {
            restored: report.restored,
            conflicts: report.left.into_iter().map(conflict).collect(),
            doubtful: [report.doubted, report.outdated].concat(),
        })
    }

    pub(super) fn forget(&self, id: &str) -> Result<(), Cause> {
        self.0.forget(id).map_err(with_remedy)
    }
}

fn change(changed: &Changed<'_>) -> Option<Change> {
    let kind = match (changed.effect, changed.since) {
        (Effect::Touched, _) | (_, Since::Undone | Since::RevertedByOthers) => return None,
        (Effect::Created, _) => ChangeKind::Created,
        (Effect::Modified, _) => ChangeKind::Modified,
        (Effect::Deleted, _) => ChangeKind::Deleted,
    };
    Some(Change {
        path: changed.path.into(),
        kind,
        program: changed.program.map(Into::into),
    })
}

fn with_remedy(error: Error) -> Cause {
    let remedy = match &error {
        Error::Io { .. } => {
            "check that the record has not been forgotten, and that its project is still there"
        }
        Error::Damaged { .. } => "it was left as it is, and `Record::forget` removes it",
        Error::Newer { .. } => "it was left as it is, for that firn to use",
        Error::Live(_) => "wait for its command first",
        Error::Busy(_) => "try again when that has finished",
    };
    ErrorKind::Record.because(format_args!("{error}; {remedy}"))
}
