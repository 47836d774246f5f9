//! A keeper holds nothing of its caller's memory, and starts in whatever program that is.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::{env, io, process, thread};

use super::GUARDED;
use crate::harness::calls::*;
use crate::harness::{Lab, Probe};

cases! {
    in_each_way: [no_secret_of_the_caller_is_in_the_keeper]
    in_each_tier: [
        a_deleted_host_still_launches,
        a_host_started_through_the_loader_still_launches,
        a_host_that_may_not_be_run_again_is_told_so,
        a_library_planted_on_the_hosts_search_path_is_not_loaded,
        paths_that_are_not_unicode_reach_the_keeper,
    ]
    once: [a_host_that_could_gain_privilege_is_not_made_a_keeper]
}

const WITHHELD: &str = "DUMMY_TOKEN";

fn holds(process: u32, text: &str) -> bool {
    let file = |name| format!("/proc/{process}/{name}");
    let memory = File::open(file("mem")).unwrap();
    let maps = fs::read_to_string(file("maps")).unwrap();
    let writable = maps.lines().filter(|line| line.contains(" rw"));
    let regions = writable.map(|line| {
        let mut bounds = line.split(['-', ' ']).map(|at| u64::from_str_radix(at, 16));
        let [start, end] = [(); 2].map(|()| bounds.next().unwrap().unwrap());
        let mut region = vec![0; (end - start) as usize];
        // A thread's stack may have gone meanwhile.
        let _ = memory.read_exact_at(&mut region, start);
        region
    });
    let mut regions = regions.chain([fs::read(file("environ")).unwrap()]);
    regions.any(|region| String::from_utf8_lossy(&region).contains(text))
}

/// The keeper, and the sweeper if there is one.
fn helpers(keeper: u32, launcher: u32) -> Vec<u32> {
    let parent = |process: &u32| {
        let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap();
        let id = status.lines().find_map(|line| line.strip_prefix("PPid:\t"));
        Some(id.unwrap().parse().unwrap()).filter(|parent| *parent != launcher)
    };
    std::iter::successors(Some(keeper), parent).collect()
}

fn no_secret_of_the_caller_is_in_the_keeper(lab: &Lab) {
    let [variable, read] = [(); 2].map(|()| format!("dummy-{:032x}", fastrand::u128(..)));
    let mut launcher = lab
        .try_start("", |command| _ = command.env(WITHHELD, &variable))
        .unwrap();
    let launch = |read: String| {
        std::hint::black_box(read.leak());
        let in_thread = thread::spawn(|| {
            let lab = Lab::inherited();
            let probe = lab.try_start(GUARDED, |command| _ = command.env_remove(WITHHELD));
            let keeper = probe.as_ref().unwrap().child.id();
            std::mem::forget((probe, lab));
            keeper
        });
        Ok(in_thread.join().unwrap())
    };
    let keeper = launcher.with(read.clone(), launch).unwrap();

    let caller = launcher.child.id();
    assert!(holds(caller, &variable) && holds(caller, &read));
    let helpers = helpers(keeper, caller);
    assert_eq!(helpers.len(), if lab.setting.in_envelope() { 1 } else { 2 });
    for helper in helpers {
        assert!(holds(helper, &lab.absolute("ws")), "the scan is blind");
        assert!(!holds(helper, &variable) && !holds(helper, &read));
        let name = fs::read_to_string(format!("/proc/{helper}/comm")).unwrap();
        assert_eq!(name, "firn-keeper\n");
    }
}

fn launch_and_be_held() -> io::Result<()> {
    let mut probe = Lab::inherited().start(GUARDED);
    probe.run(|| fs::write("file", ""))?;
    assert_eq!(errno(probe.run(|| fs::write(".env", ""))), Some(EACCES));
    assert!(probe.end().success());
    Ok(())
}

