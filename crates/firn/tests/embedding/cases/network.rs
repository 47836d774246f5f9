//! The Managed network, and sealed secrets.

use std::thread;

use firn::{ErrorKind, Profile};

use super::Cases;
use crate::service::{HOST_TOKEN, Service, TOKEN};
use crate::world::{World, fails, printed_by, the, watch};

pub(super) fn all() -> Cases {
    cases![
        reaches_only_the_allowed_hosts,
        goes_offline_denies_a_host_or_opens_a_port,
        seals_a_given_value_and_a_variable,
        keeps_a_sealed_value_out_of_arguments_and_variables,
        keeps_two_policies_secrets_and_refusals_apart,
        says_why_a_value_cannot_be_sealed,
    ]
}

fn reaches_only_the_allowed_hosts(world: &World) {
    let service = Service::start();
    let policy = service
        .builder(world)
        .allow_host(service.host("a.test"))
        .build();
    let policy = policy.unwrap();
    assert_eq!(
        world.printed(&policy, &service.call("a.test", "PLAIN")),
        "hello"
    );
    let refusals = world.refusals(&policy, &service.call("b.test", "PLAIN"));
    let refusal = the(&refusals, &format!("net {}", service.host("b.test")));
    assert_eq!(refusal.layer(), Some("the base reasonable"));
    assert!(
        refusal.message().contains("the network is managed"),
        "{refusal}"
    );
    // One request was allowed, and one was made unconfined.
    assert_eq!(service.heard().len(), 2);
}

fn goes_offline_denies_a_host_or_opens_a_port(world: &World) {
    let service = Service::start();
    let call = service.call("a.test", "PLAIN");
    let offline = service.builder(world).offline().build().unwrap();
    let refusals = world.refusals(&offline, &call);
    let refusal = the(&refusals, &format!("net 127.0.0.1:{}", service.port));
    assert!(refusal.program().unwrap().ends_with("curl"));

    let mut builder = service.builder(world);
    builder
        .allow_host(service.host("a.test"))
        .deny_host("a.test");
    assert!(!world.refusals(&builder.build().unwrap(), &call).is_empty());

    let one_port = service.builder(world).allow_port(service.port).build();
    let direct = format!("{call} --noproxy '*'");
    assert_eq!(world.printed(&one_port.unwrap(), &direct), "hello");
}

fn seals_a_given_value_and_a_variable(world: &World) {
    let service = Service::start();
    let mut builder = service.builder(world);
    let host = service.host("a.test");
    builder.seal("GIVEN", [&host]).sealed_value("GIVEN", TOKEN);
    builder.seal("HOST_TOKEN", [&host]);
    builder.allow_host(&host).allow_host(service.host("b.test"));
    let policy = builder.build().unwrap();
    assert_eq!(policy.warnings(), [""; 0]);
    assert!(std::env::var_os("GIVEN").is_none());

    for (variable, value) in [("GIVEN", TOKEN), ("HOST_TOKEN", HOST_TOKEN)] {
        let stand_in = world.printed(&policy, &format!("printf %s ${variable}"));
        assert!(stand_in.starts_with("ghp_") && stand_in != value);
        let mut call = world.sh(&policy, &service.call("a.test", variable));
        assert_eq!(printed_by(&mut call), "hello");
        assert_eq!(printed_by(call.env_clear()), "hello");
        world.printed(&policy, &service.call("b.test", variable));
        assert_eq!(service.heard(), [value, value, &stand_in]);
    }
}

fn keeps_a_sealed_value_out_of_arguments_and_variables(world: &World) {
    // A profile seals it, and the given value takes the place of the host's own.
    let seal = "return [secrets: [`sealed [name: HOST_TOKEN, hosts: [a.test]]]]";
    let mut builder = world.builder();
    builder.extend(Profile::text("seal", seal)).record();
    let policy = builder.sealed_value("HOST_TOKEN", TOKEN).build().unwrap();
    let mut command = world.sh(&policy, "[ $1 = $HOST_TOKEN -a $URL = x/$1 ] && env");
    command.args(["sh", TOKEN]).env("URL", format!("x/{TOKEN}"));
    let seen = printed_by(command.env("HOST_TOKEN", TOKEN));
    let shown = format!("{seen} {builder:?} {policy:?} {command:?}");
    assert!(!shown.contains("dummy"), "{shown}");
    let mut search = std::process::Command::new("grep");
    let stored = search.args(["-rq", TOKEN]).arg(world.path("home")).status();
    assert_eq!(stored.unwrap().code(), Some(1));

    let swapped = policy.command("env").env(TOKEN, "HOST_TOKEN").output();
    assert!(!format!("{swapped:?}").contains(TOKEN));
    fails(swapped, ErrorKind::Secret, &["name", "sealed value"]);

    let other = command.env("HOST_TOKEN", "another").output();
    fails(other, ErrorKind::Secret, &["HOST_TOKEN", "sealed_value"]);
}

fn keeps_two_policies_secrets_and_refusals_apart(world: &World) {
    let service = Service::start();
    let sides = [
        ("a.test", "b.test", TOKEN),
        ("b.test", "a.test", HOST_TOKEN),
    ];
    thread::scope(|scope| {
        for (own, other, token) in sides {
            let (mut builder, host) = (service.builder(world), service.host(own));
            builder
                .allow_host(&host)
                .seal("T", [&host])
                .sealed_value("T", token);
            let calls = [own, other].map(|it| service.call(it, "T"));
            let refused = format!("net {}", service.host(other));
            scope.spawn(move || {
                let policy = builder.build().unwrap();
                for _ in 0..3 {
                    let (output, mut refusals) = watch(&mut world.sh(&policy, &calls.join(";")));
                    assert_eq!(output.stdout, b"hello");
                    refusals.retain(|it| it.request().starts_with("net"));
                    assert_eq!(refusals, [the(&refusals, &refused)]);
                }
            });
        }
    });
    let mut heard = service.heard();
    heard.sort();
    assert_eq!(heard, [[TOKEN; 3], [HOST_TOKEN; 3]].concat());
}

fn says_why_a_value_cannot_be_sealed(world: &World) {
    let mut builder = world.builder();
    builder.seal("HOST_TOKN", ["a.test"]);
    fails(
        builder.build(),
        ErrorKind::Secret,
        &["not set", "HOST_TOKEN", "sealed_value"],
    );
    builder.sealed_value("HOST_TOKN", format!("{TOKEN}\n"));
    fails(builder.build(), ErrorKind::Secret, &["line break"]);
    let unsealed = world.builder().sealed_value("PLAIN", TOKEN).build();
    fails(unsealed, ErrorKind::Secret, &["PLAIN", "does not seal"]);
}
