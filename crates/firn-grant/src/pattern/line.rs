//! One line of a `.gitignore`, with the meaning that git gives it.
//!
//! The names that are matched are a confined program's to choose, so matching never backtracks
//! further than the latest star.

use std::ffi::OsStr;
use std::path::Path;

use super::class::ByteClass;
use crate::complaint::Complaint;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Line {
    pub(crate) is_exception: bool,
    only_directories: bool,
    /// What each name of a relative path must be, from the first.
    segments: Vec<Segment>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Segment {
    /// Any number of names, or none.
    AnyDepth,
    Name(Vec<Token>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Token {
    Byte(u8),
    OneOf(ByteClass),
    Star,
}

#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Shape<'a>(&'a [Segment], bool);

impl Line {
    /// `None` for a blank line or a comment.
    pub(crate) fn parse(text: &str) -> Result<Option<Self>, Complaint> {
        if text.contains(['\n', '\0']) {
            return Err(Complaint::new(
                "a pattern is one line, with no NUL character",
                "make each line an item of its own",
            ));
        }
        let text = without_padding(text);
        if text.is_empty() || text.starts_with('#') {
            return Ok(None);
        }
        let exception = text.strip_prefix('!');
        let text = exception.unwrap_or(text);
        let directories = text.strip_suffix('/');
        let text = directories.unwrap_or(text);

        let mut segments = match text.contains('/') {
            true => Vec::new(),
            false => vec![Segment::AnyDepth],
        };
        for name in names(text.strip_prefix('/').unwrap_or(text).as_bytes())? {
            segments.push(segment(name)?);
        }
        // A last `**` is what lies inside, and not the directory itself.
        if segments.last() == Some(&Segment::AnyDepth) {
            segments.push(Segment::Name(vec![Token::Star]));
        }
        segments.dedup_by(|a, b| *a == Segment::AnyDepth && *b == Segment::AnyDepth);
        Ok(Some(Self {
            is_exception: exception.is_some(),
            only_directories: directories.is_some(),
            segments,
        }))
    }

    /// Whether it names the object at the end of these names.
    pub(super) fn matches(&self, names: &[&[u8]], is_directory: bool) -> bool {
        let fits = |segment: &Segment, name: &&[u8]| match segment {
            Segment::AnyDepth => None,
            Segment::Name(tokens) => Some(in_sequence(tokens, name, Token::fits)),
        };
        match (&self.segments[..], names) {
            _ if self.only_directories && !is_directory => false,
            ([Segment::AnyDepth, only], [.., last]) => fits(only, last) == Some(true),
            (segments, _) => in_sequence(segments, names, fits),
        }
    }

    /// Whether it names the object at `relative`, or a directory on the way to it. The object
    /// is taken for a directory.
    pub(crate) fn covers(&self, relative: &Path) -> bool {
        let names: Vec<_> = relative.iter().map(OsStr::as_encoded_bytes).collect();
        (1..=names.len()).any(|end| self.matches(&names[..end], true))
    }

    /// Whether only an object's own name decides, wherever it lies.
    pub(crate) fn is_floating(&self) -> bool {
        matches!(self.segments[..], [Segment::AnyDepth, _])
    }

    /// Equal for two that name the same objects, as far as their spelling shows.
    pub(crate) fn shape(&self) -> Shape<'_> {
        Shape(&self.segments, self.only_directories)
    }

    /// Runs of bytes that are in every path that it matches.
    pub(super) fn literals(&self) -> Vec<Vec<u8>> {
        let tokens = self.segments.iter().filter_map(Segment::tokens);
        let runs = tokens.flat_map(|name| name.split(|token| token.byte().is_none()));
        runs.filter(|run| !run.is_empty())
            .map(|run| run.iter().filter_map(Token::byte).collect())
            .collect()
    }

    /// A relative path that it is likely to match, for showing.
    pub(crate) fn example(&self) -> String {
        let piece = |token: &Token| match token {
            Token::Byte(byte) => vec![*byte],
            Token::OneOf(class) => vec![class.example()],
            Token::Star => b"example".to_vec(),
        };
        let names = self.segments.iter().filter_map(Segment::tokens);
        let names: Vec<Vec<_>> = names
            .map(|it| it.iter().flat_map(piece).collect())
            .collect();
        String::from_utf8_lossy(&names.join(&b'/')).into_owned()
    }

    /// The plain directories that it starts with, as a relative path.
    pub(crate) fn plain_parents(&self) -> Vec<u8> {
        let parents = &self.segments[..self.segments.len() - 1];
        let plain = |segment: &Segment| -> Option<Vec<u8>> {
            segment.tokens()?.iter().map(Token::byte).collect()
        };
        let names: Vec<_> = parents.iter().map_while(plain).collect();
        names.join(&b'/')
    }
}

impl Segment {
    fn tokens(&self) -> Option<&[Token]> {
        match self {
            Self::AnyDepth => None,
            Self::Name(tokens) => Some(tokens),
        }
    }
}

impl Token {
    fn byte(&self) -> Option<u8> {
        match self {
            Self::Byte(byte) => Some(*byte),
            Self::OneOf(_) | Self::Star => None,
        }
    }

    fn fits(&self, byte: &u8) -> Option<bool> {
        match self {
            Self::Byte(wanted) => Some(wanted == byte),
            Self::OneOf(class) => Some(class.contains(*byte)),
            Self::Star => None,
        }
    }
}

/// Matches `items` to `parts`, each of which takes one item or is a star. `fits` gives `None` for
/// a star.
fn in_sequence<P: IsStar, I>(
    parts: &[P],
    items: &[I],
    fits: impl Fn(&P, &I) -> Option<bool>,
) -> bool {
    let (mut part, mut item, mut latest_star) = (0, 0, None);
    while let Some(next) = items.get(item) {
        match (parts.get(part).map(|it| fits(it, next)), latest_star) {
            (Some(Some(true)), _) => (part, item) = (part + 1, item + 1),
            (Some(None), _) => (part, latest_star) = (part + 1, Some((part + 1, item))),
            (_, Some((after_star, taken_to))) => {
                (part, item) = (after_star, taken_to + 1);
                latest_star = Some((part, item));
            }
            (_, None) => return false,
        }
    }
    parts[part..].iter().all(P::is_star)
}

trait IsStar {
    fn is_star(&self) -> bool;
}

impl IsStar for Token {
    fn is_star(&self) -> bool {
        *self == Self::Star
    }
}

impl IsStar for Segment {
    fn is_star(&self) -> bool {
        *self == Self::AnyDepth
    }
}

/// git drops a byte order mark, a carriage return, and last spaces that no backslash keeps.
fn without_padding(text: &str) -> &str {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let text = text.strip_suffix('\r').unwrap_or(text);
    let trimmed = text.trim_end_matches(' ');
    let backslashes = trimmed.len() - trimmed.trim_end_matches('\\').len();
    &text[..text.len().min(trimmed.len() + backslashes % 2)]
}

/// The tokens between each two slashes.
fn names(mut rest: &[u8]) -> Result<Vec<Vec<Token>>, Complaint> {
    let (mut names, mut name) = (Vec::new(), Vec::new());
    while let Some(&byte) = rest.split_off_first() {
        match byte {
            b'/' => names.push(std::mem::take(&mut name)),
            b'*' => name.push(Token::Star),
            b'?' => name.push(Token::OneOf(ByteClass::ANY)),
            b'[' => name.push(Token::OneOf(ByteClass::parse(&mut rest)?)),
            b'\\' => match rest.split_off_first() {
                None | Some(b'/') => {
                    return Err(Complaint::new(
                        "a name in the pattern ends in a backslash",
                        r"remove it, or write \\ for the backslash itself",
                    ));
                }
                Some(&kept) => name.push(Token::Byte(kept)),
            },
            _ => name.push(Token::Byte(byte)),
        }
    }
    names.push(name);
    Ok(names)
}

fn segment(mut tokens: Vec<Token>) -> Result<Segment, Complaint> {
    const DOT: Token = Token::Byte(b'.');
    match &tokens[..] {
        [] => Err(Complaint::new(
            "the pattern has an empty name, so it matches nothing",
            "write a name on each side of a slash, or * for everything",
        )),
        [DOT] | [DOT, DOT] => Err(Complaint::new(
            "a pattern with . or .. for a name matches nothing",
            "start it with / to tie it to `under`, or move `under`",
        )),
        [_, _, ..] if tokens.iter().all(Token::is_star) => Ok(Segment::AnyDepth),
        _ => {
            tokens.dedup_by(|a, b| a.is_star() && b.is_star());
            Ok(Segment::Name(tokens))
        }
    }
}
