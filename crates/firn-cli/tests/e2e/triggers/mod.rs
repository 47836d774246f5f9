//! git works under the built-in bases, and a command plants nothing that runs later.

mod announcements;
mod configuration;
mod entry;
mod everyday;
mod held_files;
mod planting;
mod races;
mod random_steps;
mod remotes;
mod route;
mod side_doors;
mod unfinished;
mod world;
