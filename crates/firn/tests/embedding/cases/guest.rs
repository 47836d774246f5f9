//! What the crate leaves alone in its host. The runner checks of every case that it prints nothing.

use std::fs;
use std::io::{Read, Write};
use std::thread;
use std::time::Duration;

use firn::{Policy, Stdio};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{OptionalActions, tcgetattr, tcsetattr};

use super::Cases;
use crate::service::{Service, TOKEN};
use crate::world::{World, eventually, text, watch};

pub(super) fn all() -> Cases {
    cases![
        changes_nothing_of_the_process,
        leaks_nothing_over_many_commands,
        leaves_the_hosts_own_children_to_it,
        outlives_the_thread_that_spawned_it,
        serves_many_threads_with_one_policy,
        stays_where_it_was_built,
        holds_no_notice_back_from_a_raw_terminal,
    ]
}

/// One that takes a proxy, a loan, a budget and a record.
fn full_policy(world: &World, service: &Service) -> Policy {
    let (mut builder, host) = (service.builder(world), service.host("a.test"));
    builder
        .allow_host(&host)
        .seal("T", [&host])
        .sealed_value("T", TOKEN);
    builder.timeout(Duration::from_secs(1000)).record();
    builder.build().unwrap()
}

/// Commands that end in every way.
fn exercise(world: &World, service: &Service, policy: &Policy) {
    let script = format!(
        "date >>log; cat ../outside/secret; {}",
        service.call("a.test", "T")
    );
    let (output, refusals) = watch(&mut world.sh(policy, &script));
    assert!(text(&output.stdout) == "hello" && !refusals.is_empty());
    output.record.unwrap().forget().unwrap();
    drop(world.sh(policy, "sleep 1000").spawn().unwrap());
    policy.command("no-such-tool").status().unwrap_err();
    policy
        .command("true")
        .current_dir("absent")
        .status()
        .unwrap_err();
}

fn changes_nothing_of_the_process(world: &World) {
    let service = Service::start();
    let state = || {
        let status = fs::read_to_string("/proc/thread-self/status").unwrap();
        let fields = [
            "Umask",
            "SigBlk",
            "SigIgn",
            "SigCgt",
            "Cap",
            "NoNewPrivs",
            "Seccomp",
            "NSpgid",
            "Cpus_allowed",
        ];
        let lines = status
            .lines()
            .filter(|line| fields.iter().any(|it| line.starts_with(it)));
        (
            lines.collect::<Vec<_>>().join("\n"),
            fs::read_to_string("/proc/self/limits").unwrap(),
            Vec::from_iter(std::env::vars_os()),
            std::env::current_dir().unwrap(),
            rustix::process::child_subreaper().unwrap(),
        )
    };
    let before = state();
    exercise(world, &service, &full_policy(world, &service));
    let elsewhere = world.builder().current_dir("../other").build().unwrap();
    world.printed(&elsewhere, "umask 077");
    assert_eq!(state(), before);
}

fn leaks_nothing_over_many_commands(world: &World) {
    let service = Service::start();
    let count = |directory| fs::read_dir(world.path(directory)).unwrap().count();
    let children = || {
        let tasks = fs::read_dir("/proc/self/task").unwrap().flatten();
        let lists = tasks.flat_map(|it| fs::read_to_string(it.path().join("children")));
        lists.collect::<String>()
    };
    let held = || {
        (
            ["/proc/self/task", "/proc/self/fd", "tmp"].map(count),
            children(),
        )
    };
    let before = held();
    let kept = full_policy(world, &service);
    for _ in 0..10 {
        exercise(world, &service, &kept);
        exercise(world, &service, &full_policy(world, &service));
    }
    eventually(before, held);
    assert!(!world.path("home/.local/state/firn/live").exists());
}

fn leaves_the_hosts_own_children_to_it(world: &World) {
    let mut own = std::process::Command::new("false").spawn().unwrap();
    let status = format!("/proc/{}/status", own.id());
    eventually(true, || {
        fs::read_to_string(&status).unwrap().contains("zombie")
    });
    let service = Service::start();
    exercise(world, &service, &full_policy(world, &service));
    assert_eq!(own.wait().unwrap().code(), Some(1));
}

fn outlives_the_thread_that_spawned_it(world: &World) {
    let service = Service::start();
    let script = format!("read name; touch $name; {}", service.call("a.test", "T"));
    let mut command = world.sh(&full_policy(world, &service), &script);
    let spawn = move || {
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        (
            child.unwrap(),
            fs::canonicalize("/proc/thread-self").unwrap(),
        )
    };
    let (child, spawner) = thread::spawn(spawn).join().unwrap();
    eventually(false, || spawner.exists());
    child.stdin.as_ref().unwrap().write_all(b"late\n").unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!(
        (text(&output.stdout), service.heard()),
        ("hello".into(), vec![TOKEN.into()])
    );
    assert_eq!(output.record.unwrap().changes().unwrap().len(), 1);
}

const _: () = {
    const fn is_shared<T: Send + Sync + 'static>() {}
    is_shared::<(Policy, firn::PolicyBuilder, firn::Command, firn::Child)>();
    is_shared::<(firn::Output, firn::Refusal, firn::Undo, firn::Error)>();
};

fn serves_many_threads_with_one_policy(world: &World) {
    let policy = world.builder().record().build().unwrap();
    thread::scope(|scope| {
        for number in 0..8 {
            let policy = &policy;
            scope.spawn(move || {
                let script = format!("echo {number} | tee {number} ../outside/{number}");
                for _ in 0..4 {
                    let (output, mut refusals) = watch(&mut world.sh(policy, &script));
                    assert_eq!(text(&output.stdout), format!("{number}\n"));
                    refusals.retain(|it| it.request().contains("outside"));
                    let paths = Vec::from_iter(refusals.iter().flat_map(|it| it.path()));
                    assert_eq!(paths, [world.path(format!("outside/{number}"))]);
                    let record = output.record.unwrap();
                    assert_eq!(record.undo().unwrap().restored, 1);
                    record.forget().unwrap();
                }
            });
        }
    });
}

fn stays_where_it_was_built(world: &World) {
    let policy = world.policy();
    std::env::set_current_dir("../outside").unwrap();
    world.printed(&policy, "touch made");
    assert!(world.path("project/made").exists());
}

/// The binary would keep it for later, and a host has no such later.
fn holds_no_notice_back_from_a_raw_terminal(world: &World) {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let screen = pty::openpt(flags).unwrap();
    pty::unlockpt(&screen).unwrap();
    let terminal = pty::ioctl_tiocgptpeer(&screen, flags).unwrap();
    let mut mode = tcgetattr(&terminal).unwrap();
    mode.make_raw();
    tcsetattr(&terminal, OptionalActions::Now, &mode).unwrap();

    let script = "git init -q && git config core.pager evil";
    (world.sh(&world.policy(), script).stderr(terminal).status()).unwrap();
    let mut shown = Vec::new();
    // It ends with an error, once nobody has the terminal open.
    let _ = fs::File::from(screen).read_to_end(&mut shown);
    assert!(text(&shown).contains("firn: "), "{}", text(&shown));
}
