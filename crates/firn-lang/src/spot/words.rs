//! The words of the language and of grants that suit a spot, with their help.

use firn_grant::internal::schema::{Table, Vocabulary};
use foldhash::HashSet;

use super::Wanted;
use crate::{Builtin, KEYWORDS};

pub struct Word {
    pub name: &'static str,
    pub kind: WordKind,
    /// One line.
    pub help: &'static str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WordKind {
    Keyword,
    Builtin(Builtin),
    Key,
    Tag,
    UnmarkedTag,
}

impl Word {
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
            Self::Key(tables) | Self::KeyOrPath(tables) => keys(tables).collect(),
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

fn tags(vocabularies: &[Vocabulary], kind: WordKind) -> impl Iterator<Item = Word> {
    vocabularies.iter().flat_map(move |vocabulary| {
        vocabulary.tags().into_iter().map(move |(name, _)| Word {
            name,
            kind,
            help: vocabulary.help(name).unwrap_or_default(),
        })
    })
}

fn keys(tables: &[&'static Table]) -> impl Iterator<Item = Word> {
    let fields = tables.iter().flat_map(|table| table.fields);
    fields.map(|field| Word {
        name: field.key,
        kind: WordKind::Key,
        help: field.help,
    })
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
        "within" => "Runs a block with another directory, variables or handlers",
        _ => "",
    }
}
