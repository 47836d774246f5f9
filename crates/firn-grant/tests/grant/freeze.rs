//! Places, selectors and the guards on them.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use firn_grant::FreezeCtx;
use firn_grant::internal::authoring::List;
use firn_grant::internal::enforcer::Access::{Read, Run, Write};

use crate::fixture::World;

pub(crate) fn frozen(world: &World, place: &str) -> String {
    reach(world, &format!("[fs: [read: [{place}]]]"), List::Read).join(" ")
}

fn reach(world: &World, grant: &str, list: List) -> Vec<String> {
    let policy = world.policy(grant);
    let paths = policy
        .entries(list)
        .flat_map(|(entry, _)| entry.real_paths());
    paths.map(|path| world.shown(path.display())).collect()
}

#[test]
fn each_anchor_has_its_directory() {
    let mut world = World::new();
    world.set("TMPDIR", "@/tmp");
    world.set("XDG_STATE_HOME", "@/home/state");
    world.set("XDG_CACHE_HOME", "relative");
    for (place, path) in [
        ("`cwd .", "@/ws"),
        ("`cwd a/../../out/", "@/out"),
        ("`home x", "@/home/x"),
        ("`tempdir x", "@/tmp/x"),
        ("`gitdir x", "@/ws/.git/x"),
        ("`gitcommon x", "@/ws/.git/x"),
        ("`xdg-config x", "@/home/.config/x"),
        ("`xdg-data x", "@/home/.local/share/x"),
        ("`xdg-cache x", "@/home/.cache/x"),
        ("`xdg-state x", "@/home/state/x"),
        ("`xdg-bin x", "@/home/.local/bin/x"),
        ("`absolute C:/../x", ""),
        ("`cwd a, `cwd a", "@/ws/a"),
    ] {
        assert_eq!(frozen(&world, place), path);
    }
}

#[test]
fn each_refused_payload_names_the_right_spelling() {
    let world = World::new();
    for (place, saying) in [
        ("`absolute src", "`cwd src"),
        ("`cwd /x", "`absolute /x"),
        ("`cwd ''", "`cwd ."),
        ("`cwd C:x", "a drive belongs in `absolute"),
        (r"`absolute \x", "names no drive"),
        ("`absolute ~/notes", "`home notes"),
        ("`cwd xdg:config/app", "`xdg-config app"),
    ] {
        world.rejects(&format!("[fs: [deny: [{place}]]]"), saying);
    }
    world.rejects(
        "[exec: [deny: [`absolute @/bin]]]",
        "did you mean `dir `absolute @/bin?",
    );
    world.rejects("[exec: [allow: [`name /bin/sh]]]", "`absolute /bin/sh");
    world.rejects("[exec: [allow: [`name tools/x]]]", "`cwd tools/x");
}

#[test]
fn an_anchor_must_be_bound_and_absolute() {
    let mut world = World::new();
    world.set("HOME", "relative");
    world.set("TMPDIR", "relative");
    world.rejects("[fs: [read: [`home .]]]", "HOME is the relative path");
    world.rejects("[fs: [read: [`tempdir .]]]", "TMPDIR is the relative path");
    world.ctx = FreezeCtx::new(world.at("ws"), [("XDG_DATA_HOME", world.at("out"))]);
    world.rejects("[fs: [read: [`xdg-data .]]]", "HOME is not set");
}

#[test]
fn an_xdg_place_may_not_leave_home() {
    let mut world = World::new();
    world.rejects(
        "[fs: [read: [`xdg-config ../../out]]]",
        "outside the home directory",
    );
    world.link("home/link", "@/out");
    world.set("XDG_DATA_HOME", "@/home/link");
    world.rejects(
        "[fs: [deny: [`xdg-data .]]]",
        "XDG_DATA_HOME is @/home/link",
    );

    world.link("alias", "home");
    world.set("HOME", "@/alias");
    assert_eq!(frozen(&world, "`xdg-config ."), "@/home/.config");
}

