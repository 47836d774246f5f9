//! Sealed variables and logins: what a launch is given, against a model, the judge and the comparison.

use std::collections::BTreeMap;
use std::ffi::OsString;

use firn_grant::internal::authoring::compare;
use firn_grant::internal::secrets::SecretUse;
use firn_grant::{GrantStack, Origin, Policy, Request};
use proptest::prelude::*;
use proptest::sample::subsequence;

use crate::fixture::World;

const VALUE: &str = "dummy-value";
const PLAIN: &str = "`plain A_TOKEN";

/// Each entry, with the uses that it permits.
#[rustfmt::skip]
const ENTRIES: &[(&str, &[&str])] = &[
    (PLAIN, &[]),
    ("`sealed [name: A_TOKEN, hosts: [a.test]]", &["seal A_TOKEN=a.test"]),
    ("`sealed [name: A_TOKEN, hosts: [a.test:8443, b.a.test:443]]", &["seal A_TOKEN=a.test:8443", "seal A_TOKEN=b.a.test"]),
    ("`sealed [name: A_TOKEN, hosts: [*.a.test]]", &["seal A_TOKEN=b.a.test", "seal A_TOKEN=c.a.test"]),
    ("`git-login a.test", &["git-login a.test"]),
    ("`ssh a.test", &["ssh a.test"]),
    ("`ssh a.test:22", &["ssh a.test"]),
    ("`ssh a.test:2222", &["ssh a.test:2222"]),
    ("`git-signing", &["git-signing "]),
];

type Layer = Vec<(&'static str, &'static [&'static str])>;

fn layers() -> impl Strategy<Value = Vec<Layer>> {
    proptest::collection::vec(subsequence(ENTRIES, 0..=6), 1..=3)
}

fn record(layer: &Layer) -> String {
    let entries: Vec<_> = layer.iter().map(|(entry, _)| *entry).collect();
    format!("[secrets: [{}]]", entries.join(", "))
}

fn uses() -> impl Iterator<Item = (&'static str, SecretUse)> {
    ENTRIES.iter().flat_map(|(_, uses)| *uses).map(|text| {
        let (kind, object) = text.split_once(' ').unwrap();
        (*text, SecretUse::read(kind, object).unwrap())
    })
}

fn passes_whole(layer: &Layer) -> bool {
    layer.iter().any(|(entry, _)| *entry == PLAIN)
}

fn model_permits(layers: &[Layer], usage: &str) -> bool {
    let lists = |layer: &Layer| layer.iter().any(|(_, uses)| uses.contains(&usage));
    (layers.iter()).all(|layer| lists(layer) || (usage.starts_with("seal") && passes_whole(layer)))
}

/// Enters each layer as a script would, and gives the value that a program would then see.
fn enter(world: &World, layers: &[Layer]) -> (GrantStack, Option<OsString>) {
    let name = OsString::from("A_TOKEN");
    let (mut stack, mut variables) = (
        GrantStack::root(),
        BTreeMap::from([(name.clone(), VALUE.into())]),
    );
    for (outer, layer) in layers.iter().enumerate() {
        let wire = serde_json::to_string(&world.policy(&record(layer))).unwrap();
        let policy: Policy = serde_json::from_str(&wire).unwrap();
        let pushed = stack.push(policy, Origin::default());
        (stack, _) = pushed
            .sealing(outer, |_| variables.get(&name).cloned())
            .unwrap();
        stack.narrow_environment(outer, &mut variables);
    }
    (stack, variables.remove(&name))
}

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, cases: 400, ..ProptestConfig::default() })]

    #[test]
    fn a_launch_gets_what_every_layer_lists(layers in layers()) {
        let (stack, seen) = enter(&World::new(), &layers);
        let (credentials, is_whole) = (stack.credentials(), layers.iter().all(passes_whole));
        prop_assert_eq!(seen.as_deref() == Some(VALUE.as_ref()), is_whole);
        prop_assert_eq!(seen.is_some() && !is_whole, !credentials.seals.is_empty());
        let described = format!("{stack:?}");
        prop_assert!(!described.contains(VALUE));
        for (text, usage) in uses() {
            let is_lent = match &usage {
                SecretUse::Sealed(_, to) => is_whole || credentials.seals.iter().any(|it| it.goes_to(to)),
                SecretUse::GitLogin(to) => credentials.git_logins.contains(to),
                SecretUse::Ssh(to) => credentials.ssh_logins.contains(to),
                SecretUse::GitSigning => credentials.signs_commits,
            };
            let is_permitted = stack.judge(Request::Secret(usage)).is_ok();
            prop_assert_eq!([is_lent, is_permitted], [model_permits(&layers, text); 2], "{}", text);
        }
    }

    #[test]
    fn the_comparison_finds_exactly_the_gains(old in layers(), new in layers()) {
        let world = World::new();
        let [(before, saw), (after, sees)] = [&old, &new].map(|layers| enter(&world, layers));
        let gains_use = uses().any(|(text, _)| model_permits(&new, text) && !model_permits(&old, text));
        let gains_value = sees != saw && sees.as_deref() == Some(VALUE.as_ref());
        prop_assert_eq!(!compare(&before, &after).gained.is_empty(), gains_use || gains_value);
    }
}

#[test]
fn a_sealed_name_is_a_credential_inside_whatever_it_looks_like() {
    let (world, sealed) = (
        World::new(),
        "[secrets: [`sealed [name: THING, hosts: [a.test]]]]",
    );
    let reaches = |layers: &[&str]| world.stack(layers).variables().reaches("THING");
    assert!(reaches(&["[secrets: []]"]) && reaches(&[sealed, "[net: `offline]"]));
    assert!(!reaches(&[sealed, "[secrets: []]"]));
}
