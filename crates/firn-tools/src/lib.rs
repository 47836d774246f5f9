//! What firn knows of toolchains.
//!
//! This crate is internal to firn: its API may change in any release.
//!
//! The knowledge is data, in `ecosystems`. Four things are made of it: [`tool_places`] and
//! [`package_mirrors`] for profiles, the [`OwnPlace`] that a launch points tools at, and the
//! [`Authorities`] that they trust. `review` knows which of a project's files deserve a look after
//! a run, and which do not.

mod account;
mod authorities;
mod ecosystems;
mod fact;
mod mirrors;
mod own_place;
mod places;
mod project;
mod public_files;
mod review;
mod settings;
mod spot;

pub use authorities::{Authorities, JavaTrust, TrustSetting};
pub use mirrors::package_mirrors;
pub use own_place::OwnPlace;
pub use places::tool_places;
pub use review::{is_generated, may_run_later};
