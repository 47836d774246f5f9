//! Finding a program, judging it, and what its launch is given.

use std::os::unix::fs::{MetadataExt, chown};
use std::sync::Arc;

use firn_grant::internal::authoring::find_program;
use firn_grant::internal::enforcer::Access::{Read, Run};
use firn_grant::{AdmitError, Admitted, GrantStack};

use crate::fixture::World;

fn admit(world: &World, stack: &GrantStack, program: &str) -> Result<Admitted, AdmitError> {
    stack.admit(
        world.expand(program),
        &world.at("ws"),
        world.ctx.var("PATH"),
    )
}

fn is_root(world: &World) -> bool {
    world.root.metadata().unwrap().uid() == 0
}

#[test]
fn a_program_is_found_as_a_shell_finds_it() {
    let world = World::new();
    world.write("bin/sh", "not executable, so passed over");
    world.write("bin/text", "");
    world.program("ws/tool", "");
    let stack = world.stack(&["[net: `offline]"]);
    let shell = admit(&world, &stack, "sh").unwrap();
    assert!(
        shell.name() == "sh"
            && shell.path().ends_with("bin/sh")
            && !shell.path().starts_with(&world.root)
    );
    assert_eq!(
        admit(&world, &stack, "./tool").unwrap().path(),
        world.at("ws/tool")
    );
    for (program, status) in [
        ("tool", 127),
        ("./missing", 127),
        ("", 127),
        ("text", 126),
        ("@/out", 126),
    ] {
        assert_eq!(
            admit(&world, &stack, program).unwrap_err().exit_code(),
            status,
            "{program}"
        );
    }
}

#[test]
fn launches_share_one_projection() {
    let world = World::new();
    let stack = world.stack(&["[fs: [write: [`cwd .]], exec: [allow: [`dir `system]]]"]);
    let [a, b] = ["sh", "env"].map(|program| admit(&world, &stack.clone(), program).unwrap());
    assert!(Arc::ptr_eq(a.projection(), b.projection()));
}

#[test]
fn another_search_path_cannot_redirect_a_name() {
    let mut world = World::new();
    let stack = world.stack(&["[exec: [allow: [`name env]]]"]);
    assert!(admit(&world, &stack, "env").is_ok());
    world.program("out/env", "");
    world.set("PATH", "@/out");
    assert!(matches!(
        admit(&world, &stack, "env"),
        Err(AdmitError::Refused(_))
    ));
}

#[test]
fn a_hidden_path_is_refused_alike_whatever_is_there() {
    let world = World::new();
    world.program("out/program", "");
    world.link("out/link", "program");
    let stack = world.stack(&["[fs: [read: [`cwd .]]]"]);
    let refusal = |name| {
        admit(&world, &stack, &format!("@/out/{name}"))
            .unwrap_err()
            .to_string()
            .replace(name, "X")
    };
    for name in ["program", "link", "secret"] {
        assert_eq!(refusal(name), refusal("missing"));
    }
    assert!(matches!(
        find_program(world.at("out/missing"), &world.root, None),
        Err(AdmitError::NotFound(_))
    ));
}

#[test]
fn an_ordinary_users_script_needs_its_interpreter_allowed() {
    let world = World::new();
    world.program("ws/script", "#! /usr/bin/env sh\n");
    if is_root(&world) && chown(world.at("ws/script"), Some(1), None).is_err() {
        eprintln!("skipped: root cannot give a file away here, as inside firn");
        return;
    }
    let refusal = admit(
        &world,
        &world.stack(&["[exec: [allow: [`cwd script]]]"]),
        "./script",
    )
    .unwrap_err();
    let refusal = world.shown(refusal);
    assert!(
        refusal.contains("the interpreter of @/ws/script") && refusal.contains("`name env"),
        "{refusal}"
    );
    assert!(
        admit(
            &world,
            &world.stack(&["[exec: [allow: [`cwd script, `name env]]]"]),
            "./script"
        )
        .is_ok()
    );
}

#[cfg(target_os = "linux")]
#[test]
fn roots_script_brings_its_interpreter_unless_that_is_excluded() {
    use std::path::Path;

    let world = World::new();
    let is_shell_script = |path: &std::path::PathBuf| {
        let owned = path
            .symlink_metadata()
            .is_ok_and(|found| found.is_file() && found.uid() == 0 && found.len() < 9999);
        owned && std::fs::read(path).is_ok_and(|text| text.starts_with(b"#!/bin/sh\n"))
    };
    let mut programs = Path::new("/usr/bin")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let script = programs
        .find(is_shell_script)
        .unwrap()
        .display()
        .to_string();
    let shell = Path::new("/bin/sh").canonicalize().unwrap();

    let stack = world.stack(&[&format!("[exec: [allow: [`absolute {script}]]]")]);
    assert!(admit(&world, &stack, &script).is_ok() && stack.projection().permits(Run, &shell));
    assert!(admit(&world, &stack, "sh").is_err());

    let stack = world.stack(&[&format!(
        "[exec: [allow: [`absolute {script}], deny: [`name sh]]]"
    )]);
    assert!(admit(&world, &stack, &script).is_err() && !stack.projection().permits(Run, &shell));
}

#[test]
fn a_launch_keeps_the_links_that_its_program_is_spelled_through() {
    let world = World::new();
    world.program("ws/real", "");
    world.link("bin/tool", "../ws/real");
    let admitted = admit(&world, &world.stack(&["[fs: [read: [`cwd .]]]"]), "tool").unwrap();
    assert!(
        admitted
            .projection()
            .links()
            .iter()
            .any(|link| link.path == world.at("bin/tool"))
    );
}

#[test]
fn a_bundled_tool_is_allowed_by_name_and_runs_as_the_binary() {
    let world = World::new();
    world.program("out/firn", "");
    let binary = world.at("out/firn");
    let stack =
        world.stack(&["[fs: [read: []], exec: [allow: [`name cat, `name rm], deny: [`name rm]]]"]);
    let cat = stack.admit_bundled("cat", &binary).unwrap();
    assert!(cat.name() == "cat" && cat.path() == binary);
    assert!(
        cat.projection().permits(Run, &binary)
            && !cat.projection().permits(Read, &world.at("out/secret"))
    );
    assert!(!stack.projection().permits(Run, &binary));
    assert!(
        stack
            .admit_bundled("rm", &binary)
            .unwrap_err()
            .to_string()
            .contains("deny: [`name rm]")
    );
    assert!(
        stack
            .admit_bundled("ls", &binary)
            .unwrap_err()
            .to_string()
            .contains("add exec: [allow: [`name ls]]")
    );
}
