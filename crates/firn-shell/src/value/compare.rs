//! Equality and order.

use std::cmp::Ordering;

use super::Value;
use crate::error::{Error, Result};
use crate::meter::Meter;

impl Value {
    pub(crate) fn equals(&self, other: &Self, meter: &mut Meter) -> Result<bool> {
        if let (Self::Int(a), Self::Int(b)) = (self, other) {
            return Ok(a == b);
        }
        let mut pending = Vec::new();
        let mut next = Some((self, other));
        while let Some(pair) = next {
            meter.charge(1)?;
            if !same_surface(pair, &mut pending, meter)? {
                return Ok(false);
            }
            next = pending.pop();
        }
        Ok(true)
    }

    pub(crate) fn order(&self, other: &Self) -> Result<Ordering> {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => Ok(a.cmp(b)),
            // Adding zero turns -0.0 into 0.0. No operation makes a NaN.
            (Self::Float(a), Self::Float(b)) => Ok((a + 0.0).total_cmp(&(b + 0.0))),
            (Self::String(a), Self::String(b)) => Ok(a.cmp(b)),
            (Self::Bool(a), Self::Bool(b)) => Ok(a.cmp(b)),
            (a, b) => Err(
                Error::new(format!("cannot order {} and {}", a.kind(), b.kind()))
                    .with_help("only two Ints, two Floats, two Strings or two Bools have an order"),
            ),
        }
    }

    /// The bytes that reading this value takes, not counting the values inside it.
    pub(crate) fn surface_size(&self) -> usize {
        match self {
            Self::String(text) => text.len(),
            Self::Bytes(bytes) => bytes.len(),
            Self::List(list) => size_of_val(&**list),
            Self::Table(fields) => fields.keys().map(|key| key.len() + size_of::<Self>()).sum(),
            Self::Tag(tag) => tag.name.len(),
            _ => 0,
        }
    }
}

/// Compares one level, and queues the pairs beneath it.
fn same_surface<'a>(
    pair: (&'a Value, &'a Value),
    pending: &mut Vec<(&'a Value, &'a Value)>,
    meter: &mut Meter,
) -> Result<bool> {
    meter.charge_bytes(pair.0.surface_size().min(pair.1.surface_size()))?;
    Ok(match pair {
        (Value::Unit, Value::Unit) => true,
        (Value::Bool(a), Value::Bool(b)) => a == b,
        (Value::Int(a), Value::Int(b)) => a == b,
        (Value::Float(a), Value::Float(b)) => a == b,
        (Value::String(a), Value::String(b)) => a == b,
        (Value::Bytes(a), Value::Bytes(b)) => a == b,
        (Value::List(a), Value::List(b)) if a.len() == b.len() => {
            pending.extend(a.iter().zip(b.iter()));
            true
        }
        (Value::Table(a), Value::Table(b)) if a.len() == b.len() => a
            .iter()
            .all(|(key, a)| b.get(key).map(|b| pending.push((a, b))).is_some()),
        (Value::Tag(a), Value::Tag(b)) => {
            pending.extend(a.payload.as_ref().zip(b.payload.as_ref()));
            a.name == b.name && a.payload.is_some() == b.payload.is_some()
        }
        (Value::Function(_) | Value::Handle(_), _) => {
            return Err(Error::new(format!("{} cannot be compared", pair.0.kind())));
        }
        _ => false,
    })
}
