//! Following the brackets, statements and parts of a grant that lead up to a cursor.

use std::mem::{replace, take};

use firn_grant::internal::schema::{GRANT, Holds, Payload, Scalar, Table, Vocabulary};
use strum::VariantArray;

use super::token::{Context, is_cut_string, literal_text};
use super::words::{sequels, settings};
use super::{Wanted, Word};
use crate::parse::is_name;
use crate::{Builtin, KEYWORDS};

#[derive(Default)]
pub(super) struct Scanner<'a> {
    frame: Frame<'a>,
    outer: Vec<Frame<'a>>,
    bound: Vec<&'a str>,
    /// How many of those are in scope. The rest wait for the end of their `let`.
    settled: usize,
    /// The variable and the keys that end here, which a `[` would index.
    subject: Vec<&'a str>,
}

/// The top level, or something that is open.
#[derive(Default)]
struct Frame<'a> {
    kind: Kind<'a>,
    /// The words of the current command, or of the current entry.
    words: Vec<&'a str>,
    /// Its words are a pattern.
    binds: bool,
    /// The parts of a grant that the brackets may hold.
    holds: Vec<Holds>,
    /// Nothing shows yet that they hold any.
    is_guess: bool,
    /// The parts of a grant that may come next.
    next: Vec<Holds>,
    /// The keys that the brackets may hold, if they are the settings of a form or a builtin.
    settings: Vec<Word>,
    /// It is a block with nothing in it yet, so a `|` would begin its parameters.
    is_fresh: bool,
}

enum Kind<'a> {
    /// With the number of names that were bound outside it.
    Block(usize),
    Brackets,
    Index(Vec<&'a str>),
    Operation,
    Quoted,
}

impl Default for Kind<'_> {
    fn default() -> Self {
        Self::Block(0)
    }
}

impl<'a> Scanner<'a> {
    pub(super) fn context(&self) -> Context {
        match self.frame.kind {
            Kind::Block(_) => Context::Block,
            Kind::Quoted => Context::Quoted,
            _ => Context::Brackets,
        }
    }

    /// `rest` is the text after `token`.
    pub(super) fn take(&mut self, token: &'a str, rest: &str) {
        let subject = take(&mut self.subject);
        let in_block = self.context() == Context::Block;
        match token {
            "$[" => self.open(Kind::Operation),
            "!{" => self.open_block(),
            _ if token.starts_with('$') => {
                self.subject = token.strip_prefix('$').into_iter().collect();
                self.frame.push(token);
            }
            "\"" if self.context() == Context::Quoted => self.close(),
            "[" if !subject.is_empty() => self.open(Kind::Index(subject)),
            _ if self.context() == Context::Quoted => {}
            "{" => self.open_block(),
            "[" => self.open_brackets(),
            "]" if !in_block => self.close(),
            "}" => {
                self.leave_brackets();
                self.close();
            }
            "," if !in_block => self.frame.end_entry(),
            ":" if !in_block => self.key(),
            "|" if in_block && (take(&mut self.frame.is_fresh) || self.frame.binds) => {
                self.frame.binds = !self.frame.binds;
                self.frame.start_entry();
                self.settled = self.bound.len();
            }
            "\n" | ";" if in_block => self.end_statement(),
            "\n" if self.frame.is_abandoned_before(rest) => {
                self.leave_brackets();
                self.end_statement();
            }
            "|" | "?" if in_block => self.frame.start_entry(),
            _ if is_cut_string(token) => self.open(Kind::Quoted),
            _ if token.trim().is_empty() || token == "\\\n" => {}
            _ if token.starts_with('#') && literal_text(token).is_none_or(|it| it == token) => {}
            _ => self.word(token),
        }
    }

    fn word(&mut self, word: &'a str) {
        let name = word.trim_start_matches("...");
        match word {
            "let" if self.frame.words.is_empty() => self.frame.binds = true,
            "=" => self.frame.binds = false,
            _ if self.frame.binds && is_name(name) && name != "_" => self.bound.push(name),
            _ => {}
        }
        self.frame.push(word);
    }

