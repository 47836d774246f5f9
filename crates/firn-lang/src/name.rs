//! The text of an identifier, a label or a literal.

use std::sync::Arc;

pub type Name = Arc<str>;
