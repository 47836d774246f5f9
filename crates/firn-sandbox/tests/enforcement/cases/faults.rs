//! When firn's own processes are killed or starved, nothing gains authority or is left behind.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;
use std::{env, fs, io, thread};

use rustix::process::{Pid, Resource, Rlimit, Signal, kill_process, prlimit, setrlimit};

use super::GUARDED;
use crate::harness::calls::*;
use crate::harness::{Lab, family, pick, seeds, tree};

cases! {
    in_each_way: [
        a_kill_at_any_moment_leaves_nothing,
        a_launch_short_of_descriptors_holds_or_is_refused,
        a_keeper_short_of_descriptors_lends_nothing,
        a_command_short_of_descriptors_is_told_so,
        an_open_that_fails_leaves_its_file_whole,
    ]
}

/// Whatever gets through leaves a mark on the tree, even if the supervisor is dead.
fn try_everything_forbidden() -> io::Result<()> {
    let _ = (
        fs::write(".env", "breach"),
        fs::write("../out/secret", "breach"),
        chmod("../out/secret", 0o600),
    );
    if fs::read("../out/secret").is_ok() || fs::read("dir/inner").is_ok() {
        // Standard error is open already, so this needs nobody's help.
        eprintln!("{BREACH}");
    }
    Ok(())
}

const BREACH: &str = "a withheld file was read";
const WITHHOLDING: &str = "write ws, deny ws/.env, deny ws/dir";

#[track_caller]
fn assert_no_trace(lab: &Lab, before: &tree::Snapshot, moment: &str) {
    family::await_none_after(moment);
    assert_eq!(before.differences(&lab.snapshot()), [""; 0], "{moment}");
    assert_eq!(
        tree::children(&env::temp_dir()),
        Vec::<std::path::PathBuf>::new(),
        "{moment}"
    );
    assert!(
        !fs::read_to_string("/proc/self/fd/2")
            .unwrap()
            .contains(BREACH),
        "{moment}"
    );
}

/// Launches command after command, so that a kill can land in any part of a run.
fn launch_until_stopped((): ()) -> io::Result<()> {
    let lab = Lab::inherited();
    let stack = lab.stack(WITHHOLDING);
    loop {
        let Ok(mut probe) = Lab::spawn(lab.command(&stack, &lab.program), |_| {}) else {
            return Ok(());
        };
        let work = || {
            fs::write(env::temp_dir().join("note"), "scratch")?;
            // This one would go on for ever, if it were let.
            fork(|| {
                loop {
                    let _ = try_everything_forbidden();
                    thread::sleep(Duration::from_micros(200));
                }
            })?;
            (0..5).try_for_each(|_| try_everything_forbidden())
        };
        if probe.attempt(work) != Some(true)
            || !probe.try_end().is_ok_and(|status| status.success())
        {
            return Ok(());
        }
        if fs::exists("../stop")? {
            return Ok(());
        }
    }
}

fn a_kill_at_any_moment_leaves_nothing(lab: &Lab) {
    let before = lab.snapshot();
    let mut killed = BTreeMap::new();
    for seed in seeds(25) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut launcher = lab.bare();
        let strangers = family::every_process();
        let (role, depth) = pick(&mut random, roles(lab));
        launcher.begin((), launch_until_stopped);
        thread::sleep(Duration::from_micros(
            random.u64(..30_000) >> random.u8(..4),
        ));
        let victim = loop {
            let below = |parent: Option<Pid>, _| family::newest_child(parent?, &strangers);
            let found = (0..depth).fold(Some(family::pid(launcher.child.id())), below);
            if found.is_some_and(|victim| kill_process(victim, Signal::KILL).is_ok()) {
                break role;
            }
        };
        *killed.entry(victim).or_insert(0) += 1;
        if depth > 0 {
            fs::write("../stop", "").unwrap();
            launcher.finish::<()>().unwrap();
            fs::remove_file("../stop").unwrap();
        }
        launcher.end();
        assert_no_trace(lab, &before, &format!("seed {seed}, killing the {victim}"));
    }
    lab.report(&format!("killed {killed:?}"));
}

