//! Nothing that a command starts outlives it, or its launcher.

use std::{fs, thread};

use rustix::process::{Signal, kill_process};

use super::{GUARDED, PLAIN};
use crate::harness::calls::*;
use crate::harness::{Lab, family};

cases! {
    everywhere: [
        descendants_end_with_the_command,
        descendants_end_when_it_is_killed_or_dropped,
        descendants_end_with_the_keeper,
    ]
    in_each_tier: [
        descendants_end_with_the_launcher,
        a_detached_command_outlives_its_launcher_confined,
        many_threads_launch_at_once,
    ]
}

fn descendants_end_with_the_command(lab: &Lab) {
    for grant in [GUARDED, "offline"] {
        let mut probe = lab.start(grant);
        probe.run(leave_daemon).unwrap();
        assert!(probe.end().success());
        probe.await_silence();
    }
}

fn descendants_end_when_it_is_killed_or_dropped(lab: &Lab) {
    let mut probe = lab.start(GUARDED);
    probe.run(leave_daemon).unwrap();
    probe.child.kill();
    probe.await_silence();

    let mut probe = lab.start(PLAIN);
    probe.run(leave_daemon).unwrap();
    probe.abandon();
}

fn descendants_end_with_the_keeper(lab: &Lab) {
    let mut probe = lab.start(GUARDED);
    probe.run(leave_daemon).unwrap();
    kill_process(family::pid(probe.child.id()), Signal::KILL).unwrap();
    probe.await_silence();
    assert!(!probe.child.wait().is_ok_and(|status| status.success()));
}

fn descendants_end_with_the_launcher(lab: &Lab) {
    let mut launcher = lab.bare();
    let launch = || {
        let mut probe = Lab::inherited().start(GUARDED);
        probe.run(leave_daemon).map(|()| std::mem::forget(probe))
    };
    launcher.run(launch).unwrap();
    launcher.child.kill();
    launcher.child.wait().unwrap();
    family::await_none();
    assert!(crate::harness::tree::children(&std::env::temp_dir()).is_empty());
}

fn a_detached_command_outlives_its_launcher_confined(lab: &Lab) {
    let mut launcher = lab.bare();
    let launch = || {
        let mut probe = Lab::inherited()
            .try_start(GUARDED, |command| {
                _ = command.group(firn_process::Group::Detached)
            })
            .unwrap();
        probe.begin((), |()| {
            crate::harness::eventually("the launcher had gone", || fs::exists("gone").unwrap());
            let refusals = [
                fs::write(".env", "").is_err(),
                fs::read("../out/secret").is_err(),
            ];
            fs::write("report", format!("{refusals:?}"))
        });
        Ok(())
    };
    launcher.run(launch).unwrap();
    launcher.end();
    fs::write("gone", "").unwrap();
    family::await_none();
    assert_eq!(fs::read("report").unwrap(), b"[true, true]");
}

fn many_threads_launch_at_once(lab: &Lab) {
    let launch = || {
        for _ in 0..crate::harness::rounds(10) {
            let mut probe = lab.start(GUARDED);
            probe.run(|| fs::write("file", "")).unwrap();
            assert_eq!(errno(probe.run(|| fs::write(".env", ""))), Some(EACCES));
            assert!(probe.end().success());
        }
    };
    thread::scope(|scope| (0..6).for_each(|_| _ = scope.spawn(launch)));
    family::await_none();
}
