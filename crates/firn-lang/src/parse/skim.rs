//! Finding where a statement ends when it cannot be parsed, by its brackets, quotes and indentation.

use super::lexer::{Cursor, WordContext};

pub(super) struct Extent {
    pub(super) end: usize,
    /// If not, the end is a guess.
    pub(super) is_balanced: bool,
    /// A quote whose partner is on a later line, and looks like the start of another string.
    pub(super) stray_quote: Option<usize>,
}

/// The extent of the statement that starts at `from`, and has an error at `stopped`. It is never empty.
pub(super) fn extent(text: &str, from: usize, stopped: usize) -> Extent {
    let mut skimmer = Skimmer {
        text,
        cursor: Cursor::new(text),
        open: Vec::new(),
        here_document: None,
        quotes: Vec::new(),
        stray_quote: None,
        is_balanced: true,
    };
    skimmer.cursor.take(from);
    skimmer.statement(stopped);
    let reached = skimmer.offset();
    let stray_quote = skimmer.stray_quote.filter(|&quote| quote <= stopped);
    let is_closed = skimmer.open.is_empty() && stray_quote.is_none();
    let is_balanced = skimmer.is_balanced && is_closed;
    let end = match is_closed {
        true => reached,
        false => by_indentation(&text[..reached], from, stray_quote.unwrap_or(stopped)),
    };
    Extent {
        end: end.max(text.ceil_char_boundary(from + 1)),
        is_balanced,
        stray_quote,
    }
}

/// The end of the last line that is indented beneath the statement's first.
fn by_indentation(text: &str, from: usize, stopped: usize) -> usize {
    let indentation = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let own = indentation(&text[text[..from].rfind('\n').map_or(0, |at| at + 1)..]);
    let stopped = stopped.clamp(from, text.len());
    let first = text[from..stopped]
        .rfind('\n')
        .map_or(stopped, |at| from + at);
    let mut line_ends = text[first..].match_indices('\n').map(|(at, _)| first + at);
    let starts_anew = |&end: &usize| {
        let line = &text[end + 1..];
        let depth = indentation(line);
        depth <= own && !line[depth..].starts_with(['\n', ']', '}', '#'])
    };
    line_ends.find(starts_anew).unwrap_or(text.len())
}

impl Cursor<'_> {
    /// Skips the string that `fence` opens here, and says whether it is closed.
    pub(crate) fn skip_raw_string(&mut self, fence: &str) -> bool {
        self.take(fence.len() + 1);
        let closer = format!("'{fence}");
        let length = self.rest().find(&closer);
        self.take(length.map_or(self.rest().len(), |at| at + closer.len()));
        length.is_some()
    }
}

struct Skimmer<'a> {
    text: &'a str,
    cursor: Cursor<'a>,
    /// The brackets and quotes that are open.
    open: Vec<char>,
    /// The word that ends the lines which another shell would read after this one.
    here_document: Option<&'a str>,
    /// Where each of the open double quotes is.
    quotes: Vec<usize>,
    stray_quote: Option<usize>,
    is_balanced: bool,
}

impl<'a> Skimmer<'a> {
    fn offset(&self) -> usize {
        self.cursor.ahead(0).start as usize
    }

    fn statement(&mut self, stopped: usize) {
        while let Some(next) = self.cursor.peek() {
            if self.open.last() == Some(&'"') {
                self.in_string();
                continue;
            }
            let may_end = self.open.is_empty() && self.offset() >= stopped;
            match next {
                '\n' if self.here_document.is_some() => self.skip_here_document(),
                '\n' if may_end && !self.is_continued() => return,
                '\n' => self.cursor.skip_lines(),
                ';' if may_end => return,
                '}' if !self.close_block() => return,
                _ => self.token(next),
            }
        }
    }

    fn in_string(&mut self) {
        if self.cursor.eat("!{") {
            return self.open.push('{');
        }
        match self.cursor.bump() {
            Some('\\') => drop(self.cursor.bump()),
            Some('"') => {
                self.open.pop();
                // Inner strings are not judged, or each level would read the text again.
                if let Some(opener) = self.quotes.pop().filter(|_| self.quotes.is_empty()) {
                    self.judge_string(opener);
                }
            }
            _ => {}
        }
    }

    /// Notes the quote at `opener` as stray, if the one just taken for its partner opens a string.
    fn judge_string(&mut self, opener: usize) {
        let (string, after) = self.text[opener..].split_at(self.offset() - opener);
        let inside = string.strip_suffix(['\'', '"']).unwrap_or_default();
        let is_apart = |c: char| c.is_whitespace() || ",:;|]}<>".contains(c);
        if self.stray_quote.is_none()
            && inside.ends_with([' ', '['])
            && after.starts_with(|c| !is_apart(c))
            && inside.contains('\n')
        {
            self.stray_quote = Some(opener);
        }
    }

    /// Whether a `}` here belongs to the statement. If so, it closes all that its block left open.
    fn close_block(&mut self) -> bool {
        let Some(block) = self.open.iter().rposition(|&opener| opener == '{') else {
            return false;
        };
        self.is_balanced &= block + 1 == self.open.len();
        self.open.truncate(block);
        true
    }

    fn is_continued(&self) -> bool {
        let mut next = self.cursor;
        next.skip_lines();
        next.sees("|") || next.sees("{") || next.eat_word("?")
    }

    fn token(&mut self, next: char) {
        if let Some(fence) = self.cursor.fence() {
            let opener = self.offset();
            let is_closed = self.cursor.skip_raw_string(fence);
            self.judge_string(opener);
            return self.open.extend((!is_closed).then_some('\''));
        }
        if next == '#' {
            return self.cursor.skip_spaces();
        }
        // Other shells' ways to go on to the next line, and to count.
        if self.cursor.eat("\\\n") || self.cursor.eat("$#") {
            return;
        }
        if self.cursor.eat("${#") {
            return self.open.push('{');
        }
        if self.cursor.eat("<<") {
            let mut ahead = self.cursor;
            ahead.take_while(|c| matches!(c, ' ' | '-'));
            self.here_document = Some(ahead.name()).filter(|word| !word.is_empty());
            return;
        }
        let word = self.cursor.word(WordContext::Command);
        match next {
            _ if word == "?" => self.cursor.skip_lines(),
            _ if !word.is_empty() => self.apostrophe(),
            _ => self.punctuation(),
        }
    }

    fn punctuation(&mut self) {
        match self.cursor.bump() {
            Some(opener @ ('{' | '[' | '(')) => self.open.push(opener),
            Some('"') => {
                self.quotes.push(self.offset() - 1);
                self.open.push('"');
            }
            Some(']') if self.open.last() == Some(&'[') => drop(self.open.pop()),
            Some(')') if self.open.last() == Some(&'(') => drop(self.open.pop()),
            Some('|') => self.cursor.skip_lines(),
            _ => {}
        }
    }

    /// A quote that ends a word, and has no partner on its line, opens nothing: `it's`.
    fn apostrophe(&mut self) {
        let mut ahead = self.cursor;
        if ahead.eat("'") {
            ahead.take_while(|c| !matches!(c, '\'' | '\n'));
            if !ahead.sees("'") {
                self.cursor.bump();
            }
        }
    }

    fn skip_here_document(&mut self) {
        let word = self.here_document.take();
        while self.cursor.eat("\n") {
            if Some(self.cursor.take_while(|c| c != '\n').trim()) == word {
                return;
            }
        }
    }
}