#[test]
fn a_built_in_base_drops_an_escaping_allowance_and_keeps_the_exclusion() {
    let mut world = World::new();
    world.link("home/.cache", "@/out");
    world.ctx = world.ctx.clone().for_built_in();
    let grant = "[fs: [read: [`absolute @/out], write: [`xdg-cache .], deny: [`xdg-cache secret]]]";
    let stack = world.stack(&[grant]);
    assert!(world.permits(&stack, Read, "out/other"));
    assert!(!world.permits(&stack, Write, "out/other"));
    assert!(!world.permits(&stack, Read, "out/secret"));
    assert!(
        world.warnings(grant)[0]
            .starts_with("fs: [write: [`xdg-cache .]] is dropped: it leads to @/out")
    );
}

#[test]
fn a_real_path_must_be_unicode() {
    let world = World::new();
    std::os::unix::fs::symlink(OsStr::from_bytes(b"\xff"), world.at("ws/link")).unwrap();
    world.rejects(
        "[fs: [read: [`cwd link]]]",
        r"@/ws/\xff, which is not Unicode",
    );
}

#[test]
fn a_loop_of_links_freezes_to_itself() {
    let world = World::new();
    world.link("ws/loop", "loop");
    assert_eq!(frozen(&world, "`cwd loop"), "@/ws/loop");
}

#[test]
fn a_selector_keeps_directories_that_exist_and_never_allows_home() {
    let mut world = World::new();
    world.set("PATH", "@/bin:relative:@/missing:@/out/secret:@/home:@:/");
    let grant = "[exec: [allow: [`dir `path], deny: [`dir `path]]]";
    assert_eq!(reach(&world, grant, List::AllowExec), ["@/bin"]);
    assert_eq!(
        reach(&world, grant, List::DenyExec),
        ["@/bin", "@/home", "@", "/"]
    );
    assert_eq!(
        world.warnings(grant)[0],
        "`dir `path drops @/home, which would open all of home"
    );
}

#[test]
fn a_package_manager_is_its_programs_and_not_its_credentials() {
    let mut world = World::new();
    let grant = "[exec: [allow: [`dir `cargo]], fs: [read: []]]";
    world.program("home/.cargo/bin/cargo", "");
    let stack = world.stack(&[grant]);
    assert!(world.permits(&stack, Run, "home/.cargo/bin/cargo"));
    assert!(!world.permits(&stack, Read, "home/.cargo/credentials.toml"));

    world.mkdir("moved/bin");
    world.set("CARGO_HOME", "@/moved");
    assert_eq!(reach(&world, grant, List::AllowExec), ["@/moved/bin"]);
}

#[test]
fn likely_mistakes_are_warned_about() {
    let world = World::new();
    assert!(world.warnings("[fs: [deny: [`cwd .env]]]")[0].ends_with("add write: [`absolute /]"));
    assert!(
        world.warnings("[exec: [deny: [`name id]]]")[0].ends_with("add allow: [`dir `absolute /]")
    );
    world.link("ws/away", "../out");
    assert!(
        world.warnings("[fs: [write: [`cwd away]]]")[0]
            .ends_with("through a link, and grants @/out")
    );
    assert_eq!(
        world.warnings("[fs: [read: [`cwd ../out], deny: [`cwd away]]]"),
        [""; 0]
    );
}

#[test]
fn a_spelled_path_freezes_back_to_itself() {
    let world = World::new();
    for (path, place) in [
        ("ws", "`cwd ."),
        ("ws/~", "`cwd './~'"),
        ("home/.cache/x", "`xdg-cache x"),
        ("home/x", "`home x"),
        ("out", "`absolute @/out"),
    ] {
        let spelled = world.ctx.spell(&world.at(path));
        assert_eq!(world.shown(&spelled), place);
        assert_eq!(world.ctx.frozen(&spelled).unwrap().real(), world.at(path));
    }
}
