//! `firn check`: every error at once, and warnings that stop nothing.

use std::fs;

use firn_lang::Purpose;
use firn_shell::Script;

use crate::fixture::Fixture;
use crate::manual::{fences, repository};

#[test]
fn checking_and_running_report_every_error_in_order() {
    let fixture = Fixture::new();
    fixture.write("lib.ral", "let a = $nope\n");
    let script = "touch made\necho $one\nuse 'lib.ral'\nls && ls\nupper 1\n";
    fixture.write("s.ral", script);
    for args in [&["check", "s.ral"][..], &["s.ral"]] {
        let outcome = fixture.firn(args);
        let at = |place| outcome.stderr.find(place).unwrap();
        assert!(
            ["s.ral:2", "lib.ral:1", "s.ral:4", "s.ral:5"]
                .map(at)
                .is_sorted()
        );
        outcome.exits(2);
    }
    fixture.sh("test ! -e made").succeeds();
}

#[test]
fn a_profile_gets_every_error_and_its_warnings() {
    let fixture = Fixture::new();
    fixture.write("bad.ral", "return [\nexce: [],\nnet: `ofline]\n");
    let outcome = fixture.firn(&["check", "--profile", "bad.ral"]);
    outcome.exits(2).says("bad.ral:2").says("bad.ral:3");

    fixture.write("odd.ral", "if true { return [net: `offline] }\nreturn ()\n");
    let outcome = fixture.firn(&["check", "--profile", "odd.ral"]);
    outcome.succeeds().says("warning").says("odd.ral:1");
}

#[test]
fn a_warning_stops_nothing() {
    let fixture = Fixture::new();
    fixture.write("s.ral", "for [3.10] { |v| echo \"python$v\" }\n");
    let outcome = fixture.firn(&["check", "s.ral"]);
    outcome.succeeds().says("warning").says("'3.10'");
    let outcome = fixture.firn(&["s.ral"]);
    assert_eq!(outcome.stderr, "");
    outcome.succeeds().prints("python3.1\n");
}

#[test]
fn nothing_that_firn_ships_or_shows_gets_a_warning() {
    let (mut folders, mut texts) = (Vec::new(), Vec::new());
    folders.extend(
        ["docs", "examples", "releases", "crates/firn-host/profiles"]
            .map(|it| repository().join(it)),
    );
    while let Some(path) = folders.pop() {
        match path.extension().and_then(|it| it.to_str()) {
            _ if path.is_dir() => {
                folders.extend(path.read_dir().unwrap().map(|it| it.unwrap().path()));
            }
            Some("ral") => texts.push(fs::read_to_string(path).unwrap()),
            Some("md") if !path.ends_with("warnings.md") => {
                let page = fs::read_to_string(path).unwrap();
                let examples = fences(&page)
                    .into_iter()
                    .filter(|it| it.0.starts_with("ral"));
                texts.extend(examples.map(|(_, text)| text.to_owned()));
            }
            _ => {}
        }
    }
    assert!(texts.len() > 40, "only {} were found", texts.len());
    for text in texts {
        let findings =
            Script::text("shipped", &text).examine(Purpose::Script, firn_host::builtin::source);
        let warnings = findings.unwrap().warnings;
        assert!(warnings.is_empty(), "{}", warnings[0]);
    }
}
