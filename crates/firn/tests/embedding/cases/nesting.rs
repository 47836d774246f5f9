//! A host that is itself confined. The outer firn is another host.

use std::fs;

use firn::ErrorKind;

use super::Cases;
use crate::runner::AS_HOST;
use crate::service::{Service, TOKEN};
use crate::world::{World, fails, printed_by};

pub(super) fn all() -> Cases {
    cases![gets_only_what_both_permit, seals_its_own_value]
}

/// Those that the cases above run inside a sandbox.
pub(crate) fn inner_parts() -> Cases {
    cases![narrow_inside, seal_inside]
}

fn inner(world: &World, policy: &firn::Policy, part: &str) -> firn::Command {
    let mut command = policy.command("host");
    command.args([AS_HOST, &format!("nesting::{part}"), &world.tier]);
    command
}

fn gets_only_what_both_permit(world: &World) {
    fs::write("private", "").unwrap();
    let policy = world.builder().record().build().unwrap();
    let output = inner(world, &policy, "narrow_inside").output().unwrap();
    assert!(
        output.status.success(),
        "{}",
        crate::world::text(&output.stderr)
    );
    let changes = output.record.unwrap().changes().unwrap();
    let paths = Vec::from_iter(changes.into_iter().map(|it| it.path));
    assert_eq!(paths, [world.path("project/made")]);
}

fn narrow_inside(world: &World) {
    let mut builder = world.builder();
    let policy = builder.read("../outside").deny("private").build().unwrap();
    let refusals = world.refusals(&policy, "cat private");
    assert!(
        refusals
            .iter()
            .any(|it| it.request().ends_with("project/private"))
    );
    assert_eq!(
        world.printed(&policy, "touch made; cat ../outside/secret; true"),
        ""
    );

    let mut child = world.sh(&policy, "sleep 1000").spawn().unwrap();
    child.kill().unwrap();
    assert!(!child.wait().unwrap().success());

    let words = ["inside a run", "outermost"];
    fails(
        world.builder().record().build(),
        ErrorKind::Unsupported,
        &words,
    );
    let pinned = builder.resolve("a.test", [127, 0, 0, 1]).build();
    fails(pinned, ErrorKind::Unsupported, &words);
}

fn seals_its_own_value(world: &World) {
    let (service, host) = (Service::start(), "a.test");
    let policy = service
        .builder(world)
        .allow_host(service.host(host))
        .build();
    let mut command = inner(world, &policy.unwrap(), "seal_inside");
    command.env("HOST", service.host(host));
    printed_by(command.env("CALL", service.call(host, "T")));
    assert_eq!(service.heard(), [TOKEN]);
}

fn seal_inside(world: &World) {
    let [host, call] = ["HOST", "CALL"].map(|it| std::env::var(it).unwrap());
    let mut builder = world.builder();
    let policy = builder.seal("T", [host]).sealed_value("T", TOKEN).build();
    let seen = world.printed(&policy.unwrap(), &format!("echo $T; {call}"));
    assert!(seen.ends_with("hello") && !seen.contains(TOKEN), "{seen}");
}
