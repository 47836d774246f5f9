use std::io;

use firn_grant::internal::messages::escaped;
use firn_host::ComposeError;

use crate::VERSION;
use crate::advice::Advice;

#[derive(Debug, Clone, thiserror::Error)]
pub enum EngineError {
    #[error(
        "the other end is not a firn {role}: it said {said:?}; nothing else may write to the engine's stream, such as a login script"
    )]
    Stranger { role: String, said: String },
    #[error(
        "the other end speaks version {0} of the engine protocol, and this firn version {VERSION}; install the same firn on both sides"
    )]
    Version(u32),
    #[error(
        "the engine did not answer within {0} seconds; if it needs longer, set FIRN_ENGINE_WAIT"
    )]
    Silent(u64),
    #[error(
        "the engine's command ended without greeting; it must start {} on its standard input and output",
        Advice::Server
    )]
    Absent,
    #[error("the connection between firn and its engine was lost")]
    Lost,
    #[error("the engine protocol was broken: {0}")]
    Protocol(String),
    #[error("the engine protocol carries at most {longest} bytes in such a frame, not {length}")]
    TooLong { length: usize, longest: usize },
    #[error(
        "the engine is too old to know `{0}` in a grant, so nothing ran; upgrade firn on the engine's machine"
    )]
    TooOld(&'static str),
    /// The other end, or the policy, said no. The connection is still good.
    #[error("{0}")]
    Failed(String),
}

impl EngineError {
    pub(super) fn failed(error: impl ToString) -> Self {
        Self::Failed(error.to_string())
    }
}

impl From<io::Error> for EngineError {
    fn from(error: io::Error) -> Self {
        use io::ErrorKind::{BrokenPipe, ConnectionReset, UnexpectedEof};
        match error.kind() {
            BrokenPipe | ConnectionReset | UnexpectedEof => Self::Lost,
            _ => Self::failed(error),
        }
    }
}

impl From<ComposeError> for EngineError {
    fn from(error: ComposeError) -> Self {
        Self::failed(error)
    }
}

impl From<serde_json::Error> for EngineError {
    fn from(error: serde_json::Error) -> Self {
        // It quotes what it was sent, which may be long, and anything.
        let quoted: String = error.to_string().chars().take(300).collect();
        Self::Protocol(escaped(quoted))
    }
}
