//! Verdicts on a moving disk, and how they are explained.

use std::fs;

use firn_grant::internal::authoring::{List, Remedy};
use firn_grant::internal::enforcer::Access::{Read, Run, Write};
use firn_grant::internal::messages::{Addition, Slot};
use firn_grant::{GrantStack, Origin, Policy, Request, Verb};

use crate::fixture::{World, data};

#[test]
fn an_allowance_keeps_the_path_it_froze_to() {
    let world = World::new();
    let stack = world.stack(&["[fs: [read: [`cwd ro], write: [`cwd later]]]"]);
    world.link("ws/ro", "../out");
    world.mkdir("ws/later");
    assert!(!world.permits(&stack, Read, "ws/ro/secret"));
    assert!(world.permits(&stack, Write, "ws/later/new"));
}

#[test]
fn an_exclusion_follows_its_name() {
    let world = World::new();
    let stack = world.stack(&["[fs: [write: [`cwd .], deny: [`cwd alias]]]"]);
    assert!(world.permits(&stack, Read, "ws/d/key"));
    world.link("ws/alias", "d");
    assert!(!world.permits(&stack, Read, "ws/d/key"));
    assert!(world.permits(&stack, Read, "ws/other"));
}

#[test]
fn the_floor_is_readable_unless_denied_and_only_its_devices_are_writable() {
    let world = World::new();
    let stack = GrantStack::root().push(Policy::deny_all(), Origin::default());
    for path in [
        "/usr/bin/env",
        "/bin/sh",
        "/etc/passwd",
        "/etc/localtime",
        "/dev/urandom",
    ] {
        assert!(world.permits(&stack, Read, path), "{path}");
    }
    for path in [
        "/etc/shadow",
        "/etc/ssl/private/key",
        "/proc/1/cmdline",
        "/proc/self/environ",
        "/dev/mem",
    ] {
        assert!(!world.permits(&stack, Read, path), "{path}");
    }
    assert!(
        world.permits(&stack, Write, "/dev/null") && world.permits(&stack, Write, "/dev/stderr")
    );
    assert!(!world.permits(&stack, Write, "/usr/x") && !world.permits(&stack, Run, "/usr/bin/env"));
    assert!(!world.permits(
        &world.stack(&["[fs: [deny: [`absolute /usr/share]]]"]),
        Read,
        "/usr/share/x"
    ));
}

#[test]
fn the_session_scratch_is_usable_in_every_layer_and_runs_only_if_selected() {
    let world = World::new();
    let with_scratch = |grant| {
        world
            .stack(&[grant])
            .with_session_scratch(&world.at("scratch"))
    };
    let stack = with_scratch("[fs: [read: []], exec: [allow: []]]");
    assert!(world.permits(&stack, Write, "scratch/x") && !world.permits(&stack, Run, "scratch/x"));
    assert!(
        stack.projection().permits(Write, &world.at("scratch/x"))
            && !stack.projection().scratch_runs()
    );
    let stack = with_scratch("[fs: [read: []], exec: [allow: [`dir `scratch]]]");
    assert!(world.permits(&stack, Run, "scratch/x") && stack.projection().scratch_runs());
}

#[test]
fn a_dead_exclusion_restricts_nothing() {
    assert!(
        !World::new()
            .policy("[fs: [write: [`absolute /], deny: [`absolute C:/x]]]")
            .is_restrictive()
    );
}

#[test]
fn a_refusal_names_each_layer_that_lacks_an_allowance() {
    let world = World::new();
    world.link("ws/link", "../home");
    let stack = world.stack(&[
        "[fs: [read: []]]",
        "[net: `offline]",
        "[fs: [write: [`cwd .]]]",
    ]);
    assert_eq!(
        world.refusal(&stack, Write, "ws/link/my notes"),
        "refused: write @/home/my notes (reached as @/ws/link/my notes)\n  \
         1.ral does not allow it; to permit it, add fs: [write: [`home 'my notes']] there\n  \
         3.ral does not allow it; to permit it, add fs: [write: [`home 'my notes']] there"
    );
    let refusal = world
        .stack(&["[shell: []]"])
        .judge(Request::Verb(Verb::Chdir))
        .unwrap_err();
    assert!(refusal.to_string().ends_with("add shell: [`chdir] there"));
}

