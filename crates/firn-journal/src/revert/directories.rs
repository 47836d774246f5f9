//! Directories, which are opened up first and get their modes and times last.

use std::io;
use std::path::{Path, PathBuf};

use firn_grant::internal::enforcer::tree_order;
use foldhash::HashMap;
use rustix::fs::Access;

use super::editor::Editor;
use super::plan::{Fate, Plan};
use crate::spot::Spot;
use crate::state::{Shape, State};
use crate::survey::Survey;

/// The run may have closed a directory to its owner, which hides what is in it.
pub(super) fn open_up(survey: Survey<'_>, editor: &mut Editor<'_>) {
    let ledger = &survey.history.log.ledger;
    let may_be_directory = |name: &_| {
        let stamp = ledger
            .name(*name)
            .holds
            .and_then(|it| ledger.object(it).stamp);
        ledger.name(*name).is_moving
            || ledger
                .before(*name)
                .is_some_and(|(_, it)| it.is_directory())
            || (ledger.name(*name).holds.is_some()
                && stamp.is_none_or(|it| it.shape == Shape::Directory))
    };
    let names = ledger.names().filter(may_be_directory);
    let mut paths: Vec<_> = names.map(|name| ledger.path(name)).collect();
    paths.sort_by(|a, b| tree_order(a, b));
    for path in paths {
        // What stays closed is reported with each path in it.
        let _ = editor.open_up(path, Access::READ_OK | Access::EXEC_OK);
    }
}

/// Makes each directory as it was before the run, or else as this undo found it. Gives the
/// failures.
pub(super) fn close_up(plan: &Plan<'_>, editor: &mut Editor<'_>) -> Vec<(PathBuf, io::Error)> {
    let (ledger, own) = (plan.ledger(), editor.ledger());
    let as_found = own
        .names()
        .filter_map(|it| Some((own.path(it), own.before(it)?.1)));
    let disturbed = plan.survey.history.disturbed.iter();
    let restored = plan.chosen.iter().filter_map(|&name| {
        let is_restored = !matches!(plan.item(name).fate, Fate::Ignore | Fate::Leave(_));
        Some((
            ledger.path(name),
            ledger.before(name).filter(|_| is_restored)?.1,
        ))
    });
    let models = as_found
        .chain(disturbed.map(|(path, state)| (&**path, state)))
        .chain(restored);
    let models: HashMap<&Path, &State> = models.filter(|(_, it)| it.is_directory()).collect();
    let mut models: Vec<_> = (models.into_iter())
        .map(|(path, model)| (path.to_owned(), model.clone()))
        .collect();
    models.sort_by(|(a, _), (b, _)| tree_order(b, a));
    let mut close = |path: &Path, model: &State| match Spot::find(path)? {
        Some((_, found)) if found.is_directory() => match editor.mend(path, model, None) {
            // Only its owner may set its time, which is all that differs.
            Err(_) if model.is_described_as(&found) => Ok(()),
            mended => mended,
        },
        _ => Ok(()),
    };
    let failure =
        |(path, model): (PathBuf, State)| Some((path.clone(), close(&path, &model).err()?));
    models.into_iter().filter_map(failure).collect()
}
