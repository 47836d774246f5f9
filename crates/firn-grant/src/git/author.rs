//! Which git command is making a change, as that decides what a held file's refusal looks like.

use serde::{Deserialize, Serialize};

/// git is told at once what was left undone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Author {
    /// It is let finish what it began, as a commit still holds what it could not write.
    Git,
    /// It must fail, as it would throw away the only copy, or leave `git restore` nothing to restore.
    GitWithTheOnlyCopy,
    Other,
}

const COMMANDS: [(&str, Author); 4] = [
    ("stash", Author::GitWithTheOnlyCopy),
    ("merge-file", Author::GitWithTheOnlyCopy),
    ("rerere", Author::GitWithTheOnlyCopy),
    // It only removes files, as `rm` does.
    ("clean", Author::Other),
];

const OPTIONS_WITH_VALUES: [&str; 7] = [
    "-C",
    "-c",
    "--git-dir",
    "--work-tree",
    "--namespace",
    "--config-env",
    "--attr-source",
];

impl Author {
    /// `arguments` gives the command line, with a NUL after each word. Any program may call itself
    /// git, and gains only an empty directory and a line to read.
    pub fn of(program: &[u8], arguments: impl FnOnce() -> String) -> Self {
        if program != b"git" && !program.starts_with(b"git-") {
            return Self::Other;
        }
        let line = arguments();
        let mut words = line.split('\0').skip(1);
        while let Some(word) = words.next() {
            if OPTIONS_WITH_VALUES.contains(&word) {
                words.next();
            } else if !word.starts_with('-') {
                let known = COMMANDS.iter().find(|(name, _)| *name == word);
                return known.map_or(Self::Git, |(_, author)| *author);
            }
        }
        Self::Git
    }

    pub fn is_git(self) -> bool {
        self != Self::Other
    }
}

#[test]
fn an_options_value_is_not_taken_for_the_command() {
    for option in ["-C", "--git-dir", "--attr-source"] {
        let author = Author::of(b"git", || format!("git\0{option}\0clean\0stash\0"));
        assert_eq!(author, Author::GitWithTheOnlyCopy, "{option}");
    }
}
