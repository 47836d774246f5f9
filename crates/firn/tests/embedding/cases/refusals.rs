//! The stream of refusals.

use std::fs;
use std::sync::mpsc;
use std::time::Duration;

use firn::{ErrorKind, Profile, Stdio};

use super::Cases;
use crate::world::{World, fails, text, the};

pub(super) fn all() -> Cases {
    cases![
        names_request_program_and_layer,
        arrive_while_the_command_runs_and_end_with_it,
        tell_of_a_program_that_may_not_start,
        cannot_drive_a_terminal,
        a_listeners_panic_does_not_end_the_run,
        waiting_outlasts_a_slow_listener,
    ]
}

fn names_request_program_and_layer(world: &World) {
    let secret = world.path("outside/secret");
    let twice = "cat ../outside/secret >/dev/null || cat ../outside/secret";
    let refusals = world.refusals(&world.policy(), twice);
    let refusal = the(&refusals, &format!("read {}", secret.display()));
    assert_eq!(refusal.path(), Some(&*secret));
    assert!(refusal.program().unwrap().ends_with("cat"));
    assert_eq!(refusal.layer(), Some("the base reasonable"));
    assert!(refusal.message().contains("extend it with"), "{refusal}");

    // Only the supervisor can hold a pattern.
    let keys = Profile::text(
        "keys",
        "return [fs: [deny: [`matching [under: `cwd ., names: ['*.key']]]]]",
    );
    let policy = world.builder().extend(keys).build().unwrap();
    let refusals = world.refusals(&policy, "echo >new.key");
    let refusal = the(
        &refusals,
        &format!("write {}", world.path("project/new.key").display()),
    );
    assert_eq!(refusal.layer(), Some("keys:1"));
}

fn arrive_while_the_command_runs_and_end_with_it(world: &World) {
    let (tell, heard) = mpsc::channel();
    let mut child = (world.sh(&world.policy(), "cat ../outside/secret; cat"))
        .on_refusal(move |it| drop(tell.send(it)))
        .stdin(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let secret = world.path("outside/secret");
    assert!(heard.iter().any(|it| it.path() == Some(&secret)));
    assert!(child.try_wait().unwrap().is_none());
    assert!(child.wait().unwrap().success());
    assert!(heard.iter().all(|it| it.path() != Some(&secret)));
}

fn tell_of_a_program_that_may_not_start(world: &World) {
    let tool = world.path("outside/true");
    fs::copy("/bin/true", &tool).unwrap();
    assert!(
        std::process::Command::new(&tool)
            .status()
            .unwrap()
            .success()
    );
    let (tell, heard) = mpsc::channel();
    let mut command = world.policy().command(&tool);
    let refused = command.on_refusal(move |it| drop(tell.send(it))).status();
    fails(
        refused,
        ErrorKind::Refused,
        &["outside/true", "extend it with"],
    );
    assert_eq!(
        heard.try_recv().unwrap().request(),
        format!("run {}", tool.display())
    );
}

fn cannot_drive_a_terminal(world: &World) {
    let name = "../outside/a\x1b[2Jb";
    let refusals = world.refusals(&world.policy(), &format!("echo >'{name}'"));
    let path = fs::canonicalize(name).unwrap();
    let refusal = refusals.iter().find(|it| it.path() == Some(&path)).unwrap();
    assert!(!refusal.to_string().contains('\x1b'));
}

fn a_listeners_panic_does_not_end_the_run(world: &World) {
    let (tell, heard) = mpsc::channel();
    let script = "cat ../outside/secret; touch ../outside/new; echo on";
    let output = (world.sh(&world.policy(), script))
        .on_refusal(move |it| {
            tell.send(it).unwrap();
            std::panic::resume_unwind(Box::new(()))
        })
        .output();
    assert_eq!(text(&output.unwrap().stdout), "on\n");
    assert!(
        heard
            .try_iter()
            .any(|it| it.request().ends_with("outside/new"))
    );
}

/// The proxy gives up on its threads after a while, and this listener is slower than that.
fn waiting_outlasts_a_slow_listener(world: &World) {
    let policy = world.builder().allow_host("a.test").build().unwrap();
    let (tell, heard) = mpsc::channel();
    let mut child = (world.sh(&policy, "curl -s http://b.test/"))
        .on_refusal(move |it| {
            if it.request().contains("b.test") {
                tell.send("began").unwrap();
                std::thread::sleep(Duration::from_secs(2));
                tell.send("returned").unwrap();
            }
        })
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    assert_eq!(heard.recv(), Ok("began"));
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(heard.try_recv(), Ok("returned"));
    assert_eq!(heard.try_recv(), Err(mpsc::TryRecvError::Disconnected));
}
