//! The `secrets` axis: which credentials programs may use, and how.

mod credentials;
mod entry;
mod seal;
mod stand_in;
mod usage;

pub use credentials::{Credentials, LiveSeal};
pub use entry::Secret;
pub(crate) use entry::{check_sealed_host, check_server};
pub use seal::{Seal, SealError};
pub(crate) use stand_in::StandIns;
pub use stand_in::has_known_prefix;
pub use usage::{AGENT_VARIABLE, HTTPS_PORT, SSH_PORT, SecretUse};
