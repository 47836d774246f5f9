//! Commands of one grant share an envelope, and nothing else.

use std::fs;
use std::net::{TcpListener, TcpStream};

use rustix::process::{Signal, kill_process};

use super::processes::MEDDLE;
use super::ways::*;
use super::{DENYING, GUARDED, PLAIN};
use crate::harness::calls::*;
use crate::harness::{Lab, eventually, family, tree};

cases! {
    when_resident: [
        one_grant_shares_tmp_and_loopback,
        commands_cannot_reach_each_other,
        cancelling_one_ends_only_its_own_tree,
        a_replaced_allowance_is_seen_by_the_next_command,
        a_replaced_exclusion_is_held_from_the_start,
        a_mask_goes_with_the_link_that_led_to_it,
        a_killed_resident_is_built_again,
        residents_end_with_their_owner,
    ]
}

fn one_grant_shares_tmp_and_loopback(lab: &Lab) {
    let grant = "write ws, offline";
    let mut server = lab.start(grant);
    let address = server.run(|| {
        fs::write("/tmp/note", "shared")?;
        Box::leak(Box::new(TcpListener::bind("127.0.0.1:0")?)).local_addr()
    });
    let address = address.unwrap();
    for (grant, shares) in [(grant, true), ("write ws, read out, offline", false)] {
        let mut client = lab.start(grant);
        assert_eq!(client.run(|| fs::read("/tmp/note")).is_ok(), shares);
        assert_eq!(
            client
                .with(address, |address| TcpStream::connect(address).map(drop))
                .is_ok(),
            shares
        );
    }
}

fn commands_cannot_reach_each_other(lab: &Lab) {
    for grant in [PLAIN, DENYING] {
        let (mut one, mut other) = (lab.start(grant), lab.start(grant));
        assert_eq!(one.child.id(), other.child.id());
        let id = one.run(|| Ok(std::process::id().to_string())).unwrap();
        for action in MEDDLE {
            one.with(id.clone(), action.attempt).unwrap();
            assert!(
                other.with(id.clone(), action.attempt).is_err(),
                "under `{grant}`: {}",
                action.text
            );
        }
    }
}

fn cancelling_one_ends_only_its_own_tree(lab: &Lab) {
    let mut lasting = lab.start(GUARDED);
    for _ in 0..3 {
        let mut cancelled = lab.start(GUARDED);
        cancelled.run(leave_daemon).unwrap();
        cancelled.child.kill();
        cancelled.await_silence();
        lasting.run(|| fs::write("file", "")).unwrap();
    }
}

fn a_replaced_allowance_is_seen_by_the_next_command(lab: &Lab) {
    let stack = lab.stack("write ws, read out/dir, read out/secret, read out/later");
    let read = |path: &str| {
        lab.try_launch(&stack, |_| {})
            .unwrap()
            .with(path.to_owned(), fs::read_to_string)
    };
    assert_eq!(read("../out/dir/inner").unwrap(), "out/dir/inner");

    fs::rename("../out/dir", "../home/private").unwrap();
    lab.make("out/dir/new");
    assert!(read("../out/dir/inner").is_err());
    assert_eq!(read("../out/dir/new").unwrap(), "out/dir/new");

    fs::rename("spare", "../out/secret").unwrap();
    assert_eq!(read("../out/secret").unwrap(), "ws/spare");

    lab.make("out/later/file");
    assert_eq!(read("../out/later/file").unwrap(), "out/later/file");

    tree::remove("../out/later".as_ref());
    lab.make("out/later/again");
    assert_eq!(read("../out/later/again").unwrap(), "out/later/again");
}

/// There is no window between commands.
fn a_replaced_exclusion_is_held_from_the_start(lab: &Lab) {
    let stack = lab.stack("write ws, write home, deny ws/.env");
    let start = || lab.try_launch(&stack, |_| {}).unwrap();
    start().end();
    for _ in 0..10 {
        fs::write("../out/saving", "dummy").unwrap();
        fs::rename("../out/saving", ".env").unwrap();
        assert!(start().run(|| fs::read(".env")).is_err());
    }
    fs::remove_file(".env").unwrap();
    lab.make("ws/.env -> ../home/absent");
    lab.refuses_in(
        start(),
        "a link made between commands",
        &["../home/absent"],
        &MAKE[..6],
    );
}

fn a_mask_goes_with_the_link_that_led_to_it(lab: &Lab) {
    let stack = lab.stack("write ws, deny ws/.env");
    let start = || lab.try_launch(&stack, |_| {}).unwrap();
    let mut lasting = start();
    lab.make("ws/.env -> file");
    eventually("the mask", || lasting.run(|| fs::read("file")).is_err());
    fs::remove_file(".env").unwrap();
    start().run(|| fs::read("file")).unwrap();
}

fn a_killed_resident_is_built_again(lab: &Lab) {
    let mut first = lab.start(GUARDED);
    kill_process(family::pid(first.child.id()), Signal::KILL).unwrap();
    first.await_silence();
    lab.refuses(GUARDED, &[".env"], MAKE);
}

fn residents_end_with_their_owner(_: &Lab) {
    let owner = Lab::inherited();
    for place in 0..12 {
        assert!(
            owner
                .start(&format!("write ws, read out/{place}"))
                .end()
                .success()
        );
    }
    drop(owner);
    family::await_none();
}
