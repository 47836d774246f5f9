//! CSV with a header row.

use csv::StringRecord;
use firn_grant::internal::messages::word;
use firn_lang::Shape;
use indexmap::IndexSet;

use super::Cells;
use super::dialect::{self, is_blank};
use super::notation::Notation;
use crate::error::{Error, Result};
use crate::meter::{Meter, Tally};
use crate::value::{Text, Value};

/// Put after the input, where it is a row of its own unless a quote was left open.
const END: &str = "\n.";

pub(super) fn read(
    file: &str,
    shape: Option<&Shape>,
    mut tally: Tally<'_>,
) -> Result<(Value, Cells)> {
    // A reader holds a whole row before it can be counted.
    let count = |separator| file.bytes().filter(|&byte| byte == separator).count();
    let used = match shape {
        Some(Shape::List(row)) if let Shape::Record { fields, .. } = &**row => &fields[..],
        _ => &[],
    };
    let used: Vec<_> = used.iter().map(|(name, _)| &**name).collect();
    let (separator, text) = dialect::of(file, &used, |it| tally.require_room(count(it)))?;
    let input = std::io::Read::chain(text.as_bytes(), END.as_bytes());
    let mut reader = dialect::reader(separator, input);
    let mut records = reader.records().peekable();
    let (mut columns, mut rows) = (None::<Vec<Text>>, Vec::new());
    while let Some(record) = records.next() {
        let record = record.map_err(|error| Error::new(error.to_string()))?;
        let mismatch = |problem| {
            let line = line_of(&record, text);
            Error::new(format!("line {line} of the CSV {problem}"))
        };
        match &columns {
            _ if records.peek().is_none() && record != ["."][..] => {
                return Err(mismatch("opens a quote that is never closed".to_owned()));
            }
            _ if records.peek().is_none() => {}
            // With one column, an empty cell is all that a row can hold.
            Some(columns) if columns.len() > 1 && is_blank(record.as_byte_record()) => {}
            None if is_blank(record.as_byte_record()) => {}
            None => {
                tally.add(record.len())?;
                columns = Some(header(&record)?);
            }
            Some(columns) if columns.len() == record.len() => {
                tally.add(record.len() + 1)?;
                rows.push(row(columns, &record).map_err(mismatch)?);
            }
            Some(_) if is_blank(record.as_byte_record()) => {}
            Some(columns) => {
                let (found, wanted) = (record.len(), columns.len());
                let problem = format!("has {found} cells, but the header has {wanted}");
                return Err(mismatch(problem).with_help(
                    "the first row must name the columns, and a cell that holds the separator needs quotes",
                ));
            }
        }
    }
    let notation = match separator {
        b';' => Notation::shown_by(&rows),
        _ => Notation::Point,
    };
    Ok((Value::List(rows.into()), Cells::Text(notation)))
}

/// The reader's position lies before any blank lines that it skipped.
fn line_of(record: &StringRecord, text: &str) -> usize {
    let start = record.position().map_or(0, |at| at.byte() as usize);
    let rest = text.get(start..).unwrap_or_default();
    let start = text.len() - rest.trim_start_matches(['\r', '\n']).len();
    text[..start].matches('\n').count() + 1
}

fn header(record: &StringRecord) -> Result<Vec<Text>> {
    let columns: Vec<Text> = record.iter().map(|name| name.trim().into()).collect();
    let mut seen = IndexSet::new();
    match (columns.iter()).find(|name| !name.is_empty() && !seen.insert(*name)) {
        Some(name) => Err(Error::new(format!(
            "the CSV header names the column {} twice",
            word(name)
        ))),
        None => Ok(columns),
    }
}

/// Spreadsheets pad rows with empty cells under no name, and data frames leave one name empty.
fn row(columns: &[Text], record: &StringRecord) -> Result<Value, String> {
    let cells = || {
        let cells = columns.iter().zip(record);
        cells.filter(|(name, cell)| !name.is_empty() || !cell.is_empty())
    };
    if cells().filter(|(name, _)| name.is_empty()).count() > 1 {
        return Err("has several cells in columns with no name".to_owned());
    }
    Ok(Value::table(
        cells().map(|(name, cell)| (name.clone(), cell.into())),
    ))
}

/// The columns are every key of any row, in the order in which they first appear.
pub(super) fn write(rows: &[Value], meter: &mut Meter) -> Result<Vec<u8>> {
    let mut columns = IndexSet::new();
    for row in rows {
        meter.charge_bytes(row.surface_size())?;
        columns.extend(row.as_table()?.keys().map(|key| &**key));
    }
    if columns.is_empty() {
        return Ok(Vec::new());
    }
    let unwritable = |error: csv::Error| Error::new(error.to_string());
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(&columns).map_err(unwritable)?;
    for row in rows {
        for column in &columns {
            let cell = match row.as_table()?.get(*column) {
                None | Some(Value::Unit) => "".into(),
                Some(value) => value.as_word()?,
            };
            meter.charge_growth(writer.get_ref().len(), cell.len() + size_of::<Value>())?;
            writer.write_field(&*cell).map_err(unwritable)?;
        }
        writer.write_record(None::<&[u8]>).map_err(unwritable)?;
    }
    Ok(writer.into_inner().map_err(|error| error.into_error())?)
}
