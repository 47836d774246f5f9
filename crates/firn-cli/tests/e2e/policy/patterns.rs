//! `matching` entries, from flags, profiles and scripts. `firn-sandbox` tests each way round them.

use crate::engine::{finish, start};
use crate::fixture::{FIRN, Fixture, SECRET};
use crate::network::TIERS;

fn with_keys() -> Fixture {
    let fixture = Fixture::new();
    for key in ["site.pem", "conf/deep/a.pem", ".env", ".env.local"] {
        fixture.write(key, SECRET);
    }
    fixture.write(".env.example", "sample");
    fixture.write("notes", "plain");
    let unconfined = fixture.sh("cat site.pem conf/deep/a.pem .env .env.local");
    unconfined.succeeds().says(SECRET);
    fixture
}

#[test]
fn a_flags_pattern_holds_at_any_depth_and_names_itself() {
    let fixture = with_keys();
    let engine = format!("--engine={FIRN} engine");
    for way in [TIERS[0], TIERS[1], &engine] {
        let flags = [way, "--deny=*.pem", "--explain"];
        let refused = fixture.inside(&flags, "cat site.pem conf/deep/a.pem");
        refused.fails().lacks(SECRET).says("--deny '*.pem'");
        fixture.inside(&flags, "echo >new.pem").fails();
        assert!(!fixture.exists("new.pem"));
        fixture
            .inside(&flags, "cat notes")
            .succeeds()
            .prints("plain");
    }
}

#[test]
fn the_leading_plain_directories_of_a_flag_are_where_it_holds() {
    let fixture = with_keys();
    let flags = ["--deny=conf/*.pem"];
    fixture.inside(&flags, "cat site.pem").prints(SECRET);
    fixture.inside(&flags, "cat conf/deep/a.pem").fails();
}

#[test]
fn a_flag_with_brackets_holds_that_very_directory_too() {
    let fixture = Fixture::new();
    for page in ["app/[id]/page", "app/[broken/page"] {
        fixture.write(page, SECRET);
        let (read, directory) = (format!("cat '{page}'"), page.trim_end_matches("/page"));
        fixture.inside(&[], &read).prints(SECRET);
        let refused = fixture.inside(&["--deny", directory], &read);
        refused.fails().lacks(SECRET).lacks("warning");
    }
}

#[test]
fn an_exception_opens_a_name_to_its_own_entry_alone() {
    let fixture = with_keys();
    let entry = "`matching [under: `cwd ., names: ['.env*', '!.env.example']]";
    let profile = fixture.profile("keys", &format!("[fs: [deny: [{entry}]]]"));
    for tier in TIERS {
        let flags = [tier, "--extend", &profile];
        let read = fixture.inside(&flags, "cat .env .env.local .env.example");
        read.fails().prints("sample");
        let stricter = [&flags[..], &["--deny=*.example"]].concat();
        fixture.inside(&stricter, "cat .env.example").fails();
    }
}

#[test]
fn a_name_that_the_host_makes_later_is_held() {
    for tier in TIERS {
        let fixture = Fixture::new();
        let script = "echo; read line; cat later/plain later/key.pem";
        let firn = start(&fixture, &[tier, "--deny=*.pem"], script);
        fixture.write("later/plain", "plain");
        fixture.write("later/key.pem", SECRET);
        finish(firn).fails().prints("plain");
    }
}

#[test]
fn a_read_only_match_is_read_and_never_changed() {
    for tier in TIERS {
        let fixture = Fixture::new();
        fixture.write("sub/a.lock", "kept");
        let flags = [tier, "--readonly=*.lock"];
        fixture.inside(&flags, "cat sub/a.lock").prints("kept");
        for change in ["echo >>sub/a.lock", "rm sub/a.lock", "mv sub/a.lock b"] {
            fixture.inside(&flags, change).fails();
        }
        fixture.inside(&flags, "mv sub moved").succeeds();
        assert_eq!(fixture.read("moved/a.lock"), "kept");
        fixture.sh("rm moved/a.lock").succeeds();
    }
}

#[test]
fn a_scripts_grant_holds_the_shells_own_reads_and_its_programs() {
    let fixture = with_keys();
    let grant = "[fs: [write: [`cwd .], deny: [`matching [under: `cwd ., names: ['*.pem']]]]]";
    for step in ["cat site.pem", "cat < site.pem", "echo x > new.pem"] {
        let script = format!("cat notes; grant {grant} {{ cat notes; {step} }}");
        fixture.firn(&["-c", &script]).fails().prints("plainplain");
    }
    assert!(!fixture.exists("new.pem"));
    let after = format!("grant {grant} {{ cat notes }}; cat site.pem");
    fixture.firn(&["-c", &after]).succeeds().says(SECRET);
}

#[test]
fn a_misplaced_or_malformed_pattern_stops_the_launch() {
    let fixture = Fixture::new();
    for (record, cause) in [
        (
            "[fs: [read: [`matching [under: `cwd ., names: [a]]]]]",
            "deny",
        ),
        (
            "[fs: [deny: [`matching [under: `cwd ., name: [a]]]]]",
            "did you mean `names`",
        ),
        (
            "[fs: [deny: [`matching [under: `cwd ., names: ['[a']]]]]",
            "[a",
        ),
    ] {
        let profile = fixture.profile("bad", record);
        let launch = fixture.firn(&["run", "--base", &profile, "touch", "ran"]);
        launch.exits(125).says(cause);
    }
    assert!(!fixture.exists("ran"));
}

#[test]
fn a_pattern_holds_under_a_directory_with_brackets() {
    let fixture = Fixture::new();
    fixture.write("app/[id]/a.pem", SECRET);
    fixture.inside(&[], "cat app/*/a.pem").prints(SECRET);
    let refused = fixture.inside(&["--deny=app/[id]/*.pem"], "cat app/*/a.pem");
    refused.fails().lacks(SECRET).lacks("warning");
}

#[test]
fn a_refusal_among_many_patterns_names_the_one_that_matched() {
    let fixture = Fixture::new();
    let names: Vec<_> = (0..1000).map(|at| format!("'*.k{at}'")).collect();
    let entry = format!("`matching [under: `cwd ., names: [{}]]", names.join(", "));
    let profile = fixture.profile("many", &format!("[fs: [deny: [{entry}]]]"));
    let verdict = fixture.firn(&["why", "--extend", &profile, "read", "a.k777/b"]);
    verdict.exits(1).says("'*.k777'").lacks("'*.k776'");
}

#[test]
fn learning_keeps_a_flags_pattern_and_no_idle_path() {
    let fixture = with_keys();
    fixture
        .sh("$FIRN learn --deny '*.pem' -o ../l.ral -- sh -c 'ls; echo >made'")
        .succeeds();
    fixture
        .inside(&["--base=../l.ral"], "ls")
        .succeeds()
        .is_quiet();
    fixture
        .firn(&["why", "--base=../l.ral", "write", "new.pem"])
        .exits(1)
        .says("`matching");
}
