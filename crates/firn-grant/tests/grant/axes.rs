//! Hosts, variables and limits: how layers meet, and the comparison against brute force.

use std::time::Duration;

use firn_grant::internal::authoring::compare;
use firn_grant::internal::enforcer::Limit;
use firn_grant::{GrantStack, Origin, Policy, Request};
use proptest::prelude::*;
use proptest::sample::subsequence;

use crate::fixture::World;

#[rustfmt::skip]
const ENDPOINTS: &[&str] = &[
    "`host a.test", "`host a.test:22", "`host *.a.test", "`host b.a.test:443", "`host *.test:22",
    "`host *", "`port 22", "`ports [from: 20, to: 23]",
];
const WILDCARDS: &[&str] = &["*", "A*", "*B", "A*B", "AB", "A_TOKEN", "LANG", "*TOKEN"];
const SECRETS: &[&str] = &["`plain A_TOKEN", "`plain B_TOKEN", "`plain AB"];
const PATTERNS: &[&str] = &["*.a", "!x.a", "d/", "/x.a", "d/*.a", "!d/", "x*"];

fn questions(world: &World) -> Vec<Request> {
    let hosts = [
        "a.test",
        "b.a.test",
        "c.a.test",
        "b.test",
        "x.org",
        "127.0.0.1",
    ];
    let destinations = hosts.map(|host| [21, 22, 80, 443].map(|port| format!("{host}:{port}")));
    let destinations = destinations.into_iter().flatten();
    let names = [
        "A",
        "AB",
        "AXB",
        "XB",
        "X",
        "LANG",
        "A_TOKEN",
        "B_TOKEN",
        "A_TOKEN_B",
    ];
    let paths = ["x.a", "y.a", "xy", "d/x.a", "d/y", "e/x.a", "e/d/y.a"];
    (destinations.map(|to| Request::Connect(to.parse().unwrap())))
        .chain(names.map(|name| Request::Variable(name.into())))
        .chain(paths.map(|path| Request::Read(world.at("ws").join(path))))
        .chain([1, 2, 3].map(|count| Request::Use(Limit::Processes(count))))
        .collect()
}

fn some_of(entries: &'static [&'static str]) -> impl Strategy<Value = String> {
    let chosen = subsequence(entries, 0..=3).prop_shuffle();
    chosen.prop_map(|entries| format!("[{}]", entries.join(", ")))
}

fn table(key: &'static str, entries: &'static [&'static str]) -> BoxedStrategy<String> {
    let lists = (some_of(entries), some_of(entries));
    let table =
        lists.prop_map(move |(allow, deny)| format!("{key}: [allow: {allow}, deny: {deny}]"));
    table.boxed()
}

/// Two grants that write the same one axis, so that no other difference hides a missed one.
fn rivals() -> impl Strategy<Value = [String; 2]> {
    let matching =
        |names| format!("fs: [read: [`cwd .], deny: [`matching [under: `cwd ., names: {names}]]]");
    let axes = [
        table("connect", ENDPOINTS),
        (table("env", WILDCARDS), some_of(SECRETS))
            .prop_map(|(env, secrets)| format!("{env}, secrets: {secrets}"))
            .boxed(),
        some_of(PATTERNS).prop_map(matching).boxed(),
        (1..4)
            .prop_map(|count| format!("limits: [processes: {count}]"))
            .boxed(),
    ];
    let pairs =
        axes.map(|axis| [axis.clone(), axis].prop_map(|pair| pair.map(|it| format!("[{it}]"))));
    proptest::strategy::Union::new(pairs)
}

fn permits(stack: &GrantStack, request: &Request) -> bool {
    stack.judge(request.clone()).is_ok()
}

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, cases: 400, ..ProptestConfig::default() })]

    #[test]
    fn two_layers_permit_what_both_do([first, second] in rivals()) {
        let world = World::new();
        let (alone, both) = ([world.stack(&[&first]), world.stack(&[&second])], world.stack(&[&first, &second]));
        for request in questions(&world) {
            let by_each = alone.iter().all(|stack| permits(stack, &request));
            prop_assert_eq!(permits(&both, &request), by_each, "{}", request);
        }
    }

    #[test]
    fn the_comparison_misses_no_gain([old, new] in rivals()) {
        let world = World::new();
        let (old, new) = (world.stack(&[&old]), world.stack(&[&new]));
        let gain = questions(&world).into_iter().find(|it| permits(&new, it) && !permits(&old, it));
        prop_assert!(gain.is_none() || !compare(&old, &new).gained.is_empty(), "{:?}", gain);
        prop_assert_eq!(compare(&new, &new).gained, []);
    }

    #[test]
    fn a_frozen_policy_crosses_with_each_axis([grant, _] in rivals()) {
        let world = World::new();
        let wire = serde_json::to_string(&world.policy(&grant)).unwrap();
        let landed: Policy = serde_json::from_str(&wire).unwrap();
        let (sent, landed) = (world.stack(&[&grant]), GrantStack::root().push(landed, Origin::default()));
        for request in questions(&world) {
            prop_assert_eq!(permits(&sent, &request), permits(&landed, &request), "{}", request);
        }
    }
}

#[test]
fn the_smallest_limit_of_any_layer_or_fragment_holds() {
    let world = World::new();
    let base = world.policy("[limits: [seconds: 60, memory: 1G]]");
    let base = base.extend(world.fragment("[limits: [seconds: 90, memory: 512M]]"));
    let stack = GrantStack::root().push(base, Origin::default());
    let stack = stack.push(
        world.policy("[limits: [processes: 8, memory: 2G]]"),
        Origin::default(),
    );
    let expected = [
        Limit::Time(Duration::from_secs(60)),
        Limit::Memory(512 << 20),
        Limit::Processes(8),
    ];
    assert!(stack.limits().each().eq(expected));
}

#[test]
fn amounts_are_read_as_people_write_them() {
    for (key, text, meant) in [
        ("memory", "512M", Limit::Memory(512 << 20)),
        ("memory", "4gb", Limit::Memory(4 << 30)),
        ("memory", "1.5 GiB", Limit::Memory(3 << 29)),
        ("seconds", "0.5", Limit::Time(Duration::from_millis(500))),
        ("seconds", "10m", Limit::Time(Duration::from_secs(600))),
        ("processes", "512", Limit::Processes(512)),
    ] {
        assert_eq!(Limit::read(key, text).unwrap(), meant);
    }
    for (key, texts) in [
        (
            "memory",
            &["4", "0G", "-1G", "4X", "G", "4GG", "1e30T", ""][..],
        ),
        ("seconds", &["0", "-1", "inf", "nan", "1e10", "1d", ""]),
        ("processes", &["0", "-1", "1.5", "4294967296", ""]),
    ] {
        for text in texts {
            assert!(Limit::read(key, text).is_err(), "{key} {text}");
        }
    }
    World::new().rejects("[limits: [memory: 4]]", "memory");
}
