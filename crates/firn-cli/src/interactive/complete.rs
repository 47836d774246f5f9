//! Completion. It offers only what the shell's grant lets it read or run.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use firn_grant::GrantStack;
use firn_grant::internal::guard::{Guard, Kind};
use firn_grant::internal::messages::{escaped, word};
use firn_lang::spot::{self, Wanted, Word};
use firn_shell::Session;
use rustyline::completion::{Completer, Pair};

/// What completion needs to know of the session, as of one prompt.
pub(super) struct Completions {
    stack: GrantStack,
    cwd: PathBuf,
    home: Option<String>,
    search_path: OsString,
    names: Vec<String>,
}

struct Entry {
    name: String,
    is_directory: bool,
}

impl Completer for Completions {
    type Candidate = Pair;

    fn complete(
        &self,
        line: &str,
        cursor: usize,
        _: &rustyline::Context<'_>,
    ) -> rustyline::Result<(usize, Vec<Pair>)> {
        let spot = spot::find(&line[..cursor], cursor);
        let (start, typed) = (spot.range.start, spot.typed);
        let is_quoted = line[start..cursor].starts_with(['\'', '"']);
        let names = self.names.iter().map(String::as_str);
        let bound = names.chain(spot.bound.iter().copied());
        let words = spot.wanted.words();
        let known = words.iter().map(|word| word.name as &str);
        let candidates = match spot.wanted {
            Wanted::Command => {
                let programs = self.programs(typed);
                let programs = programs.iter().map(String::as_str);
                offer(bound.chain(known).chain(programs), typed, " ")
            }
            Wanted::Program => offer(self.programs(typed).iter().map(String::as_str), typed, ""),
            Wanted::Variable => offer(bound, typed, ""),
            Wanted::Tag(_) | Wanted::UnmarkedTag(_) | Wanted::Key(_) => offer_words(&words, typed),
            Wanted::KeyOrPath(_) => match self.paths(typed, is_quoted, |_| true) {
                paths if paths.is_empty() => offer_words(&words, typed),
                paths => paths,
            },
            Wanted::Path => self.paths(typed, is_quoted, |_| true),
            Wanted::Directory => self.paths(typed, is_quoted, |entry| entry.is_directory),
            Wanted::Member(_) | Wanted::NewName | Wanted::Nothing => Vec::new(),
        };
        Ok((start, candidates))
    }
}

impl Completions {
    pub(super) fn of(session: &Session) -> Self {
        Self {
            stack: session.stack().clone(),
            cwd: session.cwd().to_owned(),
            home: session
                .variable("HOME")
                .and_then(OsStr::to_str)
                .map(str::to_owned),
            search_path: session.variable("PATH").unwrap_or_default().to_owned(),
            names: session.names().map(str::to_owned).collect(),
        }
    }

    fn programs(&self, typed: &str) -> BTreeSet<String> {
        let directories = std::env::split_paths(&self.search_path)
            .filter_map(|directory| self.cwd.join(directory).read_dir().ok());
        let names = directories
            .flatten()
            .filter_map(|entry| entry.ok()?.file_name().into_string().ok());
        let mut names: BTreeSet<_> = names
            .filter(|name| name.starts_with(typed) && word(name) == *name)
            .collect();
        names.retain(|name| {
            self.stack
                .admit(name, &self.cwd, Some(&self.search_path))
                .is_ok()
        });
        names
    }

    fn paths(&self, typed: &str, is_quoted: bool, keep: impl Fn(&Entry) -> bool) -> Vec<Pair> {
        let (written, prefix) = typed.split_at(typed.rfind('/').map_or(0, |slash| slash + 1));
        let directory = match (written.strip_prefix("~/"), &self.home) {
            (Some(below), Some(home)) if !is_quoted => format!("{home}/{below}"),
            _ => written.to_owned(),
        };
        let entries: Vec<_> = self
            .entries(Path::new(&directory), prefix)
            .into_iter()
            .filter(keep)
            .collect();
        // All are quoted or none, so that they keep a common beginning for the editor to insert.
        let below_home = written.strip_prefix("~/").unwrap_or(written);
        let quotes = is_quoted
            || entries
                .iter()
                .any(|entry| !is_bare(&format!("{below_home}{}", entry.name)));
        let candidate = |Entry { name, is_directory }| {
            let slash = if is_directory { "/" } else { "" };
            let mut replacement = if quotes {
                quoted(&format!("{directory}{name}{slash}"))
            } else {
                format!("{written}{name}{slash}")
            };
            if quotes && is_directory {
                replacement.pop();
            }
            Pair {
                display: escaped(name) + slash,
                replacement,
            }
        };
        entries.into_iter().map(candidate).collect()
    }

    fn entries(&self, directory: &Path, prefix: &str) -> Vec<Entry> {
        let (guard, directory) = (Guard::new(&self.stack, &self.cwd), self.cwd.join(directory));
        let names = guard
            .list(&directory)
            .unwrap_or_default()
            .into_iter()
            .filter_map(|name| name.into_string().ok());
        let shown = names.filter(|name| {
            name.starts_with(prefix) && (prefix.starts_with('.') || !name.starts_with('.'))
        });
        let entry = |name: String| {
            let is_directory = guard
                .info(&directory.join(&name))
                .is_ok_and(|info| info.kind == Kind::Directory);
            Entry { name, is_directory }
        };
        shown.map(entry).collect()
    }
}

/// The names that begin as typed. Those that begin with `_` wait until that is typed.
fn offer<'a>(names: impl Iterator<Item = &'a str>, typed: &str, suffix: &str) -> Vec<Pair> {
    let matching = names
        .filter(|name| name.starts_with(typed) && !(typed.is_empty() && name.starts_with('_')));
    let candidate = |name: &str| Pair {
        display: name.to_owned(),
        replacement: format!("{name}{suffix}"),
    };
    matching
        .collect::<BTreeSet<_>>()
        .into_iter()
        .map(candidate)
        .collect()
}

fn offer_words(words: &[Word], typed: &str) -> Vec<Pair> {
    let mut matching: Vec<_> = words
        .iter()
        .filter(|it| it.name.starts_with(typed))
        .collect();
    matching.sort_by_key(|word| word.name);
    let candidate = |word: &Word| Pair {
        display: word.name.to_owned(),
        replacement: word.replacement(),
    };
    matching.into_iter().map(candidate).collect()
}

fn is_bare(text: &str) -> bool {
    word(text) == text
}

fn quoted(text: &str) -> String {
    if is_bare(text) {
        format!("'{text}'")
    } else {
        word(text).into_owned()
    }
}
