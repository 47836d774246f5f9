//! Lists, records and maps.

use foldhash::HashSet;

use super::Parser;
use super::lexer::WordContext;
use crate::ast::{Expr, ExprKind, Field, Item, MapEntry, Name};
use crate::diagnostic::Result;
use crate::{Diagnostic, Span};

enum Entry {
    Item(Item),
    Field(Field),
    Pair(Expr, Expr),
}

impl Parser<'_> {
    /// Calls `entry` for each comma-separated entry between `[` and `]`.
    pub(super) fn separated(
        &mut self,
        mut entry: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let open = self.cursor.ahead(1);
        self.cursor.bump();
        loop {
            self.cursor.skip_lines();
            if self.cursor.sees("]") || self.cursor.at_end() {
                return self.close("]", open);
            }
            entry(self)?;
            self.cursor.skip_lines();
            if !(self.cursor.eat(",") || self.cursor.sees("]") || self.cursor.at_end()) {
                return Err(self.missing_comma(open));
            }
        }
    }

    fn missing_comma(&self, open: Span) -> Diagnostic {
        let error = self.unexpected("`,` or `]`");
        if self.at_atom(WordContext::Brackets) {
            return error.help("separate entries with commas; quote text that has a space; leave a space after a field's colon");
        }
        error.note(format!("the `[` is on line {}", self.source.line(open)))
    }

    /// Takes `name:`, if that comes next.
    pub(super) fn label(&mut self) -> Option<(Name, Span)> {
        let mut ahead = self.cursor;
        let word = ahead.word(WordContext::Brackets);
        let span = ahead.since(self.cursor);
        ahead.take_while(|c| c == ' ');
        if word.is_empty() || !ahead.peek_word(WordContext::Brackets).is_empty() || !ahead.eat(":")
        {
            return None;
        }
        ahead.skip_lines();
        self.cursor = ahead;
        Some((word.into(), span))
    }

    pub(super) fn refuse_repeat(
        &self,
        seen: &mut HashSet<Name>,
        name: &Name,
        span: Span,
    ) -> Result<()> {
        if seen.insert(name.clone()) {
            return Ok(());
        }
        Err(self
            .error(span, format!("{name} is written twice in these brackets"))
            .help("keep one, or merge their values"))
    }

    pub(super) fn brackets(&mut self) -> Result<ExprKind> {
        if self.cursor.eat("[:]") {
            return Ok(ExprKind::Map(Vec::new()));
        }
        let mut entries = Vec::new();
        self.separated(|parser| parser.entry().map(|entry| entries.push(entry)))?;
        if entries.iter().any(|entry| matches!(entry, Entry::Pair(..))) {
            self.map(entries)
        } else {
            self.list_or_record(entries)
        }
    }

    fn entry(&mut self) -> Result<Entry> {
        if let Some((name, name_span)) = self.label() {
            return self
                .atom(WordContext::Brackets)
                .map(|value| Entry::Field(Field::new(name, name_span, value)));
        }
        match self.item(WordContext::Brackets)? {
            Item::One(key) if self.cursor.sees(":") => self.pair(key),
            item => Ok(Entry::Item(item)),
        }
    }

    fn pair(&mut self, key: Expr) -> Result<Entry> {
        if let ExprKind::Tag(..) = key.kind {
            let error = self.error(key.span, "a tag is a key only in the arms of `case`");
            return Err(error.help("a record's key is a bare word, as in [name: 1]"));
        }
        self.cursor.bump();
        self.cursor.skip_lines();
        Ok(Entry::Pair(key, self.atom(WordContext::Brackets)?))
    }

    fn map(&self, entries: Vec<Entry>) -> Result<ExprKind> {
        let mut keys = HashSet::default();
        let convert = |entry| match entry {
            Entry::Pair(key, value) => {
                if let ExprKind::String(text) = &key.kind {
                    self.refuse_repeat(&mut keys, text, key.span)?;
                }
                Ok(MapEntry::Pair(key, value))
            }
            Entry::Item(Item::Splice(map)) => Ok(MapEntry::Splice(map)),
            Entry::Item(Item::One(value)) => Err(self.keyless(&value)),
            Entry::Field(field) => Err(self
                .error(
                    field.name_span,
                    "a record's field stands among a map's keys",
                )
                .help(format!(
                    "quote every key for a map, as in \"{}\", or none for a record",
                    field.name
                ))),
        };
        entries
            .into_iter()
            .map(convert)
            .collect::<Result<_>>()
            .map(ExprKind::Map)
    }

    fn list_or_record(&self, entries: Vec<Entry>) -> Result<ExprKind> {
        let (mut items, mut fields, mut names) = (Vec::new(), Vec::new(), HashSet::default());
        for entry in entries {
            match entry {
                Entry::Item(item) => items.push(item),
                Entry::Field(field) => {
                    self.refuse_repeat(&mut names, &field.name, field.name_span)?;
                    fields.push(field);
                }
                Entry::Pair(..) => {}
            }
        }
        let Some(first) = fields.first() else {
            return Ok(ExprKind::List(items));
        };
        let mut base = None;
        for item in items {
            match item {
                Item::Splice(record)
                    if base.is_none() && record.span.start < first.name_span.start =>
                {
                    base = Some(Box::new(record))
                }
                Item::Splice(record) => {
                    let error = self.error(
                        record.span,
                        "an update starts from one record, written first",
                    );
                    return Err(error.help("write [...$record, field: value]"));
                }
                Item::One(value) => return Err(self.keyless(&value)),
            }
        }
        Ok(ExprKind::Record { base, fields })
    }

    fn keyless(&self, value: &Expr) -> Diagnostic {
        self.error(value.span, "this entry has no key, though others do")
            .help("write key: value, with a space after the colon")
    }
}
