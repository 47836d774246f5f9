//! A log: the stored list of what one run, undo or redo has changed. It only grows.

mod entry;
mod frames;

pub use entry::{About, Time};
pub(crate) use entry::{Entry, Header, NameId, ObjectId, Subject};
pub(crate) use frames::{Appender, Reader};
