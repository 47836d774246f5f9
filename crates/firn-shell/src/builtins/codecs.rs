//! Between the standard streams and values.

use firn_lang::{Builtin as B, Shape};

use super::scalars::pieces;
use super::shape::{Cells, conform};
use super::{csv, json, misdirected};
use crate::error::{Error, Result};
use crate::machine::Machine;
use crate::meter::{Meter, Tally};
use crate::streams::text_of;
use crate::value::Value;

impl Machine<'_> {
    pub(super) fn decode(&mut self, builtin: B, shape: Option<&Shape>) -> Result<Value> {
        self.world.context("read standard input")?;
        if builtin == B::FromLine {
            return self.read_line();
        }
        let bytes = self.streams.input.read_all(self.meter.token()?)?;
        if builtin == B::FromBytes {
            return Ok(Value::Bytes(bytes.into()));
        }
        // A byte order mark is dropped, and may say UTF-16, as a spreadsheet's "Unicode text" does.
        let (unmarked, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        if builtin == B::FromString || is_malformed {
            return text_of(bytes).map(Value::from);
        }
        let unmarked = &*unmarked;
        let meter = &mut self.meter;
        let (value, cells) = match builtin {
            B::FromLines => return pieces(unmarked.lines(), 1, meter),
            B::FromJson => (json::read(unmarked, Tally::new(meter))?, Cells::Typed),
            B::FromJsonl => (json::read_each(unmarked, Tally::new(meter))?, Cells::Typed),
            B::FromCsv => csv::read(unmarked, shape, Tally::new(meter))?,
            _ => misdirected(builtin),
        };
        conform(value, shape.unwrap_or(&Shape::Any), cells, meter)
    }

    pub(super) fn read_line(&mut self) -> Result<Value> {
        let line = text_of(self.streams.input.read_line(self.meter.token()?)?)?;
        line.lines()
            .next()
            .map(Value::from)
            .ok_or_else(|| Error::new("there is no line to read: the input has ended"))
    }

    pub(super) fn encode(&mut self, builtin: B, args: &[Value]) -> Result<Value> {
        let meter = &mut self.meter;
        match (builtin, args) {
            (B::ToBytes, [Value::Bytes(bytes)]) => self.write(bytes),
            (B::ToBytes, [other]) => Err(other.is_not("Bytes")),
            (B::ToString, [text]) => self.write(text.as_word()?.as_bytes()),
            (B::ToLine, lines) => {
                self.write_lines(lines, |line, _| Ok(line.as_word()?.into_owned()))
            }
            (B::ToLines, [lines]) => {
                self.write_lines(lines.as_list()?, |line, _| Ok(line.as_word()?.into_owned()))
            }
            (B::ToJson, values) => self.write_lines(values, json::write),
            (B::ToJsonl, [values]) => self.write_lines(values.as_list()?, json::write),
            (B::ToCsv, [rows]) => {
                csv::write(rows.as_list()?, meter).and_then(|bytes| self.write(&bytes))
            }
            _ => misdirected(builtin),
        }?;
        Ok(Value::Unit)
    }

    fn write_lines(
        &mut self,
        values: &[Value],
        line: fn(&Value, &mut Meter) -> Result<String>,
    ) -> Result<()> {
        const BATCH: usize = 64 << 10;
        let mut batch = String::new();
        for value in values {
            batch.extend([&line(value, &mut self.meter)?, "\n"]);
            if batch.len() >= BATCH {
                self.write(std::mem::take(&mut batch).as_bytes())?;
            }
        }
        self.write(batch.as_bytes())
    }
}

pub(super) fn with_defaults(
    args: &[Value],
    shape: Option<&Shape>,
    meter: &mut Meter,
) -> Result<Value> {
    // Each field is hashed and copied.
    meter.charge(args.iter().map(Value::surface_size).sum::<usize>() / 2)?;
    let [defaults, given] = args else {
        misdirected(B::WithDefaults)
    };
    let given = given
        .as_table()?
        .iter()
        .filter(|(_, it)| !matches!(it, Value::Unit));
    let fields = defaults.as_table()?.iter().chain(given);
    let whole = Value::table(fields.map(|(name, value)| (name.clone(), value.clone())));
    conform(whole, shape.unwrap_or(&Shape::Any), Cells::Typed, meter)
}
