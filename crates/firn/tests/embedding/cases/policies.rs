//! Building a policy from bases, fragments and settings.

use std::ffi::OsStr;
use std::fs;
use std::net::Ipv4Addr;
use std::os::unix::ffi::OsStrExt;
use std::time::Duration;

use firn::{ErrorKind, PolicyBuilder, Profile};

use super::Cases;
use crate::world::{SECRET, World, fails};

const READ_OUTSIDE: &str = "cat ../outside/secret >/dev/null";

pub(super) fn all() -> Cases {
    cases![
        takes_a_base_by_name_or_file,
        extends_by_name_file_text_or_path,
        restricts_by_name_file_or_text,
        a_path_is_never_read_as_code,
        finds_and_protects_a_profile_beside_the_host,
        uses_the_projects_profile_only_while_it_is_trusted,
        gives_its_warnings_to_the_caller,
        names_the_cause_and_remedy_of_bad_input,
        a_text_takes_no_module_from_the_project,
    ]
}

fn outside(world: &World) -> String {
    format!("`absolute '{}'", world.path("outside").display())
}

/// A profile that is `reasonable`, and may read these places too.
fn reasonable_and(places: &str) -> String {
    format!(
        "let base = use 'firn:reasonable'
        return [exec: $base[exec], fs: [read: [...$base[read], {places}], write: $base[write], readonly: $base[readonly], deny: $base[deny]]]"
    )
}

fn takes_a_base_by_name_or_file(world: &World) {
    world.printed(&world.policy(), "touch made");
    assert!(!world.refusals(&world.policy(), READ_OUTSIDE).is_empty());
    let read_only = world.builder().base("read-only").build().unwrap();
    assert!(!world.refusals(&read_only, "echo >made").is_empty());

    fs::write("own.ral", reasonable_and(&outside(world))).unwrap();
    for base in [
        Profile::from("own.ral"),
        world.path("project/own.ral").into(),
    ] {
        let policy = world.builder().base(base).build().unwrap();
        assert_eq!(world.printed(&policy, "cat ../outside/secret"), SECRET);
    }
}

fn extends_by_name_file_text_or_path(world: &World) {
    let fragment = format!("return [fs: [read: [{}]]]", outside(world));
    fs::create_dir_all("../home/.config/firn").unwrap();
    fs::write("../home/.config/firn/mine.ral", &fragment).unwrap();
    fs::write("mine", &fragment).unwrap();
    let fragments = [
        "mine".into(),
        Profile::file("mine"),
        Profile::text("mine", fragment),
    ];
    let extended = fragments.map(|it| world.builder().extend(it).build());
    for policy in extended
        .into_iter()
        .chain([world.builder().read("../outside").build()])
    {
        let policy = policy.unwrap();
        assert_eq!(world.printed(&policy, "cat ../outside/secret"), SECRET);
        assert!(!world.refusals(&policy, "echo >../outside/new").is_empty());
    }
    let writing = world.builder().write("../outside").build().unwrap();
    world.printed(&writing, "rm ../outside/new");
}

fn restricts_by_name_file_or_text(world: &World) {
    let layer = "return [fs: [read: [`absolute /]]]";
    fs::write("../layer.ral", layer).unwrap();
    for layer in [
        "read-only".into(),
        "../layer.ral".into(),
        Profile::text("layer", layer),
    ] {
        let policy = world.builder().restrict(layer).build().unwrap();
        assert!(!world.refusals(&policy, "echo >made").is_empty());
        // What only the layer permits stays closed.
        assert!(!world.refusals(&policy, READ_OUTSIDE).is_empty());
    }
}

fn a_path_is_never_read_as_code(world: &World) {
    let name = "it's $(odd)], `cwd .";
    fs::write(name, "").unwrap();
    fs::write("key.pem", "").unwrap();
    fs::write("open", "open").unwrap();
    let policy = world.builder().deny(name).deny("*.pem").build().unwrap();
    assert!(!world.refusals(&policy, "cat it*").is_empty());
    assert!(!world.refusals(&policy, "cat key.pem").is_empty());
    assert_eq!(world.printed(&policy, "cat open"), "open");
}

fn finds_and_protects_a_profile_beside_the_host(world: &World) {
    fs::write("own.ral", reasonable_and("")).unwrap();
    fs::write("../other/own.ral", "return ()").unwrap();
    let mut builder = world.builder();
    builder.base("own.ral").current_dir("../other");
    let policy = builder.write("../project").build().unwrap();
    world.printed(&policy, "touch here ../project/there");
    assert!(world.path("other/here").exists());
    assert!(!world.refusals(&policy, READ_OUTSIDE).is_empty());
    assert!(
        !world
            .refusals(&policy, "echo >>../project/own.ral")
            .is_empty()
    );
}

