//! Lists and maps.

use std::cmp::Ordering;
use std::hash::RandomState;

use firn_lang::ast::Operator;
use firn_lang::{Builtin as B, Shape};
use foldhash::HashMap;

use crate::error::{Error, Result, misdirected};
use crate::machine::arithmetic;
use crate::meter::Meter;
use crate::value::{List, Value};

pub(super) fn call(
    builtin: B,
    args: &[Value],
    shape: Option<&Shape>,
    meter: &mut Meter,
) -> Result<Value> {
    Ok(match (builtin, args) {
        (B::Range, [from, to]) => {
            let range = from.as_int()?..to.as_int()?;
            meter.charge_items(range.size_hint().0)?;
            Value::list(range)
        }
        (B::Length, [Value::String(text)]) => {
            meter.charge_bytes(text.len())?;
            Value::count(text.chars().count())
        }
        (B::Length, [value]) => Value::count(size(value)?),
        (B::IsEmpty, [value]) => (size(value)? == 0).into(),
        (B::Reverse, [list]) => Value::list(paid(list, meter)?.iter().rev().cloned()),
        (B::Take, [count, list]) => {
            let items = list.as_list()?.iter().take(count.as_count()?);
            meter.charge_items(items.len())?;
            Value::list(items.cloned())
        }
        (B::Drop, [count, list]) => Value::List(list.as_list()?.skip(count.as_count()?)),
        (B::Zip, [firsts, seconds]) => zip(firsts.as_list()?, seconds.as_list()?, meter)?,
        (B::Concat, [lists]) => concat(paid(lists, meter)?, meter)?,
        (B::Sum, [list]) => sum(paid(list, meter)?, shape)?,
        (B::Elem, [wanted, list]) => contains(list.as_list()?, wanted, meter)?.into(),
        (B::SortList, [list]) => sorted(paid(list, meter)?, meter)?,
        (B::Min, [list]) => extreme(paid(list, meter)?, Ordering::Less, meter)?,
        (B::Max, [list]) => extreme(paid(list, meter)?, Ordering::Greater, meter)?,
        (B::Distinct, [list]) => distinct_by(paid(list, meter)?, list.as_list()?, meter)?,
        (B::Keys, [map]) => {
            meter.charge_bytes(map.surface_size())?;
            let keys = map.as_table()?.keys().cloned().map(Value::String);
            sorted(&keys.collect::<Vec<_>>(), meter)?
        }
        (B::Has, [map, key]) => look_up(map, key, meter)?.is_some().into(),
        (B::Get, [map, key, default]) => look_up(map, key, meter)?.unwrap_or(default).clone(),
        _ => misdirected(builtin),
    })
}

fn paid<'v>(list: &'v Value, meter: &mut Meter) -> Result<&'v List> {
    let list = list.as_list()?;
    meter.charge_items(list.len()).map(|()| list)
}

fn look_up<'v>(map: &'v Value, key: &Value, meter: &mut Meter) -> Result<Option<&'v Value>> {
    meter.charge_bytes(key.surface_size())?;
    Ok(map.as_table()?.get(key.as_str()?))
}

fn size(value: &Value) -> Result<usize> {
    match value {
        Value::String(text) => Ok(text.len()),
        Value::Bytes(bytes) => Ok(bytes.len()),
        Value::List(items) => Ok(items.len()),
        Value::Table(fields) => Ok(fields.len()),
        other => Err(other.is_not("a list, a map or a String")),
    }
}

fn zip(firsts: &List, seconds: &List, meter: &mut Meter) -> Result<Value> {
    const STEPS_PER_PAIR: usize = 32;
    meter.charge(firsts.len().min(seconds.len()) * STEPS_PER_PAIR)?;
    let pair = |(first, second): (&Value, &Value)| {
        Value::table([("first", first.clone()), ("second", second.clone())])
    };
    Ok(Value::list(firsts.iter().zip(seconds.iter()).map(pair)))
}

pub(super) fn concat(lists: &[Value], meter: &mut Meter) -> Result<Value> {
    let lists = lists
        .iter()
        .map(Value::as_list)
        .collect::<Result<Vec<_>>>()?;
    meter.charge_items(lists.iter().map(|list| list.len()).sum())?;
    Ok(Value::list(
        lists.into_iter().flat_map(|list| list.iter().cloned()),
    ))
}

fn sum(numbers: &List, shape: Option<&Shape>) -> Result<Value> {
    let zero = match (numbers.first(), shape) {
        (Some(Value::Float(_)), _) | (None, Some(Shape::Float)) => Value::Float(0.0),
        _ => Value::Int(0),
    };
    numbers.iter().try_fold(zero, |total, number| {
        arithmetic(Operator::Add, &total, number)
    })
}

fn contains(list: &[Value], wanted: &Value, meter: &mut Meter) -> Result<bool> {
    for item in list {
        meter.charge(1)?;
        if item.equals(wanted, meter)? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn sorted(items: &[Value], meter: &mut Meter) -> Result<Value> {
    sorted_by(items, items, meter)
}

/// The items in the order of their keys, of which each has one.
pub(super) fn sorted_by(keys: &[Value], items: &[Value], meter: &mut Meter) -> Result<Value> {
    // Once every key is known to have an order with the first, sorting cannot fail.
    for key in keys {
        meter.charge_bytes(key.surface_size())?;
        key.order(&keys[0])?;
    }
    let mut pairs: Vec<_> = keys.iter().zip(items).collect();
    pairs.sort_by(|(a, _), (b, _)| a.order(b).unwrap_or(Ordering::Equal));
    Ok(Value::list(pairs.into_iter().map(|(_, item)| item.clone())))
}

fn extreme(items: &[Value], side: Ordering, meter: &mut Meter) -> Result<Value> {
    let mut best = items.first().ok_or_else(|| {
        let end = if side.is_lt() { "smallest" } else { "largest" };
        Error::new(format!("an empty list has no {end} element"))
            .with_help("test it with `is-empty`, or add a default, as in max [0, ...$list]")
    })?;
    for item in items {
        meter.charge_bytes(item.surface_size())?;
        if item.order(best)? == side {
            best = item;
        }
    }
    Ok(best.clone())
}

/// The first item with each key.
pub(super) fn distinct_by(keys: &[Value], items: &[Value], meter: &mut Meter) -> Result<Value> {
    let (hasher, mut kept) = (RandomState::new(), Vec::new());
    let mut seen = HashMap::<u64, Vec<Value>>::default();
    for (key, item) in keys.iter().zip(items) {
        let alike = seen.entry(key.fingerprint(&hasher, meter)?).or_default();
        if !contains(alike, key, meter)? {
            alike.push(key.clone());
            kept.push(item.clone());
        }
    }
    Ok(Value::List(kept.into()))
}
