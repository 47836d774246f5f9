//! What the subcommands on recorded runs share.

pub(crate) mod choice;
pub(crate) mod difference;
pub(crate) mod listing;
pub(crate) mod pager;
pub(crate) mod recording;
pub(crate) mod words;
