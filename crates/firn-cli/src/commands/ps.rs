//! `firn ps`: the user's live runs, and the records of those that have ended.

use std::ffi::OsString;
use std::time::UNIX_EPOCH;

use firn_grant::internal::messages::escaped;
use firn_journal::Record;
use firn_live::Question;
use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;

use crate::live::survey::{LiveRun, Survey};
use crate::live::words as live_words;
use crate::output::{self, BOLD};
use crate::records::choice::Records;
use crate::records::words;
use crate::status::{self, Failure, Outcome};

const UNKNOWN: &str = "-";

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// Also list the recorded runs that have ended
    #[arg(long)]
    all: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

enum Listed<'a> {
    Live(&'a LiveRun, Option<&'a Record>),
    /// It has ended, or else has no entry, as a run of an earlier firn has none.
    Recorded(&'a Record),
}

pub(crate) fn main(args: &Args) -> Outcome {
    let place = Records::here()?;
    let survey = Survey::take(&place.ctx, "")?;
    let records = readable_records(&place, args.all);
    if !records.as_ref().is_ok_and(|it| !it.is_empty()) {
        survey.ensure_not_shut_out()?;
    }
    let records = records?;
    let record_of = |run: &LiveRun| records.iter().find(|it| it.id == run.entry.id);
    let has_entry = |record: &Record| survey.runs.iter().any(|it| it.entry.id == record.id);
    let live = survey.runs.iter().map(|it| Listed::Live(it, record_of(it)));
    let others = records.iter().filter(|it| !has_entry(it));
    let listed: Vec<_> = live.chain(others.map(Listed::Recorded)).collect();
    output::print(match args.json {
        true => words::json(&listed.iter().map(Listed::as_json).collect()) + "\n",
        false if listed.is_empty() && args.all => "No run is live or has a record.\n".into(),
        false if listed.is_empty() => "No run is live.\n".into(),
        false => table(&listed),
    })?;
    Ok(status::SUCCESS)
}

fn readable_records(records: &Records, with_ended: bool) -> Result<Vec<Record>, Failure> {
    records.store.expire();
    let mut readable = Vec::new();
    for candidate in records.all()? {
        match candidate.record {
            Ok(record) if with_ended || record.is_live() => readable.push(record),
            Err(error) if with_ended => {
                let id = escaped(&candidate.listed.id);
                output::warn(format_args!(
                    "the record of run {id} cannot be read: {error}"
                ));
            }
            _ => {}
        }
    }
    Ok(readable)
}

impl Listed<'_> {
    fn state(&self) -> &'static str {
        match self {
            Self::Live(run, _) => live_words::state(run),
            Self::Recorded(record) if record.is_live() => "live",
            Self::Recorded(record) if record.holds_displaced_work() => "kept",
            Self::Recorded(_) => "ended",
        }
    }

    fn pending(&self) -> &[Question] {
        match self {
            Self::Live(run, _) => run.status().map_or(&[], |it| &it.pending),
            Self::Recorded(_) => &[],
        }
    }

    fn as_json(&self) -> Value {
        let unicode = |words: &[OsString]| Vec::from_iter(words.iter().map(words::unicode));
        let question = |it: &Question| json!({ "request": it.request, "reason": it.reason });
        let pending = Vec::from_iter(self.pending().iter().map(question));
        match self {
            Self::Live(run, record) => {
                let command = run.status().map(|it| &it.about.command);
                let command = command.or(record.map(|it| &it.about.command));
                let started = run.status().map(|it| it.started.duration_since(UNIX_EPOCH));
                let started = started.and_then(|it| Some(it.ok()?.as_secs().cast_signed()));
                json!({
                    "id": run.entry.id,
                    "pid": run.process.id(),
                    "cwd": words::unicode(run.cwd()),
                    "command": command.map_or_else(Vec::new, |it| unicode(it)),
                    "pending": pending,
                    "state": self.state(),
                    "started": record.map(|it| it.started.seconds()).or(started),
                    "size": record.map(Record::size),
                })
            }
            Self::Recorded(record) => json!({
                "id": record.id,
                "pid": record.is_live().then_some(record.about.pid),
                "cwd": words::unicode(&record.about.cwd),
                "command": unicode(&record.about.command),
                "pending": pending,
                "state": self.state(),
                "started": record.started.seconds(),
                "size": record.size(),
            }),
        }
    }

    fn row(&self) -> [String; 6] {
        match self {
            Self::Live(run, record) => [
                run.entry.id.clone(),
                self.state().into(),
                run.status().map_or(UNKNOWN.into(), live_words::started),
                record.map_or(UNKNOWN.into(), |it| words::size(it.size())),
                escaped(run.project()),
                live_words::activity(run),
            ],
            Self::Recorded(record) => [
                escaped(&record.id),
                self.state().into(),
                words::ago(record.started),
                words::size(record.size()),
                escaped(&record.about.project),
                words::command(&record.about.command),
            ],
        }
    }
}

fn table(listed: &[Listed]) -> String {
    let heading = ["ID", "STATE", "STARTED", "SIZE", "PROJECT", "COMMAND"].map(String::from);
    let rows: Vec<_> = listed.iter().map(Listed::row).collect();
    let width = |column: usize| {
        let cells = rows.iter().map(|row| row[column].width());
        cells.fold(heading[column].width(), usize::max)
    };
    let widths: [usize; 6] = std::array::from_fn(width);
    let line = |row: &[String; 6]| {
        let pad =
            |(cell, width): (&String, usize)| cell.clone() + &" ".repeat(width - cell.width() + 2);
        let padded: String = row.iter().zip(widths).map(pad).collect();
        padded.trim_end().to_owned()
    };
    let mut text = format!("{BOLD}{}{BOLD:#}\n", line(&heading));
    for (row, run) in rows.iter().zip(listed) {
        text += &(line(row) + "\n");
        for question in run.pending() {
            text += &format!("  asks for: {}\n", escaped(&question.request));
            if let Some(reason) = &question.reason {
                text += &format!("    in the program's own words: {}\n", escaped(reason));
            }
        }
    }
    text
}
