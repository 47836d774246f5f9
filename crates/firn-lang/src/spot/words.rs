//! The words of the language and of grants that suit a spot, with their help.

use firn_grant::internal::schema::{Table, Vocabulary};
use foldhash::HashSet;

use super::Wanted;
use crate::check::RETRY_SETTINGS;
use crate::parse::WITHIN_OPTIONS;
use crate::{Builtin, KEYWORDS};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Word {
    pub name: &'static str,
    pub kind: WordKind,
    /// One line.
    pub help: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WordKind {
    Keyword,
    Builtin(Builtin),
    Key,
    Tag,
    UnmarkedTag,
}

impl Word {
    pub fn keys_of(table: &Table) -> Vec<Self> {
        table.fields.iter().map(|it| key(it.key, it.help)).collect()
    }

    /// What to write in place of the spot's word.
    pub fn replacement(&self) -> String {
        match self.kind {
            WordKind::Key => format!("{}: ", self.name),
            WordKind::UnmarkedTag => format!("`{}", self.name),
            _ => self.name.to_owned(),
        }
    }
}

impl Wanted<'_> {
    /// Each name comes once.
    pub fn words(&self) -> Vec<Word> {
        let mut words: Vec<_> = match self {
            Self::Command => builtins().chain(keywords()).collect(),
            Self::Tag(vocabularies) => tags(vocabularies, WordKind::Tag).collect(),
            Self::UnmarkedTag(vocabularies) => tags(vocabularies, WordKind::UnmarkedTag).collect(),
            Self::Key(keys) | Self::KeyOrPath(keys) => keys.clone(),
            _ => Vec::new(),
        };
        let mut seen = HashSet::default();
        words.retain(|word| seen.insert(word.name));
        words
    }
}

impl From<Builtin> for Word {
    fn from(builtin: Builtin) -> Self {
        Self {
            name: builtin.name(),
            kind: WordKind::Builtin(builtin),
            help: builtin.help(),
        }
    }
}

fn builtins() -> impl Iterator<Item = Word> {
    Builtin::ALL.iter().copied().map(Word::from)
}

fn keywords() -> impl Iterator<Item = Word> {
    KEYWORDS.iter().map(|&name| Word {
        name,
        kind: WordKind::Keyword,
        help: keyword_help(name),
    })
}

/// What may follow a block of an `if`.
pub(super) fn sequels() -> Vec<Word> {
    let is_sequel = |it: &Word| matches!(it.name, "else" | "elsif");
    keywords().filter(is_sequel).collect()
}

fn tags(vocabularies: &[Vocabulary], kind: WordKind) -> impl Iterator<Item = Word> {
    vocabularies.iter().flat_map(move |vocabulary| {
        vocabulary.tags().into_iter().map(move |(name, _)| Word {
            name,
            kind,
            help: vocabulary.help(name).unwrap_or_default(),
        })
    })
}

/// The keys of the record that `head` takes first, if it is not a grant and they are fixed.
pub(super) fn settings(head: &str) -> Vec<Word> {
    match Builtin::named(head) {
        Some(Builtin::WithRetries) => RETRY_SETTINGS.map(|(name, _, rule)| key(name, rule)).into(),
        _ if head == "within" => WITHIN_OPTIONS.map(|(name, help)| key(name, help)).into(),
        _ => Vec::new(),
    }
}

fn key(name: &'static str, help: &'static str) -> Word {
    let kind = WordKind::Key;
    Word { name, kind, help }
}

fn keyword_help(keyword: &str) -> &'static str {
    match keyword {
        "case" => "Runs the arm for a value's tag",
        "detach" => "Starts a program that outlives the shell",
        "else" => "Runs a block if no condition of its if held",
        "elsif" => "Tests a further condition of an if",
        "grant" => "Runs a block under one more layer of authority, which can only narrow",
        "guard" => "Runs a block, and then a clean-up however the block ends",
        "if" => "Runs a block if a Bool is true",
        "let" => "Binds a name or a pattern for the rest of the block",
        "return" => "Gives a value, and does not jump",
        "try" => "Runs a block, and hands its failure to a function",
        "use" => "Runs a module once, and gives a record of its bindings",
        "within" => "Runs a block with another directory, variables, handlers or number of jobs",
        _ => "",
    }
}
