//! Every relative link leads somewhere, and the README leads to every page.

use std::fs;
use std::path::Path;

use super::page::{Block, Page, blocks, check_each};
use super::repository;

fn prose(page: &str) -> impl Iterator<Item = &str> {
    blocks(page).into_iter().filter_map(|block| match block {
        Block::Prose(line) => Some(line),
        _ => None,
    })
}

/// A span of code ends at as many backticks as opened it.
fn without_code(line: &str) -> String {
    let Some(start) = line.find('`') else {
        return line.to_owned();
    };
    let inside = line[start..].trim_start_matches('`');
    let ticks = &line[start..line.len() - inside.len()];
    let after = inside.split_once(ticks).map_or(inside, |(_, after)| after);
    line[..start].to_owned() + &without_code(after)
}

fn targets(page: &str) -> Vec<String> {
    let mut targets = Vec::new();
    for line in prose(page).map(without_code) {
        let links = line.split("](").skip(1).filter_map(|it| it.split_once(')'));
        targets.extend(links.map(|(target, _)| target.to_owned()));
    }
    targets.retain(|target| !target.contains("://"));
    targets
}

/// The anchors that GitHub gives a page's headings.
fn anchors(page: &str) -> Vec<String> {
    let headings = prose(page).filter(|line| line.starts_with('#'));
    let mut anchors = Vec::new();
    for heading in headings {
        let words = heading.trim_start_matches('#').trim().to_lowercase();
        let mut plain = words.replace(' ', "-");
        plain.retain(|it| it.is_alphanumeric() || it == '-' || it == '_');
        let (mut anchor, mut repeats) = (plain.clone(), 0);
        while anchors.contains(&anchor) {
            repeats += 1;
            anchor = format!("{plain}-{repeats}");
        }
        anchors.push(anchor);
    }
    anchors
}

fn resolves(page: &Path, target: &str) -> bool {
    let (file, anchor) = target.split_once('#').unwrap_or((target, ""));
    let path = match file {
        "" => page.to_owned(),
        _ => page.parent().unwrap().join(file),
    };
    match anchor {
        "" => path.exists(),
        _ => {
            fs::read_to_string(path).is_ok_and(|text| anchors(&text).iter().any(|it| it == anchor))
        }
    }
}

#[test]
fn every_link_resolves() {
    check_each(100, |page, faults| {
        let (path, targets) = (repository().join(&page.name), targets(&page.text));
        let broken = targets.iter().filter(|target| !resolves(&path, target));
        faults.extend(broken.map(|target| format!("the link to {target} leads nowhere")));
        targets.len()
    });
}

#[test]
fn the_readme_lists_every_page() {
    let readme = Page::read("README.md");
    let rows = readme.text.lines().filter(|line| line.starts_with('|'));
    let listed: Vec<_> = rows.flat_map(targets).collect();
    check_each(30, |page, faults| {
        if page.name != readme.name && !listed.contains(&page.name) {
            faults.push("no table in README.md lists this page".to_owned());
        }
        1
    });
}

#[test]
fn a_missing_page_or_heading_is_found() {
    let page = "# `firn why`, again\n\n[a](a.md) ``[b](b.md)`` [c](https://c)\n# firn why again";
    assert_eq!(targets(page), ["a.md"]);
    assert_eq!(anchors(page), ["firn-why-again", "firn-why-again-1"]);
    let readme = repository().join("README.md");
    assert!(resolves(&readme, "#firn"));
    assert!(!resolves(&readme, "docs/cli.md#no-such-heading"));
    assert!(!resolves(&readme, "docs/no-such-page.md"));
}
