//! Only the binary knows its flags and subcommands.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::fixture::Fixture;
use crate::usage::subcommands_in;

/// Every long flag that the help mentions, and `firn NAME` for every subcommand.
fn command_line_words(fixture: &Fixture) -> BTreeSet<String> {
    let mut help = fixture.firn(&["--help"]).stdout;
    let subcommands = subcommands_in(&help);
    for name in &subcommands {
        help += &fixture.firn(&["help", name]).stdout;
    }
    let flags = words(&help).filter(|word| word.starts_with("--") && word.len() > 2);
    // A script that calls `options` has one of its own.
    let flags = flags.filter(|word| *word != "--help");
    let subcommands = subcommands.iter().map(|name| format!("firn {name}"));
    flags.map(str::to_owned).chain(subcommands).collect()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-')
}

fn sources_beneath(directory: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(directory).unwrap().map(|e| e.unwrap().path());
    let is_test = |path: &PathBuf| {
        path.file_stem()
            .is_some_and(|s| s == "tests" || s == "fuzz")
    };
    paths
        .filter(|path| !is_test(path))
        .flat_map(|path| match path.extension() {
            _ if path.is_dir() => sources_beneath(&path),
            Some(extension) if extension == "rs" => vec![path],
            _ => Vec::new(),
        })
        .collect()
}

/// The lines of a crate's code, comments and tests aside, that spell one of `forbidden`.
fn spellings(root: &Path, forbidden: &BTreeSet<String>) -> Vec<String> {
    let mut found = Vec::new();
    for file in sources_beneath(&root.join("src")) {
        let text = fs::read_to_string(&file).unwrap();
        let code = text.lines().take_while(|line| *line != "mod tests {");
        for line in code.filter(|line| !line.trim_start().starts_with("//")) {
            let words: Vec<_> = words(line).collect();
            let pairs = words.windows(2).map(|pair| pair.join(" "));
            let mut phrases = words.iter().map(|&word| word.to_owned()).chain(pairs);
            if phrases.any(|phrase| forbidden.contains(&phrase)) {
                found.push(format!("{}: {}", file.display(), line.trim()));
            }
        }
    }
    found
}

#[test]
fn no_other_crate_spells_a_flag_or_a_subcommand() {
    let forbidden = command_line_words(&Fixture::new());
    assert!(forbidden.contains("--allow-host") && forbidden.contains("firn doctor"));
    let own = Path::new(env!("CARGO_MANIFEST_DIR"));
    assert!(!spellings(own, &forbidden).is_empty());

    let crates = fs::read_dir(own.parent().unwrap()).unwrap();
    let found: Vec<_> = crates
        .map(|entry| entry.unwrap().path())
        .filter(|root| root != own && !root.ends_with("firn-bench"))
        .flat_map(|root| spellings(&root, &forbidden))
        .collect();
    assert!(
        found.is_empty(),
        "make these `Advice`:\n{}",
        found.join("\n")
    );
}

#[test]
fn the_binary_words_the_other_crates_advice_as_flags() {
    let fixture = Fixture::new();
    let fragment = fixture.profile("fragment", "[fs: [deny: [`cwd key]]]");
    for (command, advice) in [
        (
            "why write /srv/x",
            "pass --write /srv/x, or --extend a profile with",
        ),
        ("why --offline net", "--offline has net: `offline"),
        (
            "why --allow-port 81 net [2001:db8::1]:22",
            "--allow-host '[2001:db8::1]:22'",
        ),
        (
            "why --allow-port 81 net localhost:81",
            "--allow-port 81 has connect: [allow: [`port 81]]",
        ),
        ("show --extend confined", "pass --base confined"),
        ("run --engine true -- true", "must start `firn engine`"),
        (
            &format!("why --extend {fragment} read key"),
            &format!("\n  {fragment}:1 has"),
        ),
    ] {
        let arguments: Vec<_> = command.split(' ').collect();
        fixture.firn(&arguments).says(advice);
    }
    let script = fixture.firn(&["-c", "let base = use 'firn:none'"]);
    script.says("`firn run --help` lists them");
}
