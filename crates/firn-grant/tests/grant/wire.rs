//! Records and frozen policies as JSON.

use firn_grant::internal::enforcer::Access::{Read, Run};
use firn_grant::{Data, GrantStack, Origin, Policy};
use serde_json::{Value, json};

use crate::fixture::{World, data};

const GRANT: &str = "[fs: [read: [`cwd .], deny: [`cwd key]], exec: [allow: [`name env]], net: `offline, shell: [`chdir]]";

#[test]
fn a_record_crosses_unfrozen_and_binds_where_it_lands() {
    let record = data("[fs: [read: [`cwd .]], net: `offline]");
    let wire = json!({"record": {
        "fs": {"record": {"read": {"list": [{"tag": ["cwd", {"string": "."}]}]}}},
        "net": {"tag": ["offline", null]},
    }});
    assert_eq!(serde_json::to_value(&record).unwrap(), wire);
    assert_eq!(serde_json::from_value::<Data>(wire).unwrap(), record);
}

#[test]
fn a_frozen_policy_crosses_with_its_meaning_and_without_its_origins() {
    let world = World::new();
    let fragment = world
        .fragment("[fs: [read: [`home docs]]]")
        .with_origin(Origin::new("somewhere"));
    let policy = world.policy(GRANT).extend(fragment);
    let wire = serde_json::to_string(&policy).unwrap();
    assert!(!wire.contains("somewhere"));

    let [sent, landed] = [policy, serde_json::from_str(&wire).unwrap()]
        .map(|policy| GrantStack::root().push(policy, Origin::default()));
    assert_eq!(sent.projection(), landed.projection());
    assert!(
        world.permits(&landed, Read, "home/docs/a") && world.permits(&landed, Run, "/usr/bin/env")
    );
    assert!(!world.permits(&landed, Read, "ws/key"));
}

#[test]
fn an_unknown_field_or_an_unresolved_path_is_refused() {
    let wire = serde_json::to_value(World::new().policy(GRANT)).unwrap();
    let lands = |pointer: &str, key: &str, value: Value| {
        let mut wire = wire.clone();
        wire.pointer_mut(pointer).unwrap()[key] = value;
        serde_json::from_value::<Policy>(wire).is_ok()
    };
    let path = "/base/fs/read/0/reach/trees/0";
    for pointer in [
        "",
        "/base",
        "/base/fs",
        "/base/exec",
        "/base/fs/read/0",
        path,
    ] {
        assert!(!lands(pointer, "detach", json!(false)), "{pointer}");
    }
    assert!(lands(path, "real", json!("/a/b")));
    for unresolved in ["a", "/a/../b", "/a/"] {
        assert!(!lands(path, "real", json!(unresolved)), "{unresolved}");
    }
}
