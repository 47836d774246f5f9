//! CSV with a header row.

use firn_grant::internal::word;
use indexmap::IndexSet;

use crate::error::{Error, Result};
use crate::meter::Meter;
use crate::value::{Text, Value};

pub(super) fn read(text: &str) -> Result<Value> {
    let unreadable = |error| Error::new(format!("cannot read the input: {error}"));
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    let mut columns = IndexSet::new();
    for name in reader.headers().map_err(unreadable)? {
        if !columns.insert(Text::from(name)) {
            return Err(Error::new(format!(
                "the CSV header names the column {} twice",
                word(name)
            )));
        }
    }
    let rows = reader.records().map(|row| {
        let row = row.map_err(unreadable)?;
        Ok(Value::table(
            columns.iter().cloned().zip(row.iter().map(Value::from)),
        ))
    });
    Ok(Value::List(rows.collect::<Result<_>>()?))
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
