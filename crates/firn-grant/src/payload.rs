//! What a place's path may be, judged on the raw string so that a profile fails alike everywhere.

use crate::place::{Anchor, Place};

const SEPARATORS: [char; 2] = ['/', '\\'];

/// The place meant by a path that starts with `~` or `xdg:NAME`.
pub(crate) fn run_time_prefix(raw: &str) -> Option<Place> {
    let (head, rest) = raw.split_once(SEPARATORS).unwrap_or((raw, ""));
    let anchor = match head.strip_prefix("xdg:") {
        Some(kind) => format!("xdg-{kind}").parse().ok()?,
        None if head == "~" => Anchor::Home,
        None => return None,
    };
    let rest = rest.trim_start_matches(SEPARATORS);
    Some(Place::new(anchor, if rest.is_empty() { "." } else { rest }))
}

/// Whether `raw` starts with a separator or a drive.
pub(crate) fn is_rooted(raw: &str) -> bool {
    raw.starts_with(SEPARATORS) || has_drive(raw)
}

fn has_drive(raw: &str) -> bool {
    matches!(raw.as_bytes(), [letter, b':', ..] if letter.is_ascii_alphabetic())
}
