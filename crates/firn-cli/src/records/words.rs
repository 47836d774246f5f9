//! Runs, paths, sizes and times in a person's terms. All of it may be a stranger's text.

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

pub(crate) use firn::internal::size;
use firn_grant::internal::messages::{escaped, shell_word};
use firn_journal::{About, Record, Time};

const LONGEST_COMMAND: usize = 60;

/// From the project's root, where it lies in the project.
pub(crate) fn relative<'a>(about: &About, path: &'a Path) -> &'a Path {
    match path.strip_prefix(&about.project) {
        Ok(inside) if inside.as_os_str().is_empty() => Path::new("."),
        inside => inside.unwrap_or(path),
    }
}

pub(crate) fn path(about: &About, path: &Path) -> String {
    escaped(relative(about, path))
}

pub(crate) fn command(command: &[OsString]) -> String {
    let words: Vec<_> = command.iter().map(shell_word).collect();
    let line = words.join(" ");
    match line.char_indices().nth(LONGEST_COMMAND) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}

/// As in "run 3fa9c1d2 (npm install, 5 minutes ago)".
pub(crate) fn run(record: &Record) -> String {
    let (command, ago) = (command(&record.about.command), ago(record.started));
    format!("run {} ({command}, {ago})", record.id)
}

pub(crate) fn overwritten(record: &Record) -> Option<String> {
    let directory = escaped(record.overwritten()?);
    Some(format!(
        "the run overwrote edits that were made while it ran; copies are in {directory}"
    ))
}

pub(crate) fn ago(time: Time) -> String {
    age(time.elapsed())
}

pub(crate) fn age(elapsed: Duration) -> String {
    let seconds = elapsed.as_secs() as usize;
    let units = [(86_400, "day"), (3600, "hour"), (60, "minute")];
    match units.into_iter().find(|(length, _)| seconds >= *length) {
        Some((length, unit)) => format!("{} ago", count(seconds / length, unit)),
        None => "just now".into(),
    }
}

pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// JSON as text that cannot drive a terminal. The format itself escapes only the first controls.
pub(crate) fn json(value: &serde_json::Value) -> String {
    let mut text = String::new();
    for c in value.to_string().chars() {
        match c.is_ascii() && c != '\x7f' || escaped(c.encode_utf8(&mut [0; 4])).starts_with(c) {
            true => text.push(c),
            false => text += &format!("\\u{:04x}", u32::from(c)),
        }
    }
    text
}

/// For JSON, which has no way to hold other bytes.
pub(crate) fn unicode(text: impl AsRef<std::ffi::OsStr>) -> String {
    let text = text.as_ref();
    text.to_str().map_or_else(|| escaped(text), str::to_owned)
}
