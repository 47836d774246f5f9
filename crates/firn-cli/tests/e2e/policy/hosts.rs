//! The `connect` axis. Every name leads to a server that the test starts on loopback.

use crate::fixture::{FIRN, Fixture};
use crate::learn::refuses;
use crate::network::{Site, TIERS};

const PINS: [&str; 2] = ["--resolve=a.test=127.0.0.1", "--resolve=b.test=127.0.0.1"];

/// Prints, for `a.test` and `b.test`, whether it answers.
fn both(site: &Site) -> String {
    let fetch = |host| format!("curl -sf {} || printf none;", site.url(host));
    fetch("a.test") + &fetch("b.test")
}

fn allowing(site: &Site, hosts: &[&str]) -> String {
    let entries = hosts
        .iter()
        .map(|host| format!("`host '{host}:{}'", site.port));
    format!(
        "[connect: [allow: [{}]]]",
        entries.collect::<Vec<_>>().join(", ")
    )
}

#[test]
fn fragments_join_their_hosts_and_restrictions_meet() {
    let fixture = Fixture::new();
    let site = Site::start(&fixture);
    let [a, b] =
        ["a", "b"].map(|it| fixture.profile(it, &allowing(&site, &[&format!("{it}.test")])));
    for tier in TIERS {
        let run = |flags: &[&str]| fixture.inside(&[&PINS, flags, &[tier]].concat(), &both(&site));
        run(&["--extend", &a]).prints("pongnone");
        let joined = ["--extend", &a, "--extend", &b];
        run(&joined).prints("pongpong");
        run(&[&joined[..], &["--restrict", &b]].concat()).prints("nonepong");
        run(&[&joined[..], &["--deny-host=a.test"]].concat()).prints("nonepong");
        run(&[&joined[..], &["--offline"]].concat()).prints("nonenone");
    }
}

#[test]
fn a_denied_host_beats_a_wildcard_and_the_refusal_names_the_denial() {
    let fixture = Fixture::new();
    let site = Site::start(&fixture);
    let wildcard = format!("--allow-host=*.test:{}", site.port);
    let flags = [PINS[0], PINS[1], &wildcard, "--deny-host=b.test"];
    let outcome = fixture.inside(&flags, &both(&site));
    outcome.prints("pongnone").says("--deny-host b.test");
    assert_eq!(site.heard().len(), 1);
}

#[test]
fn denying_a_host_on_an_open_network_leaves_the_web() {
    let fixture = Fixture::new();
    let why = |to| fixture.firn(&["why", "--deny-host=b.test", "net", to]);
    why("a.test").exits(0);
    why("a.test:80").exits(0);
    why("a.test:22").exits(1);
    why("b.test:8443").exits(1).says("--deny-host b.test");
}

#[test]
fn each_grant_of_a_script_gets_its_own_answers() {
    let fixture = Fixture::new();
    let site = Site::start(&fixture);
    let [a, b, wide] = [&["a.test"][..], &["b.test"], &["*.test"]].map(|it| allowing(&site, it));
    let step = format!("sh -c '{}'", both(&site));
    let script = format!(
        "grant {a} {{ {step} }}; grant {b} {{ {step} }}; grant {a} {{ grant {wide} {{ {step} }} }}"
    );
    for tier in TIERS {
        let outcome = fixture.firn(&[PINS[0], PINS[1], tier, "-c", &script]);
        outcome
            .succeeds()
            .prints("pongnonenonepongpongnone")
            .lacks("warning");
    }
}

#[test]
fn a_grant_cannot_borrow_the_proxy_of_the_grant_around_it() {
    let fixture = Fixture::new();
    let site = Site::start(&fixture);
    let [outer, inner] = [&["a.test", "b.test"][..], &["a.test"]].map(|it| allowing(&site, it));
    let fetch = both(&site);
    // The lender's proxy stays up until the borrower has gone.
    let lender = format!("sh -c '({fetch}) >&2; yes $http_proxy; true'");
    let borrower = format!("sh -c 'read http_proxy; export http_proxy; {fetch}'");
    let script = format!("grant {outer} {{ {lender} | grant {inner} {{ {borrower} }} }}");
    for tier in TIERS {
        let outcome = fixture.firn(&[PINS[0], PINS[1], tier, "-c", &script]);
        assert!(
            outcome.says("pongpong").stdout.ends_with("none"),
            "{outcome}"
        );
    }
}

