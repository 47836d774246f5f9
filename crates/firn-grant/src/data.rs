//! First-order data: what a grant is before it is decoded.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::text::word;

/// A value with no code in it. It displays as it would be written in a profile.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Data {
    /// `()`, which is also the empty grant.
    Unit,
    /// `true` or `false`.
    Bool(bool),
    /// A whole number.
    Int(i64),
    /// A floating-point number.
    Float(f64),
    /// Text.
    String(String),
    /// `[a, b]`.
    List(Vec<Data>),
    /// `[key: value]`. Records and maps differ only in their static type.
    Record(BTreeMap<String, Data>),
    /// A tag's name, without the backquote, and its payload.
    Tag(String, Option<Box<Data>>),
}

impl Data {
    /// A record of these fields.
    pub fn record<K: Into<String>>(fields: impl IntoIterator<Item = (K, Data)>) -> Self {
        let fields = fields.into_iter().map(|(key, value)| (key.into(), value));
        Self::Record(fields.collect())
    }

    /// A list of these items.
    pub fn list(items: impl IntoIterator<Item = Data>) -> Self {
        Self::List(items.into_iter().collect())
    }

    /// A tag with no payload, such as `` `offline ``.
    pub fn tag(name: &str) -> Self {
        Self::Tag(name.to_owned(), None)
    }

    /// A tag with a payload, such as `` `cwd src ``.
    pub fn tagged(name: &str, payload: impl Into<Data>) -> Self {
        Self::Tag(name.to_owned(), Some(Box::new(payload.into())))
    }

    #[doc(hidden)]
    pub fn field(&self, key: &str) -> Option<&Self> {
        match self {
            Self::Record(fields) => fields.get(key),
            _ => None,
        }
    }
}

impl From<&str> for Data {
    fn from(text: &str) -> Self {
        Self::String(text.to_owned())
    }
}

impl From<String> for Data {
    fn from(text: String) -> Self {
        Self::String(text)
    }
}

impl fmt::Display for Data {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unit => f.write_str("()"),
            Self::Bool(value) => write!(f, "{value}"),
            Self::Int(value) => write!(f, "{value}"),
            // A script would read a number with an exponent as a string.
            Self::Float(value) if value.fract() == 0.0 => write!(f, "{value:.1}"),
            Self::Float(value) => write!(f, "{value}"),
            Self::String(text) => f.write_str(&word(text)),
            Self::List(items) => bracketed(f, items.iter().map(Self::to_string)),
            Self::Record(fields) if fields.is_empty() => f.write_str("[:]"),
            Self::Record(fields) => {
                let field = |(key, value): (&String, _)| format!("{}: {value}", word(key));
                bracketed(f, fields.iter().map(field))
            }
            Self::Tag(name, None) => write!(f, "`{}", word(name)),
            Self::Tag(name, Some(payload)) => write!(f, "`{} {payload}", word(name)),
        }
    }
}

fn bracketed(f: &mut fmt::Formatter<'_>, items: impl Iterator<Item = String>) -> fmt::Result {
    write!(f, "[{}]", items.collect::<Vec<_>>().join(", "))
}

#[test]
fn a_float_has_a_point_and_no_exponent() {
    let spelled = [0.00003, 1.5, 2.0, 1e16].map(|it| Data::Float(it).to_string());
    assert_eq!(spelled, ["0.00003", "1.5", "2.0", "10000000000000000.0"]);
}
