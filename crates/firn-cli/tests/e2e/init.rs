//! `firn init`.

use crate::fixture::Fixture;

#[test]
fn the_starter_writes_only_this_projects_caches() {
    let caches = [
        ("Cargo.toml", ".cargo/registry"),
        ("package.json", ".npm"),
        ("pyproject.toml", ".cache/pip"),
        ("go.mod", "go/pkg/mod"),
    ];
    for (manifest, own) in caches {
        let fixture = Fixture::new();
        fixture.write(manifest, "");
        fixture.firn(&["init"]).succeeds().says("--base firn.ral");
        for (_, cache) in caches {
            let path = format!("../home/{cache}/x");
            let verdict = fixture.firn(&["why", "--base=firn.ral", "write", &path]);
            verdict.exits(i32::from(cache != own));
        }
    }
}

#[test]
fn every_suggestion_in_the_starter_loads_once_uncommented() {
    let fixture = Fixture::new();
    fixture.firn(&["init"]).succeeds();
    fixture.firn(&["why", "--base=firn.ral", "net"]).exits(0);
    fixture.sh(r"sed -i 's/^\(  *\)# /\1/' firn.ral").succeeds();
    let checked = fixture.firn(&["check", "--profile", "firn.ral"]);
    checked.succeeds().is_quiet();
    fixture
        .firn(&["why", "--base=firn.ral", "net", "a.test"])
        .exits(1);
}

#[test]
fn nothing_is_overwritten_or_written_through_a_link() {
    let fixture = Fixture::new();
    fixture.write("mine.ral", "kept");
    fixture.sh("ln -s ../outside/new link.ral").succeeds();
    for file in ["mine.ral", "link.ral"] {
        fixture.firn(&["init", file]).exits(2).says("exists");
    }
    assert_eq!(fixture.read("mine.ral"), "kept");
    assert!(!fixture.exists("../outside/new"));
}

#[test]
fn a_dash_is_standard_output() {
    let fixture = Fixture::new();
    fixture
        .sh("$FIRN init - > mine.ral && $FIRN check --profile mine.ral")
        .succeeds();
    assert!(fixture.read("mine.ral").contains("reasonable") && !fixture.exists("-"));
}
