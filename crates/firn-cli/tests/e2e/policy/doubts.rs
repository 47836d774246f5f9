//! No rule does nothing in silence, and a sound rule draws no warning.

use crate::fixture::{Fixture, Run, SECRET};

fn project() -> Fixture {
    let fixture = Fixture::new();
    for file in [".env", "secrets/key", "a", "b", "log1"] {
        fixture.write(file, SECRET);
    }
    fixture
}

#[test]
fn a_flag_that_does_nothing_is_warned_of_and_the_command_runs() {
    let fixture = project();
    for (flag, hint) in [
        ("--deny=.evn", "/.env?"),
        ("--deny=Secrets/key", "/secrets/key?"),
        ("--readonly=secret", "/secrets?"),
        ("--deny=“.env”", "U+201C"),
        ("--deny=.env ", "a space"),
        ("--deny=.env\u{200b}", "U+200B"),
        ("--deny=a,b", "its own entry"),
        ("--deny={a,b}", "braces"),
        ("--deny=$HOME/.aws", "not expanded"),
        ("--deny=secrets\\key", "backslash"),
        ("--deny=*.{pem,key}", "braces"),
        ("--deny=*.pem,*.key", "its own line or flag"),
        ("--deny=*.pem *.key", "its own line or flag"),
        ("--deny=*.(pem|key)", "no regular expression"),
        ("--deny=.*\\.pem$", "no regular expression"),
        ("--deny=$PWD/*.pem", "not expanded"),
        ("--deny=a\\conf\\*.key", "write /"),
        ("--deny=!*.pem", "no exception"),
        ("--deny=.ENV*", "does not match"),
        ("--deny=/secrets/key", "/project/secrets/key?"),
        ("--deny-exec=/absent/git", "bin/git?"),
        ("--drop-env=lan*", "did you mean LANG?"),
        ("--drop-env=LA.*", "only wildcard"),
        ("--read=../absent", "there is no"),
        ("--deny-exec=git push", "do not see arguments"),
        ("--deny-exec=/usr/bin/git push", "do not see arguments"),
        ("--deny-exec=python*", "no pattern"),
        ("--deny-exec=gti", "did you mean git?"),
        ("--drop-env=$LANG", "without its $"),
        ("--drop-env=LAGN", "did you mean LANG?"),
        ("--keep-env=AWS_*", "no wildcard"),
        ("--keep-env=LD_PRELOAD", "steers the loader"),
        ("--allow-host=localhost:5432", "--allow-port 5432"),
    ] {
        let outcome = fixture.inside(&[flag], "true");
        outcome.succeeds().says("warning").says(hint);
    }
}

#[test]
fn an_allowance_that_another_rule_cancels_is_warned_of() {
    let fixture = project();
    for (flags, hint) in [
        (["--allow-host=a.test", "--deny-host=a.test"], "denied too"),
        (["--allow-port=80", "--deny-host=127.0.0.1"], "denied too"),
        (["--allow-host=a.test", "--offline"], "offline"),
        (["--keep-env=A_TOKEN", "--drop-env=A_*"], "denied too"),
        (["--write=secrets/key", "--deny=secrets"], "exclusion"),
        (["--read=secrets/key", "--deny=k*"], "exclusion"),
    ] {
        fixture.inside(&flags, "true").says("warning").says(hint);
    }
}

#[test]
fn sound_rules_are_quiet_even_where_nothing_has_their_name() {
    let fixture = project();
    for flag in [
        "--deny=.env",
        "--deny=.venv",
        "--deny=log2",
        "--deny=not-made-yet",
        "--deny=*.pem",
        "--deny=*.PEM",
        "--deny=my notes*",
        "--deny=[ab]/*.key",
        "--write=../not-made-yet",
        "--deny-exec=not-installed",
        "--drop-env=NOT_SET",
        "--drop-env=AWS_*",
        "--deny-host=a.test",
    ] {
        fixture.inside(&[flag], "true").succeeds().is_quiet();
    }
}

