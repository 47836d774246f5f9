//! What a tag's payload may be, judged on the raw string so that a profile fails alike everywhere.

#[cfg(test)]
mod tests;

use crate::complaint::Complaint;
use crate::path::windows::{Fault, WindowsPath};
use crate::place::{Anchor, Place};
use crate::text::word;

const SEPARATORS: [char; 2] = ['/', '\\'];
const UNEXPANDED: &str = "~ and xdg: are not expanded in a grant";

/// Whose rules say that a path is absolute.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Platform {
    Posix,
    Windows,
}

impl Platform {
    pub(crate) const HOST: Self = if cfg!(windows) {
        Self::Windows
    } else {
        Self::Posix
    };
}

/// The path that an `absolute` payload names on `platform`. `None` is a dead grant: the payload is
/// absolute only on the other platform.
pub(crate) fn absolute(raw: &str, platform: Platform) -> Result<Option<String>, Complaint> {
    literal(raw)?;
    match (WindowsPath::parse(raw), platform) {
        (Err(Fault::MalformedUnc), _) => Err(Complaint::new(
            "a path that starts with two separators needs a server and a share",
            "write `absolute //server/share/path, or start with a single /",
        )),
        (_, Platform::Posix) if raw.starts_with('/') => Ok(Some(raw.to_owned())),
        (Err(Fault::NoDrive), Platform::Windows) if raw.starts_with('/') => Ok(None),
        (Err(fault), _) if fault.is_unrooted() => Err(not_absolute(raw, &fault)),
        (_, Platform::Posix) => Ok(None),
        (Ok(path), Platform::Windows) => Ok(Some(path.to_string())),
        (Err(fault), Platform::Windows) => Err(not_a_windows_file(&fault)),
    }
}

pub(crate) fn not_a_windows_file(fault: &Fault) -> Complaint {
    let message = format!("the path names no file on Windows: {fault}");
    Complaint::new(message, "name an ordinary file or directory")
}

fn not_absolute(raw: &str, fault: &Fault) -> Complaint {
    let hint = match fault {
        Fault::Relative => {
            let place = Place::new(Anchor::Cwd, if raw.is_empty() { "." } else { raw });
            format!("write {place} to start from the working directory")
        }
        _ => "start it with / or with a drive and a separator, as in `absolute 'C:\\x'".to_owned(),
    };
    Complaint::new(format!("the path is not absolute: {fault}"), hint)
}

/// Checks the path that follows an anchor.
pub(crate) fn subpath(anchor: Anchor, raw: &str) -> Result<(), Complaint> {
    literal(raw)?;
    let (message, hint) = if raw.is_empty() {
        (
            "the path is empty",
            format!("write `{anchor} . for the directory itself"),
        )
    } else if raw.starts_with(SEPARATORS) {
        let relative = Some(raw.trim_start_matches(SEPARATORS)).filter(|rest| !rest.is_empty());
        let anchored = Place::new(anchor, relative.unwrap_or("."));
        let rooted = Place::new(Anchor::Absolute, raw.replace('\\', "/"));
        (
            "the path after an anchor is relative",
            format!("write {rooted}, or {anchored}"),
        )
    } else if has_drive(raw) {
        let hint = "a drive belongs in `absolute, as in `absolute 'C:\\x'";
        (
            "the path after an anchor starts with a drive",
            hint.to_owned(),
        )
    } else {
        return Ok(());
    };
    Err(Complaint::new(message, hint))
}

impl Place {
    /// The place for a relative path, spelled so that it cannot read as a prefix or a drive.
    pub fn beneath(anchor: Anchor, relative: &str) -> Self {
        match relative {
            "" => Self::new(anchor, "."),
            _ if subpath(anchor, relative).is_err() => Self::new(anchor, format!("./{relative}")),
            _ => Self::new(anchor, relative),
        }
    }
}

/// Checks the payload of `name`.
pub(crate) fn bare_name(raw: &str) -> Result<(), Complaint> {
    literal(raw)?;
    if matches!(raw, "" | "." | "..") {
        return Err(Complaint::new(
            "that is not a program's name",
            "write, for example, `name git",
        ));
    }
    if raw.contains(SEPARATORS) || has_drive(raw) {
        let (anchor, other) = match is_rooted(raw) {
            true => (Anchor::Absolute, Anchor::Cwd),
            false => (Anchor::Cwd, Anchor::Absolute),
        };
        let hint = format!("for a path write `{anchor} {}, or use `{other}", word(raw));
        return Err(Complaint::new("`name takes a bare command name", hint));
    }
    Ok(())
}

/// Refuses what no payload may hold.
fn literal(raw: &str) -> Result<(), Complaint> {
    if raw.contains('\0') {
        Err(Complaint::new(
            "no path can hold a NUL character",
            "remove it",
        ))
    } else if let Some(place) = run_time_prefix(raw) {
        Err(Complaint::new(UNEXPANDED, format!("write {place}")))
    } else if raw.starts_with("xdg:") {
        let hint = "write `xdg-config, `xdg-data, `xdg-cache, `xdg-state or `xdg-bin";
        Err(Complaint::new(UNEXPANDED, hint))
    } else {
        Ok(())
    }
}

/// Refuses a pattern that seems to start from home.
pub(crate) fn unexpanded(pattern: &str) -> Result<(), Complaint> {
    match run_time_prefix(pattern).filter(|_| pattern.contains('/')) {
        Some(Place { anchor, .. }) => Err(Complaint::new(
            UNEXPANDED,
            format!("write under: `{anchor} . and keep the rest in names"),
        )),
        None => Ok(()),
    }
}

/// The place meant by a path that starts with `~` or `xdg:NAME`.
pub(crate) fn run_time_prefix(raw: &str) -> Option<Place> {
    let (head, rest) = raw.split_once(SEPARATORS).unwrap_or((raw, ""));
    let anchor = Anchor::of_prefix(head)?;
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
