//! Equality and order.

use std::cmp::Ordering;
use std::hash::{BuildHasher, RandomState};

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
            // Only decoded data brings an Int and a Float together. Rounding must not make a tie.
            (Self::Int(a), Self::Float(b)) => {
                let rounded = Self::Float(*a as f64).order(other)?;
                Ok(rounded.then(i128::from(*a).cmp(&(*b as i128))))
            }
            (Self::Float(_), Self::Int(_)) => other.order(self).map(Ordering::reverse),
            (Self::String(a), Self::String(b)) => Ok(a.cmp(b)),
            (Self::Bool(a), Self::Bool(b)) => Ok(a.cmp(b)),
            (a, b) => Err(
                Error::new(format!("cannot order {} and {}", a.kind(), b.kind()))
                    .with_help("only two numbers, two Strings or two Bools have an order"),
            ),
        }
    }

    /// Equal values have the same. It is a sum over the leaves, so the order of fields is lost.
    pub(crate) fn fingerprint(&self, hasher: &RandomState, meter: &mut Meter) -> Result<u64> {
        let (mut sum, mut pending) = (0_u64, vec![(0_u64, self)]);
        while let Some((way, value)) = pending.pop() {
            meter.charge(1)?;
            meter.charge_bytes(value.surface_size())?;
            let by_name = |name: &str, inner| (hasher.hash_one((way, name)), inner);
            let own = match value {
                Self::Bool(truth) => hasher.hash_one((way, truth)),
                Self::Int(number) => hasher.hash_one((way, number)),
                Self::Float(number) if *number as i64 as f64 == *number => {
                    hasher.hash_one((way, *number as i64))
                }
                Self::Float(number) => hasher.hash_one((way, number.to_bits())),
                Self::String(text) => hasher.hash_one((way, text)),
                Self::Bytes(bytes) => hasher.hash_one((way, bytes)),
                Self::Tag(tag) => {
                    pending.extend(tag.payload.iter().map(|it| by_name(&tag.name, it)));
                    hasher.hash_one((way, &tag.name))
                }
                Self::List(items) => {
                    let places = (0_u64..).map(|index| hasher.hash_one((way, index)));
                    pending.extend(places.zip(items.iter()));
                    way
                }
                Self::Table(fields) => {
                    pending.extend(fields.iter().map(|(name, it)| by_name(name, it)));
                    way
                }
                Self::Unit | Self::Function(_) | Self::Handle(_) => way,
            };
            sum = sum.wrapping_add(own);
        }
        Ok(sum)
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
    meter.charge_bytes(match pair {
        // Even measuring a table takes as long as reading it.
        (Value::Table(a), Value::Table(b)) if a.len() == b.len() => pair.0.surface_size(),
        (Value::Table(_), _) | (_, Value::Table(_)) => 0,
        _ => pair.0.surface_size().min(pair.1.surface_size()),
    })?;
    Ok(match pair {
        (Value::Unit, Value::Unit) => true,
        (Value::Bool(a), Value::Bool(b)) => a == b,
        (Value::Int(a), Value::Int(b)) => a == b,
        (Value::Float(a), Value::Float(b)) => a == b,
        (a @ Value::Int(_), b @ Value::Float(_)) | (a @ Value::Float(_), b @ Value::Int(_)) => {
            a.order(b)?.is_eq()
        }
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
