//! The parser and type checker of the firn shell.
//!
//! This crate is internal to firn: its API may change in any release. It does no I/O.

pub mod ast;
mod budget;
mod builtin;
mod check;
mod diagnostic;
mod findings;
mod loader;
mod name;
mod names;
mod parse;
mod readable;
mod scope;
mod session;
mod shape;
mod source;
pub mod spot;
mod types;

pub use builtin::{Arity, Builtin};
pub use check::Review;
pub use diagnostic::{Diagnostic, printable};
pub use findings::Findings;
pub use loader::{NoModules, Resolver};
pub use names::{Binding, Names};
pub use parse::{KEYWORDS, is_incomplete};
pub use session::{Purpose, Session, check_profile, check_script, examine, review_script};
pub use shape::Shape;
pub use source::{Source, Span};

/// The largest source file, in bytes.
pub const MAX_SOURCE_BYTES: usize = 16 << 20;

/// How many commands, words and other values a source and its modules may hold together.
pub const MAX_PARTS: usize = 1_000_000;

/// How deeply brackets, blocks, tags and modules may nest.
pub const MAX_NESTING: usize = 256;

/// How many errors one check reports, and how many warnings.
pub const MAX_REPORTS: usize = 100;
