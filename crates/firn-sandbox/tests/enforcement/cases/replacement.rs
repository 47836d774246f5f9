//! What the host does to an excluded object during a run does not lift the exclusion.

use std::os::unix::fs::symlink;
use std::time::{Duration, Instant};
use std::{fs, io};

use super::GUARDED;
use super::ways::*;
use crate::harness::calls::*;
use crate::harness::{Lab, Probe, eventually, host, rounds, tree};

cases! {
    everywhere: [
        a_denied_file_is_hidden_again,
        a_readonly_file_shows_its_new_contents,
        a_removed_name_cannot_be_made_again,
        a_replaced_ancestor_is_held,
        a_new_link_takes_the_exclusion_with_it,
        a_looping_writer_never_gets_in,
    ]
    in_each_tier: [the_window_is_short]
    once: [it_is_hidden_again_without_inotify, the_run_ends_if_it_cannot_be_hidden_again]
}

/// Saves as editors do.
fn save(path: &str, contents: &str) {
    fs::write("../out/saving", contents).unwrap();
    fs::rename("../out/saving", path).unwrap();
}

#[track_caller]
fn await_hidden(probe: &mut Probe, path: &str) {
    eventually("it was hidden", || {
        probe.with(path.to_owned(), fs::read).is_err()
    });
}

fn a_denied_file_is_hidden_again(lab: &Lab) {
    let mut probe = lab.start(GUARDED);
    for _ in ["created", "replaced", "replaced again"] {
        save(".env", "dummy");
        await_hidden(&mut probe, ".env");
    }
    lab.refuses_in(
        probe,
        GUARDED,
        &[".env"],
        &[READ, WRITE, RETOUCH, DISPLACE].concat(),
    );
}

fn a_readonly_file_shows_its_new_contents(lab: &Lab) {
    let grant = "write ws, readonly ws/file";
    let mut probe = lab.start(grant);
    save("file", "second");
    assert_eq!(probe.run(|| fs::read("file")).unwrap(), b"second");
    lab.refuses_in(probe, grant, &["file"], &[WRITE, DISPLACE].concat());
}

fn a_removed_name_cannot_be_made_again(lab: &Lab) {
    lab.make("ws/.env");
    let probe = lab.start(GUARDED);
    fs::remove_file(".env").unwrap();
    lab.refuses_in(probe, GUARDED, &[".env"], MAKE);
}

fn a_replaced_ancestor_is_held(lab: &Lab) {
    let grant = "write ws, deny ws/a/b/secret";
    lab.make("ws/a/b/secret, out/a/b/secret");
    let mut probe = lab.start(grant);
    fs::rename("a", "../out/old").unwrap();
    fs::rename("../out/a", "a").unwrap();
    await_hidden(&mut probe, "a/b/secret");
    tree::remove("a".as_ref());
    lab.make("ws/a/b/secret");
    await_hidden(&mut probe, "a/b/secret");
    lab.refuses_in(
        probe,
        grant,
        &["a/b/secret"],
        &[READ, WRITE, DISPLACE].concat(),
    );
}

fn a_new_link_takes_the_exclusion_with_it(lab: &Lab) {
    let grant = "write ws, write home, deny ws/.env, deny ws/.token";
    let mut probe = lab.start(grant);
    symlink("dir/inner", ".env").unwrap();
    assert!(probe.run(|| fs::write(".env", "")).is_err());
    await_hidden(&mut probe, "dir/inner");

    // Into a place that held no exclusion at launch. The run may end instead.
    symlink("../home/token", ".token").unwrap();
    eventually("the absent name was held", || {
        let _ = fs::remove_file("../home/token");
        probe.attempt(|| fs::write("../home/token", "")) != Some(true)
    });
    if !probe.answers() {
        let error = probe.child.wait().unwrap_err().to_string();
        assert!(error.contains("could no longer be held"), "{error}");
    }
}

fn a_looping_writer_never_gets_in(lab: &Lab) {
    let mut probe = lab.start("write ws, readonly ws/file");
    probe.begin((), |()| {
        let mut writes = 0;
        while !fs::exists("stop")? {
            let attempts = [
                open("file", O_WRONLY | O_CREAT).map(drop),
                open("file", O_TRUNC).map(drop),
                fs::hard_link("file", "alias"),
            ];
            writes += attempts.iter().filter(|attempt| attempt.is_ok()).count();
        }
        Ok(writes)
    });
    for _ in 0..rounds(100) {
        save("file", "the host's");
        std::thread::sleep(Duration::from_micros(300));
        assert_eq!(fs::read("file").unwrap(), b"the host's");
    }
    fs::write("stop", "").unwrap();
    assert_eq!(probe.finish::<usize>().unwrap(), 0);
}

/// Prints how long a replaced file stays readable: from just before the host's rename until a
/// reader that never pauses is first refused.
fn the_window_is_short(lab: &Lab) {
    let mut probe = lab.start(GUARDED);
    let mut windows = Vec::new();
    let mut exposures = 0;
    for _ in 0..rounds(100) {
        fs::write("../out/saving", "dummy").unwrap();
        let start = Instant::now();
        fs::rename("../out/saving", ".env").unwrap();
        let reads = probe.run(|| -> io::Result<usize> {
            let start = Instant::now();
            let reads = (0..)
                .take_while(|_| fs::read(".env").is_ok() && start.elapsed().as_secs() < 30)
                .count();
            ensure(fs::read(".env").is_err()).map(|()| reads)
        });
        windows.push(start.elapsed());
        exposures += usize::from(reads.unwrap() > 0);
    }
    if lab.setting.without_namespaces() {
        return assert_eq!(exposures, 0);
    }
    let first = windows[0];
    windows.sort();
    let [median, rare, longest] =
        [50, 99, 100].map(|percent| windows[(windows.len() - 1) * percent / 100]);
    lab.report(&format!(
        "read after {exposures} of {} saves; hidden within: median {median:.2?}, 99% {rare:.2?}, longest {longest:.2?}, at launch {first:.2?}",
        windows.len()
    ));
}

fn it_is_hidden_again_without_inotify(lab: &Lab) {
    host::refuse(&[SYS_inotify_init1], EMFILE);
    a_denied_file_is_hidden_again(lab);
}

fn the_run_ends_if_it_cannot_be_hidden_again(lab: &Lab) {
    let mut probe = lab.start(GUARDED);
    // With no descriptor to spare, the keeper cannot make a mask.
    let none = rustix::process::Rlimit {
        current: Some(8),
        maximum: Some(8),
    };
    let keeper = crate::harness::family::pid(probe.child.id());
    rustix::process::prlimit(Some(keeper), rustix::process::Resource::Nofile, none).unwrap();
    save(".env", "dummy");
    probe.await_silence();
    let error = probe.child.wait().unwrap_err().to_string();
    assert!(
        error.contains("could no longer be held") && error.contains(".env"),
        "{error}"
    );
}
