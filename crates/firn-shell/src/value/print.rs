//! A value as it would be written.

use std::borrow::Cow;

use firn_grant::internal::messages::word;

use super::Value;
use crate::error::Result;
use crate::meter::Meter;

enum Piece<'a> {
    Mark(&'static str),
    Key(&'a str),
    Value(&'a Value),
}

impl Value {
    /// A String is itself; anything else is spelled as in a script.
    pub(crate) fn to_text(&self, meter: &mut Meter) -> Result<String> {
        if let Self::String(text) = self {
            meter.charge_bytes(text.len())?;
            return Ok(text.to_string());
        }
        self.to_edited_text(&|text| Cow::Borrowed(text), meter)
    }

    /// As it is spelled in a script, with each String put through `edit` before it is quoted.
    pub(crate) fn to_edited_text(
        &self,
        edit: &dyn Fn(&str) -> Cow<'_, str>,
        meter: &mut Meter,
    ) -> Result<String> {
        let mut text = String::new();
        let mut pending = vec![Piece::Value(self)];
        while let Some(piece) = pending.pop() {
            match piece {
                Piece::Mark(mark) => text.push_str(mark),
                Piece::Key(key) => text.push_str(&word(key)),
                Piece::Value(value) => {
                    meter.charge(1)?;
                    meter.charge_growth(text.len(), value.surface_size())?;
                    value.begin(edit, &mut text, &mut pending)?;
                }
            }
        }
        Ok(text)
    }

    /// Writes the start of the value, and queues the rest, last piece first.
    fn begin<'a>(
        &'a self,
        edit: &dyn Fn(&str) -> Cow<'_, str>,
        text: &mut String,
        pending: &mut Vec<Piece<'a>>,
    ) -> Result<()> {
        match self {
            Self::Unit => text.push_str("()"),
            Self::Bool(_) | Self::Int(_) | Self::Float(_) => text.push_str(&self.as_word()?),
            Self::String(string) => text.push_str(&word(&edit(string))),
            Self::Bytes(bytes) => text.push_str(&String::from_utf8_lossy(bytes)),
            Self::Function(_) => text.push_str("<block>"),
            Self::Handle(_) => text.push_str("<handle>"),
            Self::Tag(tag) => {
                text.push('`');
                text.push_str(&tag.name);
                if let Some(payload) = &*tag.payload {
                    pending.extend([Piece::Value(payload), Piece::Mark(" ")]);
                }
            }
            Self::List(items) if items.is_empty() => text.push_str("[]"),
            Self::Table(fields) if fields.is_empty() => text.push_str("[:]"),
            Self::List(items) => bracket(items.iter().map(|item| [Piece::Value(item)]), pending),
            Self::Table(fields) => {
                let entries = fields.iter();
                bracket(
                    entries.map(|(key, value)| {
                        [Piece::Value(value), Piece::Mark(": "), Piece::Key(key)]
                    }),
                    pending,
                );
            }
        }
        Ok(())
    }
}

fn bracket<'a, const N: usize>(
    entries: impl DoubleEndedIterator<Item = [Piece<'a>; N]> + ExactSizeIterator,
    pending: &mut Vec<Piece<'a>>,
) {
    pending.push(Piece::Mark("]"));
    for (index, entry) in entries.enumerate().rev() {
        pending.extend(entry);
        pending.push(Piece::Mark(if index == 0 { "[" } else { ", " }));
    }
}
