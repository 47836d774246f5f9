//! Windows' rules for paths, as functions of text that run on any host.

use std::fmt;

const SEPARATORS: [char; 2] = ['/', '\\'];

/// An absolute path with one spelling: no verbatim prefix, `.`, `..`, or trailing dots.
#[derive(Clone, Debug)]
pub(crate) struct WindowsPath {
    root: Root,
    names: Vec<String>,
}

#[derive(Clone, Debug)]
enum Root {
    Drive(char),
    Share { server: String, share: String },
}

/// Why some text names no file on Windows.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Fault {
    #[error("it is relative")]
    Relative,
    #[error("it names no drive")]
    NoDrive,
    #[error("it is relative to a drive's current directory")]
    DriveRelative,
    #[error("a UNC path needs a server and a share")]
    MalformedUnc,
    #[error("it is in the device namespace")]
    Device,
    #[error("{0:?} is a device's name in every directory")]
    Reserved(String),
    #[error("{0:?} names a stream of a file")]
    Stream(String),
    #[error("{0:?} is not a name that Windows programs can open")]
    Unnameable(String),
}

impl Fault {
    /// Whether the text is not even rooted, rather than rooted with a bad name in it.
    pub(crate) fn is_unrooted(&self) -> bool {
        matches!(
            self,
            Self::Relative | Self::NoDrive | Self::DriveRelative | Self::MalformedUnc
        )
    }
}

impl WindowsPath {
    pub(crate) fn parse(raw: &str) -> Result<Self, Fault> {
        let verbatim = raw.strip_prefix(r"\\?\").or(raw.strip_prefix(r"\??\"));
        let (root, rest) = match verbatim {
            Some(rest) => device_root(rest)?,
            None => root(raw)?,
        };
        let mut names = Vec::new();
        for name in rest.split(SEPARATORS).filter(|name| !name.is_empty()) {
            // Win32 drops trailing dots and spaces. A verbatim path keeps them, and so names
            // something that its plain spelling does not.
            let trimmed = name.trim_end_matches(['.', ' ']);
            match name {
                _ if verbatim.is_some() && (trimmed != name || rest.contains('/')) => {
                    return Err(Fault::Unnameable(name.to_owned()));
                }
                "." => {}
                ".." => _ = names.pop(),
                _ => names.push(checked(name, trimmed)?),
            }
        }
        Ok(Self { root, names })
    }

    /// Whether `other` is this path or lies beneath it, whatever the case.
    pub(crate) fn contains(&self, other: &Self) -> bool {
        let same_root = match (&self.root, &other.root) {
            (Root::Drive(a), Root::Drive(b)) => a == b,
            (
                Root::Share { server, share },
                Root::Share {
                    server: host,
                    share: name,
                },
            ) => same_name(server, host) && same_name(share, name),
            _ => false,
        };
        let mut pairs = self.names.iter().zip(&other.names);
        same_root && self.names.len() <= other.names.len() && pairs.all(|(a, b)| same_name(a, b))
    }
}

impl fmt::Display for WindowsPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = self.names.join("\\");
        match &self.root {
            Root::Drive(letter) => write!(f, r"{letter}:\{names}"),
            Root::Share { server, share } => write!(f, r"\\{server}\{share}\{names}"),
        }
    }
}

/// Containment of two spellings. A stream belongs to its file; `/`, which no profile can spell on
/// Windows, contains every path.
pub(crate) fn within(root: &str, path: &str) -> bool {
    let name_start = path.rfind(SEPARATORS).unwrap_or(0);
    let mut colons = path.match_indices(':').map(|(at, _)| at);
    let stream = colons.find(|at| *at > name_start);
    let file = stream.and_then(|at| path.get(..at)).unwrap_or(path);
    match (WindowsPath::parse(root), WindowsPath::parse(file)) {
        (Ok(root), Ok(file)) => root.contains(&file),
        _ => root == "/",
    }
}

fn root(raw: &str) -> Result<(Root, &str), Fault> {
    let Some(rest) = raw.strip_prefix(SEPARATORS) else {
        return drive(raw);
    };
    let rest = rest.strip_prefix(SEPARATORS).ok_or(Fault::NoDrive)?;
    match rest.split_once(SEPARATORS) {
        Some(("." | "?", device)) => device_root(device),
        _ => share(rest),
    }
}

/// What follows `\\?\` or `\\.\`, where only a drive or `UNC` leads to files by a known name.
fn device_root(rest: &str) -> Result<(Root, &str), Fault> {
    match rest.split_once(SEPARATORS) {
        Some((unc, rest)) if unc.eq_ignore_ascii_case("UNC") => share(rest),
        _ => drive(rest).map_err(|_| Fault::Device),
    }
}

fn drive(raw: &str) -> Result<(Root, &str), Fault> {
    let mut chars = raw.chars();
    match (chars.next(), chars.next()) {
        (Some(letter), Some(':')) if letter.is_ascii_alphabetic() => {
            let rest = chars.as_str().strip_prefix(SEPARATORS);
            let rest = rest.ok_or(Fault::DriveRelative)?;
            Ok((Root::Drive(letter.to_ascii_uppercase()), rest))
        }
        _ => Err(Fault::Relative),
    }
}

fn share(rest: &str) -> Result<(Root, &str), Fault> {
    let mut parts = rest.splitn(3, SEPARATORS);
    let mut part = || parts.next().filter(|part| !part.is_empty());
    let (server, share) = part().zip(part()).ok_or(Fault::MalformedUnc)?;
    let (server, share) = (server.to_owned(), share.to_owned());
    Ok((Root::Share { server, share }, part().unwrap_or_default()))
}

fn checked(name: &str, trimmed: &str) -> Result<String, Fault> {
    if name.contains(':') {
        Err(Fault::Stream(name.to_owned()))
    } else if trimmed.is_empty() || name.contains(|c| c < ' ' || "<>\"|?*".contains(c)) {
        Err(Fault::Unnameable(name.to_owned()))
    } else if is_reserved(trimmed) {
        Err(Fault::Reserved(name.to_owned()))
    } else {
        Ok(trimmed.to_owned())
    }
}

fn is_reserved(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or(name);
    let stem = stem.trim_end_matches(' ').to_ascii_uppercase();
    match stem.strip_prefix("COM").or(stem.strip_prefix("LPT")) {
        Some(number) => number.chars().count() == 1 && "123456789¹²³".contains(number),
        None => matches!(&*stem, "CON" | "PRN" | "AUX" | "NUL" | "CONIN$" | "CONOUT$"),
    }
}

/// NTFS upper-cases one character to one character, so `ß` is not `SS`.
fn same_name(a: &str, b: &str) -> bool {
    let upper = |c: char| match c.to_uppercase() {
        mut upper if upper.len() == 1 => upper.next().unwrap_or(c),
        _ => c,
    };
    a.chars().map(upper).eq(b.chars().map(upper))
}
