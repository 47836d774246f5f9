//! Values as the first-order data that the grant decoder reads.

use firn_grant::Data;

use super::Value;
use crate::error::{Error, Result};
use crate::limits::NESTING;
use crate::meter::Meter;

impl Value {
    pub(crate) fn to_data(&self, meter: &mut Meter) -> Result<Data> {
        self.to_data_within(NESTING, meter)
    }

    fn to_data_within(&self, levels: usize, meter: &mut Meter) -> Result<Data> {
        let Some(levels) = levels.checked_sub(1) else {
            return Err(Error::new("this value passes the nesting limit of 256"));
        };
        meter.charge_bytes(size_of::<Data>() + self.surface_size())?;
        let mut inner = |value: &Self| value.to_data_within(levels, meter);
        Ok(match self {
            Self::Unit => Data::Unit,
            Self::Bool(value) => Data::Bool(*value),
            Self::Int(value) => Data::Int(*value),
            Self::Float(value) => Data::Float(*value),
            Self::String(text) => Data::String(text.to_string()),
            Self::List(items) => Data::List(items.iter().map(inner).collect::<Result<_>>()?),
            Self::Table(fields) => {
                let fields = fields
                    .iter()
                    .map(|(key, value)| Ok((key.to_string(), inner(value)?)));
                Data::Record(fields.collect::<Result<_>>()?)
            }
            Self::Tag(tag) => {
                let payload = tag.payload.as_ref().map(inner).transpose()?;
                Data::Tag(tag.name.to_string(), payload.map(Box::new))
            }
            Self::Bytes(_) | Self::Function(_) | Self::Handle(_) => {
                return Err(Error::new(format!(
                    "a grant is plain data, but this one holds {}",
                    self.kind()
                )));
            }
        })
    }
}

impl From<&Data> for Value {
    fn from(data: &Data) -> Self {
        match data {
            Data::Unit => Self::Unit,
            Data::Bool(value) => Self::Bool(*value),
            Data::Int(value) => Self::Int(*value),
            Data::Float(value) => Self::Float(*value),
            Data::String(text) => text.as_str().into(),
            Data::List(items) => Self::list(items),
            Data::Record(fields) => Self::table(
                fields
                    .iter()
                    .map(|(key, value)| (key.as_str(), value.into())),
            ),
            Data::Tag(name, payload) => {
                Self::tag(name.as_str(), payload.as_deref().map(Self::from))
            }
        }
    }
}
