//! Taking back one log: a run's, which is an undo, or an undo's, which is a redo.
//!
//! The tree may have been arranged by a hostile program, so every path is walked without links.

mod directories;
mod displace;
mod editor;
mod obstacles;
mod plan;
mod restore;
mod sharing;

use std::io;
use std::path::{Path, PathBuf};

use crate::error::{Context, Error};
use crate::history::History;
use crate::log::Subject;
use crate::record::Record;
use crate::spot::Spot;
use crate::survey::{Standing, Survey};

use self::editor::Editor;
use self::plan::{Plan, chosen};

#[derive(Default)]
pub struct Request {
    /// Real paths, each with all that lies beneath it. None means everything.
    pub paths: Vec<PathBuf>,
    /// Whether to displace what other programs have changed.
    pub force: bool,
}

#[derive(Default)]
pub struct Report {
    /// How many paths were changed.
    pub restored: usize,
    /// A directory stands for what lies in it.
    pub left: Vec<(PathBuf, Left)>,
    /// Those that were restored although another program may have changed them.
    pub doubted: Vec<PathBuf>,
    /// Those that are back with what another program wrote to the file after it lost that name.
    pub outdated: Vec<PathBuf>,
    /// Those that held another program's work, and the directory that has copies of that.
    pub displaced: Option<(Vec<PathBuf>, PathBuf)>,
    /// Whether the log stopped before its end, as after a kill.
    pub was_cut_short: bool,
}

/// Why a path was not put back.
#[derive(Debug)]
pub enum Left {
    /// Another program has changed it.
    Changed,
    /// It is a directory that was to go, and another program has put this in it.
    Holds(PathBuf),
    /// Another program has removed or replaced its directory.
    Homeless,
    /// It is a git directory, in which this path is in the way.
    Git(PathBuf),
    /// It is a git directory whose refs git has packed since, so that they cannot go back.
    Repacked,
    /// It was moved from this path, to which it cannot go back.
    Stranded(PathBuf),
    /// Its old contents were never copied, and another program has written to the file itself.
    ContentsChanged,
    /// The same, and the file has gone.
    ContentsGone,
    Failed(io::Error),
}

impl Left {
    /// `shown` spells a path for the reader.
    pub fn reason(&self, shown: impl Fn(&Path) -> String) -> String {
        match self {
            Self::Changed => "something else has changed it".into(),
            Self::Holds(path) => format!("something else has put {} in it", shown(path)),
            Self::Homeless => "something else has removed or replaced its directory".into(),
            Self::Git(path) => format!(
                "a git directory is restored whole or not at all, and something else has changed {}",
                shown(path)
            ),
            Self::Repacked => "git has packed its refs since, as `git gc` does, so they cannot go back; use `git reflog`".into(),
            Self::Stranded(path) => format!("it came from {}, which was left", shown(path)),
            Self::ContentsChanged => {
                "firn kept the file itself and no copy, and something else has since written to it"
                    .into()
            }
            Self::ContentsGone => {
                "firn kept no copy, as the run only moved it or changed its mode, and it has gone since"
                    .into()
            }
            Self::Failed(error) => error.to_string(),
        }
    }

    pub fn yields_to_force(&self) -> bool {
        !matches!(
            self,
            Self::Repacked | Self::ContentsChanged | Self::ContentsGone | Self::Failed(_)
        )
    }
}

pub(crate) fn revert(
    record: &Record,
    number: u32,
    request: &Request,
) -> Result<Option<Report>, Error> {
    let history = History::of(record, number)?;
    let (ledger, vault) = (&history.log.ledger, &record.vault);
    let survey = Survey {
        history: &history,
        vault,
    };
    let project = &record.about.project;
    if ledger
        .id_of(project)
        .is_none_or(|it| ledger.is_untouched(it))
    {
        project.metadata().to("find the project", project)?;
    }
    let chosen = chosen(survey, &record.about, request);
    let is_due = |name: &_| {
        let standing = survey.standing(*name, &Spot::find(ledger.path(*name)));
        history.is_interrupted || !matches!(standing, Standing::AsBefore | Standing::NotOurs)
    };
    if !chosen.iter().any(is_due) {
        return Ok(None);
    }
    history.verify(vault)?;
    let subject = match number {
        0 => Subject::Undo,
        undo => Subject::Redo(undo),
    };
    let editor = Editor::start(record, history.last + 1, subject);
    let mut editor = editor.to("write to the record", vault.path())?;
    directories::open_up(survey, &mut editor);
    let plan = Plan::of(survey, record, &editor, &chosen, request.force);
    Ok(Some(restore::carry_out(plan, editor)))
}

/// An undo that was interrupted and the one that finished its work are taken back together.
pub(crate) fn redo(record: &Record, undo: u32, request: &Request) -> Result<Option<Report>, Error> {
    let undos = record.undos()?;
    let mut whole = revert(record, undo, request)?;
    for earlier in (1..undo).rev() {
        let is_undo = undos.iter().any(|(number, _)| *number == earlier);
        if is_undo && History::of(record, earlier)?.log.ledger.has_ended {
            break;
        }
        if is_undo && let Some(part) = revert(record, earlier, request)? {
            whole.get_or_insert_default().absorb(part);
        }
    }
    Ok(whole)
}

impl Report {
    fn absorb(&mut self, other: Self) {
        self.restored += other.restored;
        self.left.extend(other.left);
        self.outdated.extend(other.outdated);
        self.doubted.extend(other.doubted);
        self.displaced = self.displaced.take().or(other.displaced);
        self.was_cut_short |= other.was_cut_short;
    }
}