    fn end_statement(&mut self) {
        self.frame.binds = false;
        self.frame.start_entry();
        self.settled = self.bound.len();
    }

    fn key(&mut self) {
        let key = self.last_word();
        if self.frame.binds && self.bound.len() > self.settled && self.bound.last() == Some(&key) {
            self.bound.pop();
        }
        let frame = &mut self.frame;
        let having = |holds: &Holds| table(*holds).is_some_and(|it| it.field(key).is_some());
        if frame.is_guess || frame.holds.iter().any(having) {
            frame.holds.retain(having);
        }
        frame.is_guess = false;
        let fields = frame.holds.iter().filter_map(|it| table(*it)?.field(key));
        frame.next = fields.map(|field| field.holds).collect();
        frame.words.push(":");
    }

    fn open(&mut self, kind: Kind<'a>) {
        let inner = Frame {
            kind,
            ..Frame::default()
        };
        self.outer.push(replace(&mut self.frame, inner));
    }

    fn open_block(&mut self) {
        self.settled = self.bound.len();
        self.open(Kind::Block(self.settled));
        self.frame.is_fresh = true;
    }

    fn open_brackets(&mut self) {
        let (binds, in_block) = (self.frame.binds, self.context() == Context::Block);
        let axes = GRANT.fields.iter().map(|field| field.holds);
        let any_table = [Holds::Table(&GRANT)]
            .into_iter()
            .chain(axes.filter_map(table).map(Holds::Table));
        let (holds, is_guess) = match self.frame.words[..] {
            _ if binds || !in_block || !self.frame.next.is_empty() => {
                (take(&mut self.frame.next), false)
            }
            [.., "grant"] => (vec![Holds::Table(&GRANT)], false),
            [] | ["return"] if self.outer.is_empty() => (vec![Holds::Table(&GRANT)], true),
            ["let", name, "="] if let Some(axis) = GRANT.field(name) => (vec![axis.holds], true),
            [] | [.., "=" | "return"] => (any_table.collect(), true),
            // One of the script's own functions may take a policy.
            [head, ..] | ["let", _, "=", head, ..] if is_users(head) => {
                (vec![Holds::Table(&GRANT)], true)
            }
            _ => (Vec::new(), false),
        };
        let settings = in_block.then(|| settings(self.last_word()));
        self.open(Kind::Brackets);
        self.frame.settings = settings.unwrap_or_default();
        (self.frame.binds, self.frame.holds, self.frame.is_guess) = (binds, holds, is_guess);
        self.frame.start_entry();
    }

    /// Gives up on brackets that were never closed.
    fn leave_brackets(&mut self) {
        while self.context() != Context::Block {
            self.close();
        }
    }

    fn close(&mut self) {
        let inner = replace(&mut self.frame, self.outer.pop().unwrap_or_default());
        let mut closer = "]";
        match inner.kind {
            Kind::Block(outside) => {
                closer = "}";
                self.bound.truncate(outside);
                self.settled = self.bound.len();
            }
            Kind::Index(mut path) => {
                path.push(inner.words.first().copied().unwrap_or_default());
                self.subject = path;
            }
            _ => {}
        }
        self.frame.push(closer);
    }

