//! Paths: containment, resolution, and the frozen form that grants hold.

mod contain;
mod descriptor;
mod files;
mod frozen;
pub(crate) mod lossless;
mod region;
mod remembered;
mod resolver;
mod walk;
pub(crate) mod windows;

pub(crate) use contain::{beneath, fold, folded, within_folded};
pub use contain::{tree_order, within};
pub(crate) use descriptor::standard_stream;
pub(crate) use files::OwnFiles;
pub use files::{Files, Found};
pub(crate) use frozen::FrozenPath;
pub use region::Allowance;
pub(crate) use region::Region;
pub(crate) use remembered::Remembered;
pub(crate) use resolver::{Resolver, peek};
pub use walk::Link;
pub(crate) use walk::{Node, Walk};
#[cfg(unix)]
pub(crate) use {
    descriptor::descriptor,
    resolver::true_name,
    walk::{Disk, walk},
};
