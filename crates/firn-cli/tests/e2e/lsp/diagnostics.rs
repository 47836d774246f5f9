//! Errors and warnings, in scripts, modules and profiles.

use serde_json::json;

use super::client::Client;
use crate::fixture::Fixture;

#[test]
fn half_written_code_gets_its_errors_and_warnings() {
    let fixture = Fixture::new();
    let mut client = Client::ready(&fixture);
    client.open(
        "s.ral",
        "let v = 3.10\nupper 1\nfor [a] { |x|\n  echo $x $y",
    );
    client.expect(
        "s.ral",
        &[
            ("1:6-7 error", "help: write '1'"),
            ("2:8-9 error", "never closed"),
            ("3:10-12 error", "$y"),
            ("0:8-12 warning", "'3.10'"),
        ],
    );
}

#[test]
fn an_importer_follows_its_modules_whether_or_not_they_are_saved() {
    let fixture = Fixture::new();
    fixture.write("outer.ral", "let inner = use 'sub/../lib.ral'");
    fixture.write("sub/empty", "");
    let mut client = Client::ready(&fixture);
    client.open("s.ral", "let m = use 'outer.ral'\nupper $m[inner][n]");
    client.expect("s.ral", &[("0:12-23 error", "outer.ral:1: cannot use")]);

    client.open("lib.ral", "let n = 1");
    client.expect("s.ral", &[("1:6-18 error", "found Int")]);
    client.change("lib.ral", 2, json!([{"text": "let n = $nope"}]));
    client.expect("s.ral", &[("0:12-23 error", "lib.ral:1: nothing is bound")]);

    fixture.write("lib.ral", "let n = 'text'");
    client.close("lib.ral");
    client.expect("s.ral", &[]);
    fixture.write("lib.ral", "let n = true");
    client.tell("workspace/didChangeWatchedFiles", json!({"changes": []}));
    client.expect("s.ral", &[("1:6-18 error", "found Bool")]);
}

#[test]
fn a_profile_is_told_what_check_would_tell_it() {
    let fixture = Fixture::new();
    fixture.write(".env", "TOKEN=dummy");
    let mut client = Client::ready(&fixture);
    for (text, start, part) in [
        (
            "return [fs: [read: [`cwd .],\n  deny: [`cwd '.evn']]]",
            "1:9-20 warning",
            "did you mean",
        ),
        (
            "let up = ['../../..']\nreturn [fs: [read: [`xdg-data $up[0]]]]",
            "1:0-6 error",
            "outside",
        ),
        (
            "return [exec: [allow: [`name sh,\n`cwd .]]]",
            "1:0-6 error",
            "is a directory",
        ),
        (
            "return [env: [allow: [PATH, '$EDITOR']]]",
            "0:28-37 warning",
            "$EDITOR",
        ),
        ("let p = [fs: [reed: []]]\nreturn $p", "1:7-9 error", "reed"),
        (
            "let n = $[1 / 0]\nreturn [net: `offline]",
            "0:8-16 error",
            "zero",
        ),
    ] {
        client.open("p.ral", text);
        client.expect("p.ral", &[(start, part)]);
        fixture.write("p.ral", text);
        fixture.firn(&["check", "--profile", "p.ral"]).says(part);
    }
    fixture.firn(&["init"]).succeeds();
    client.open("p.ral", &fixture.read("firn.ral"));
    client.expect("p.ral", &[]);
}

#[test]
fn only_what_ends_in_a_grant_or_is_the_projects_is_a_profile() {
    let fixture = Fixture::new();
    let mut client = Client::ready(&fixture);
    for script in [
        "ls",
        "ls; return [count: 1]",
        "#!/usr/bin/env firn\nls; return [net: `offline]",
        "let a = 1",
    ] {
        client.open("s.ral", script);
        client.expect("s.ral", &[]);
    }
    client.open("firn.ral", "let a = 1");
    client.expect("firn.ral", &[("0:9-9 error", "gives no grant")]);
}

#[test]
fn a_strangers_file_runs_nothing_and_quotes_nothing() {
    let fixture = Fixture::new();
    fixture.write("secret", "dummy-secret $(");
    fixture
        .sh("ln -s secret link.ral; mkfifo pipe.ral; ln -s /dev/zero zero.ral")
        .succeeds();
    let mut client = Client::ready(&fixture);
    client.open("secret", "dummy-secret $(");
    for (text, reason) in [
        ("use secret", "end in .ral"),
        ("use link.ral", "end in .ral"),
        ("use zero.ral", "end in .ral"),
        ("use pipe.ral", "not a regular file"),
        ("use s.ral", "cycle"),
        ("touch made\nreturn [net: `offline]", "a profile cannot"),
        ("echo a > made\nreturn [net: `offline]", "a profile cannot"),
        // Its limit on steps, or the server's on time, whichever comes first.
        ("let f = { f }; f\nreturn [net: `offline]", "profile"),
    ] {
        client.open("s.ral", text);
        client.expect("s.ral", &[("", reason)]);
        assert!(!client.diagnostics("s.ral")[0].contains("dummy"));
    }
    client.open("s.ral", "touch made");
    client.expect("s.ral", &[]);
    assert!(!fixture.exists("made"));
}
