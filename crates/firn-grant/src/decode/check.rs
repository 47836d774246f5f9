//! Holding a record to the schema, without the disk.

use crate::complaint::Complaint;
use crate::data::Data;
use crate::schema::{Holds, Payload, Scalar, Table, Vocabulary};

/// A complaint about a value of the right type gets the way to that value put before it.
pub(super) enum Fault {
    Shape(Complaint),
    Value { entry: Data, complaint: Complaint },
}

impl Fault {
    fn inside(self, wrap: impl FnOnce(Data) -> Data) -> Self {
        match self {
            Self::Value { entry, complaint } => Self::Value {
                entry: wrap(entry),
                complaint,
            },
            shape => shape,
        }
    }
}

impl From<Complaint> for Fault {
    fn from(complaint: Complaint) -> Self {
        Self::Shape(complaint)
    }
}

pub(super) fn table(table: &Table, value: &Data) -> Result<(), Fault> {
    let Data::Record(fields) = value else {
        return Err(table.mismatch(value.into()).into());
    };
    for (key, value) in fields {
        let field = table.field(key).ok_or_else(|| table.unknown_key(key))?;
        let scalar = |kind: Scalar, value: &Data| match kind.takes(value.into()) {
            true => self::scalar(kind, value),
            false => Err(field.bad_scalar(kind, value.into()).into()),
        };
        let checked = match (field.holds, value) {
            (Holds::Table(nested), _) => self::table(nested, value),
            (Holds::One(vocabulary), _) => tag(vocabulary, value),
            (Holds::Scalar(kind), _) => scalar(kind, value),
            (Holds::List(vocabulary), Data::List(items)) => each(items, |it| tag(vocabulary, it)),
            (Holds::Scalars(kind), Data::List(items)) => each(items, |it| scalar(kind, it)),
            (Holds::List(_) | Holds::Scalars(_), _) => Err(field.mismatch(value.into()).into()),
        };
        checked.map_err(|fault| fault.inside(|entry| Data::record([(key, entry)])))?;
    }
    Ok(table.check_complete(|key| fields.contains_key(key))?)
}

fn each(items: &[Data], check: impl Fn(&Data) -> Result<(), Fault>) -> Result<(), Fault> {
    let checked = items.iter().try_for_each(check);
    checked.map_err(|fault| fault.inside(|entry| Data::list([entry])))
}

fn tag(vocabulary: Vocabulary, value: &Data) -> Result<(), Fault> {
    let Data::Tag(name, payload) = value else {
        return Err(vocabulary.mismatch(value.into()).into());
    };
    let checked = match (vocabulary.payload(name), payload.as_deref()) {
        (Some(Payload::None), None) => Ok(()),
        (Some(Payload::Scalar(kind)), Some(it)) if kind.takes(it.into()) => scalar(kind, it),
        (Some(Payload::Tag(inner)), Some(payload)) => tag(inner, payload),
        (Some(Payload::Record(fields)), Some(payload)) => table(fields, payload),
        (_, payload) => Err(vocabulary.bad_payload(name, payload.map(Into::into)).into()),
    };
    checked.map_err(|fault| fault.inside(|entry| Data::tagged(name, entry)))
}

fn scalar(kind: Scalar, value: &Data) -> Result<(), Fault> {
    kind.check(value).map_err(|complaint| Fault::Value {
        entry: value.clone(),
        complaint,
    })
}
