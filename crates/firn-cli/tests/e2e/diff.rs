//! `firn diff`. Its exactness is property-tested in `firn-grant`.

use crate::fixture::Fixture;
use crate::outcome::Outcome;

fn diff(fixture: &Fixture, old: &str, new: &str, flags: &[&str]) -> Outcome {
    let (old, new) = (fixture.profile("old", old), fixture.profile("new", new));
    fixture.firn(&[&["diff", &old, &new], flags].concat())
}

#[test]
fn the_same_meaning_in_another_file_and_spelling_is_no_difference() {
    let fixture = Fixture::new();
    let absolute = format!("[fs: [write: [`absolute {}]]]", fixture.root.display());
    let relative = "[fs: [write: [`cwd ..], read: [`cwd src]]]";
    diff(&fixture, &absolute, relative, &[])
        .succeeds()
        .prints("");
}

#[test]
fn only_a_gain_fails_the_gate() {
    let fixture = Fixture::new();
    let (online, offline) = ("[shell: []]", "[shell: [], net: `offline]");
    diff(&fixture, offline, online, &[])
        .exits(1)
        .prints("+ net\n1 gained, 0 lost\n");
    diff(&fixture, online, offline, &[])
        .succeeds()
        .prints("- net\n0 gained, 1 lost\n");
}

#[test]
fn why_confirms_every_example() {
    let fixture = Fixture::new();
    fixture.write(".env", "");
    let old = "[fs: [write: [`cwd .], deny: [`cwd .env]], exec: [allow: [`name ls]], shell: []]";
    let new = "[fs: [read: [`cwd .]], exec: [allow: [`name cat]], shell: [`chdir], net: `offline]";
    let report = diff(&fixture, old, new, &["--json"]).exits(1).json();
    for (list, count, permits, refuses) in [("gained", 3, "new", "old"), ("lost", 3, "old", "new")]
    {
        let differences = report[list].as_array().unwrap();
        assert_eq!(differences.len(), count, "{report:#}");
        for difference in differences {
            let request = difference["request"].as_str().unwrap();
            let why = |base| fixture.sh(&format!("$FIRN why --base ../{base}.ral {request}"));
            why(permits).exits(0);
            why(refuses).exits(1);
        }
    }
    assert_eq!(
        report["lost"][0]["under"],
        fixture.project.to_str().unwrap()
    );
}

#[test]
fn bases_are_taken_by_name_even_in_home() {
    let fixture = Fixture::new();
    fixture.repository(".");
    fixture
        .firn(&["diff", "reasonable", "confined"])
        .succeeds()
        .says("- net");
    fixture
        .firn(&["diff", "reasonable", "trusting"])
        .exits(1)
        .says(".git/hooks");
    fixture
        .sh("cd && $FIRN diff reasonable read-only")
        .succeeds()
        .says("- write");
}

#[test]
fn a_profile_may_come_from_git_through_a_pipe() {
    let fixture = Fixture::new();
    fixture.write("firn.ral", "return [net: `offline]\n");
    fixture
        .sh("git init -q && git add . && git commit -qm profile")
        .succeeds();
    fixture.write("firn.ral", "return [shell: [`chdir, `detach]]\n");
    let gate = "git show HEAD:firn.ral | $FIRN diff /dev/stdin firn.ral";
    fixture.sh(gate).exits(1).says("+ net");
}

#[test]
fn a_bad_profile_is_an_error_that_says_which() {
    let fixture = Fixture::new();
    diff(&fixture, "()", "[nett: `offline]", &[])
        .exits(2)
        .prints("")
        .says("the new profile")
        .says("new.ral");
    fixture
        .firn(&["diff", "absent.ral", "confined"])
        .exits(2)
        .says("the old profile absent.ral");
}

#[test]
fn a_name_from_a_profile_stays_text() {
    let fixture = Fixture::new();
    let new = "[fs: [read: [`cwd \"a\\n- net\"]]]";
    let outcome = diff(&fixture, "[fs: [read: []]]", new, &[]);
    outcome.exits(1).says(r"a\n- net").lacks("\n- net");
}

#[test]
fn a_widening_in_a_module_does_not_pass_in_silence() {
    let fixture = Fixture::new();
    let profile = "let places = use 'places.ral'; return [fs: [read: $places[read]]]";
    for (directory, places) in [("../old", "`cwd ."), (".", "`cwd ., `home .")] {
        fixture.write(format!("{directory}/firn.ral"), profile);
        fixture.write(
            format!("{directory}/places.ral"),
            format!("let read = [{places}]"),
        );
    }
    fixture
        .sh("$FIRN diff ../old/firn.ral firn.ral")
        .exits(1)
        .says("+ read");
    let piped = fixture.sh("cat ../old/firn.ral | $FIRN diff /dev/stdin firn.ral");
    piped.exits(2).says("places.ral").says("git archive");
    let beside = fixture.sh("cp ../old/firn.ral was.ral; $FIRN diff was.ral firn.ral");
    beside.says("both profiles load").says("places.ral");
}
