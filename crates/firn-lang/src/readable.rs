//! Refusing a source that is too large, or is not text.

use std::sync::Arc;

use crate::{Diagnostic, MAX_SOURCE_BYTES, Source};

impl Source {
    /// As [`new`](Self::new), for what was read from a file. A reader may stop one byte past
    /// [`MAX_SOURCE_BYTES`].
    pub fn from_bytes(name: impl Into<String>, bytes: Vec<u8>) -> Result<Arc<Self>, Diagnostic> {
        let name = name.into();
        check_size(&name, bytes.len())?;
        match String::from_utf8(bytes) {
            // A comment on its first line would swallow all of it.
            Ok(text) if text.trim_end().contains('\r') && !text.trim_end().contains('\n') => {
                let message = format!("{name} ends its lines with CR alone");
                Err(Diagnostic::new(message).help("save the file with LF or CRLF line ends"))
            }
            Ok(text) => Ok(Self::new(name, text)),
            Err(error) => {
                let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
                let line = valid.split(|&byte| byte == b'\n').count();
                let message = format!("{name}:{line} is not UTF-8 text");
                Err(Diagnostic::new(message).help("save the file as UTF-8"))
            }
        }
    }
}

pub(crate) fn check_size(name: &str, bytes: usize) -> Result<(), Diagnostic> {
    if bytes <= MAX_SOURCE_BYTES {
        return Ok(());
    }
    let limit = MAX_SOURCE_BYTES >> 20;
    let message = format!("{name} is larger than {limit} MiB, the limit for a source file");
    Err(Diagnostic::new(message)
        .help("keep bulk data in a file of its own, and read it with from-json or from-lines"))
}
