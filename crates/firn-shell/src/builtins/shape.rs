//! Checks decoded data against the way that the script goes on to use it.

use std::sync::Arc;

use firn_grant::internal::messages::word;
use firn_lang::Shape;
use firn_lang::ast::Name;
use foldhash::HashSet;

use super::notation::{Notation, may_group_thousands};
use super::scalars::{excerpt, to_float};
use crate::error::{Error, Result};
use crate::meter::Meter;
use crate::value::{Fields, Value};

/// Below this, a whole Float is the number that was written.
const EXACT_FLOATS: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
const SHOWN_FIELDS: usize = 8;

/// Whether the format has types of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cells {
    Typed,
    /// Everything is text, which is read as the type that the script wants.
    Text(Notation),
}

enum Mismatch {
    At {
        /// The way to the value, innermost first.
        keys: Vec<String>,
        problem: String,
    },
    /// The meter ended the search for one.
    Stopped(Error),
}

impl From<Error> for Mismatch {
    fn from(error: Error) -> Self {
        Self::Stopped(error)
    }
}

pub(crate) fn conform(
    mut value: Value,
    shape: &Shape,
    cells: Cells,
    meter: &mut Meter,
) -> Result<Value> {
    fit(&mut value, shape, cells, meter)
        .map(|()| value)
        .map_err(|mismatch| match mismatch {
            Mismatch::Stopped(error) => error,
            Mismatch::At { keys, problem } => {
                let place: String = keys.iter().rev().map(|key| format!("[{key}]")).collect();
                let at = if place.is_empty() { "" } else { " at " };
                Error::new(format!("the input{at}{place} {problem}"))
            }
        })
}

fn fit(value: &mut Value, shape: &Shape, cells: Cells, meter: &mut Meter) -> Result<(), Mismatch> {
    if !matches!(shape, Shape::Any) {
        // A value that others hold too is copied here.
        meter.charge(1 + value.surface_size() / 4)?;
    }
    if let Some(converted) = convert(value, shape, cells) {
        *value = converted;
    }
    match (shape, value) {
        (Shape::Any, _)
        | (Shape::Unit, Value::Unit)
        | (Shape::Bool | Shape::Scalar, Value::Bool(_))
        | (Shape::Int | Shape::Number | Shape::Ordered | Shape::Scalar, Value::Int(_))
        | (Shape::Float | Shape::Number | Shape::Ordered | Shape::Scalar, Value::Float(_))
        | (Shape::String | Shape::Ordered | Shape::Scalar | Shape::Sized, Value::String(_))
        | (Shape::Sized, Value::List(_) | Value::Table(_)) => Ok(()),
        (Shape::List(shape) | Shape::Collection(shape), Value::List(items)) => {
            let mut items = items.items_mut().iter_mut().enumerate();
            items.try_for_each(|(index, item)| {
                fit(item, shape, cells, meter).map_err(|mismatch| mismatch.under(index))
            })
        }
        (Shape::Map(shape) | Shape::Collection(shape), Value::Table(table)) => {
            let mut entries = Arc::make_mut(table).iter_mut();
            entries.try_for_each(|(key, value)| {
                fit(value, shape, cells, meter).map_err(|mismatch| mismatch.under(word(key)))
            })
        }
        (Shape::Record { fields, open }, Value::Table(table)) => {
            fit_record(&mut Arc::make_mut(table).0, fields, *open, cells, meter)
        }
        (shape, value) => {
            let found = match &*value {
                Value::Unit => "null".to_owned(),
                Value::String(cell) if cells != Cells::Typed => excerpt(cell),
                other => other.kind().to_owned(),
            };
            Err(Mismatch::new(format!(
                "is {found}, but the script uses it as {}{}",
                describe(shape),
                cause(value, shape, cells),
            )))
        }
    }
}

