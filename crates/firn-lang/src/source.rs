//! Source text and positions in it.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// A range of bytes in a [`Source`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// Offsets fit, because longer sources are refused before they are read.
    pub fn new(start: usize, end: usize) -> Self {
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
    line_starts: OnceLock<Vec<u32>>,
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

    /// The comment that the text starts with, after any `#!` line.
    pub fn opening_comment(&self) -> String {
        let lines = self.text.lines().skip(self.text.starts_with("#!").into());
        let comments = lines.skip_while(|line| line.is_empty()).map_while(comment);
        comments.collect::<Vec<_>>().join("\n")
    }

    /// The lines of the comment directly above the line of `span`.
    pub fn comment_above(&self, span: Span) -> Vec<&str> {
        let lines = self
            .slice(Span {
                start: 0,
                end: span.start,
            })
            .rsplit('\n')
            .skip(1);
        let lines = lines.take_while(|line| !line.starts_with("#!"));
        let mut above: Vec<_> = lines.map_while(|line| comment(line.trim())).collect();
        above.reverse();
        above
    }

    /// The line on which `span` starts, counted from 1.
    pub fn line(&self, span: Span) -> usize {
        let starts = self.line_starts.get_or_init(|| {
            let later = self.text.match_indices('\n').map(|(at, _)| at as u32 + 1);
            std::iter::once(0).chain(later).collect()
        });
        starts.partition_point(|&start| start <= span.start)
    }
}

fn comment(line: &str) -> Option<&str> {
    let words = line.strip_prefix('#')?;
    Some(words.strip_prefix(' ').unwrap_or(words))
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Source").field(&self.name).finish()
    }
}
