//! The exact comparison, against brute force.

use firn_grant::internal::authoring::{Difference, compare};
use firn_grant::internal::enforcer::within;
use firn_grant::{GrantStack, Request};
use proptest::prelude::*;

use crate::fixture::World;
use crate::model::{self, Ask, layers};

fn accounts_for(difference: &Difference, request: &Request) -> bool {
    match (difference, request.access()) {
        (Difference::Request(example), _) => example == request,
        (Difference::Tree { root, example }, Some((access, path))) => {
            example.access().unwrap().0 == access && within(root, path)
        }
        (Difference::Name { name, .. }, _) => {
            matches!(request, Request::Run(path) if path.ends_with(name))
        }
        _ => false,
    }
}

fn check(found: &[Difference], more: &GrantStack, less: &GrantStack, world: &World) {
    let differs = |request: &Request| {
        more.judge(request.clone()).is_ok() && less.judge(request.clone()).is_err()
    };
    for request in Ask::all()
        .into_iter()
        .map(|ask| ask.request(world))
        .filter(differs)
    {
        assert!(
            found
                .iter()
                .any(|difference| accounts_for(difference, &request)),
            "missed {request}: {found:?}"
        );
    }
    for difference in found {
        if let Difference::Request(example)
        | Difference::Floor(example)
        | Difference::Tree { example, .. }
        | Difference::Name { example, .. } = difference
        {
            assert!(differs(example), "{difference} is no difference");
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, cases: 128, ..ProptestConfig::default() })]

    #[test]
    fn it_finds_every_difference_and_invents_none(old in layers(), new in layers()) {
        let world = model::world();
        let (old, new) = (model::stack(&old, &world), model::stack(&new, &world));
        let comparison = compare(&old, &new);
        check(&comparison.gained, &new, &old, &world);
        check(&comparison.lost, &old, &new, &world);
    }
}

fn gained(world: &World, old: &str, new: &str) -> Vec<String> {
    let comparison = compare(&world.stack(&[old]), &world.stack(&[new]));
    comparison
        .gained
        .iter()
        .map(|difference| world.shown(difference))
        .collect()
}

#[test]
fn dropping_the_exec_table_lists_the_floor_once() {
    let old = "[fs: [read: [`cwd .]], exec: [allow: []]]";
    let found = gained(&World::new(), old, "[fs: [read: [`cwd .]]]");
    let lists = |text| found.iter().any(|line| line.contains(text));
    assert!(lists("under /usr") && lists("under @/ws") && lists("the floor"));
    assert!(found.len() <= 4, "{found:?}");
}

#[test]
fn spelling_makes_no_difference() {
    let world = World::new();
    world.link("alias", "ws");
    world.program("bin/tool", "");
    for (a, b) in [
        (
            "[fs: [read: [`cwd ., `cwd src]]]",
            "[fs: [read: [`absolute @/alias]]]",
        ),
        (
            "[fs: [read: []]]",
            "[fs: [read: [`absolute /usr/share], write: [`absolute /dev/null]]]",
        ),
        (
            "[exec: [allow: [`name tool]]]",
            "[exec: [allow: [`absolute @/bin/tool]]]",
        ),
        (
            "[fs: [read: [`cwd a], deny: [`cwd b]]]",
            "[fs: [read: [`cwd a, `cwd b/c], deny: [`cwd b]]]",
        ),
        (
            "()",
            "[fs: [write: [`absolute /]], exec: [allow: [`dir `absolute /]], shell: [`chdir, `detach]]",
        ),
    ] {
        assert_eq!(
            [gained(&world, a, b), gained(&world, b, a)],
            [[""; 0]; 2],
            "{a} and {b}"
        );
    }
}

#[test]
fn a_difference_is_reported_where_it_starts() {
    let world = World::new();
    let found = gained(
        &world,
        "[fs: [read: [`cwd a/b]], exec: [allow: []], net: `offline]",
        "[fs: [read: [`cwd a, `cwd a/c]], exec: [allow: []]]",
    );
    assert_eq!(found, ["read @/ws/a (and more under it)", "net"]);
}

#[test]
fn authority_with_no_path_on_this_host_counts() {
    let world = World::new();
    let found = gained(
        &world,
        "[exec: [allow: []]]",
        "[exec: [allow: [`name not-installed, `dir `scratch]]]",
    );
    assert_eq!(
        found,
        [
            "run not-installed (once it is installed)",
            "run $TMPDIR/program (and all else in the private scratch)"
        ]
    );
    assert_eq!(
        gained(
            &world,
            "[exec: [allow: [`dir `path]]]",
            "[exec: [allow: [`name not-installed]]]"
        ),
        [""; 0]
    );
    let found = gained(
        &world,
        "[fs: [read: [], deny: [`absolute /dev]]]",
        "[fs: [read: []]]",
    );
    assert!(found.contains(&"write /dev/null".to_owned()), "{found:?}");
}

#[test]
fn one_change_is_found_among_a_thousand_entries() {
    let world = World::new();
    let profile = |skipped| {
        let list = |spell: fn(usize) -> String| {
            (0..250)
                .filter(|n| *n != skipped)
                .map(spell)
                .collect::<Vec<_>>()
                .join(", ")
        };
        let (read, deny) = (
            list(|n| format!("`cwd d{n}")),
            list(|n| format!("`cwd d{n}/key")),
        );
        let (allow, veto) = (
            list(|n| format!("`dir `cwd d{n}")),
            list(|n| format!("`name p{n}")),
        );
        format!("[fs: [read: [{read}], deny: [{deny}]], exec: [allow: [{allow}], deny: [{veto}]]]")
    };
    let found = gained(&world, &profile(7), &profile(250));
    assert_eq!(
        found,
        [
            "read @/ws/d7 (and more under it)",
            "run @/ws/d7/example (and more under @/ws/d7)"
        ]
    );
}
