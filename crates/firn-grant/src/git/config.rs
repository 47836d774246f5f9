//! Reading the values in one file of git's configuration.

use std::iter::Peekable;
use std::path::Path;
use std::str::Chars;

use crate::path::peek;

const MAX_BYTES: usize = 16 << 20;

/// A setting. Its key is `section.name` in lower case, without any subsection.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Setting {
    pub key: String,
    pub value: String,
}

/// The settings in `file`, or none if it cannot be read.
pub(super) fn read(file: &Path) -> Vec<Setting> {
    parse(&String::from_utf8_lossy(
        &peek(file, MAX_BYTES).unwrap_or_default(),
    ))
}

type Text<'a> = Peekable<Chars<'a>>;

fn parse(text: &str) -> Vec<Setting> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let mut text = text.chars().peekable();
    let mut section = String::new();
    let mut settings = Vec::new();
    while let Some(&c) = text.peek() {
        match c {
            '[' => section = header(&mut text),
            '#' | ';' => skip_comment(&mut text),
            c if c.is_ascii_alphabetic() => {
                let key = format!("{section}.{}", name(&mut text));
                while text.next_if(|c| matches!(c, ' ' | '\t')).is_some() {}
                if text.next_if_eq(&'=').is_some() {
                    settings.push(Setting {
                        key,
                        value: value(&mut text),
                    });
                }
            }
            _ => _ = text.next(),
        }
    }
    settings
}

fn name(text: &mut Text<'_>) -> String {
    let letters = std::iter::from_fn(|| text.next_if(|c| c.is_ascii_alphanumeric() || *c == '-'));
    letters.map(|c| c.to_ascii_lowercase()).collect()
}

fn header(text: &mut Text<'_>) -> String {
    text.next();
    let section = name(text);
    let mut quoted = false;
    while let Some(c) = text.next() {
        match c {
            '\\' if quoted => _ = text.next(),
            '"' => quoted = !quoted,
            ']' if !quoted => break,
            '\n' => break,
            _ => {}
        }
    }
    section
}

fn value(text: &mut Text<'_>) -> String {
    let mut value = String::new();
    let mut significant = 0;
    let mut quoted = false;
    while let Some(c) = text.next_if(|c| *c != '\n') {
        match c {
            '#' | ';' if !quoted => {
                skip_comment(text);
                break;
            }
            ' ' | '\t' if !quoted => {
                value.extend(Some(c).filter(|_| !value.is_empty()));
                continue;
            }
            '"' => quoted = !quoted,
            '\\' => match text.next() {
                Some('n') => value.push('\n'),
                Some('t') => value.push('\t'),
                Some('b') => value.push('\u{8}'),
                Some('\n') | None => {}
                Some(other) => value.push(other),
            },
            c => value.push(c),
        }
        significant = value.len();
    }
    value.truncate(significant);
    value
}

fn skip_comment(text: &mut Text<'_>) {
    while text.next_if(|c| *c != '\n').is_some() {}
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    #[test]
    fn values_are_those_that_git_reads() {
        let text = "\u{feff}# c\r\n[Core] hooksPath = a b  ; note\r\n\tbare\n\tworktree = \"x # \\\"y\\\" \"\n\
                    [includeIf \"gitdir:~/a]\\\"b/\"]\n path=one\\\n  two\n;path = no\n[include]path =\n";
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        let listing = Command::new("git")
            .args(["config", "--list", "-z", "--file"])
            .arg(file.path())
            .output();
        let listing = String::from_utf8(listing.unwrap().stdout).unwrap();
        let gits: Vec<_> = listing
            .split('\0')
            .filter_map(|pair| Some(pair.split_once('\n')?.1))
            .collect();

        let ours = super::read(file.path());
        assert_eq!(ours.iter().map(|s| &s.value).collect::<Vec<_>>(), gits);
        let keys: Vec<_> = ours.iter().map(|s| &s.key).collect();
        assert_eq!(
            keys,
            [
                "core.hookspath",
                "core.worktree",
                "includeif.path",
                "include.path"
            ]
        );
    }
}