fn uses_the_projects_profile_only_while_it_is_trusted(world: &World) {
    fs::write("firn.ral", reasonable_and(&outside(world))).unwrap();
    assert!(!world.refusals(&world.policy(), READ_OUTSIDE).is_empty());

    firn_host::trust::grant(None, &firn_host::here().unwrap()).unwrap();
    std::env::set_current_dir("../other").unwrap();
    let build = || world.builder().current_dir("../project").build();
    assert_eq!(
        world.printed(&build().unwrap(), "cat ../outside/secret"),
        SECRET
    );
    assert!(!world.refusals(&world.policy(), READ_OUTSIDE).is_empty());

    fs::write("../project/firn.ral", reasonable_and("`absolute /")).unwrap();
    fails(
        build(),
        ErrorKind::Trust,
        &["permits more", "trust command"],
    );
}

fn gives_its_warnings_to_the_caller(world: &World) {
    assert_eq!(world.policy().warnings(), [""; 0]);
    let mut builder = world.builder();
    builder.seal("PIN", ["a.test"]).sealed_value("PIN", "1234");
    builder.extend(Profile::text(
        "loader",
        "return [env: [allow: ['*', LD_PRELOAD]]]",
    ));
    let idle = world
        .builder()
        .resolve("b.test", Ipv4Addr::LOCALHOST)
        .build();
    let warnings = [builder.build(), idle].map(|it| it.unwrap().warnings());
    let warnings = warnings.concat().join("\n");
    for words in [
        "PIN has fewer than",
        "b.test=127.0.0.1 opens nothing",
        "no effect on LD_PRELOAD",
    ] {
        assert!(warnings.contains(words), "{warnings}");
    }
}

fn names_the_cause_and_remedy_of_bad_input(world: &World) {
    let bad = |ask: fn(&mut PolicyBuilder) -> &mut PolicyBuilder, words: &[&str]| {
        fails(ask(&mut world.builder()).build(), ErrorKind::Policy, words);
    };
    bad(|it| it.base("resonable"), &["did you mean `reasonable`"]);
    bad(
        |it| it.base("absent.ral"),
        &["absent.ral", "check the spelling"],
    );
    bad(|it| it.extend("confined"), &["a base, not a fragment"]);
    bad(
        |it| it.extend(Profile::text("mine", "return [fz: []]")),
        &["mine", "fs"],
    );
    bad(
        |it| it.allow_host("https://a.test/\x1b"),
        &["host", "a.test/\\"],
    );
    bad(|it| it.allow_port(0), &["port `0`"]);
    bad(
        |it| it.resolve("a.test:1", [127, 0, 0, 1]),
        &["a.test:1", "no port"],
    );
    bad(|it| it.seal("A", [""; 0]), &["no host"]);
    bad(|it| it.seal("A=b", ["a.test"]), &["the name alone"]);
    bad(|it| it.timeout(Duration::ZERO), &["more than 0 seconds"]);
    bad(|it| it.deny(""), &["empty"]);
    bad(|it| it.deny(OsStr::from_bytes(b"\xff")), &["not Unicode"]);
    bad(|it| it.read("*.txt"), &["allowances take no patterns"]);
    bad(
        |it| it.current_dir("absent"),
        &["absent", "directory that exists"],
    );
    bad(
        |it| it.current_dir("../outside/secret"),
        &["not a directory"],
    );
    bad(|it| it.current_dir("../home"), &["is home"]);
}

fn a_text_takes_no_module_from_the_project(world: &World) {
    let module = format!("let places = [{}]", outside(world));
    fs::write("../other/shared.ral", module).unwrap();
    let using = |path: &str| {
        let text = format!("let it = use '{path}'; return [fs: [read: $it[places]]]");
        let mut builder = world.builder();
        builder.extend(Profile::text("mine", text));
        builder.current_dir("../other").build()
    };
    let words = ["mine", "shared.ral", "absolute path"];
    fails(using("shared.ral"), ErrorKind::Policy, &words);
    let policy = using(world.path("other/shared.ral").to_str().unwrap());
    assert_eq!(
        world.printed(&policy.unwrap(), "cat ../outside/secret"),
        SECRET
    );
}
