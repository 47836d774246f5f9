//! `matching` entries: exclusions by the patterns of a `.gitignore`.

mod class;
mod line;
mod matcher;
mod names;
mod set;

pub(crate) use line::{Line, Shape};
pub use names::Names;
pub use set::PatternTree;
pub(crate) use set::{PatternSet, PatternTrees};