fn composed(world: &World) -> GrantStack {
    let from = |flag: &str| Origin::default().with_flag(flag);
    let base = world.policy(
        "[fs: [write: [`cwd .], readonly: [`cwd hooks], deny: [`home .ssh]], exec: [allow: []]]",
    );
    let file = world.fragment("[fs: [read: [`home .ssh/id, `home docs], deny: [`cwd key]]]");
    let flag = world
        .fragment("[net: `offline]")
        .with_origin(from("--offline"));
    let policy = base.extend(
        file.with_origin(from("--extend").with_file("more.ral").extension())
            .join(flag),
    );
    let origin = from("--base").with_file("base").extensible();
    GrantStack::root().push(
        policy,
        origin.with_note_on(&[data("`cwd hooks")], "use --base trusting"),
    )
}

#[test]
fn a_composed_base_suggests_additions_but_never_against_an_exclusion() {
    let world = World::new();
    world.program("bin/tool", "");
    let stack = composed(&world);
    let reason = |access, path| {
        world
            .refusal(&stack, access, path)
            .split_once("\n  ")
            .unwrap()
            .1
            .to_owned()
    };
    assert_eq!(
        reason(Read, "out/secret"),
        "--base base does not allow it; to permit it, extend it with fs: [read: [`absolute @/out/secret]]"
    );
    let refusal = stack.judge(Run.of(world.at("bin/tool"))).unwrap_err();
    let remedy = Remedy::Add {
        entry: "exec: [allow: [`name tool]]".into(),
        addition: Some(Addition {
            slot: Slot::List(List::AllowExec),
            argument: "tool".into(),
        }),
    };
    assert_eq!(refusal.obstacles()[0].remedy, remedy);
    assert_eq!(
        reason(Write, "home/.ssh/id"),
        "--base base has fs: [deny: [`home .ssh]], which no allowance lifts; to permit it, remove that entry"
    );
    assert!(reason(Read, "ws/key").starts_with("more.ral has fs: [deny: [`cwd key]]"));
    assert!(reason(Write, "ws/hooks/x").ends_with("; use --base trusting"));
    let offline = stack.judge(Request::Net).unwrap_err().to_string();
    assert!(offline.ends_with(
        "--offline has net: `offline, which no allowance lifts; to permit it, drop that flag"
    ));
}

#[test]
fn a_permitted_request_has_a_reason() {
    let world = World::new();
    let stack = composed(&world);
    let reasons = |request| stack.explain(request).unwrap().reasons;
    assert_eq!(
        reasons(Read.of(world.at("home/docs/a"))),
        ["--extend more.ral has fs: [read: [`home docs]]"]
    );
    assert_eq!(
        reasons(Read.of(world.at("ws/a"))),
        ["--base base has fs: [write: [`cwd .]], and what may be written may be read"]
    );
    assert!(reasons(Read.of("/usr/bin/env"))[0].contains("floor"));
    assert_eq!(reasons(Request::Verb(Verb::Tui)), ["no layer restricts it"]);
}

#[test]
fn a_name_is_whatever_the_hosts_path_finds_now() {
    let world = World::new();
    let stack = world.stack(&["[exec: [allow: [`name tool]]]"]);
    world.program("out/tool", "");
    assert!(
        !world.permits(&stack, Run, "out/tool")
            && !stack.projection().permits(Run, &world.at("out/tool"))
    );
    world.link("bin/tool", "../out/tool");
    assert!(
        world.permits(&stack, Run, "out/tool")
            && stack.projection().permits(Run, &world.at("out/tool"))
    );
    fs::remove_file(world.at("bin/tool")).unwrap();
    assert!(!world.permits(&stack, Run, "out/tool"));
}

#[test]
fn a_denied_name_is_that_file_and_any_program_so_named() {
    let world = World::new();
    ["out/real", "ws/tool", "ws/other"]
        .iter()
        .for_each(|path| world.program(path, ""));
    world.link("bin/tool", "../out/real");
    world.link("ws/sub/tool", "../other");
    let stack = world.stack(&["[exec: [allow: [`dir `absolute /], deny: [`name tool]]]"]);
    for path in ["out/real", "ws/tool", "ws/sub/tool"] {
        assert!(!world.permits(&stack, Run, path), "{path}");
    }
    assert!(world.permits(&stack, Run, "ws/other") && world.permits(&stack, Read, "ws/tool"));
}
