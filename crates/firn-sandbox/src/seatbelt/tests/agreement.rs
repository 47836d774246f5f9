//! On random stacks, the profile gives the guard's verdict on every request.

use firn_grant::internal::enforcer::Access;
use firn_grant::{Data, Request};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::evaluator::Object;
use super::{World, evaluator, place};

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
    );
    axes.prop_map(|(fs, exec, net)| {
        let axes = [("fs", fs), ("exec", exec), ("net", net)];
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
        let online = seatbelt.permits("network-outbound", Object::Address("remote", "192.0.2.1:443"));
        prop_assert_eq!(online, stack.judge(Request::Net).is_ok());
    }
}
