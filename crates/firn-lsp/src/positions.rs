//! Between offsets in a text, and a client's lines and characters.

use std::ops;

use lsp_types::{Position, PositionEncodingKind, Range};

const BYTE_ORDER_MARK: char = '\u{feff}';

/// What a client counts along a line.
#[derive(Clone, Copy)]
pub(crate) enum Encoding {
    Utf8,
    Utf16,
    Utf32,
}

impl Encoding {
    /// The first that the client offers, or else the one that every client knows.
    pub(crate) fn chosen_from<'a>(offered: impl IntoIterator<Item = &'a str>) -> Self {
        let named = |name| {
            ([Self::Utf8, Self::Utf16, Self::Utf32].into_iter())
                .find(|it| it.kind().as_str() == name)
        };
        offered.into_iter().find_map(named).unwrap_or(Self::Utf16)
    }

    pub(crate) fn kind(self) -> PositionEncodingKind {
        match self {
            Self::Utf8 => PositionEncodingKind::UTF8,
            Self::Utf16 => PositionEncodingKind::UTF16,
            Self::Utf32 => PositionEncodingKind::UTF32,
        }
    }

    fn width(self, character: char) -> u32 {
        match self {
            Self::Utf8 => character.len_utf8() as u32,
            Self::Utf16 => character.len_utf16() as u32,
            Self::Utf32 => 1,
        }
    }
}

pub(crate) struct Lines<'a> {
    text: &'a str,
    starts: Vec<usize>,
    encoding: Encoding,
    /// What the client counts before the first character.
    margin: u32,
}

impl<'a> Lines<'a> {
    pub(crate) fn new(text: &'a str, encoding: Encoding) -> Self {
        let bytes = text.as_bytes();
        let ends_line = |at: &usize| {
            bytes[*at] == b'\n' || (bytes[*at] == b'\r' && bytes.get(at + 1) != Some(&b'\n'))
        };
        let later = (0..bytes.len()).filter(ends_line).map(|at| at + 1);
        Self {
            text,
            starts: std::iter::once(0).chain(later).collect(),
            encoding,
            margin: 0,
        }
    }

    /// For the text of a source, which lacks the byte order mark that the client's may have.
    pub(crate) fn with_margin_of(mut self, clients_text: &str) -> Self {
        if clients_text.starts_with(BYTE_ORDER_MARK) {
            self.margin = self.encoding.width(BYTE_ORDER_MARK);
        }
        self
    }

    fn margin_of(&self, line: usize) -> u32 {
        if line == 0 { self.margin } else { 0 }
    }

    /// A position past the end of its line, or of the text, means that end.
    pub(crate) fn offset(&self, position: Position) -> usize {
        let line = position.line as usize;
        let Some(&start) = self.starts.get(line) else {
            return self.text.len();
        };
        let mut counted = self.margin_of(line);
        let mut characters = self.text[start..].char_indices();
        let stop = characters.find(|&(_, character)| {
            counted += self.encoding.width(character);
            counted > position.character || matches!(character, '\r' | '\n')
        });
        stop.map_or(self.text.len(), |(at, _)| start + at)
    }

    fn position(&self, offset: usize) -> Position {
        let offset = self.text.floor_char_boundary(offset);
        let line = self.starts.partition_point(|&start| start <= offset) - 1;
        let before = self.text[self.starts[line]..offset].chars();
        let width: u32 = before.map(|it| self.encoding.width(it)).sum();
        Position::new(line as u32, self.margin_of(line) + width)
    }

    pub(crate) fn range(&self, bytes: ops::Range<usize>) -> Range {
        Range::new(self.position(bytes.start), self.position(bytes.end))
    }
}
