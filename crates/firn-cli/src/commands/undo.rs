//! `firn undo` and `firn redo`.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use firn_grant::internal::enforcer::within;
use firn_grant::internal::messages::escaped;
use firn_journal::{Left, Record, Report, Request, Time};

use crate::output;
use crate::records::choice::{Candidate, Records, RunArg, failure};
use crate::records::words::{self, count};
use crate::status::{self, Failure, Outcome};

/// Of each list of paths.
const MOST_NAMED: usize = 50;

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// Restore only these files and directories
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Also overwrite files that you or another program have changed since; firn keeps copies
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    run: RunArg,
}

impl Args {
    fn request(&self, records: &Records, record: &Record) -> Request {
        Request {
            paths: records.real_paths(&record.about, &self.paths),
            force: self.force,
        }
    }

    /// A path that no run changed is more likely a slip than something that has been undone.
    fn check_paths(&self, records: &Records, candidates: &[Candidate]) -> Result<(), Failure> {
        let mut unknown: Vec<_> = self.paths.clone();
        for candidate in candidates {
            if unknown.is_empty() {
                break;
            }
            let record = candidate.record()?;
            let changes = record.changes().map_err(|it| failure(&record.id, &it))?;
            unknown.retain(|path| {
                let real = records.real_paths(&record.about, std::slice::from_ref(path));
                !changes.touch(|changed| real.iter().any(|top| within(top, changed)))
            });
        }
        let advice = "`firn changes` lists what the latest changed";
        let error = |path| format!("no recorded run changed {}; {advice}", escaped(path));
        unknown
            .first()
            .map_or(Ok(()), |path| Err(error(path).into()))
    }
}

pub(crate) fn undo(args: &Args) -> Outcome {
    let records = Records::here()?;
    let candidates = records.chosen(&args.run)?;
    args.check_paths(&records, &candidates)?;
    for candidate in &candidates {
        let record = candidate.record()?;
        let report = record.undo(&args.request(&records, record));
        if let Some(report) = report.map_err(|it| failure(&record.id, &it))? {
            return tell(record, &report, args.force, ["undo", "Undid"]);
        }
    }
    output::print("Nothing is left to undo.\n")?;
    Ok(status::SUCCESS)
}

pub(crate) fn redo(args: &Args) -> Outcome {
    let records = Records::here()?;
    let candidates = records.chosen(&args.run)?;
    args.check_paths(&records, &candidates)?;
    let mut undos = Vec::new();
    for record in candidates.iter().filter_map(|it| it.record.as_ref().ok()) {
        let own = record.undos().map_err(|it| failure(&record.id, &it))?;
        undos.extend(own.into_iter().map(|(number, time)| (time, record, number)));
    }
    undos.sort_by_key(|(time, ..)| Reverse(*time));
    for &(time, record, number) in &undos {
        if args.run.run.is_some() && !args.force {
            check_order(&records, record, time)?;
        }
        let report = record.redo(number, &args.request(&records, record));
        if let Some(report) = report.map_err(|it| failure(&record.id, &it))? {
            return tell(record, &report, args.force, ["redo", "Redid"]);
        }
    }
    candidates.iter().try_for_each(|it| it.record().map(drop))?;
    if undos.is_empty() {
        return Err("there is no undo to take back".to_owned().into());
    }
    output::print("Nothing is left to redo.\n")?;
    Ok(status::SUCCESS)
}

/// A later undo may have removed what this run built on, such as a commit.
fn check_order(records: &Records, record: &Record, undone: Time) -> Result<(), Failure> {
    let all = records.all()?;
    let others = all.iter().filter_map(|it| it.record.as_ref().ok());
    for other in
        others.filter(|it| it.about.project == record.about.project && it.started < record.started)
    {
        let unreadable = |error| failure(&other.id, &error);
        for (number, time) in other.undos().map_err(unreadable)? {
            if time > undone && !other.is_redone(number).map_err(unreadable)? {
                let advice = "`firn redo` takes that back first, and --force does without";
                return Err(format!(
                    "the earlier {} has been undone too; {advice}",
                    words::run(other)
                )
                .into());
            }
        }
    }
    Ok(())
}

fn tell(record: &Record, report: &Report, is_forced: bool, [verb, past]: [&str; 2]) -> Outcome {
    let shown = |path: &Path| words::path(&record.about, path);
    let (run, paths) = (words::run(record), count(report.restored, "path"));
    let part = if report.left.is_empty() {
        ""
    } else {
        "part of "
    };
    output::print(match report.restored {
        0 if !report.left.is_empty() => format!("Put back nothing of {run}.\n"),
        _ => format!("{past} {part}{run}: {paths} put back.\n"),
    })?;
    if report.was_cut_short {
        output::warn(
            "the record stops early, as after a kill, so firn cannot tell whose the last changes were",
        );
    }
    let back = if verb == "undo" {
        "; `firn redo` takes that back"
    } else {
        ""
    };
    list(
        &format!("could not tell whose change was last at these, and put them back{back}"),
        report.doubted.iter().map(|path| shown(path)),
    );
    list(
        "these are back, with what something else wrote to them after they were removed",
        report.outdated.iter().map(|path| shown(path)),
    );
    if let Some((paths, directory)) = &report.displaced {
        let heading = format!(
            "displaced other work, and kept copies in {}",
            escaped(directory)
        );
        list(&heading, paths.iter().map(|path| shown(path)));
    }
    words::overwritten(record).inspect(|note| output::error(note));
    let left = report.left.iter();
    list(
        "left these as they are",
        left.map(|(path, why)| format!("{}: {}", shown(path), why.reason(shown))),
    );
    if !is_forced && report.left.iter().any(|(_, why)| why.yields_to_force()) {
        output::error(format_args!(
            "`firn {verb} --force` puts them back too, and keeps a copy of what it displaces"
        ));
    } else if report
        .left
        .iter()
        .any(|(_, why)| matches!(why, Left::Failed(_)))
    {
        output::error(format_args!(
            "nothing is lost; mend the cause, and run `firn {verb}` again"
        ));
    }
    Ok(status::answer(report.left.is_empty()))
}

fn list(heading: &str, lines: impl ExactSizeIterator<Item = String>) {
    let (length, more) = (lines.len(), lines.len().saturating_sub(MOST_NAMED));
    let more = (more > 0).then(|| format!("and {more} more"));
    let lines: Vec<_> = lines.take(MOST_NAMED).chain(more).collect();
    if length > 0 {
        output::error(format_args!("{heading}:\n  {}", lines.join("\n  ")));
    }
}
