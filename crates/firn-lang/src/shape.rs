//! What decoded data must look like for the script that uses it to be well typed.

use crate::name::Name;

/// The type that a script gives to the result of `from-json`, `from-jsonl` or `from-csv`.
///
/// The evaluator checks the whole result against it on arrival, and fails if it does not fit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Shape {
    /// The script never looks inside.
    Any,
    /// JSON's `null`.
    Unit,
    Bool,
    Int,
    /// A whole number is accepted, and becomes a Float.
    Float,
    String,
    /// An Int or a Float.
    Number,
    /// An Int, a Float or a String.
    Ordered,
    /// A Bool, an Int, a Float or a String.
    Scalar,
    /// A String, a list or a map.
    Sized,
    List(Box<Shape>),
    /// An object, all of whose values have this shape.
    Map(Box<Shape>),
    /// A list or a map: the script indexes it by a key whose type it leaves open.
    Collection(Box<Shape>),
    /// An object with these fields. It may have others only if `open`.
    Record {
        fields: Vec<(Name, Shape)>,
        open: bool,
    },
    /// A type that decoded data never has, by name: "a block", "a tag".
    Never(&'static str),
}

impl Shape {
    /// How many shapes it is made of, with itself.
    pub fn parts(&self) -> usize {
        1 + match self {
            Self::List(inner) | Self::Map(inner) | Self::Collection(inner) => inner.parts(),
            Self::Record { fields, .. } => fields.iter().map(|(_, it)| it.parts()).sum(),
            _ => 0,
        }
    }
}