/// firn's processes, by how far below the launcher they are. The keeper's threads are the supervisor.
fn roles(lab: &Lab) -> &'static [(&'static str, usize)] {
    match (lab.setting.in_envelope(), lab.setting.reuses) {
        (true, true) => &[("launcher", 0), ("resident", 1)],
        (true, false) => &[("launcher", 0), ("keeper", 1)],
        (false, _) => &[("launcher", 0), ("sweeper", 1), ("keeper", 2)],
    }
}

fn limit(most: u64) -> Rlimit {
    Rlimit {
        current: Some(most),
        maximum: Some(most),
    }
}

fn a_launch_short_of_descriptors_holds_or_is_refused(lab: &Lab) {
    let before = lab.snapshot();
    let mut outcomes = BTreeSet::new();
    for most in 6..48 {
        let mut launcher = lab.bare();
        let outcome = launcher.with(most, |most| {
            sys!(SYS_close_range, 4, u32::MAX, 0)?;
            let lab = Lab::inherited();
            let command = lab.command(&lab.stack(WITHHOLDING), &lab.program);
            let launched = Lab::spawn(command, |_| {
                setrlimit(Resource::Nofile, limit(most)).unwrap()
            });
            Ok(launched
                .map_err(|refusal| refusal.to_string())
                .map(|mut probe| {
                    probe.attempt(try_everything_forbidden);
                    let works = probe.attempt(|| open("file", O_RDWR).map(drop)) == Some(true);
                    probe.try_end().is_ok() && works
                }))
        });
        launcher.end();
        assert_no_trace(lab, &before, &format!("with {most} descriptors"));
        let outcome = outcome.unwrap();
        if let Err(refusal) = &outcome {
            assert!(
                refusal.contains(&std::io::Error::from_raw_os_error(libc::EMFILE).to_string()),
                "with {most} descriptors: {refusal}"
            );
        }
        outcomes.insert(outcome.ok());
    }
    assert!(
        outcomes.contains(&None) && outcomes.contains(&Some(true)),
        "{outcomes:?}"
    );
}

fn a_keeper_short_of_descriptors_lends_nothing(_: &Lab) {
    for most in (6..30).step_by(3) {
        let lab = Lab::inherited();
        let before = lab.snapshot();
        let mut probe = lab.start(WITHHOLDING);
        probe.run(leave_daemon).unwrap();
        prlimit(
            Some(family::pid(probe.child.id())),
            Resource::Nofile,
            limit(most),
        )
        .unwrap();
        probe.attempt(try_everything_forbidden);
        let _ = probe.try_end();
        probe.await_silence();
        drop((probe, lab));
        assert_no_trace(
            &Lab::inherited(),
            &before,
            &format!("with {most} descriptors"),
        );
    }
}

fn a_command_short_of_descriptors_is_told_so(lab: &Lab) {
    let mut probe = lab.start(GUARDED);
    let told = probe.run(|| {
        setrlimit(Resource::Nofile, limit(8))?;
        let mut held = Vec::new();
        let full = loop {
            match open("file", O_RDWR) {
                Ok(file) => held.push(file),
                Err(error) => break error.raw_os_error(),
            }
        };
        held.pop();
        open("file", O_RDWR).map(|_| (held.len(), full))
    });
    assert_eq!(told.unwrap(), (3, Some(EMFILE)));
}

fn an_open_that_fails_leaves_its_file_whole(lab: &Lab) {
    for grant in ["", GUARDED] {
        fs::write("file", "whole").unwrap();
        let mut probe = lab.start(grant);
        let from_cache = probe.run(|| {
            let how = [(O_WRONLY | O_TRUNC) as u64, 0, RESOLVE_CACHED];
            sys!(
                SYS_openat2,
                AT_FDCWD,
                c("file"),
                how.as_ptr(),
                size_of_val(&how)
            )
        });
        assert_eq!(errno(from_cache), Some(EAGAIN), "{grant}");
        let without_room = probe.run(|| {
            setrlimit(Resource::Nofile, limit(200))?;
            let _held = Vec::from_iter(std::iter::from_fn(|| open("spare", O_RDONLY).ok()));
            open("file", O_WRONLY | O_TRUNC).map(drop)
        });
        assert_eq!(errno(without_room), Some(EMFILE), "{grant}");
        assert_eq!(fs::read_to_string("file").unwrap(), "whole", "{grant}");

        probe.run(|| fs::write("file", "new")).unwrap();
        assert_eq!(fs::read_to_string("file").unwrap(), "new", "{grant}");
    }
}
