//! Reading an agent's own files, which an earlier run may have left in any state.

use std::path::Path;

use firn_grant::GrantStack;
use firn_grant::internal::guard::Guard;
use toml::de::{DeTable, DeValue};

/// A text value of a TOML file.
pub(super) struct Entry {
    /// The tables around it, and then its own name.
    pub(super) path: Vec<String>,
    pub(super) value: String,
}

impl Entry {
    pub(super) fn is_beside(&self, other: &Self) -> bool {
        let table = |entry: &Self| entry.path.len() - 1;
        self.path[..table(self)] == other.path[..table(other)]
    }
}

/// Empty if it cannot be read, or is no regular file.
pub(super) fn text_of(file: &Path) -> String {
    const LARGEST: u64 = 64 << 20;
    let bytes = Guard::new(&GrantStack::root(), Path::new("/")).small_file(file, LARGEST + 1);
    String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned()
}

/// Whether a line that is no comment has this text.
pub(super) fn mentions(file: &Path, text: &str) -> bool {
    lines_in_force(&text_of(file)).any(|line| line.contains(text))
}

pub(super) fn lines_in_force(text: &str) -> impl Iterator<Item = &str> {
    let lines = text
        .trim_start_matches('\u{feff}')
        .lines()
        .map(str::trim_start);
    lines.filter(|line| !line.starts_with('#') && !line.starts_with("//"))
}

/// `None` unless its name says that it is TOML. A broken file has none, and the agent will say so.
pub(super) fn toml_entries(file: &Path) -> Option<Vec<Entry>> {
    (file.extension()? == "toml").then(|| {
        let mut entries = Vec::new();
        if let Ok(table) = DeTable::parse(&text_of(file)) {
            collect(table.get_ref(), &[], &mut entries);
        }
        entries
    })
}

fn collect(table: &DeTable<'_>, above: &[String], entries: &mut Vec<Entry>) {
    for (name, value) in table {
        let path = [above, &[name.get_ref().to_string()]].concat();
        match value.get_ref() {
            DeValue::Table(inner) => collect(inner, &path, entries),
            DeValue::String(text) => entries.push(Entry {
                path,
                value: text.to_string(),
            }),
            _ => {}
        }
    }
}
