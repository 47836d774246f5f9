//! firn's own exit statuses.

pub(crate) const SUCCESS: u8 = 0;
/// The answer to a question is no.
pub(crate) const NO: u8 = 1;
/// Bad input: nothing ran.
pub(crate) const ERROR: u8 = 2;
/// The same, where the status would otherwise be the confined program's.
pub(crate) const NOT_LAUNCHED: u8 = 125;
