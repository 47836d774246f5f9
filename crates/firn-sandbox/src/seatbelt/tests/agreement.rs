//! On random stacks, the profile gives the guard's verdict on every request.

use firn_grant::internal::enforcer::{Access, Network};
use firn_grant::{Data, Request};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::evaluator::Object;
use super::{World, evaluator, launch, place, triggers};
use crate::seatbelt::refusals;

/// `link` leads to `a/b`, and `a.b` would match `a/b` if it became a pattern.
const DIRECTORIES: &[&str] = &[
    "/",
    ".",
    "a",
    "a/b",
    "a/b/absent",
    "a.b",
    "link",
    "link/c",
    "\")(é",
];
const PROGRAMS: &[&str] = &["a/p", "a/q+", "a/b/p", "a.b/q+"];
const NAMES: &[&str] = &["p", "q+"];

const PORTS: &[i64] = &[5432, 8000, 8001];
/// Cargo sets these for a test.
const VARIABLES: &[&str] = &["CARGO_PKG_NAME", "CARGO_PKG_VERSION", "PATH"];

fn connect() -> impl Strategy<Value = Data> {
    let endpoints = |most| {
        let range = Data::record([("from", Data::Int(8000)), ("to", Data::Int(8002))]);
        let endpoint = prop_oneof![
            3 => select(PORTS).prop_map(|port| Data::tagged("port", Data::Int(port))),
            2 => Just(Data::tagged("ports", range)),
            2 => select(&["*", "example.org", "192.0.2.1:5432"][..])
                .prop_map(|host| Data::tagged("host", host)),
        ];
        vec(endpoint, 0..=most).prop_map(Data::List)
    };
    [endpoints(4), endpoints(1)]
        .prop_map(|lists| Data::record(["allow", "deny"].into_iter().zip(lists)))
}

/// The axes that are no rules of Seatbelt's, and that firn holds itself.
fn surroundings() -> impl Strategy<Value = Data> {
    let names = |most| vec(select(VARIABLES).prop_map(Data::from), 0..=most).prop_map(Data::List);
    let env = [names(3), names(1)]
        .prop_map(|lists| Data::record(["allow", "deny"].into_iter().zip(lists)));
    let plain = select(&VARIABLES[..2]).prop_map(|name| Data::tagged("plain", name));
    let axes = (
        proptest::option::of(env),
        proptest::option::of(vec(plain, 0..=2).prop_map(Data::List)),
        proptest::option::of(Just(Data::record([("seconds", Data::Int(60))]))),
    );
    axes.prop_map(|(env, secrets, limits)| {
        let axes = [("env", env), ("secrets", secrets), ("limits", limits)];
        Data::record(
            axes.into_iter()
                .filter_map(|(key, axis)| Some((key, axis?))),
        )
    })
}

fn record() -> impl Strategy<Value = Data> {
    let places = |most| {
        let places = select([DIRECTORIES, PROGRAMS].concat()).prop_map(place);
        vec(places, 0..=most).prop_map(Data::List)
    };
    let targets = |most| {
        let target = prop_oneof![
            select(DIRECTORIES).prop_map(|path| Data::tagged("dir", place(path))),
            select(PROGRAMS).prop_map(place),
            select(NAMES).prop_map(|name| Data::tagged("name", name)),
        ];
        vec(target, 0..=most).prop_map(Data::List)
    };
    let fs = [places(3), places(3), places(1), places(1)].prop_map(|lists| {
        Data::record(["read", "write", "readonly", "deny"].into_iter().zip(lists))
    });
    let exec = [targets(4), targets(1)]
        .prop_map(|lists| Data::record(["allow", "deny"].into_iter().zip(lists)));
    let axes = (
        proptest::option::weighted(0.7, fs),
        proptest::option::weighted(0.6, exec),
        proptest::option::weighted(0.2, Just(Data::tag("offline"))),
        proptest::option::weighted(0.4, connect()),
    );
    axes.prop_map(|(fs, exec, net, connect)| {
        let axes = [
            ("fs", fs),
            ("exec", exec),
            ("net", net),
            ("connect", connect),
        ];
        Data::record(
            axes.into_iter()
                .filter_map(|(key, axis)| Some((key, axis?))),
        )
    })
}