/// An unconfined probe that runs from a file of its own.
fn copy_of_probe(lab: &Lab) -> (Probe, PathBuf) {
    let copy = lab.tree.join("bin/host");
    fs::copy(&lab.program, &copy).unwrap();
    let mut probe = Lab::spawn(lab.command(&lab.stack(""), &copy), |_| {}).unwrap();
    assert!(probe.answers());
    (probe, copy)
}

fn a_deleted_host_still_launches(lab: &Lab) {
    let (mut host, file) = copy_of_probe(lab);
    fs::remove_file(&file).unwrap();
    fs::write(&file, "its successor").unwrap();
    host.run(launch_and_be_held).unwrap();
}

fn a_host_that_may_not_be_run_again_is_told_so(lab: &Lab) {
    let (mut host, file) = copy_of_probe(lab);
    host.run(launch_and_be_held).unwrap();
    chmod(file.to_str().unwrap(), 0o600).unwrap();
    let refusal = host.run(|| {
        let launched = Lab::inherited().try_start(GUARDED, |_| {});
        Ok(launched.err().unwrap().to_string())
    });
    let refusal = refusal.unwrap();
    assert!(
        refusal.contains("Permission denied") && refusal.contains("let this user run the program"),
        "{refusal}"
    );
}

/// A static build has none.
fn loader() -> Option<PathBuf> {
    let maps = fs::read_to_string("/proc/self/maps").unwrap();
    let mut files = maps.lines().filter_map(|line| line.split(' ').next_back());
    files.find(|file| file.contains("/ld-")).map(PathBuf::from)
}

fn a_host_started_through_the_loader_still_launches(lab: &Lab) {
    let Some(loader) = loader() else { return };
    let mut command = lab.command(&lab.stack(""), &loader);
    command.arg(&lab.program);
    let mut host = Lab::spawn(command, |_| {}).unwrap();
    assert_eq!(host.run(env::current_exe).unwrap(), loader);
    host.run(launch_and_be_held).unwrap();
}

fn a_library_planted_on_the_hosts_search_path_is_not_loaded(lab: &Lab) {
    let plant = |directory: &Path| fs::write(directory.join("libc.so.6"), "planted");
    let searched = lab.tree.join("ws/empty");
    let mut host = lab.bare();
    plant(&searched).unwrap();
    let launch = |searched: PathBuf| {
        // SAFETY: the probe has one thread.
        unsafe { env::set_var("LD_LIBRARY_PATH", searched) };
        let mut plain = process::Command::new(Lab::inherited().program);
        let started = plain.arg("--list").output()?.status.success();
        assert_eq!(started, loader().is_none(), "the plant has no effect");
        launch_and_be_held()
    };
    host.with(searched, launch).unwrap();
}

fn paths_that_are_not_unicode_reach_the_keeper(lab: &Lab) {
    let odd = lab.tree.join("ws").join(OsStr::from_bytes(b"caf\xe9"));
    fs::create_dir(&odd).unwrap();
    let stack = lab.stack(GUARDED);
    std::os::unix::fs::symlink(odd.join("secret"), ".env").unwrap();
    let mut probe = lab
        .try_launch(&stack, |command| _ = command.current_dir(&odd))
        .unwrap();
    probe.run(|| fs::write("other", "")).unwrap();
    assert_eq!(errno(probe.run(|| fs::write("secret", ""))), Some(EACCES));
    assert!(odd.join("other").exists());
}

fn a_host_that_could_gain_privilege_is_not_made_a_keeper(lab: &Lab) {
    let reaches_main = || {
        let mut host = process::Command::new(&lab.program);
        let output = host.arg("--list").env("FIRN_KEEPER_ROLE", "sweeper");
        !output.output().unwrap().stdout.is_empty()
    };
    assert_eq!(reaches_main(), !rustix::thread::no_new_privs().unwrap());
    rustix::thread::set_no_new_privs(true).unwrap();
    assert!(!reaches_main());
}
