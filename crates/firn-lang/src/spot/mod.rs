//! What kind of word a cursor is in, for the prompt and for editors. The text is unfinished, so
//! this scans and does not parse.

mod frame;
mod token;
mod words;

use std::ops::Range;

use firn_grant::internal::schema::Vocabulary;

use self::frame::Scanner;
use self::token::Context;
pub use self::token::{literal_text, tokens};
pub use self::words::{Word, WordKind};

#[derive(Debug, PartialEq)]
pub enum Wanted<'a> {
    Command,
    /// After `^`, or as the payload of `` `name ``.
    Program,
    Variable,
    /// A field of what this variable and these keys lead to.
    Member(Vec<&'a str>),
    /// A name that `let` or a parameter binds.
    NewName,
    /// A tag of one of these. Outside a grant, a list of any of its tags may be in the making.
    Tag(Vec<Vocabulary>),
    /// The same, where the backquote is yet to be written.
    UnmarkedTag(Vec<Vocabulary>),
    /// One of these keys, or of these keywords.
    Key(Vec<Word>),
    /// The same, in brackets that may as well become a list.
    KeyOrPath(Vec<Word>),
    Path,
    Directory,
    Nothing,
}

#[derive(Debug, PartialEq)]
pub struct Spot<'a> {
    pub wanted: Wanted<'a>,
    /// The word, from its opening quote, or from after its `$` or backquote.
    pub range: Range<usize>,
    /// What stands before the cursor, without the quote.
    pub typed: &'a str,
    /// The token before the word, in the same command or entry.
    pub before: &'a str,
    /// The token after it.
    pub after: &'a str,
    /// The names that the text has bound here, oldest first.
    pub bound: Vec<&'a str>,
}

/// `cursor` is an offset in `text`, at the edge of a character.
pub fn find(text: &str, cursor: usize) -> Spot<'_> {
    let mut scanner = Scanner::default();
    let mut start = 0;
    loop {
        let token = token::first(&text[start..], scanner.context());
        let end = start + token.text.len();
        if cursor < end || (cursor == end && token.may_grow) || start == text.len() {
            let range = if token.is_word {
                start..end
            } else {
                cursor..cursor
            };
            return spot(scanner, text, range, cursor);
        }
        scanner.take(token.text, &text[end..]);
        start = end;
    }
}

fn spot<'a>(
    mut scanner: Scanner<'a>,
    text: &'a str,
    token: Range<usize>,
    cursor: usize,
) -> Spot<'a> {
    let word = &text[token.clone()];
    let context = scanner.context();
    let is_comment = word.starts_with('#') && !word.trim_start_matches('#').starts_with('\'');
    let (wanted, sigil, quote) = match word.as_bytes() {
        [b'$', b'(', ..] => (Wanted::Variable, 2, 0),
        [b'$', ..] => (Wanted::Variable, 1, 0),
        _ if is_comment || context == Context::Quoted => (Wanted::Nothing, 0, 0),
        [b'`', ..] => (Wanted::Tag(scanner.vocabularies()), 1, 0),
        _ => {
            let quote = word.find(['\'', '"']).map_or(0, |at| at + 1);
            let wanted = match scanner.wanted() {
                wanted @ (Wanted::Directory | Wanted::Member(_)) => wanted,
                _ if quote > 0 || word.contains('/') => Wanted::Path,
                wanted => wanted,
            };
            (wanted, 0, quote)
        }
    };
    let start = token.start + sigil;
    let mut later = tokens(&text[token.end..]).map(|(_, token)| token);
    Spot {
        wanted,
        range: start..token.end,
        typed: text.get(start + quote..cursor).unwrap_or_default(),
        before: scanner.last_word(),
        after: later.next().unwrap_or_default(),
        bound: scanner.into_bound(),
    }
}
