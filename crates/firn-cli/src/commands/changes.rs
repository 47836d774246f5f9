//! `firn changes`: the net effect of a recorded run.

use std::io::{self, Write};
use std::path::PathBuf;

use anstream::StripStream;
use anstyle::{AnsiColor, Style};
use firn_engine::Description;
use firn_grant::internal::enforcer::within;
use firn_host::run_id;
use firn_journal::{Changed, Changes, Effect, Record, Shape, Since};
use serde_json::json;

use crate::output::{BOLD, CAUTION, DIM};
use crate::records::choice::{Candidate, Records, RunArg, ambiguous, failure};
use crate::records::difference::{self, ADDED, LONGEST, REMOVED};
use crate::records::listing::{Folding, Line, by_urgency};
use crate::records::pager::page;
use crate::records::words::{self, count};
use crate::status::{self, Failure, Outcome};

/// A new or removed tree of more paths is one line in the list, and in the diff.
const MOST_LISTED: usize = 25;
const MOST_SHOWN: usize = 500;

#[derive(clap::Args, Debug)]
#[command(after_help = "\
A run is recorded if it was started with --record or by `firn agent`. Without --run, this shows the
project's run in progress, or else the latest one that has not been undone.")]
pub(crate) struct Args {
    /// List only the changes to these files and directories
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Also show the lines that changed
    #[arg(long)]
    diff: bool,
    /// Print every changed path, as JSON
    #[arg(long, conflicts_with = "diff")]
    json: bool,
    #[command(flatten)]
    run: RunArg,
}

struct Review<'a> {
    record: &'a Record,
    changes: &'a Changes<'a>,
    asked: &'a [PathBuf],
    runs_later: &'a [&'a Changed<'a>],
    others: &'a [&'a Changed<'a>],
    touched: usize,
    undone: usize,
    /// Whether `firn undo` would pass over this run if it changed nothing.
    has_predecessor: bool,
}

pub(crate) fn main(args: &Args) -> Outcome {
    review(args, |review| match args.json {
        true => crate::output::print(review.json()),
        false => page(|out| review.write(out, args.diff)),
    })?;
    Ok(status::SUCCESS)
}

/// The same for this process's run, as a model reads it.
pub(crate) fn of_own_run(paths: &[PathBuf], diff: bool) -> Result<Description, String> {
    let run = RunArg {
        run: Some(run_id().into()),
    };
    let args = Args {
        paths: paths.into(),
        diff,
        json: false,
        run,
    };
    let describe = |review: &Review<'_>| {
        let mut text = StripStream::new(Vec::new());
        review.write(&mut text, diff)?;
        Ok(Description {
            text: String::from_utf8_lossy(&text.into_inner()).into(),
            json: serde_json::from_str(&review.json())?,
        })
    };
    review(&args, describe).map_err(Failure::into_message)
}

