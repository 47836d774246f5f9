//! One path's old and new contents, as a unified diff.

use std::ffi::OsStr;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use firn_grant::internal::messages::escaped;
use firn_journal::{Shape, Version};
use similar::{ChangeTag, TextDiff};

use super::words::size;
use crate::output::BOLD;

/// A longer file is shown by its size.
pub(crate) const LONGEST: u64 = 8 << 20;
/// After this long, the diff is still right but not the shortest.
const PATIENCE: Duration = Duration::from_secs(1);

pub(crate) const ADDED: Style = AnsiColor::Green.on_default();
pub(crate) const REMOVED: Style = AnsiColor::Red.on_default();
const HUNK: Style = AnsiColor::Cyan.on_default();

/// `path` is escaped already.
pub(crate) fn write(
    out: &mut dyn Write,
    path: &str,
    sides: &[Option<Version>; 2],
) -> io::Result<()> {
    let name = |side: &Option<Version>, mark| match side {
        Some(_) => format!("{mark}/{}", path.trim_start_matches('/')),
        None => "/dev/null".into(),
    };
    let [old, new] = sides;
    writeln!(out, "{BOLD}--- {}{BOLD:#}", name(old, 'a'))?;
    writeln!(out, "{BOLD}+++ {}{BOLD:#}", name(new, 'b'))?;
    let [old_kind, new_kind] = sides.each_ref().map(|side| side.as_ref().map(kind));
    let is_same_text =
        matches!(sides, [Some(old), Some(new)] if text(old).is_some() && text(old) == text(new));
    let is_plain = |it: &Version| it.shape == Shape::File && it.mode & 0o7111 == 0;
    match (old_kind, new_kind) {
        (Some(old), Some(new)) if old != new => writeln!(out, "was {old}, and is {new}")?,
        (Some(_), Some(_)) if is_same_text => {
            writeln!(out, "its owner or extended attributes differ")?
        }
        (Some(only), None) | (None, Some(only)) if !sides.iter().flatten().all(is_plain) => {
            writeln!(out, "{only}")?;
        }
        _ => {}
    }
    match sides
        .each_ref()
        .map(|side| side.as_ref().map_or(Some(&[][..]), text))
    {
        [Some(old), Some(new)] => lines(out, old, new),
        _ => {
            let [old, new] = sides
                .each_ref()
                .map(|it| it.as_ref().map_or("nothing".into(), |it| size(it.size)));
            let is_binary = sides
                .iter()
                .flatten()
                .any(|it| it.bytes.is_some() && text(it).is_none());
            let what = if is_binary {
                "binary"
            } else {
                "contents not shown"
            };
            writeln!(out, "{what}: {old} → {new}")
        }
    }
}

fn kind(version: &Version) -> String {
    match version.shape {
        Shape::File => format!("a file with mode {:o}", version.mode),
        Shape::Directory => format!("a directory with mode {:o}", version.mode),
        Shape::Link => "a symbolic link".into(),
        Shape::Special => format!("a pipe, socket or device with mode {:o}", version.mode),
    }
}

fn text(version: &Version) -> Option<&[u8]> {
    match version.shape {
        Shape::File | Shape::Link => version.bytes.as_deref().filter(|it| !it.contains(&0)),
        Shape::Directory | Shape::Special => Some(&[]),
    }
}

fn lines(out: &mut dyn Write, old: &[u8], new: &[u8]) -> io::Result<()> {
    // The library would also end a line at a carriage return, which could then hide in plain sight.
    let [old, new] = [old, new].map(|it| {
        it.split_inclusive(|byte| *byte == b'\n')
            .collect::<Vec<_>>()
    });
    let diff = TextDiff::configure()
        .timeout(PATIENCE)
        .diff_slices(&old, &new);
    for hunk in diff.unified_diff().iter_hunks() {
        writeln!(out, "{HUNK}{}{HUNK:#}", hunk.header())?;
        for change in hunk.iter_changes() {
            let style = match change.tag() {
                ChangeTag::Equal => Style::new(),
                ChangeTag::Delete => REMOVED,
                ChangeTag::Insert => ADDED,
            };
            let line = change.value().strip_suffix(b"\n");
            let cells = line.unwrap_or(change.value()).split(|byte| *byte == b'\t');
            let cells: Vec<_> = cells.map(|it| escaped(OsStr::from_bytes(it))).collect();
            writeln!(out, "{style}{}{}{style:#}", change.tag(), cells.join("\t"))?;
            if line.is_none() {
                writeln!(out, "\\ No newline at end of file")?;
            }
        }
    }
    Ok(())
}
