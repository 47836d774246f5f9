//! Records and frozen policies as JSON.

use firn_grant::internal::enforcer::Access::{Read, Run};
use firn_grant::{Data, Fragment, GrantStack, Origin, Policy};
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
    let world = World::new();
    for unresolved in ["a", "/a/../b", "/a/", "/a\0"] {
        let edit = [("/fs/read/0/reach", json!({"trees": [plain(unresolved)]}))];
        assert_refused(&world, GRANT, &edit, "not an absolute, folded path");
    }
}

/// A frozen path that passes no link.
fn plain(path: &str) -> Value {
    json!({"surface": path, "real": path, "links": []})
}

/// The grant crosses as a base, an extension and a fragment, and once edited as none of them.
#[track_caller]
fn assert_refused(world: &World, grant: &str, edits: &[(&str, Value)], saying: &str) {
    let errors = |base: &Value| {
        [
            serde_json::from_value::<Policy>(json!({"base": base, "extension": []})).err(),
            serde_json::from_value::<Policy>(json!({"base": {}, "extension": [base]})).err(),
            serde_json::from_value::<Fragment>(json!([base])).err(),
        ]
    };
    let mut base = serde_json::to_value(world.policy(grant)).unwrap()["base"].take();
    assert!(errors(&base).iter().all(Option::is_none), "{grant}");
    for (pointer, value) in edits {
        *base.pointer_mut(pointer).unwrap() = value.clone();
    }
    for error in errors(&base) {
        let error = error.map(|error| error.to_string()).unwrap_or_default();
        assert!(error.contains(saying), "{edits:?} gave: {error}");
    }
}

#[test]
fn a_verb_on_the_wrong_axis_is_refused() {
    let (world, grant) = (World::new(), "[editor: [`read], shell: [`chdir]]");
    assert_refused(
        &world,
        grant,
        &[("/editor/0", json!("detach"))],
        "not an editor verb",
    );
    assert_refused(
        &world,
        grant,
        &[("/shell/0", json!("tui"))],
        "not a shell verb",
    );
}

#[test]
fn an_exec_target_in_an_fs_list_is_refused() {
    let world = World::new();
    for target in ["`name env", "`dir `cwd .", "`dir `system", "`dir `scratch"] {
        let policy = world.policy(&format!("[exec: [allow: [{target}]]]"));
        let entry = serde_json::to_value(policy).unwrap()["base"]["exec"]["allow"][0].take();
        assert_refused(&world, GRANT, &[("/fs/deny/0", entry)], "is not a place");
    }
}

#[test]
fn a_payload_that_decoding_refuses_is_refused() {
    let world = World::new();
    for (anchor, path, saying) in [
        ("cwd", "", "the path is empty"),
        ("cwd", "/etc", "is relative"),
        ("cwd", "C:x", "starts with a drive"),
        ("home", "~/x", "not expanded"),
        ("cwd", "a\0", "NUL"),
        ("absolute", "etc", "not absolute"),
        ("absolute", "//server", "two separators"),
    ] {
        let place = json!({"anchor": anchor, "path": path});
        assert_refused(&world, GRANT, &[("/fs/read/0/target/place", place)], saying);
    }
    for (name, saying) in [
        ("../sh", "bare command name"),
        ("..", "not a program's name"),
    ] {
        let edits = [
            ("/exec/allow/0/target/name", json!(name)),
            ("/exec/allow/0/reach/named/name", json!(name)),
        ];
        assert_refused(&world, GRANT, &edits, saying);
    }
}

