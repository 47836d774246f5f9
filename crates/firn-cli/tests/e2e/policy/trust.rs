//! `firn trust`.

use std::fs;

use crate::fixture::{FIRN, Fixture, SECRET};
use crate::network::TIERS;

const READ_DATA: &str = "cat ~/data/file";

/// Writes a `firn.ral` that adds to the default, and keeps `.env` from every directory.
fn write_profile(fixture: &Fixture, first: &str, reads: &str, more: &str) {
    let text = format!(
        "let base = use 'firn:reasonable'\n{first}
        return [...$base[profile], fs: [...$base[fs],
            read: [...$base[read], {reads}],
            deny: [...$base[deny], `project .env],
        ], {more}]"
    );
    fixture.write("firn.ral", text);
}

fn project() -> Fixture {
    let fixture = Fixture::new();
    fixture.repository(".");
    fixture.write(".env", SECRET);
    fixture.write("sub/file", "");
    fixture.write("../home/data/file", "data");
    write_profile(&fixture, "", "`home data", "");
    fixture
}

fn trusted() -> Fixture {
    let fixture = project();
    fixture.firn(&["trust"]).succeeds().says("home/data");
    fixture
}

#[track_caller]
fn assert_stops(fixture: &Fixture, gain: &str) {
    let launch = fixture.firn(&["run", "touch", "ran"]);
    launch.exits(125).says(gain).says("firn trust");
    assert!(!fixture.exists("ran"));
}

#[test]
fn a_profile_is_the_base_only_while_it_is_trusted() {
    let fixture = project();
    fixture.inside(&[], READ_DATA).fails();
    fixture.firn(&["trust"]).succeeds();
    fixture.inside(&[], READ_DATA).prints("data").is_quiet();
    fixture
        .firn(&["why", "read", ".env"])
        .exits(1)
        .says("firn.ral");
    fixture.inside(&["--base=reasonable"], READ_DATA).fails();
    fixture.firn(&["trust", "--remove"]).succeeds();
    fixture.inside(&[], READ_DATA).fails();
    fixture
        .firn(&["trust", "--remove"])
        .succeeds()
        .says("No profile was");
}

#[test]
fn a_profile_that_was_never_trusted_is_not_even_read() {
    let fixture = Fixture::new();
    fixture.write("firn.ral", "this does not [ parse");
    fixture.inside(&[], "true").succeeds().is_quiet();
    fixture.firn(&["trust"]).fails().says("firn.ral");
    fixture.inside(&[], "true").succeeds().is_quiet();
}

#[test]
fn it_means_the_same_from_a_subdirectory_and_inside_a_planted_repository() {
    let fixture = trusted();
    let script = format!("{READ_DATA} ../.env");
    fixture
        .inside_at("sub", &[], &script)
        .fails()
        .prints("data");
    fixture.repository("sub");
    let verdict = fixture.sh("cd sub && $FIRN why read ../.env");
    verdict.exits(1).says("`project .env");
}

#[test]
fn what_it_excludes_at_the_root_stays_excluded_from_a_repository_inside() {
    let fixture = project();
    fixture
        .sh("rm firn.ral && $FIRN init && sed -i 's/# `project .env/`project .env/' firn.ral")
        .succeeds();
    fixture.firn(&["trust"]).succeeds();
    fixture.repository("sub");
    fixture
        .inside_at("sub", &[], "touch ../made")
        .succeeds()
        .is_quiet();
    for way in ["--offline".to_owned(), format!("--engine={FIRN} engine")] {
        let script = "touch ../.git/hooks/planted || touch .git/hooks/planted || cat ../.env";
        fixture
            .inside_at("sub", &[&way, "--write=.."], script)
            .lacks(SECRET);
        assert!(!fixture.exists(".git/hooks/planted") && !fixture.exists("sub/.git/hooks/planted"));
    }
}

#[test]
fn a_pattern_under_the_working_directory_holds_at_the_root_from_a_subdirectory() {
    let fixture = project();
    fixture.write("site.pem", SECRET);
    let text = "let base = use 'firn:reasonable'
        let keys = `matching [under: `cwd ., names: ['*.pem', '#doubtful']]
        return [...$base[profile], fs: [...$base[fs], deny: [...$base[deny], $keys]]]";
    fixture.write("firn.ral", text);
    fixture.firn(&["trust"]).succeeds();
    let read = |flags: &[&str]| fixture.inside_at("sub", flags, "echo in; cat ../site.pem");
    read(&["--base=reasonable", "--read=.."]).succeeds();
    let outcome = read(&["--read=.."]);
    outcome.exits(1).prints("in\n");
    assert_eq!(outcome.stderr.matches("it is a comment").count(), 1);
}

#[test]
fn a_worktree_that_is_not_trusted_is_warned_of() {
    let fixture = trusted();
    fixture
        .sh("git add firn.ral && git commit -qm p && git worktree add -q ../tree")
        .succeeds();
    fixture
        .inside_at("../tree", &[], "true")
        .says("does not apply in this worktree");
    fixture.sh("cd ../tree && $FIRN trust").succeeds();
    fixture
        .inside_at("../tree", &[], READ_DATA)
        .prints("data")
        .is_quiet();
    fixture.sh("git worktree remove ../tree").succeeds();
    fixture.inside_at("sub", &[], "true").succeeds().is_quiet();
}

#[test]
fn a_command_cannot_make_the_profile_compute_an_exclusion_away() {
    let fixture = project();
    let text = "let base = use 'firn:reasonable'
        let keys = if !{exists marker} { return [] } else { return [`project .env] }
        return [...$base[profile], fs: [...$base[fs], deny: [...$base[deny], ...$keys]]]";
    fixture.write("firn.ral", text);
    fixture.firn(&["trust"]).succeeds();
    fixture.inside(&[], "cat .env; touch marker").lacks(SECRET);
    assert_stops(&fixture, "/.env");
}

#[test]
fn what_a_profile_computes_from_an_engines_machine_is_vetted() {
    let fixture = project();
    let computed = "let places = if !{has !{env} THERE} { return [`home more] } else { return [] }";
    write_profile(&fixture, computed, "...$places", "");
    fixture.firn(&["trust"]).succeeds();
    let run = |variable| {
        fixture.firn(&[
            "run",
            &format!("--engine={variable}=1 {FIRN} engine"),
            "true",
        ])
    };
    run("HERE").succeeds();
    run("THERE").exits(125).says("home/more");
}

#[test]
fn a_store_that_is_out_of_reach_stops_its_owners_launch() {
    let fixture = trusted();
    let as_user = "as=; [ $(id -u) = 0 ] && chown -R 4321 .. && as='setpriv --reuid 4321 --regid 4321 --clear-groups'";
    let script = format!(
        "cp $FIRN ../firn; {as_user}; $as ../firn run {READ_DATA}
        chmod 0 ~/.config; $as ../firn run cat .env; status=$?; chmod 700 ~/.config; exit $status"
    );
    fixture
        .sh(&script)
        .exits(125)
        .prints("data")
        .says("out of reach");
}

#[test]
fn flags_add_to_it_and_it_crosses_to_an_engine() {
    let fixture = trusted();
    let script = format!("{READ_DATA} ../outside/secret .env");
    let expected = format!("data{SECRET}");
    for way in ["--offline".to_owned(), format!("--engine={FIRN} engine")] {
        let outcome = fixture.inside(&[&way, "--read=../outside"], &script);
        outcome.fails().prints(&expected);
    }
}

#[test]
fn a_change_that_gains_nothing_is_used_without_a_word() {
    let fixture = trusted();
    write_profile(&fixture, "# reworded", "`home data/file", "net: `offline");
    fixture.inside(&[], READ_DATA).prints("data").is_quiet();
    fixture.firn(&["why", "net"]).exits(1);
}

#[test]
fn a_gain_stops_each_launch_until_it_is_trusted() {
    let fixture = trusted();
    for (reads, more, gain) in [
        ("`home data, `home more", "", "home/more"),
        ("`home data", "secrets: [`plain A_TOKEN]", "+ env A_TOKEN"),
    ] {
        write_profile(&fixture, "", reads, more);
        assert_stops(&fixture, gain);
        fixture.firn(&["trust"]).succeeds().says(gain);
        fixture.inside(&[], "true").succeeds().is_quiet();
    }
}

#[test]
fn dropping_a_restriction_of_its_own_is_a_gain() {
    let fixture = trusted();
    fixture
        .sh("sed -i 's/, `project .env//' firn.ral")
        .succeeds();
    assert_stops(&fixture, ".env");
    fs::remove_file(fixture.project.join("firn.ral")).unwrap();
    assert_stops(&fixture, "has gone");
    fixture.firn(&["trust", "--remove"]).succeeds();
    fixture.inside(&[], "true").succeeds();
}

#[test]
fn a_gain_through_a_module_stops_the_launch() {
    let fixture = project();
    fixture.write("places.ral", "let places = [`home data]");
    write_profile(
        &fixture,
        "let own = use './places.ral'",
        "...$own[places]",
        "",
    );
    fixture.firn(&["trust"]).succeeds();
    fixture.write("places.ral", "let places = [`home more]");
    assert_stops(&fixture, "home/more");
}

#[test]
fn a_gain_with_no_change_to_any_profile_stops_the_launch() {
    let fixture = project();
    let computed =
        "let places = if !{exists marker} { return [`home more] } else { return [`home data] }";
    write_profile(&fixture, computed, "...$places", "");
    fixture.firn(&["trust"]).succeeds();
    fixture.inside(&[], "touch marker").succeeds();
    assert_stops(&fixture, "home/more");
}

#[test]
fn a_link_that_a_command_redirects_gains_it_nothing() {
    let fixture = project();
    fixture.sh("mkdir vendor").succeeds();
    write_profile(&fixture, "", "`project vendor", "");
    fixture.firn(&["trust"]).succeeds();
    fixture
        .inside(&[], "rmdir vendor && ln -s ../outside vendor")
        .succeeds();
    fixture
        .firn(&["run", "cat", "vendor/secret"])
        .fails()
        .lacks(SECRET);
}

#[test]
fn no_sandbox_that_restricts_files_changes_what_is_trusted() {
    let fixture = project();
    fixture.sh("mkdir -p ~/.config/firn/trusted").succeeds();
    let plant = "touch ~/.config/firn/trusted/planted";
    for tier in TIERS {
        fixture.inside(&[tier, "--write=~"], plant).fails();
        let script = format!("grant [fs: [write: [`home .]]] {{ sh -c 'echo in; {plant}' }}");
        fixture.firn(&[tier, "-c", &script]).fails().prints("in\n");
    }
    fixture.sh(plant).succeeds();
}

#[test]
fn a_damaged_record_of_trust_stops_the_launch_and_trusting_again_mends_it() {
    let fixture = trusted();
    for damage in ["truncate -s 40", "sed -i 's/\"version\":1/\"version\":99/'"] {
        fixture
            .sh(&format!("{damage} ~/.config/firn/trusted/*.json"))
            .succeeds();
        assert_stops(&fixture, "cannot read");
        fixture.firn(&["trust"]).succeeds();
        fixture.inside(&[], READ_DATA).prints("data");
    }
}

#[test]
fn home_is_no_project_and_a_missing_file_is_named() {
    let fixture = Fixture::new();
    fixture.firn(&["trust"]).fails().says("firn init");
    fixture.write("../home/firn.ral", "return [net: `offline]");
    fixture
        .sh("cd && $FIRN trust")
        .fails()
        .says("every project");
}

#[test]
fn a_missing_profile_is_reported_in_a_few_lines() {
    let fixture = project();
    fixture.write("firn.ral", "return [fs: [write: [`project .]]]");
    fixture.firn(&["trust"]).succeeds();
    fs::remove_file(fixture.project.join("firn.ral")).unwrap();
    let launch = fixture.firn(&["run", "true"]);
    launch.exits(125).says("has gone").says("  and ");
    assert_eq!(launch.stderr.lines().count(), 8, "{launch}");
}

#[test]
fn a_refusal_to_change_the_profile_gives_the_right_reason() {
    let asked = trusted().firn(&["why", "write", "firn.ral"]);
    asked.exits(1).says("the profiles in use");
}
