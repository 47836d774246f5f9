//! A pattern holds for every name that matches it, at every moment.

pub(super) mod habits;
pub(super) mod matches;
pub(super) mod moves;
pub(super) mod races;

use super::DENYING;

const PROTECTING: &str = "write ws, readonly:*.pem ws";