#[test]
fn an_allowance_flag_takes_no_pattern_but_takes_such_a_name() {
    let fixture = project();
    for flag in ["--read=../*.txt", "--write=../out?"] {
        let launch = fixture.firn(&["run", flag, "touch", "ran"]);
        launch.exits(125).says("no pattern");
    }
    assert!(!fixture.exists("ran"));
    fixture.write("../out?/file", "there");
    let read = fixture.inside(&["--read=../out?"], "cat '../out?/file'");
    read.prints("there").is_quiet();
}

#[test]
fn a_records_idle_entry_is_warned_of_in_a_profile_and_in_a_script() {
    let fixture = project();
    let matching = |under: &str, names: &str| {
        format!("fs: [write: [`cwd .], deny: [`matching [under: `cwd {under}, names: [{names}]]]]")
    };
    for (axis, hint) in [
        (
            "fs: [write: [`cwd .], deny: [`cwd '*.pem']]".to_owned(),
            "`matching [under: `cwd ., names: ['*.pem']]",
        ),
        (
            "fs: [write: [`cwd .], deny: [`cwd .evn]]".to_owned(),
            "/.env?",
        ),
        ("env: [allow: [A_TOKEN]]".to_owned(), "`plain A_TOKEN"),
        (matching(".", ""), "no pattern that excludes"),
        (matching(".", "'!a', b"), "only to the patterns before it"),
        (matching(".", "secrets/, '!secrets/key'"), "itself excluded"),
        (matching(".", "'#a#', b"), "comment"),
        (matching(".", "'.evn'"), "/.env"),
        (matching(".", "'.env/'"), "does not match"),
        (matching(".", "'*.pem # keys'"), "cannot follow"),
        (matching(".", "'*.pem', '!*.pem'"), "takes back"),
        (matching("a", "b"), "under a file"),
        (matching("secrest", "b"), "/secrets?"),
    ] {
        let profile = fixture.profile("idle", &format!("[{axis}]"));
        fixture.inside(&["--base", &profile], "true").says(hint);
        let script = format!("grant [{axis}] {{ echo ran }}");
        fixture.firn(&["-c", &script]).prints("ran\n").says(hint);
    }
}

#[test]
fn a_layer_that_its_base_makes_futile_is_warned_of() {
    let fixture = project();
    for (flags, record, hint) in [
        (
            "--extend",
            "[connect: [deny: [`host a.test]]]",
            "allows nothing",
        ),
        (
            "--base dangerous --extend",
            "[secrets: []]",
            "every credential passes",
        ),
        (
            "--restrict",
            "[secrets: [`plain A_TOKEN]]",
            "--keep-env A_TOKEN",
        ),
    ] {
        let profile = fixture.profile("layer", record);
        fixture
            .sh(&format!("$FIRN run {flags} {profile} true"))
            .succeeds()
            .says(hint);
    }
}

#[test]
fn a_warning_tells_a_confined_script_nothing_of_what_is_hidden_from_it() {
    let fixture = project();
    let script = "grant [fs: [write: [`cwd .], deny: [`cwd secrets/kye]]] { echo ran }";
    fixture.firn(&["-c", script]).says("secrets/key");
    let confined = fixture.firn(&["--deny=secrets", "-c", script]);
    confined.prints("ran\n").lacks("secrets/key");

    let script = "grant [secrets: [`plain A_TOKNE]] { echo ran }";
    let mut confined = fixture.command(crate::fixture::FIRN);
    confined
        .env("A_TOKEN", SECRET)
        .args(["--base=reasonable", "-c", script]);
    confined.outcome().prints("ran\n").lacks("A_TOKEN");
}

#[test]
fn check_refuses_a_literal_place_that_could_never_load() {
    let fixture = Fixture::new();
    for place in ["`absolute relative", "`home /etc"] {
        let script =
            format!("if false {{ grant [fs: [read: [{place}]]] {{ echo in }} }}\necho ran");
        let script = fixture.write("script.ral", script);
        fixture
            .firn(&["check", &script])
            .fails()
            .says("script.ral:1");
        // A released script in which that grant is never reached still runs.
        fixture.firn(&[&script]).succeeds().prints("ran\n");
    }
}