fn review<T>(args: &Args, show: impl FnOnce(&Review<'_>) -> io::Result<T>) -> Result<T, Failure> {
    let records = Records::here()?;
    let candidates = records.chosen(&args.run)?;
    let (record, changes) = latest_in_effect(&candidates)?;
    let asked = records.real_paths(&record.about, &args.paths);
    let mut all = changes.list(|path| asked.is_empty() || asked.iter().any(|it| within(it, path)));
    let undone = all.extract_if(.., |it| it.since == Since::Undone).count();
    let touched = all
        .extract_if(.., |it| it.effect == Effect::Touched)
        .count();
    let (runs_later, others) = by_urgency(&all, &record.about, &records.ctx);
    let review = Review {
        record,
        changes: &changes,
        asked: &asked,
        runs_later: &runs_later,
        others: &others,
        touched,
        undone,
        has_predecessor: candidates
            .last()
            .is_some_and(|it| it.listed.id != record.id),
    };
    Ok(show(&review)?)
}

fn latest_in_effect(candidates: &[Candidate]) -> Result<(&Record, Changes<'_>), Failure> {
    let is_live = |it: &&Candidate| it.record.as_ref().is_ok_and(Record::is_live);
    let live: Vec<_> = candidates.iter().filter(is_live).collect();
    if live.len() > 1 {
        return Err(ambiguous("several runs are live in this project", live));
    }
    let mut latest = None;
    for candidate in live.into_iter().chain(candidates) {
        let record = candidate.record()?;
        let changes = record.changes().map_err(|it| failure(&record.id, &it))?;
        if !changes.are_undone() {
            return Ok((record, changes));
        }
        latest = latest.or(Some((record, changes)));
    }
    Ok(latest.ok_or("no run has a record".to_owned())?)
}

fn kind(effect: Effect) -> (&'static str, Style) {
    match effect {
        Effect::Created => ("created", ADDED),
        Effect::Deleted => ("deleted", REMOVED),
        Effect::Modified | Effect::Touched => ("modified", AnsiColor::Yellow.on_default()),
    }
}

impl Review<'_> {
    fn json(&self) -> String {
        let entry = |changed: &Changed<'_>, runs_later: bool| {
            words::json(&json!({
                "path": words::unicode(words::relative(&self.record.about, changed.path)),
                "kind": kind(changed.effect).0,
                "program": changed.program.map(words::unicode),
                "runs_later": runs_later,
            }))
        };
        let first = self.runs_later.iter().map(|it| entry(it, true));
        let entries = first.chain(self.others.iter().map(|it| entry(it, false)));
        let entries: Vec<_> = entries.map(|entry| format!("\n  {entry}")).collect();
        let run = words::json(&json!(self.record.id));
        format!(
            "{{\"run\": {run}, \"changes\": [{}\n]}}\n",
            entries.join(",")
        )
    }

    fn lines(&self, most: usize) -> [Vec<Line<'_>>; 2] {
        let (about, asked) = (&self.record.about, self.asked);
        let first = self.runs_later.iter().map(|it| Line::One(it)).collect();
        [
            first,
            Folding {
                about,
                asked,
                listed_first: self.runs_later,
                most,
            }
            .lines(self.others),
        ]
    }

    fn write(&self, out: &mut dyn Write, with_diff: bool) -> io::Result<()> {
        let state = match (self.record.is_live(), self.changes.is_unfinished()) {
            (true, _) => ", which is still live",
            (false, true) => ", which was killed or whose record was cut off",
            (false, false) => "",
        };
        let [first, rest] = self.lines(MOST_LISTED);
        let is_empty = first.is_empty() && rest.is_empty();
        let verb = match (is_empty, self.asked.is_empty()) {
            (false, _) => "Changes",
            (true, true) => "No changes",
            (true, false) => "No changes to those paths",
        };
        writeln!(
            out,
            "{BOLD}{verb} by {}{state}{BOLD:#}",
            words::run(self.record)
        )?;
        if !first.is_empty() {
            writeln!(
                out,
                "\n{CAUTION}These can run later, outside the sandbox:{CAUTION:#}"
            )?;
            first
                .iter()
                .try_for_each(|line| self.write_line(out, line, "!"))?;
        }
        if !rest.is_empty() {
            writeln!(out, "{}", if first.is_empty() { "" } else { "\nThe rest:" })?;
            rest.iter()
                .try_for_each(|line| self.write_line(out, line, " "))?;
        }
        if let Some(note) = words::overwritten(self.record) {
            writeln!(out, "\n{CAUTION}Note:{CAUTION:#} {note}")?;
        }
        if self.touched > 0 {
            let paths = count(self.touched, "path");
            writeln!(
                out,
                "\n{DIM}Not listed: {paths} with the same contents and a new time.{DIM:#}"
            )?;
        }
        if self.undone > 0 {
            let paths = count(self.undone, "path");
            writeln!(
                out,
                "\n{DIM}Undone already: {paths}, which `firn redo` brings back.{DIM:#}"
            )?;
        }
        if is_empty
            && self.touched + self.undone == 0
            && self.has_predecessor
            && !self.record.is_live()
        {
            let advice = "`firn undo` would go on to an earlier run; `firn ps --all` lists them.";
            writeln!(out, "\n{DIM}{advice}{DIM:#}")?;
        }
        match with_diff {
            true => self.write_diff(out),
            false => Ok(()),
        }
    }

    fn write_line(&self, out: &mut dyn Write, line: &Line<'_>, mark: &str) -> io::Result<()> {
        let (path, changes) = match line {
            Line::One(changed) => (changed.path, std::slice::from_ref(changed)),
            Line::Tree(top, changes) => (*top, *changes),
        };
        let own = changes.first().filter(|it| it.path == path);
        let (kind, style) = kind(own.map_or(Effect::Modified, |it| it.effect));
        let slash = if own.is_none_or(|it| it.shape == Shape::Directory) {
            "/"
        } else {
            ""
        };
        let mut notes = Vec::new();
        if let Line::Tree(..) = line {
            let files = changes.iter().filter(|it| it.shape != Shape::Directory);
            notes.push(count(files.count(), "file"));
        }
        if changes.iter().all(|it| it.since == Since::RevertedByOthers) {
            notes.push("something else has put it back".into());
        } else if changes.iter().any(|it| it.since != Since::Nothing) {
            notes.push("also changed by something else".into());
        }
        let path = words::path(&self.record.about, path);
        write!(
            out,
            "{CAUTION}{mark}{CAUTION:#} {style}{kind:<9} {path}{slash}{style:#}"
        )?;
        match notes.is_empty() {
            true => writeln!(out),
            false => writeln!(out, "  {DIM}({}){DIM:#}", notes.join("; ")),
        }
    }

    fn write_diff(&self, out: &mut dyn Write) -> io::Result<()> {
        for line in self.lines(MOST_SHOWN).iter().flatten() {
            writeln!(out)?;
            match line {
                Line::One(changed) => {
                    let path = words::path(&self.record.about, changed.path);
                    if changed.since != Since::Nothing {
                        writeln!(
                            out,
                            "{DIM}This includes changes that the run did not make.{DIM:#}"
                        )?;
                    }
                    difference::write(out, &path, &self.changes.versions(changed, LONGEST))?;
                }
                Line::Tree(top, _) => {
                    let top = words::path(&self.record.about, top);
                    writeln!(
                        out,
                        "{DIM}{top}/ is left out; name it to see what is in it.{DIM:#}"
                    )?;
                }
            }
        }
        Ok(())
    }
}