fn convert(value: &Value, shape: &Shape, cells: Cells) -> Option<Value> {
    match (value, shape, cells) {
        (Value::Int(number), Shape::Float, _) => Some(Value::Float(*number as f64)),
        // Many writers spell a whole number as 12.0.
        (Value::Float(number), Shape::Int, _) if number.fract() == 0.0 => {
            (number.abs() < EXACT_FLOATS).then_some(Value::Int(*number as i64))
        }
        (Value::String(text), Shape::Bool, Cells::Text(_)) => {
            text.to_lowercase().parse().ok().map(Value::Bool)
        }
        (Value::String(text), Shape::Int | Shape::Float | Shape::Number, Cells::Text(notation)) => {
            number(&notation.with_point(text.trim())?, shape)
        }
        _ => None,
    }
}

fn number(text: &str, shape: &Shape) -> Option<Value> {
    let int = |digits: &str| digits.parse().ok().map(Value::Int);
    let float = || to_float(&text.into()).ok().map(Value::Float);
    match (shape, text.split_once('.')) {
        (Shape::Int, Some((whole, "0" | "00"))) => int(whole),
        (Shape::Int, _) => int(text),
        (Shape::Float, _) => float(),
        _ => int(text).or_else(float),
    }
}

/// Why a value that looks like a number was not taken for one.
fn cause(value: &Value, shape: &Shape, cells: Cells) -> &'static str {
    match (value, shape) {
        (Value::Float(_), Shape::Int) => {
            "; where it meets a number of the script's, write that as a Float, such as 0.0"
        }
        (Value::String(cell), Shape::Int | Shape::Float | Shape::Number)
            if cells != Cells::Typed && may_group_thousands(cell.trim()) =>
        {
            "; its mark could stand before decimals or thousands, so read it with `string-replace` and `float`"
        }
        _ => "",
    }
}

fn fit_record(
    table: &mut Fields,
    fields: &[(Name, Shape)],
    open: bool,
    cells: Cells,
    meter: &mut Meter,
) -> Result<(), Mismatch> {
    for (name, shape) in fields {
        let Some(value) = table.get_mut(name) else {
            let near = meter.nearest_key(name, table)?;
            let advice = near
                .map(|near| format!("; did you mean {}?", word(near)))
                .unwrap_or_else(|| {
                    let names: Vec<_> = table
                        .keys()
                        .take(SHOWN_FIELDS)
                        .map(|it| excerpt(it))
                        .collect();
                    let more = if table.len() > SHOWN_FIELDS {
                        ", …"
                    } else {
                        ""
                    };
                    format!("; its fields are [{}{more}]", names.join(", "))
                });
            return Err(Mismatch::new(format!(
                "has no field {}, which the script uses{advice}",
                word(name)
            )));
        };
        fit(value, shape, cells, meter).map_err(|mismatch| mismatch.under(word(name)))?;
    }
    if open || table.len() == fields.len() {
        return Ok(());
    }
    let known: HashSet<_> = fields.iter().map(|(name, _)| name).collect();
    match table.keys().find(|key| !known.contains(key)) {
        Some(extra) => Err(Mismatch::new(format!(
            "has a field {}, which the script's record lacks",
            word(extra)
        ))),
        None => Ok(()),
    }
}

fn describe(shape: &Shape) -> &'static str {
    match shape {
        Shape::Any => "anything",
        Shape::Unit => "()",
        Shape::Bool => "a Bool",
        Shape::Int => "an Int",
        Shape::Float => "a Float",
        Shape::String => "a String",
        Shape::Number => "a number",
        Shape::Ordered => "a number or a String",
        Shape::Scalar => "a String, a number or a Bool",
        Shape::Sized => "a String, a list or a map",
        Shape::List(_) => "a list",
        Shape::Map(_) => "a map",
        Shape::Collection(_) => "a list or a map",
        Shape::Record { .. } => "a record",
        Shape::Never(name) => name,
    }
}

impl Mismatch {
    fn new(problem: String) -> Self {
        Self::At {
            keys: Vec::new(),
            problem,
        }
    }

    fn under(mut self, key: impl ToString) -> Self {
        if let Self::At { keys, .. } = &mut self {
            keys.push(key.to_string());
        }
        self
    }
}