#[test]
fn a_range_opens_each_of_its_ports_however_wide_it_is() {
    let fixture = Fixture::new();
    let site = Site::start(&fixture);
    let fetch = format!("curl -sf --noproxy '*' {}", site.url("127.0.0.1"));
    let range =
        |from: u16, to: u16| format!("--allow-port={}-{}", site.port - from, site.port - to);
    for tier in TIERS {
        fixture.inside(&[tier, &range(3, 0)], &fetch).prints("pong");
        fixture.inside(&[tier, &range(3, 1)], &fetch).fails();
    }
    fixture.inside(&[&range(5000, 0)], &fetch).prints("pong");
    fixture.inside(&[&range(5000, 1)], &fetch).fails();
}

#[test]
fn hosts_cross_to_an_engine() {
    let fixture = Fixture::new();
    let site = Site::start(&fixture);
    let engine = format!("--engine={FIRN} engine");
    let fetch = format!("curl -sf --noproxy '*' {}", site.url("127.0.0.1"));
    let port = |port| format!("--allow-port={port}");
    fixture
        .inside(&[&engine, &port(site.port)], &fetch)
        .prints("pong");
    fixture
        .inside(&[&engine, &port(site.port - 1)], &fetch)
        .fails();
}

#[test]
fn learn_writes_the_hosts_that_were_reached() {
    let fixture = Fixture::new();
    let site = Site::start(&fixture);
    let (pin, url) = (PINS[0], site.url("a.test"));
    let ceiling = format!("--allow-host='*.test:{}' {pin}", site.port);
    let learn = format!("$FIRN learn {ceiling} -o ../learned.ral -- curl -sf {url}");
    fixture.sh(&learn).succeeds();
    let again = format!("$FIRN run --base ../learned.ral {pin} -- curl -sf {url}");
    fixture.sh(&again).prints("pong").is_quiet();
    refuses(
        &fixture,
        &[&format!("net b.test:{}", site.port), "net a.test:443"],
    );
}

#[test]
fn learn_on_an_open_network_closes_all_but_what_was_reached() {
    let fixture = Fixture::new();
    let site = Site::start(&fixture);
    let fetch = format!("curl -sf {}", site.url("127.0.0.1"));
    let profile = crate::learn::learn(&fixture, "", &fetch, "");
    assert!(
        profile.contains(&format!("`port {}", site.port)),
        "{profile}"
    );
    refuses(&fixture, &["net a.test"]);
}

#[test]
fn a_malformed_entry_names_itself_and_the_remedy() {
    let fixture = Fixture::new();
    for (entry, cause) in [
        ("`host 'https://a.test/x'", "https://a.test/x"),
        ("`host 'a.*.test'", "a.*.test"),
        ("`port 0", "65535"),
        ("`ports [from: 9, to: 1]", "lower one first"),
        ("`hots a.test", "did you mean `host"),
    ] {
        let profile = fixture.profile("bad", &format!("[connect: [allow: [{entry}]]]"));
        let launch = fixture.firn(&["run", "--base", &profile, "touch", "ran"]);
        launch.exits(125).says(cause);
    }
    assert!(!fixture.exists("ran"));
}

#[test]
fn each_audit_block_lists_what_the_proxy_refused_in_it() {
    let fixture = Fixture::new();
    let site = Site::start(&fixture);
    let audited = |host| format!("echo !{{audit {{ curl -sf {} }}}}[trail]", site.url(host));
    let script = format!(
        "grant {} {{ {}; {} }}",
        allowing(&site, &["a.test"]),
        audited("b.test"),
        audited("c.test")
    );
    for tier in TIERS {
        let outcome = fixture.firn(&[tier, "-c", &script]);
        let (first, second) = outcome.succeeds().stdout.split_once('\n').unwrap();
        assert!(
            first.contains("net b.test") && second.contains("net c.test"),
            "{outcome}"
        );
        assert!(!second.contains("b.test"), "{outcome}");
    }
}
