//! Checks the subcommands and flags in `sh` fences against firn's own help.

use std::collections::HashMap;
use std::mem;

use super::page::{check_each, fences};
use crate::fixture::Fixture;

/// Splits shell text into simple commands, and those into words.
fn commands(text: &str) -> Vec<Vec<String>> {
    let text = text.replace("\\\n", " ") + "\n";
    let (mut commands, mut words, mut word) = (Vec::new(), Vec::new(), String::new());
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        match character {
            '\'' | '"' => word.extend(characters.by_ref().take_while(|it| *it != character)),
            '#' if word.is_empty() => {
                characters.find(|it| *it == '\n');
                commands.push(mem::take(&mut words));
            }
            ' ' | '\n' | ';' | '&' | '|' | '(' | ')' => {
                words.extend(Some(mem::take(&mut word)).filter(|it| !it.is_empty()));
                if character != ' ' {
                    commands.push(mem::take(&mut words));
                }
            }
            _ => word.push(character),
        }
    }
    commands
}

/// The words after each `firn`, also where another command or a quoted string starts it.
fn invocations(text: &str) -> Vec<Vec<String>> {
    let mut found = Vec::new();
    for words in commands(text) {
        for (index, word) in words.iter().enumerate() {
            if word == "firn" {
                found.push(words[index + 1..].to_vec());
            } else if word.contains("firn ") {
                found.extend(invocations(word));
            }
        }
    }
    found
}

struct Help {
    fixture: Fixture,
    texts: HashMap<Vec<String>, Option<String>>,
}

impl Help {
    fn new() -> Self {
        let (fixture, texts) = (Fixture::new(), HashMap::new());
        Self { fixture, texts }
    }

    /// `None` if there is no such subcommand.
    fn of(&mut self, subcommand: &[String]) -> Option<String> {
        let text = self.texts.entry(subcommand.to_vec()).or_insert_with(|| {
            let words = subcommand.iter().map(String::as_str);
            let args: Vec<_> = ["help"].into_iter().chain(words).collect();
            let outcome = self.fixture.firn(&args);
            (outcome.status == Some(0)).then_some(outcome.stdout)
        });
        text.clone()
    }

    /// The first word that firn would not know.
    fn unknown<'a>(&mut self, words: &'a [String]) -> Option<&'a str> {
        let (mut subcommand, mut help) = (Vec::new(), self.of(&[]).unwrap());
        let mut words = words.iter().take_while(|it| *it != "--");
        while let Some(word) = words.next() {
            if word.len() > 1 && word.starts_with('-') {
                let flag = word.split('=').next().unwrap();
                match takes_value(&help, flag) {
                    None => return Some(flag),
                    Some(_) if flag == "-c" => break,
                    Some(true) if flag == word => _ = words.next(),
                    Some(_) => {}
                }
                continue;
            }
            let longer = [subcommand.as_slice(), std::slice::from_ref(word)].concat();
            if let Some(text) = self.of(&longer) {
                (subcommand, help) = (longer, text);
            } else if subcommand.is_empty() {
                let is_script = word.contains(['.', '/', '<']) || *word == word.to_uppercase();
                return (!is_script).then_some(word);
            } else if help.contains("\nRequests:") {
                return Some(word);
            } else if help.contains("<CMD>") {
                break;
            }
        }
        None
    }
}

/// `None` if the help does not list the flag.
fn takes_value(help: &str, flag: &str) -> Option<bool> {
    let rows = help.lines().map(str::trim_start);
    let mut forms = rows
        .filter(|row| row.starts_with('-'))
        .filter_map(|row| row.split("  ").next());
    let form = forms.find(|form| form.split([' ', ',', '[']).any(|it| it == flag))?;
    Some(form.contains(" <"))
}

#[test]
fn every_subcommand_and_flag_that_is_shown_exists() {
    let mut help = Help::new();
    check_each(10, |page, faults| {
        let fences = fences(&page.text);
        let texts = fences.iter().filter(|(label, _)| *label == "sh");
        let found: Vec<_> = texts.flat_map(|(_, text)| invocations(text)).collect();
        for words in &found {
            if let Some(word) = help.unknown(words) {
                faults.push(format!("firn {}\nfirn has no `{word}`", words.join(" ")));
            }
        }
        found.len()
    });
}

#[test]
fn a_misspelt_subcommand_or_flag_is_found() {
    let mut help = Help::new();
    let text = "firn run --deny .env --ofline -- make  # firn isn't checked here\n\
        firn run --record=out make --jobs 2 && firn undoo\n\
        ssh box 'firn allow raed /data'";
    let found = invocations(text);
    let unknown: Vec<_> = found.iter().map(|it| help.unknown(it)).collect();
    assert_eq!(
        unknown,
        [Some("--ofline"), None, Some("undoo"), Some("raed")]
    );
}
