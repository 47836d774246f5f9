//! Finds the manual's pages, and splits each into prose, fences and setup lines.

use std::{env, fs};

use super::repository;

pub(super) struct Page {
    /// The path from the repository's root.
    pub(super) name: String,
    pub(super) text: String,
}

pub(super) enum Block<'a> {
    /// One line.
    Prose(&'a str),
    /// The command of a `<!-- setup: COMMAND -->` line.
    Setup(&'a str),
    Fence {
        label: &'a str,
        text: String,
    },
}

impl Page {
    pub(super) fn read(name: &str) -> Self {
        let text = fs::read_to_string(repository().join(name)).unwrap();
        let name = name.to_owned();
        Self { name, text }
    }
}

/// Fails with all the faults that `check` finds in the pages. `check` also counts what it looked
/// at, and the whole manual must have `at_least` that many, so that a broken parser cannot pass.
#[track_caller]
pub(super) fn check_each(at_least: usize, mut check: impl FnMut(&Page, &mut Vec<String>) -> usize) {
    let docs = fs::read_dir(repository().join("docs")).unwrap();
    let mut names: Vec<_> = docs
        .map(|entry| format!("docs/{}", entry.unwrap().file_name().display()))
        .filter(|name| name.ends_with(".md"))
        .chain(["README.md".to_owned()])
        .collect();
    names.sort();
    let chosen = env::var("FIRN_TEST_PAGE").ok();
    if let Some(chosen) = &chosen {
        names.retain(|name| name == chosen || *name == format!("docs/{chosen}"));
        assert!(!names.is_empty(), "there is no page named {chosen}");
    }
    let (mut report, mut count) = (Vec::new(), 0);
    for name in names {
        let mut faults = Vec::new();
        count += check(&Page::read(&name), &mut faults);
        report.extend(faults.iter().map(|fault| format!("{name}: {fault}")));
    }
    assert!(report.is_empty(), "\n{}\n", report.join("\n\n"));
    assert!(chosen.is_some() || count >= at_least, "found only {count}");
}

pub(super) fn blocks(page: &str) -> Vec<Block<'_>> {
    let (mut lines, mut blocks) = (page.lines(), Vec::new());
    while let Some(line) = lines.next() {
        let content = line.trim_start();
        let indent = &line[..line.len() - content.len()];
        blocks.push(if let Some(label) = content.strip_prefix("```") {
            let inside = lines.by_ref().take_while(|it| it.trim() != "```");
            let inside = inside.map(|it| it.strip_prefix(indent).unwrap_or(it));
            let text = inside.collect::<Vec<_>>().join("\n");
            Block::Fence { label, text }
        } else if let Some(rest) = content.strip_prefix("<!-- setup:") {
            let command = rest.trim().strip_suffix("-->").map(str::trim);
            Block::Setup(command.unwrap_or_else(|| panic!("a setup takes one line: {line}")))
        } else {
            Block::Prose(line)
        });
    }
    blocks
}

/// Each fence's label and text.
pub(crate) fn fences(page: &str) -> Vec<(&str, String)> {
    let fences = blocks(page).into_iter().filter_map(|block| match block {
        Block::Fence { label, text } => Some((label, text)),
        _ => None,
    });
    fences.collect()
}
