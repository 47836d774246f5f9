//! Characters, words, names and numerals.

use firn_grant::internal::authoring::Anchor;

use crate::Span;
use crate::ast::Number;

/// Where a word stands, which decides what ends it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum WordContext {
    Command,
    /// Directly inside `[…]`.
    Brackets,
    /// Inside `$[…]`.
    Operation,
}

#[derive(Clone, Copy)]
pub(crate) struct Cursor<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Cursor<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        Self { text, at: 0 }
    }

    pub(crate) fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    pub(crate) fn at_end(&self) -> bool {
        self.at == self.text.len()
    }

    pub(super) fn peek(&self) -> Option<char> {
        self.rest().chars().next()
    }

    pub(crate) fn sees(&self, text: &str) -> bool {
        self.rest().starts_with(text)
    }

    pub(super) fn take(&mut self, bytes: usize) -> &'a str {
        let taken = &self.rest()[..bytes];
        self.at += bytes;
        taken
    }

    pub(crate) fn take_while(&mut self, keep: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        // Nearly all source is ASCII, which needs no decoding.
        let plain = |byte: &u8| byte.is_ascii() && keep(char::from(*byte));
        let mut kept = rest.bytes().take_while(plain).count();
        if rest
            .as_bytes()
            .get(kept)
            .is_some_and(|byte| !byte.is_ascii())
        {
            kept = rest.find(|c| !keep(c)).unwrap_or(rest.len());
        }
        self.take(kept)
    }

    pub(crate) fn bump(&mut self) -> Option<char> {
        self.peek().inspect(|c| self.at += c.len_utf8())
    }

    pub(crate) fn eat(&mut self, text: &str) -> bool {
        let seen = self.sees(text);
        if seen {
            self.at += text.len();
        }
        seen
    }

    /// The next `bytes` bytes.
    pub(super) fn ahead(&self, bytes: usize) -> Span {
        Span::new(self.at, self.at + bytes)
    }

    /// From `start` to here.
    pub(super) fn since(&self, start: Self) -> Span {
        Span::new(start.at, self.at)
    }

    /// Just past the last character that is not whitespace.
    pub(super) fn end_of_text(&self) -> Span {
        let end = self.text.trim_end().len();
        Span::new(end, end)
    }

    /// The next word, or else the next character: what an error points at.
    pub(super) fn next_token(&self) -> Span {
        let character = self.peek().map_or(0, char::len_utf8);
        self.ahead(self.peek_word(WordContext::Command).len().max(character))
    }

    /// Skips spaces and a comment, but stays on the line.
    pub(super) fn skip_spaces(&mut self) {
        // Asked between all tokens, so the two usual answers come first.
        match self.text.as_bytes()[self.at..] {
            [b'$'..=b'~', ..] => return,
            [b' ', b'$'..=b'~', ..] => return self.at += 1,
            _ => {}
        }
        self.take_while(|c| c != '\n' && c.is_whitespace());
        if self.sees("#") && self.fence().is_none() {
            self.take_while(|c| c != '\n');
        }
    }

    /// Also goes on to the next line after a backslash. That line must be indented, since a
    /// backslash is otherwise an ordinary word.
    pub(super) fn skip_to_argument(&mut self) {
        self.skip_spaces();
        while let Some(mark) = self.continuation() {
            self.take(mark.len());
            self.skip_spaces();
        }
    }

    /// The backslash that ends the line here, if an indented line follows.
    pub(super) fn continuation(&self) -> Option<&'static str> {
        ["\\\n ", "\\\n\t"].into_iter().find(|mark| self.sees(mark))
    }

    pub(crate) fn skip_lines(&mut self) {
        self.skip_spaces();
        while self.eat("\n") {
            self.skip_spaces();
        }
    }

    /// The hashes that open a raw string here; none for a plain `'`.
    pub(crate) fn fence(&self) -> Option<&'a str> {
        let mut ahead = *self;
        let hashes = ahead.take_while(|c| c == '#');
        ahead.sees("'").then_some(hashes)
    }

    pub(super) fn peek_word(&self, setting: WordContext) -> &'a str {
        let plain = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-'..=b'/' | b'_');
        let start = self.rest().bytes().take_while(plain).count();
        let rest = &self.rest()[start..];
        let ends_key = |after: &str| {
            after
                .chars()
                .next()
                .is_none_or(|c| c == ']' || c.is_whitespace())
        };
        let ends = |&(at, c): &(usize, char)| match (c, setting) {
            (',', WordContext::Brackets) => true,
            (':', WordContext::Brackets) => ends_key(&rest[at + 1..]),
            ('=' | '&', WordContext::Operation) => true,
            _ => ends_word(c),
        };
        let end = rest.char_indices().find(ends);
        &self.rest()[..start + end.map_or(rest.len(), |(at, _)| at)]
    }

    pub(crate) fn word(&mut self, setting: WordContext) -> &'a str {
        self.take(self.peek_word(setting).len())
    }

    /// Takes `word` only if it is the whole of the next word.
    pub(super) fn eat_word(&mut self, word: &str) -> bool {
        let after = self.rest().strip_prefix(word);
        after.is_some_and(|after| after.chars().next().is_none_or(ends_word)) && self.eat(word)
    }

    /// The name of a variable or tag, which may be empty. It never ends in a hyphen.
    pub(super) fn name(&mut self) -> &'a str {
        if !self.peek().is_some_and(starts_name) {
            return "";
        }
        let mut ahead = *self;
        let name = ahead.take_while(|c| c.is_alphanumeric() || matches!(c, '_' | '-'));
        self.take(name.trim_end_matches('-').len())
    }
}

fn ends_word(c: char) -> bool {
    matches!(
        c,
        '|' | '{'
            | '}'
            | '['
            | ']'
            | '$'
            | '^'
            | '!'
            | '<'
            | '>'
            | '"'
            | '\''
            | '`'
            | '('
            | ')'
            | ';'
    ) || c.is_whitespace()
}

pub(super) fn starts_name(c: char) -> bool {
    c.is_alphabetic() || c == '_'
}

pub(crate) fn is_name(word: &str) -> bool {
    !word.is_empty() && Cursor::new(word).name() == word
}

pub(super) fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The directory that `~` or `xdg:NAME` stands for at the start of a word, and the rest of the word.
pub(super) fn anchored(word: &str) -> Option<(Anchor, &str)> {
    let (head, rest) = word.split_at(word.find('/').unwrap_or(word.len()));
    Some((Anchor::of_prefix(head)?, rest))
}

/// `12`, `-3` and `1.5` are numerals; `1e5`, `.5` and `1.2.3` are words.
pub(super) fn numeral(word: &str) -> Option<Number> {
    let unsigned = word.strip_prefix('-').unwrap_or(word);
    if is_digits(unsigned) {
        return Some(word.parse().map_or(Number::Oversized, Number::Int));
    }
    let (whole, fraction) = unsigned.split_once('.')?;
    (is_digits(whole) && is_digits(fraction)).then(|| {
        let value = word.parse().ok().filter(|value: &f64| value.is_finite());
        value.map_or(Number::Oversized, Number::Float)
    })
}