    pub(super) fn last_word(&self) -> &'a str {
        self.frame.words.last().copied().unwrap_or_default()
    }

    pub(super) fn into_bound(mut self) -> Vec<&'a str> {
        self.bound.truncate(self.settled);
        self.bound
    }

    pub(super) fn vocabularies(&self) -> Vec<Vocabulary> {
        self.frame.vocabularies()
    }

    pub(super) fn wanted(&mut self) -> Wanted<'a> {
        let frame = &mut self.frame;
        let tables = frame.holds.iter().copied().filter_map(table);
        let keys: Vec<_> = tables.flat_map(Word::keys_of).collect();
        let tags = frame.expected_tags();
        match (&mut frame.kind, &frame.words[..]) {
            _ if frame.binds => Wanted::NewName,
            (Kind::Index(path), []) => Wanted::Member(take(path)),
            (Kind::Index(_) | Kind::Operation | Kind::Quoted, _) => Wanted::Nothing,
            (_, []) if !frame.settings.is_empty() => Wanted::Key(take(&mut frame.settings)),
            (_, []) if !keys.is_empty() && frame.is_guess => Wanted::KeyOrPath(keys),
            (_, []) if !keys.is_empty() => Wanted::Key(keys),
            (_, [.., "^"]) => Wanted::Program,
            _ if frame.next == [Holds::Scalar(Scalar::ProgramName)] => Wanted::Program,
            _ if !tags.is_empty() && !frame.is_guess => Wanted::UnmarkedTag(tags),
            (Kind::Brackets, _) => Wanted::Path,
            (_, [] | ["let", .., "="] | [.., "if" | "elsif"]) => Wanted::Command,
            (_, [.., "if" | "elsif", "not"]) => Wanted::Command,
            (_, ["if", .., "}"] | ["let", _, "=", "if", .., "}"]) => Wanted::Key(sequels()),
            (_, ["cd"]) => Wanted::Directory,
            _ => Wanted::Path,
        }
    }
}

impl<'a> Frame<'a> {
    fn start_entry(&mut self) {
        self.words.clear();
        // Brackets where one element is wanted are a list to splice.
        let element = |holds: &Holds| match *holds {
            Holds::List(vocabulary) | Holds::One(vocabulary) => Some(Holds::One(vocabulary)),
            Holds::Scalars(scalar) | Holds::Scalar(scalar) => Some(Holds::Scalar(scalar)),
            Holds::Table(_) => None,
        };
        self.next = self.holds.iter().filter_map(element).collect();
    }

    /// An element without a key shows that the brackets are a list.
    fn end_entry(&mut self) {
        if self.is_guess && !self.words.first().is_some_and(|it| it.starts_with("...")) {
            self.holds.clear();
        }
        self.start_entry();
    }

    /// Whether `line` can only be a new statement, so that these brackets were left open.
    fn is_abandoned_before(&self, line: &str) -> bool {
        let lacks_a_comma =
            matches!(self.kind, Kind::Brackets) && self.words.last().is_some_and(|it| *it != ":");
        let name_length = line.find(|c: char| !(c.is_alphanumeric() || matches!(c, '_' | '-')));
        let (name, after) = line.split_at(name_length.unwrap_or(line.len()));
        let is_command = is_name(name) && !after.starts_with(':');
        let first_word = line.trim_start_matches([' ', '\t']);
        let is_form = |keyword: &&str| {
            (first_word.strip_prefix(keyword)).is_some_and(|after| after.starts_with(' '))
        };
        (lacks_a_comma && is_command) || KEYWORDS.iter().any(is_form)
    }

    fn push(&mut self, word: &'a str) {
        self.is_fresh = false;
        self.words.push(word);
        let Some(tag) = word.strip_prefix('`') else {
            return self.next.retain(|_| word == "...");
        };
        let payload = self
            .vocabularies()
            .into_iter()
            .find_map(|it| it.payload(tag));
        self.next = match payload {
            Some(Payload::Tag(inner)) => vec![Holds::One(inner)],
            Some(Payload::Record(table)) => vec![Holds::Table(table)],
            Some(Payload::Scalar(scalar)) => vec![Holds::Scalar(scalar)],
            Some(Payload::None) | None => Vec::new(),
        };
    }

    fn expected_tags(&self) -> Vec<Vocabulary> {
        let one = |holds: &Holds| match *holds {
            Holds::One(vocabulary) => Some(vocabulary),
            _ => None,
        };
        self.next.iter().filter_map(one).collect()
    }

    fn vocabularies(&self) -> Vec<Vocabulary> {
        let expected = Some(self.expected_tags()).filter(|it| !it.is_empty());
        expected.unwrap_or_else(|| Vocabulary::VARIANTS.to_vec())
    }
}

fn is_users(head: &str) -> bool {
    Builtin::named(head).is_none() && !KEYWORDS.contains(&head)
}

fn table(holds: Holds) -> Option<&'static Table> {
    match holds {
        Holds::Table(table) => Some(table),
        _ => None,
    }
}
