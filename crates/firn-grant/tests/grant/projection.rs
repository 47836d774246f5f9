//! What a sandbox is told.

use std::path::Path;

use firn_grant::GrantStack;
use firn_grant::internal::enforcer::Access::{Read, Run, Write};
use firn_grant::internal::enforcer::{Allowance, Excluded, Network};

use crate::fixture::World;

fn paths(world: &World, allowances: &[Allowance]) -> Vec<String> {
    let shown = allowances
        .iter()
        .map(|allowance| world.shown(allowance.path().display()));
    shown
        .filter(|path| path.starts_with('@') || path == "/")
        .collect()
}

#[test]
fn layers_flatten_to_the_fewest_allowances() {
    let world = World::new();
    let outer =
        "[fs: [write: [`cwd ., `cwd a/b]], exec: [allow: [`dir `absolute @/bin, `dir `cwd a]]]";
    let projection = world
        .stack(&[
            outer,
            "[fs: [read: [`cwd a.txt], write: [`cwd a, `home .]]]",
        ])
        .projection();
    assert_eq!(
        paths(&world, projection.allowances(Read)),
        ["@/bin", "@/ws/a", "@/ws/a.txt"]
    );
    assert_eq!(paths(&world, projection.allowances(Write)), ["@/ws/a"]);
    assert_eq!(
        paths(&world, projection.allowances(Run)),
        ["@/bin", "@/ws/a"]
    );
    assert_eq!(
        paths(&world, &projection.writable_and_runnable()),
        ["@/ws/a"]
    );
    assert!(projection.restricts_fs() && projection.permits(Read, Path::new("/usr/bin/env")));
}

#[cfg(target_os = "linux")]
#[test]
fn the_loader_needs_no_allowance() {
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    let loader = maps.split_whitespace().find(|word| word.contains("/ld-"));
    let projection = World::new().stack(&["[exec: [allow: []]]"]).projection();
    assert!(loader.is_none_or(|loader| projection.permits(Run, Path::new(loader))));
    assert!(!projection.permits(Run, Path::new("/usr/bin/env")));
}

#[test]
fn the_network_is_the_lowest_of_the_ceiling_and_the_layers() {
    let world = World::new();
    let open = GrantStack::root().projection();
    assert!(!open.is_restrictive() && open.network() == Network::Open);
    assert_eq!(paths(&world, open.allowances(Write)), ["/"]);
    let managed = world.stack(&["[connect: [allow: []]]"]).projection();
    assert!(
        managed.is_restrictive()
            && !managed.restricts_fs()
            && managed.network() == Network::Managed
    );
    assert_eq!(
        world
            .stack(&["[net: `offline]", "[connect: [allow: []]]"])
            .network(),
        Network::Offline
    );
}

#[test]
fn only_links_to_something_readable_are_kept() {
    let world = World::new();
    world.link("home/.gitconfig", "dotfiles/git");
    world.link("home/away", "../out");
    let projection = world
        .stack(&[
            "[fs: [read: [`home .gitconfig, `home away]]]",
            "[fs: [read: [`home dotfiles]]]",
        ])
        .projection();
    let ours: Vec<_> = projection
        .links()
        .iter()
        .filter(|link| link.path.starts_with(&world.root))
        .collect();
    assert_eq!(ours.len(), 1);
    assert_eq!(
        (&*ours[0].path, &*ours[0].target),
        (&*world.at("home/.gitconfig"), Path::new("dotfiles/git"))
    );
}

#[test]
fn refreshing_moves_an_exclusion_and_pins_its_route() {
    let world = World::new();
    let before = world
        .stack(&["[fs: [write: [`cwd .], readonly: [`cwd a/link/key]]]"])
        .projection();
    assert_eq!(before.refreshed(), *before);
    world.link("ws/a/link", "../b");
    let after = before.refreshed();
    assert!(
        before.permits(Write, &world.at("ws/b/key"))
            && after.excludes(Write, &world.at("ws/b/key"))
    );
    let [exclusion] = after.exclusions() else {
        panic!("{:?}", after.exclusions())
    };
    assert_eq!(
        (exclusion.kind(), exclusion.real()),
        (Excluded::Readonly, &*world.at("ws/b/key"))
    );
    assert_eq!(exclusion.route(), [world.at("ws/a"), world.at("ws/a/link")]);
    for (path, pinned) in [
        ("ws", true),
        ("ws/a", true),
        ("ws/a/link", true),
        ("ws/b", true),
        ("ws/b/key", false),
        ("ws/c", false),
    ] {
        assert_eq!(
            after.exclusion_through(&world.at(path)).is_some(),
            pinned,
            "{path}"
        );
    }
}

#[test]
fn a_denied_name_excludes_the_programs_that_exist() {
    let world = World::new();
    world.program("bin/tool", "");
    let before = world
        .stack(&["[exec: [allow: [`dir `cwd .], deny: [`name tool]]]"])
        .projection();
    world.program("ws/tool", "");
    let after = before.refreshed();
    let excluded: Vec<_> = after
        .exclusions()
        .iter()
        .map(|found| world.shown(found.real().display()))
        .collect();
    assert_eq!(
        (before.exclusions().len(), excluded),
        (1, vec!["@/bin/tool".to_owned(), "@/ws/tool".to_owned()])
    );
    assert_eq!(after.denied_names(), ["tool"]);
}