/// The operations that make up each access, and whether each adds or removes a name.
const OPERATIONS: [(Access, &str, bool); 10] = [
    (Access::Read, "file-read-data", false),
    (Access::Read, "file-read-xattr", false),
    (Access::Write, "file-write-data", false),
    (Access::Write, "file-write-mode", false),
    (Access::Write, "file-link", false),
    (Access::Write, "network-outbound", false),
    (Access::Write, "file-write-create", true),
    (Access::Write, "file-write-unlink", true),
    (Access::Run, "process-exec", false),
    (Access::Run, "process-exec-interpreter", false),
];

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, cases: 128, ..ProptestConfig::default() })]

    #[test]
    fn the_profile_agrees_with_the_guard(records in vec(record(), 1..=3)) {
        let world = World::new(PROGRAMS);
        world.link("link", "a/b");
        let stack = world.stack(&records);
        let (seatbelt, projection) = (evaluator(&stack), stack.projection());

        // Seatbelt is asked about real paths only.
        let directories = [".", "a", "a/b", "a/b/absent", "a/b/c", "a.b", "ab", "\")(é"];
        let inside = directories.iter().flat_map(|directory| {
            ["", "new", "new/p", "new/q+", "new/qq"].map(|name| format!("{directory}/{name}"))
        });
        let paths = inside.chain(PROGRAMS.iter().map(ToString::to_string));
        for path in paths.map(|path| world.at(&path)).chain([world.root.with_file_name("out")]) {
            for (access, operation, moves) in OPERATIONS {
                let guard = stack.judge(access.of(&path)).is_ok() && !(moves && projection.exclusion_through(&path).is_some());
                let profile = seatbelt.permits(operation, Object::File(&path));
                prop_assert_eq!(profile, guard, "{} on {:?}", operation, path);
            }
        }
        // Any other host is reached only through the proxy, which asks the guard itself.
        let is_open = stack.network() == Network::Open;
        for address in ["192.0.2.1:443", "192.0.2.1:5432"] {
            prop_assert_eq!(seatbelt.permits("network-outbound", Object::Address("remote", address)), is_open);
        }
        for port in [80, 443, 5432, 7999, 8000, 8001, 8002, 8003] {
            let address = format!("localhost:{port}");
            let guard = stack.judge(Request::Connect(format!("127.0.0.1:{port}").parse().unwrap())).is_ok();
            prop_assert_eq!(seatbelt.permits("network-outbound", Object::Address("remote", &address)), guard, "{}", address);
            prop_assert_eq!(seatbelt.permits("network-outbound", Object::Datagram("remote", &address)), is_open);
            prop_assert_eq!(seatbelt.permits("network-bind", Object::Address("local", &address)), is_open);
        }
    }

    #[test]
    fn held_names_with_wildcards_agree_with_the_guard(
        held in vec(select(&["m.*.t", "*.t", "c/m/*.t", "*/m", "c/*", "q+*"][..]), 1..=3),
    ) {
        let world = World::new(&[]);
        let lists = [("write", place(".")), ("readonly", triggers(".", &held))];
        let fs = Data::record(lists.map(|(key, entry)| (key, Data::list([entry]))));
        let stack = world.stack([&Data::record([("fs", fs)])]);
        let seatbelt = evaluator(&stack);
        for path in ["m.a.t", "M.A.T", "m..t", "m.t", "mxa.u", "c/m/a.t", "c/m/a.u", "c/x", "d/m/x", "q+1", "qq"] {
            let path = world.at(path);
            let profile = seatbelt.permits("file-write-data", Object::File(&path));
            prop_assert_eq!(profile, stack.judge(Request::Write(path.clone())).is_ok(), "{:?}", path);
        }
    }

    #[test]
    fn a_withheld_variable_is_neither_passed_nor_readable_from_outside(records in vec(surroundings(), 1..=3)) {
        let stack = World::new(&[]).stack(&records);
        let spec = launch(&stack);
        prop_assert!(refusals::check(&spec).is_ok());
        let passed = spec.environment();
        for name in VARIABLES.iter().filter(|name| std::env::var_os(name).is_some()) {
            let guard = stack.judge(Request::Variable((*name).into())).is_ok();
            prop_assert_eq!(passed.contains_key(std::ffi::OsStr::new(name)), guard, "{}", name);
        }
        let seatbelt = evaluator(&stack);
        prop_assert!(!seatbelt.permits("sysctl-read", Object::Other("sysctl-name", "kern.procargs2")));
        prop_assert!(!seatbelt.permits("process-info-pidinfo", Object::Other("target", "others")));
    }
}
