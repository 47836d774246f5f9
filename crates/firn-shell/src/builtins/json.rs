//! JSON. Objects keep the order of their keys, and `null` is `()`.

use std::cell::RefCell;
use std::fmt;

use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::ser::{self, SerializeMap};
use serde::{Serialize, Serializer};

use crate::error::{Error, Result};
use crate::limits::NESTING;
use crate::meter::{Meter, Tally};
use crate::value::Value;

const TOO_DEEP: &str = "it passes the nesting limit of 256";

pub(super) fn read(text: &str, mut tally: Tally<'_>) -> Result<Value> {
    parse(text, &mut tally)?
        .map_err(|error| Error::new(format!("cannot read the input as JSON: {error}")))
}

pub(super) fn read_each(text: &str, mut tally: Tally<'_>) -> Result<Value> {
    let lines = text
        .lines()
        .zip(1..)
        .filter(|(line, _)| !line.trim().is_empty());
    let values = lines.map(|(line, number): (_, usize)| {
        parse(line, &mut tally)?.map_err(|error| {
            let cause = error.to_string().replace("at line 1 column", "at column");
            Error::new(format!(
                "cannot read line {number} of the input as JSON: {cause}"
            ))
        })
    });
    Ok(Value::List(values.collect::<Result<_>>()?))
}

/// The outer failure is the tally's, and the inner one the text's.
fn parse(text: &str, tally: &mut Tally<'_>) -> Result<serde_json::Result<Value>> {
    let counted = RefCell::new(Ok(tally));
    let reading = Reading {
        levels: NESTING,
        tally: &counted,
    };
    let value = parse_with(text, reading);
    counted.into_inner().map(|_| value)
}

fn parse_with(text: &str, reading: Reading<'_, '_, '_>) -> serde_json::Result<Value> {
    let mut reader = serde_json::Deserializer::from_str(text);
    reader.disable_recursion_limit();
    let value = reading.deserialize(&mut reader)?;
    reader.end()?;
    match integers(text).find(|integer| loses_digits(integer)) {
        Some(integer) => Err(de::Error::custom(format!(
            "{integer} is too large for an Int, and a Float would lose digits"
        ))),
        None => Ok(value),
    }
}

/// The integers of valid JSON, as written. The parser shows a large one only once it is rounded.
fn integers(mut rest: &str) -> impl Iterator<Item = &str> {
    let is_numeric = |c: char| c.is_ascii_digit() || matches!(c, '-' | '+' | '.' | 'e' | 'E');
    std::iter::from_fn(move || {
        loop {
            rest = &rest[rest.find(|c: char| matches!(c, '"' | '-' | '0'..='9'))?..];
            if rest.starts_with('"') {
                let mut strings =
                    serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
                strings.next()?.ok()?;
                rest = &rest[strings.byte_offset()..];
                continue;
            }
            let number;
            (number, rest) = rest.split_at(rest.find(|c| !is_numeric(c)).unwrap_or(rest.len()));
            if !number.contains(['.', 'e', 'E']) {
                return Some(number);
            }
        }
    })
}

fn loses_digits(integer: &str) -> bool {
    let survives = |float: f64| float.to_string() == integer;
    integer.parse::<i64>().is_err() && !integer.parse().is_ok_and(survives)
}

pub(super) fn write(value: &Value, meter: &mut Meter) -> Result<String> {
    let budget = RefCell::new(Budget {
        meter,
        size: 0,
        spent: None,
    });
    let text = serde_json::to_string(&Writing {
        value,
        levels: NESTING,
        budget: &budget,
    });
    text.map_err(|error| {
        let spent = budget.into_inner().spent;
        spent.unwrap_or_else(|| Error::new(format!("cannot write this value as JSON: {error}")))
    })
}

#[derive(Clone, Copy)]
struct Reading<'a, 't, 'm> {
    levels: usize,
    /// Replaced by its failure, which serde has no way to carry.
    tally: &'a RefCell<Result<&'t mut Tally<'m>>>,
}

impl Reading<'_, '_, '_> {
    fn count<E: de::Error>(self) -> Result<(), E> {
        let tally = &mut *self.tally.borrow_mut();
        if let Ok(Err(error)) = tally.as_mut().map(|tally| tally.add(1)) {
            *tally = Err(error);
            return Err(E::custom("stopped"));
        }
        Ok(())
    }

    fn inside<E: de::Error>(self) -> Result<Self, E> {
        self.levels
            .checked_sub(1)
            .map(|levels| Self { levels, ..self })
            .ok_or_else(|| E::custom(TOO_DEEP))
    }
}

impl<'de> DeserializeSeed<'de> for Reading<'_, '_, '_> {
    type Value = Value;

    fn deserialize<D: de::Deserializer<'de>>(self, reader: D) -> Result<Value, D::Error> {
        self.count()?;
        reader.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Reading<'_, '_, '_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Unit)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(i64::try_from(value).map_or(Value::Float(value as f64), Value::Int))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(Value::Float(value))
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut array: A) -> Result<Value, A::Error> {
        let inside = self.inside()?;
        let items = std::iter::from_fn(|| array.next_element_seed(inside).transpose());
        items.collect::<Result<_, _>>().map(Value::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Value, A::Error> {
        let inside = self.inside()?;
        let mut fields = Vec::new();
        while let Some(key) = object.next_key::<String>()? {
            fields.push((key, object.next_value_seed(inside)?));
        }
        Ok(Value::table(fields))
    }
}

/// A value can mention another many times over, so its text can be far larger than it is.
struct Budget<'m> {
    meter: &'m mut Meter,
    size: usize,
    spent: Option<Error>,
}

struct Writing<'a, 'm> {
    value: &'a Value,
    levels: usize,
    budget: &'a RefCell<Budget<'m>>,
}

impl Writing<'_, '_> {
    fn pay(&self) -> bool {
        let budget = &mut *self.budget.borrow_mut();
        let added = match self.value {
            Value::List(_) => 2,
            other => other.surface_size() + 2,
        };
        budget.spent = budget
            .meter
            .charge(1)
            .and_then(|()| budget.meter.charge_growth(budget.size, added))
            .err();
        budget.size += added;
        budget.spent.is_none()
    }
}

impl Serialize for Writing<'_, '_> {
    fn serialize<S: Serializer>(&self, writer: S) -> Result<S::Ok, S::Error> {
        let is_nested = matches!(self.value, Value::List(_) | Value::Table(_) | Value::Tag(_));
        if !self.pay() || is_nested && self.levels == 0 {
            return Err(ser::Error::custom(TOO_DEEP));
        }
        let inside = |value| Writing {
            value,
            levels: self.levels - 1,
            budget: self.budget,
        };
        match self.value {
            Value::Unit => writer.serialize_unit(),
            Value::Bool(value) => value.serialize(writer),
            Value::Int(value) => value.serialize(writer),
            Value::Float(value) => value.serialize(writer),
            Value::String(text) => writer.serialize_str(text),
            Value::Bytes(bytes) => writer.serialize_bytes(bytes),
            Value::List(items) => writer.collect_seq(items.iter().map(inside)),
            Value::Table(fields) => {
                writer.collect_map(fields.iter().map(|(key, value)| (&**key, inside(value))))
            }
            Value::Tag(tag) => {
                let mut object = writer.serialize_map(None)?;
                object.serialize_entry("tag", &*tag.name)?;
                if let Some(payload) = &*tag.payload {
                    object.serialize_entry("payload", &inside(payload))?;
                }
                object.end()
            }
            other => Err(ser::Error::custom(format!("it holds {}", other.kind()))),
        }
    }
}
