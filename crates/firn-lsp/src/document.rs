//! A file that is open in the editor.

use std::path::PathBuf;
use std::sync::Arc;

use firn_lang::Source;
use firn_shell::Script;
use lsp_types::TextDocumentContentChangeEvent;

use crate::params::Identifier;
use crate::positions::{Encoding, Lines};
use crate::uri;

pub(crate) struct Document {
    pub(crate) uri: String,
    pub(crate) version: Option<i32>,
    pub(crate) path: Option<PathBuf>,
    /// As the client has it, with its line ends.
    text: String,
    pub(crate) script: Script,
}

impl Document {
    pub(crate) fn new(Identifier { uri, version }: Identifier, text: String) -> Self {
        let path = uri::to_path(&uri);
        let script = match &path {
            Some(path) => Script::draft(path, &text),
            None => Script::text(&uri, &text),
        };
        Self {
            uri,
            version,
            path,
            text,
            script,
        }
    }

    pub(crate) fn changed(
        self,
        identifier: Identifier,
        changes: Vec<TextDocumentContentChangeEvent>,
        encoding: Encoding,
    ) -> Self {
        let mut text = self.text;
        for change in changes {
            let replaced = change.range.map_or(0..text.len(), |range| {
                let lines = Lines::new(&text, encoding);
                let (start, end) = (lines.offset(range.start), lines.offset(range.end));
                start.min(end)..start.max(end)
            });
            text.replace_range(replaced, &change.text);
        }
        Self::new(identifier, text)
    }

    pub(crate) fn source(&self) -> &Arc<Source> {
        self.script.source()
    }

    /// For offsets in the [source](Self::source).
    pub(crate) fn lines(&self, encoding: Encoding) -> Lines<'_> {
        Lines::new(self.source().text(), encoding).with_margin_of(&self.text)
    }
}
