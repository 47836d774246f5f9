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
            Ok(text) => {
                let source = Self::new(name, text);
                source.check_line_ends().map(|()| source)
            }
            Err(error) => {
                let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
                let line = valid.split(|&byte| byte == b'\n').count();
                let message = format!("{name}:{line} is not UTF-8 text");
                Err(Diagnostic::new(message).help("save the file as UTF-8"))
            }
        }
    }

    /// Refuses lines that end in CR alone, where a comment on the first would swallow them all.
    pub fn check_line_ends(&self) -> Result<(), Diagnostic> {
        let text = self.text().trim_end();
        if text.contains('\n') || !text.contains('\r') {
            return Ok(());
        }
        let message = format!("{} ends its lines with CR alone", self.name());
        Err(Diagnostic::new(message).help("save the file with LF or CRLF line ends"))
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
