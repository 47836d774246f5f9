//! `firn ps`: the user's recorded runs.

use firn_grant::internal::messages::escaped;
use firn_journal::Record;
use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;

use crate::output::{self, BOLD};
use crate::records::choice::Records;
use crate::records::words;
use crate::status::{self, Outcome};

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// List the runs that have ended too
    #[arg(long)]
    all: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn main(args: &Args) -> Outcome {
    let records = Records::here()?;
    records.store.expire();
    let mut listed = Vec::new();
    for candidate in records.all()? {
        match candidate.record {
            Ok(record) if args.all || record.is_live() => listed.push(record),
            Err(error) if args.all => {
                let id = escaped(&candidate.listed.id);
                output::warn(format_args!(
                    "the record of run {id} cannot be read: {error}"
                ));
            }
            _ => {}
        }
    }
    output::print(match args.json {
        true => words::json(&listed.iter().map(as_json).collect()) + "\n",
        false if listed.is_empty() && args.all => "No run has a record.\n".into(),
        false if listed.is_empty() => "No recorded run is live.\n".into(),
        false => table(&listed),
    })?;
    Ok(status::SUCCESS)
}

fn as_json(record: &Record) -> Value {
    json!({
        "id": record.id,
        "pid": record.is_live().then_some(record.about.pid),
        "cwd": words::unicode(&record.about.cwd),
        "command": record.about.command.iter().map(words::unicode).collect::<Vec<_>>(),
        "started": record.started.seconds(),
        "size": record.size(),
    })
}

fn table(records: &[Record]) -> String {
    let row = |record: &Record| {
        let state = match record.is_live() {
            true => "live",
            false if record.holds_displaced_work() => "kept",
            false => "ended",
        };
        [
            escaped(&record.id),
            state.into(),
            words::ago(record.started),
            words::size(record.size()),
            escaped(&record.about.project),
            words::command(&record.about),
        ]
    };
    let heading = ["ID", "STATE", "STARTED", "SIZE", "PROJECT", "COMMAND"].map(String::from);
    let rows: Vec<_> = [heading]
        .into_iter()
        .chain(records.iter().map(row))
        .collect();
    let width = |column: usize| rows.iter().map(|row| row[column].width()).max();
    let widths: [usize; 6] = std::array::from_fn(|column| width(column).unwrap_or(0));
    let line = |row: &[String; 6]| {
        let pad =
            |(cell, width): (&String, usize)| cell.clone() + &" ".repeat(width - cell.width() + 2);
        row.iter()
            .zip(widths)
            .map(pad)
            .collect::<String>()
            .trim_end()
            .to_owned()
    };
    let mut lines = rows.iter().map(line);
    let heading = format!("{BOLD}{}{BOLD:#}\n", lines.next().unwrap_or_default());
    lines.fold(heading, |text, line| text + &line + "\n")
}