#[test]
fn an_entry_that_says_one_thing_and_holds_another_is_refused() {
    const UNLIKE: &str = "does not freeze to that";
    let world = World::new();
    let tool = plain(&world.expand("@/ws/tool"));
    let named = |name, search| json!({"named": {"name": name, "search": [search]}});
    for (list, target, reach, saying) in [
        (
            "fs/read",
            "`absolute /srv",
            json!({"trees": [plain("/")]}),
            "does not name /",
        ),
        (
            "fs/read",
            "`absolute C:/x",
            json!({"trees": [plain("/x")]}),
            "does not name /x",
        ),
        (
            "fs/write",
            "`cwd tool",
            json!({"trees": [plain("/etc")]}),
            "does not name /etc",
        ),
        (
            "fs/write",
            "`cwd tool",
            json!({"trees": [tool, plain("/")]}),
            UNLIKE,
        ),
        ("fs/read", "`cwd tool", json!({"program": tool}), UNLIKE),
        ("fs/deny", "`cwd tool", json!("scratch"), UNLIKE),
        (
            "fs/deny",
            "`cwd tool",
            json!({"trees": []}),
            "lost its path",
        ),
        (
            "fs/deny",
            "`absolute /srv",
            json!({"trees": []}),
            "lost its path",
        ),
        (
            "fs/readonly",
            "`xdg-config git",
            json!({"trees": []}),
            "lost its path",
        ),
        ("exec/allow", "`cwd tool", json!({"trees": [tool]}), UNLIKE),
        (
            "exec/allow",
            "`cwd tool",
            json!({"program": plain("/bin/sh")}),
            "does not name",
        ),
        (
            "exec/allow",
            "`dir `cwd tool",
            json!({"program": tool}),
            UNLIKE,
        ),
        (
            "exec/allow",
            "`dir `cwd tool",
            json!({"trees": [tool, tool]}),
            UNLIKE,
        ),
        (
            "exec/allow",
            "`dir `system",
            json!({"trees": [plain("/")]}),
            "all of home",
        ),
        ("exec/allow", "`dir `system", json!("scratch"), UNLIKE),
        ("exec/deny", "`dir `scratch", json!({"trees": []}), UNLIKE),
        ("exec/deny", "`name curl", named("wget", "/bin"), UNLIKE),
        (
            "exec/allow",
            "`name env",
            named("env", "."),
            "relative path",
        ),
        (
            "exec/allow",
            "`name env",
            json!({"trees": [plain("/")]}),
            UNLIKE,
        ),
    ] {
        let (table, key) = list.split_once('/').unwrap();
        let grant = format!("[{table}: [{key}: [{target}]]]");
        assert_refused(
            &world,
            &grant,
            &[(&format!("/{list}/0/reach"), reach)],
            saying,
        );
    }
}

#[test]
fn links_that_do_not_lead_to_the_real_path_are_refused() {
    let world = World::new();
    world.link("ws/link", "../out");
    let link = |path, target| json!({"path": world.at(path), "target": target});
    let mut edits = vec![
        (
            "links",
            json!([link("ws/link", "../out"), link("bin/sh", "/")]),
        ),
        ("links", json!([link("ws/other", "../out")])),
    ];
    if cfg!(target_os = "linux") {
        edits.extend([
            ("real", json!("/")),
            ("links", json!([])),
            ("links", json!([link("ws/link", "/")])),
        ]);
    }
    for (field, value) in edits {
        let edit = [(&*format!("/fs/read/0/reach/trees/0/{field}"), value)];
        assert_refused(
            &world,
            "[fs: [read: [`cwd link]]]",
            &edit,
            "links do not lead",
        );
    }
}

#[test]
fn whatever_decodes_crosses_unchanged() {
    let mut world = World::new();
    world.link("ws/link", "../out");
    world.link("ws/loop", "loop");
    world.link("ws/dangling", "missing/../link/x");
    world.set("XDG_CACHE_HOME", "@/out");
    world.ctx = world.ctx.clone().for_built_in();
    let places = "`cwd ., `cwd link/secret, `cwd loop/x, `cwd dangling, `cwd a/../../b/, \
        `cwd ../../../../../../.., `home ./~, `tempdir x, `gitdir hooks, `xdg-cache x, \
        `xdg-data ., `absolute /, `absolute /bin/../etc//passwd, `absolute /dev/stdin, \
        `absolute /proc/self/cwd, `absolute C:/x";
    let programs = "`name env, `cwd link/secret, `absolute /bin/sh, `absolute C:/x, `xdg-cache x, \
        `dir `absolute /, `dir `cwd link, `dir `system, `dir `path, `dir `nix, `dir `scratch";
    let grant = format!(
        "[fs: [read: [{places}], deny: [{places}]], exec: [allow: [{programs}], deny: [{programs}]]]"
    );
    for policy in [
        world.policy(&grant).extend(world.fragment(&grant)),
        Policy::root(),
        Policy::deny_all(),
    ] {
        let wire = serde_json::to_value(policy).unwrap();
        let landed: Policy = serde_json::from_value(wire.clone()).unwrap();
        assert_eq!(serde_json::to_value(landed).unwrap(), wire);
    }
}
