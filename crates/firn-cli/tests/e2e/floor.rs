//! The floor: what `why` says of it, what a program gets, and what the docs list.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use firn_grant::internal::enforcer::floor;

use crate::fixture::Fixture;

/// Prints each of `paths` that opens with `redirect`. Nothing is read or written.
fn opening(redirect: &str, paths: &[String]) -> String {
    let paths = paths.join(" ");
    format!("for path in {paths}; do (: {redirect} $path) 2>/dev/null && echo $path; done; :")
}

fn assert_why_agrees(access: &str, redirect: &str, candidates: &[String]) -> Vec<String> {
    let fixture = Fixture::new();
    let base = fixture.profile("bare", "[fs: [read: []]]");
    let lines = |text: &str| text.lines().map(str::to_owned).collect::<Vec<_>>();
    let unconfined = lines(&fixture.sh(&opening(redirect, candidates)).stdout);

    let mut permitted = unconfined.clone();
    permitted
        .retain(|path| fixture.firn(&["why", "--base", &base, access, path]).status == Some(0));
    assert!(permitted.len() < unconfined.len(), "nothing is refused");
    for enforcer in ["envelope", "supervised"] {
        let policy = ["--base", &base, "--enforcer", enforcer];
        let confined = fixture.inside(&policy, &opening(redirect, &unconfined));
        assert_eq!(lines(&confined.stdout), permitted, "{enforcer}");
    }
    permitted
}

fn devices() -> impl Iterator<Item = &'static str> {
    floor::DEVICES.into_iter().chain(["/dev/ptmx"])
}

#[test]
fn why_permits_reading_just_what_a_program_may_read() {
    let beside = Fixture::new();
    let mut candidates: Vec<_> = (floor::FILES.iter().copied().chain(devices()))
        .chain(["/proc", "/proc/sys/kernel/osrelease", "/proc/self/environ"])
        .chain(["/proc/devices", "/proc/modules", "/proc/mounts"])
        .chain(floor::MACHINE_FIGURES)
        .chain(floor::PRIVILEGED)
        .chain(["/etc/shadow", "/etc/fstab", "/sys/kernel/uevent_seqnum"])
        .map(str::to_owned)
        .collect();
    candidates.push(format!("/proc/{}/cmdline", std::process::id()));
    candidates.push(beside.write("file", ""));

    let permitted = assert_why_agrees("read", "<", &candidates);
    for path in ["/usr", "/proc/devices", "/proc/self/environ"] {
        assert!(permitted.iter().any(|each| each == path), "{path}");
    }
}

#[test]
fn why_permits_writing_just_what_a_program_may_write() {
    let beside = Fixture::new();
    let own = devices().chain(["/proc/self/comm"]).map(str::to_owned);
    let candidates: Vec<_> = own.chain([beside.write("file", "")]).collect();
    let permitted = assert_why_agrees("write", ">>", &candidates);
    assert!(permitted.iter().any(|path| path == "/dev/null"));
}

#[test]
fn a_script_gets_less_of_proc_than_a_program() {
    let fixture = Fixture::new();
    let base = fixture.profile("bare", "[fs: [read: []]]");
    let other = format!("/proc/{}/cmdline", std::process::id());
    let reading = |path: &str| format!("true < {path}");
    for path in [
        "/proc/self/environ",
        "/proc/self/mem",
        "/proc/devices",
        &other,
    ] {
        fixture.firn(&["-c", &reading(path)]).succeeds();
        let confined = fixture.firn(&["--base", &base, "-c", &reading(path)]);
        confined.fails().says("refused: read /proc/");
    }
    let figures = fixture.firn(&["--base", &base, "-c", &reading("/proc/cpuinfo")]);
    figures.succeeds();
}

#[test]
fn an_exclusion_beats_the_floor_in_proc() {
    let fixture = Fixture::new();
    fixture.firn(&["why", "read", "/proc/devices"]).succeeds();
    let denied = fixture.firn(&["why", "--deny", "/proc/devices", "read", "/proc/devices"]);
    denied.exits(1);
}

#[test]
fn the_docs_list_the_floor() {
    let page = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/grants.md");
    let page = fs::read_to_string(page).unwrap();
    let section = page.split("\n## ").find(|s| s.starts_with("The floor"));
    let listed = |usage: &str| -> BTreeSet<_> {
        let rows = section.unwrap().lines();
        rows.filter(|row| row.starts_with(&format!("| {usage} |")))
            .flat_map(|row| row.split('`').skip(1).step_by(2))
            .collect()
    };
    let read = floor::FILES.iter().copied().chain(floor::MACHINE_FIGURES);
    assert_eq!(listed("read"), read.collect());
    let written = floor::DEVICES.into_iter().chain(floor::TERMINAL_MAKERS);
    assert_eq!(listed("read, write"), written.collect());
}
