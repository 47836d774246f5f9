//! Runs the examples in the manual. A fence's label says what to do with its text:
//!
//! | Label | The text is |
//! |---|---|
//! | `ral` | a script that succeeds, and prints the `text` fence that follows it, if one does |
//! | `ral rejected` | a script that does not start, for the reason in the `text` fence after it |
//! | `ral checked` | a script that needs a terminal or a network, and so is only type-checked |
//! | `ral profile` | a profile that loads |
//! | `ral file=NAME` | a file that the page's later examples use |

use std::fs;
use std::path::{Path, PathBuf};

use crate::fixture::{FIRN, Fixture};

pub(crate) fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Each fence's label and text.
pub(crate) fn fences(page: &str) -> Vec<(&str, &str)> {
    let insides = page.split("\n```").skip(1).step_by(2);
    insides.map(|it| it.split_once('\n').unwrap()).collect()
}

fn run_examples(page: &str) -> usize {
    let (fences, mut files, mut ran) = (fences(page), Vec::new(), 0);
    for (index, &(label, text)) in fences.iter().enumerate() {
        let Some(kind) = label.strip_prefix("ral") else {
            continue;
        };
        if let Some(name) = kind.strip_prefix(" file=") {
            files.push((name, text));
            continue;
        }
        let fixture = Fixture::new();
        for (name, text) in files.iter().chain([&("example.ral", text)]) {
            fixture.write(name, text);
        }
        let shown = fences.get(index + 1).filter(|(label, _)| *label == "text");
        let outcome = match kind {
            " checked" => fixture.firn(&["check", "example.ral"]),
            " profile" => fixture.firn(&["check", "--profile", "example.ral"]),
            _ => fixture.firn(&["example.ral"]),
        };
        match (kind, shown) {
            ("", None) | (" checked" | " profile", _) => outcome.succeeds(),
            ("", Some((_, output))) => outcome.succeeds().prints(&format!("{output}\n")),
            (" rejected", Some((_, reason))) => outcome.exits(2).says(reason),
            _ => panic!("cannot run a fence labelled {label}:\n{text}"),
        };
        ran += 1;
    }
    ran
}

#[test]
fn every_example_does_what_its_page_says() {
    let docs = fs::read_dir(repository().join("docs")).unwrap();
    let pages = docs.map(|entry| entry.unwrap().path());
    let ran: usize = (pages.chain([repository().join("README.md")]))
        .filter(|path| path.is_file() && path.extension().is_some_and(|it| it == "md"))
        .map(|path| run_examples(&fs::read_to_string(path).unwrap()))
        .sum();
    assert!(ran >= 15, "only {ran} examples were found");
}

#[test]
fn the_tutorial_shows_what_its_commands_print() {
    let page = fs::read_to_string(repository().join("docs/tutorial.md")).unwrap();
    let fixture = Fixture::new();
    fixture.program("../bin/firn", &format!("exec {FIRN} \"$@\""));
    let sessions = fences(&page)
        .into_iter()
        .filter(|(label, _)| *label == "console");
    let sessions: String = sessions.map(|(_, text)| format!("\n{text}")).collect();
    assert!(sessions.contains("$ firn learn"));
    for step in sessions.split("\n$ ").skip(1) {
        let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
        let printed = fixture.sh(&format!("{{ {command}; }} 2>&1")).stdout;
        let printed = printed
            .replace(fixture.home.to_str().unwrap(), "/home/me")
            .replace("Permission denied", "No such file or directory");
        assert_eq!(printed.trim_end(), shown, "{command}");
    }
}

#[test]
fn no_example_of_the_language_goes_unlabelled() {
    for name in [
        "docs/language.md",
        "docs/builtins.md",
        "docs/scripts.md",
        "docs/grants.md",
        "docs/interactive.md",
    ] {
        let page = fs::read_to_string(repository().join(name)).unwrap();
        for (label, text) in fences(&page) {
            assert!(!label.is_empty(), "{name}:\n{text}");
        }
    }
}

#[test]
fn every_builtin_is_in_the_manual() {
    let page = fs::read_to_string(repository().join("docs/builtins.md")).unwrap();
    for name in firn_lang::Builtin::ALL.iter().map(|it| it.name()) {
        let codec = name.strip_prefix("from-").or(name.strip_prefix("to-"));
        let name = codec.unwrap_or(name);
        let is_listed = ["`", " "]
            .iter()
            .any(|end| page.contains(&format!("`{name}{end}")));
        assert!(is_listed || name.starts_with("_ed-"), "{name}");
    }
}
