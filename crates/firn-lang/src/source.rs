//! Source text and positions in it.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use crate::{Diagnostic, MAX_SOURCE_BYTES};

/// A range of bytes in a [`Source`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// Offsets fit, because longer sources are refused before they are read.
    pub(crate) fn new(start: usize, end: usize) -> Self {
        Self {
            start: start as u32,
            end: end as u32,
        }
    }

    /// From the start of `self` to the end of `last`.
    pub fn to(self, last: Self) -> Self {
        Self {
            start: self.start,
            end: last.end,
        }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// A script, module, profile or line typed at the prompt.
pub struct Source {
    name: String,
    text: String,
    line_starts: OnceLock<Vec<usize>>,
}

impl Source {
    /// `name` is what messages call it. A byte order mark is dropped, and CRLF becomes LF.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Arc<Self> {
        let mut text = text.into();
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        if text.contains('\r') {
            text = text.replace("\r\n", "\n");
        }
        Arc::new(Self {
            name: name.into(),
            text,
            line_starts: OnceLock::new(),
        })
    }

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

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The text under `span`.
    pub fn slice(&self, span: Span) -> &str {
        self.text.get(span.range()).unwrap_or_default()
    }

    /// The line on which `span` starts, counted from 1.
    pub fn line(&self, span: Span) -> usize {
        let starts = self.line_starts.get_or_init(|| {
            let later = self.text.match_indices('\n').map(|(at, _)| at + 1);
            std::iter::once(0).chain(later).collect()
        });
        starts.partition_point(|&start| start <= span.start as usize)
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

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Source").field(&self.name).finish()
    }
}
