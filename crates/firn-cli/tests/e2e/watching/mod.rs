//! Live runs: listing, reading, stopping and answering them from outside.

mod answering;
mod entries;
mod listing;
mod log;
mod raw_mode;
mod runs;
mod sandboxes;
mod stopping;
mod view;
