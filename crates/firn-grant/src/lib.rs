//! Typed grants for firn: the schema, the decoder, the stack and its judgments.

mod data;
mod payload;
mod place;
#[doc(hidden)]
pub mod schema;
mod selector;
mod text;
mod verb;

pub use data::Data;
pub use verb::Verb;

/// What firn's other crates need. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::place::{Anchor, Place};
    pub use crate::schema;
    pub use crate::selector::Selector;
    pub use crate::text::{escaped, nearest, shell_word, word};
    pub use crate::verb::VerbAxis;
}
