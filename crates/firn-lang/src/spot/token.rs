//! Splitting text that need not parse into tokens.

use crate::parse::{Cursor, WordContext};

/// What surrounds a token.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Context {
    Block,
    Brackets,
    /// Between double quotes, after a splice.
    Quoted,
}

pub(super) struct Token<'a> {
    pub(super) text: &'a str,
    /// It is neither space nor punctuation.
    pub(super) is_word: bool,
    /// Typing at its end would lengthen it.
    pub(super) may_grow: bool,
}

/// The token that starts `rest`. It is empty only if `rest` is.
pub(super) fn first(rest: &str, context: Context) -> Token<'_> {
    let mut cursor = Cursor::new(rest);
    let (is_word, may_grow) = if ["$[", "!{", "\\\n"].iter().any(|it| cursor.eat(it)) {
        (false, false)
    } else if cursor.eat("$(") || cursor.eat("$") || (context != Context::Quoted && cursor.eat("`"))
    {
        cursor.take_while(|c| c.is_alphanumeric() || matches!(c, '_' | '-'));
        (true, true)
    } else if context == Context::Quoted {
        if !(cursor.eat("\"") || cursor.eat("[")) {
            skip_quoted_text(&mut cursor);
        }
        (false, false)
    } else {
        unquoted(&mut cursor, context)
    };
    Token {
        text: &rest[..rest.len() - cursor.rest().len()],
        is_word,
        may_grow,
    }
}

fn unquoted(cursor: &mut Cursor<'_>, context: Context) -> (bool, bool) {
    if let Some(fence) = cursor.fence() {
        return (true, !cursor.skip_raw_string(fence));
    }
    if cursor.eat("\"") {
        skip_quoted_text(cursor);
        return (true, !cursor.eat("\"") && cursor.at_end());
    }
    let word = match context {
        _ if cursor.sees("#") => cursor.take_while(|c| c != '\n'),
        Context::Block => cursor.word(WordContext::Command),
        _ => cursor.word(WordContext::Brackets),
    };
    if word.is_empty() {
        cursor.bump();
    }
    (!word.is_empty(), !word.is_empty() && word != "...")
}

/// Stops at a splice or at the closing quote.
fn skip_quoted_text(cursor: &mut Cursor<'_>) {
    while !(cursor.at_end() || ["\"", "$", "!{"].iter().any(|it| cursor.sees(it))) {
        cursor.eat("\\");
        cursor.bump();
    }
}

/// Whether `token` opens double quotes, and a splice cuts it short.
pub(super) fn is_cut_string(token: &str) -> bool {
    let mut cursor = Cursor::new(token);
    cursor.eat("\"") && {
        skip_quoted_text(&mut cursor);
        cursor.at_end()
    }
}

/// Each token but spaces and comments, with its offset, as if `text` stood in brackets.
pub fn tokens(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let mut cursor = Cursor::new(&text[at..]);
        cursor.skip_lines();
        let start = text.len() - cursor.rest().len();
        let mut token = first(cursor.rest(), Context::Brackets).text;
        if is_cut_string(token) {
            let mut rest = Cursor::new(&text[start + token.len()..]);
            rest.take_while(|c| !matches!(c, '"' | '\n'));
            rest.eat("\"");
            token = &text[start..text.len() - rest.rest().len()];
        }
        at = start + token.len();
        (!token.is_empty()).then_some((start, token))
    })
}

/// The text that a bare word or a string stands for, if it has no splice and no escape.
pub fn literal_text(token: &str) -> Option<&str> {
    let inside = |quote| {
        token
            .trim_matches('#')
            .strip_prefix(quote)?
            .strip_suffix(quote)
    };
    let is_bare = !token.is_empty() && Cursor::new(token).word(WordContext::Brackets) == token;
    inside('\'')
        .or(inside('"').filter(|text| !text.contains(['\\', '$', '!'])))
        .or(is_bare.then_some(token))
}
