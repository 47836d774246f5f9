//! Holds the manual to the product. A fence's label says what to do with its text:
//!
//! | Label | The text is |
//! |---|---|
//! | `console` | commands, each after `$ `, and what they print: see [`session`] |
//! | `sh` | commands that a test cannot run, whose firn subcommands and flags must exist |
//! | `ral` | a script that succeeds, and prints the `text` fence that follows it, if one does |
//! | `ral rejected` | a script that does not start, for the reason in the `text` fence after it |
//! | `ral checked` | a script that needs a terminal or a network, and so is only type-checked |
//! | `ral profile` | a profile that loads |
//! | `ral file=NAME` | a file that the page's later examples use, `console` ones too |
//!
//! `FIRN_TEST_PAGE=undo.md` keeps the tests to one page.

mod flags;
mod links;
mod page;
mod scripts;
mod session;

use std::path::{Path, PathBuf};

use page::Page;
pub(crate) use page::fences;

pub(crate) fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

#[test]
fn no_example_of_the_language_goes_unlabelled() {
    for name in ["language", "builtins", "scripts", "grants", "interactive"] {
        let page = Page::read(&format!("docs/{name}.md"));
        for (label, text) in fences(&page.text) {
            assert!(!label.is_empty(), "{}:\n{text}", page.name);
        }
    }
}

#[test]
fn every_builtin_is_in_the_manual() {
    let page = Page::read("docs/builtins.md").text;
    for name in firn_lang::Builtin::ALL.iter().map(|it| it.name()) {
        let codec = name.strip_prefix("from-").or(name.strip_prefix("to-"));
        let name = codec.unwrap_or(name);
        let is_listed = ["`", " "]
            .iter()
            .any(|end| page.contains(&format!("`{name}{end}")));
        assert!(is_listed || name.starts_with("_ed-"), "{name}");
    }
}
