//! The limits that the manual states.

/// Calls that have not returned.
pub(crate) const CALL_DEPTH: usize = 100_000;
/// Data handed to a decoder or an encoder, and pipelines or workers inside one another.
pub(crate) const NESTING: usize = firn_lang::MAX_NESTING;
/// Grants inside one another. Each holds a list of those around it.
pub(crate) const GRANT_DEPTH: usize = 4096;
/// A capture, or any other one value.
pub(crate) const CAPTURE_BYTES: usize = 256 << 20;
/// The values in one JSON or CSV input. Each takes many times the room of its text.
pub(crate) const DECODED_VALUES: usize = 10_000_000;
/// The work that a profile may do.
pub(crate) const PROFILE_STEPS: usize = 10_000_000;
