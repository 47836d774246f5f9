//! Comparing, converting, and working on text.

use firn_grant::internal::messages::word;
use firn_lang::Builtin as B;

use crate::error::{Error, Result, misdirected};
use crate::meter::Meter;
use crate::value::Value;

pub(super) fn call(builtin: B, args: &[Value], meter: &mut Meter) -> Result<Value> {
    args.iter()
        .try_for_each(|arg| meter.charge_bytes(arg.surface_size()))?;
    Ok(match (builtin, args) {
        (B::Equal, [a, b]) => a.equals(b, meter)?.into(),
        (B::Lt, [a, b]) => a.order(b)?.is_lt().into(),
        (B::Gt, [a, b]) => a.order(b)?.is_gt().into(),
        (B::Str, [value]) => value.to_text(meter)?.into(),
        (B::Int, [value]) => Value::Int(to_int(value)?),
        (B::Float, [value]) => Value::Float(to_float(value)?),
        (B::Upper, [text]) => text.as_str()?.to_uppercase().into(),
        (B::Lower, [text]) => text.as_str()?.to_lowercase().into(),
        (B::Trim, [text]) => text.as_str()?.trim().into(),
        (B::StartsWith, [start, text]) => text.as_str()?.starts_with(start.as_str()?).into(),
        (B::EndsWith, [end, text]) => text.as_str()?.ends_with(end.as_str()?).into(),
        (B::StringSplit, [separator, text]) => match separator.as_str()? {
            "" => return Err(Error::new("the text to split at is empty")),
            separator => pieces(text.as_str()?.split(separator), 1, meter)?,
        },
        (B::Lines, [text]) => pieces(text.as_str()?.lines(), 1, meter)?,
        (B::Words, [text]) => pieces(text.as_str()?.split_whitespace(), 1, meter)?,
        (B::Intercalate, [separator, items]) => {
            join(separator.as_str()?, items.as_list()?, meter)?.into()
        }
        (B::Slice, [start, count, text]) => {
            let characters = text.as_str()?.chars().skip(start.as_count()?);
            characters
                .take(count.as_count()?)
                .collect::<String>()
                .into()
        }
        (B::StringReplace, [old, new, text]) => {
            replace(old.as_str()?, new.as_str()?, text.as_str()?, meter)?
        }
        _ => misdirected(builtin),
    })
}

/// A list of Strings, within the limit on a value's size.
pub(super) fn pieces<'t>(
    pieces: impl Iterator<Item = &'t str>,
    steps_each: usize,
    meter: &mut Meter,
) -> Result<Value> {
    let mut list = Vec::new();
    for piece in pieces {
        meter.charge(steps_each)?;
        meter.charge_growth(size_of_val(&*list), size_of::<Value>())?;
        list.push(piece.into());
    }
    Ok(Value::List(list.into()))
}

pub(super) fn to_int(value: &Value) -> Result<i64> {
    const RANGE: std::ops::Range<f64> = i64::MIN as f64..i64::MAX as f64;
    match value {
        Value::Int(number) => Ok(*number),
        Value::Bool(truth) => Ok((*truth).into()),
        Value::Float(number) if RANGE.contains(number) => Ok(*number as i64),
        Value::Float(number) => Err(Error::new(format!("{number:e} is too large for an Int"))),
        other => {
            let text = other.as_word()?;
            text.trim()
                .parse()
                .map_err(|error| unreadable(&text, &format!("an Int: {error}")))
        }
    }
}

pub(super) fn to_float(value: &Value) -> Result<f64> {
    match value {
        Value::Int(_) | Value::Float(_) => value.as_number(),
        Value::Bool(truth) => Ok((*truth).into()),
        other => {
            let text = other.as_word()?;
            let number = text
                .trim()
                .parse()
                .ok()
                .filter(|number: &f64| number.is_finite());
            number.ok_or_else(|| unreadable(&text, "a Float"))
        }
    }
}

fn unreadable(text: &str, wanted: &str) -> Error {
    Error::new(format!("cannot read {} as {wanted}", excerpt(text)))
}

/// The start of a text, spelled for a message.
pub(super) fn excerpt(text: &str) -> String {
    const SHOWN: usize = 60;
    let start = &text[..text.floor_char_boundary(SHOWN)];
    let more = if start.len() < text.len() { "…" } else { "" };
    format!("{}{more}", word(start))
}

fn join(separator: &str, items: &[Value], meter: &mut Meter) -> Result<String> {
    let mut text = String::new();
    for (index, item) in items.iter().enumerate() {
        let (separator, item) = (if index > 0 { separator } else { "" }, item.as_word()?);
        meter.charge_growth(text.len(), separator.len() + item.len())?;
        text.extend([separator, &item]);
    }
    Ok(text)
}

fn replace(old: &str, new: &str, text: &str, meter: &mut Meter) -> Result<Value> {
    if old.is_empty() {
        return Err(Error::new("the text to replace is empty"));
    }
    meter.charge_bytes(text.matches(old).count().saturating_mul(new.len()))?;
    Ok(text.replace(old, new).into())
}
