//! What a script computes with. Values are immutable, cheap to clone and safe to hand to a worker.

mod compare;
mod data;
mod function;
mod list;
mod print;
mod release;
mod worker;

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use firn_grant::internal::messages::escaped;
use indexmap::IndexMap;

pub(crate) use self::function::{Closure, Function, Native};
pub(crate) use self::list::List;
pub(crate) use self::release::Nested;
pub(crate) use self::worker::Worker;
use crate::error::{Error, Result};

pub(crate) type Text = Arc<str>;
/// In the order of writing, so that a file that is read and saved again keeps its order.
pub(crate) type Fields = IndexMap<Text, Value>;

#[derive(Clone, Default)]
pub(crate) enum Value {
    #[default]
    Unit,
    Bool(bool),
    Int(i64),
    Float(f64),
    String(Text),
    Bytes(Arc<[u8]>),
    List(List),
    /// A record or a map: only the checker tells them apart.
    Table(Arc<Nested<Fields>>),
    Tag(Arc<Tagged>),
    Function(Arc<Function>),
    Handle(Arc<Worker>),
}

pub(crate) struct Tagged {
    pub(crate) name: Text,
    pub(crate) payload: Nested<Option<Value>>,
}

impl Value {
    pub(crate) fn list<T: Into<Self>>(items: impl IntoIterator<Item = T>) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }

    pub(crate) fn table<K: Into<Text>>(fields: impl IntoIterator<Item = (K, Self)>) -> Self {
        let fields = fields.into_iter().map(|(key, value)| (key.into(), value));
        Self::Table(Arc::new(Nested(fields.collect())))
    }

    pub(crate) fn empty_table() -> Self {
        Self::Table(Arc::default())
    }

    pub(crate) fn tag(name: impl Into<Text>, payload: Option<Self>) -> Self {
        Self::Tag(Arc::new(Tagged {
            name: name.into(),
            payload: Nested(payload),
        }))
    }

    pub(crate) fn count(count: impl TryInto<i64>) -> Self {
        Self::Int(count.try_into().unwrap_or(i64::MAX))
    }

    /// A lossy name would lead to another file, so one that is not text is refused.
    pub(crate) fn path(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        path.to_str().map(Self::from).ok_or_else(|| {
            Error::new(format!("the name {} is not UTF-8", escaped(path)))
                .with_help("rename it, or leave it to a program such as `find`")
        })
    }

    /// The value's type, with its article, for messages.
    pub(crate) fn kind(&self) -> &'static str {
        match self {
            Self::Unit => "()",
            Self::Bool(_) => "a Bool",
            Self::Int(_) => "an Int",
            Self::Float(_) => "a Float",
            Self::String(_) => "a String",
            Self::Bytes(_) => "Bytes",
            Self::List(_) => "a list",
            Self::Table(_) => "a record or map",
            Self::Tag(_) => "a tag",
            Self::Function(_) => "a block",
            Self::Handle(_) => "a handle",
        }
    }

    /// Values that came from outside can reach a place where the checker knew no type.
    pub(crate) fn is_not(&self, wanted: &str) -> Error {
        Error::new(format!("expected {wanted}, but this is {}", self.kind()))
    }

    pub(crate) fn as_bool(&self) -> Result<bool> {
        match self {
            Self::Bool(value) => Ok(*value),
            other => Err(other.is_not("a Bool")),
        }
    }

    pub(crate) fn as_int(&self) -> Result<i64> {
        match self {
            Self::Int(value) => Ok(*value),
            other => Err(other.is_not("an Int")),
        }
    }

    pub(crate) fn as_count(&self) -> Result<usize> {
        let count = self.as_int()?;
        usize::try_from(count).map_err(|_| {
            Error::new(format!(
                "expected a count of 0 or more, but this is {count}"
            ))
        })
    }

    /// A count of 1 or more, for the setting of this name.
    pub(crate) fn as_positive(&self, name: &str) -> Result<usize> {
        let count = self.as_int()?;
        let positive = usize::try_from(count).ok().filter(|count| *count > 0);
        positive.ok_or_else(|| Error::new(format!("{name} must be 1 or more, but it is {count}")))
    }

    pub(crate) fn as_number(&self) -> Result<f64> {
        match self {
            Self::Int(value) => Ok(*value as f64),
            Self::Float(value) => Ok(*value),
            other => Err(other.is_not("a number")),
        }
    }

    pub(crate) fn as_str(&self) -> Result<&str> {
        match self {
            Self::String(text) => Ok(text),
            other => Err(other.is_not("a String")),
        }
    }

    pub(crate) fn as_list(&self) -> Result<&List> {
        match self {
            Self::List(list) => Ok(list),
            other => Err(other.is_not("a list")),
        }
    }

    pub(crate) fn as_table(&self) -> Result<&Fields> {
        match self {
            Self::Table(fields) => Ok(fields),
            other => Err(other.is_not("a record or map")),
        }
    }

    /// `()` and `[]` are a table with nothing in it.
    pub(crate) fn as_table_or_nothing(&self) -> Result<Fields> {
        match self {
            Self::Unit => Ok(Fields::new()),
            Self::List(items) if items.is_empty() => Ok(Fields::new()),
            other => other.as_table().cloned(),
        }
    }

    /// A scalar as it is spliced into a string or handed to a program.
    pub(crate) fn as_word(&self) -> Result<Cow<'_, str>> {
        Ok(match self {
            Self::String(text) => Cow::Borrowed(text),
            Self::Bool(value) => value.to_string().into(),
            Self::Int(value) => value.to_string().into(),
            Self::Float(value) => format!("{value:?}").into(),
            other => {
                return Err(other.is_not("a String, Int, Float or Bool").with_help(
                    "splice a list with `...`, or turn any value into text with `str`",
                ));
            }
        })
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

impl From<i64> for Value {
    fn from(value: i64) -> Self {
        Self::Int(value)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::String(text.into())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::String(text.into())
    }
}

impl From<Function> for Value {
    fn from(function: Function) -> Self {
        Self::Function(Arc::new(function))
    }
}

/// What `try` hands to its handler.
impl From<&Error> for Value {
    fn from(error: &Error) -> Self {
        Self::table([
            ("status", Self::Int(error.status().into())),
            ("message", error.message().into()),
            ("cmd", error.command().into()),
        ])
    }
}
