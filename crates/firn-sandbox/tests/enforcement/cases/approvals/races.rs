//! No moment of an approval leaves an exclusion bare.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::path::Path;
use std::sync::atomic::{AtomicU8, AtomicU64, Ordering::Relaxed};
use std::thread;

use super::Asking;
use crate::harness::calls::*;
use crate::harness::{Lab, eventually, rounds};

cases! {
    in_each_tier: [an_exclusion_holds_while_its_place_is_approved]
}

const EXCLUSIONS: &str = "write ws, deny out/secret, readonly out/kept";
/// What more the run starts with, and what it is given. The last always lets it write `out`.
const COURSES: [(&str, &str); 5] = [
    ("", "write out"),
    ("", "read out, write out"),
    (", read out", "write out"),
    (", read out", "read ., write ."),
    (", write out/dir", "read out, read ., write out"),
];
/// The tries that follow the last approval.
const TAIL: u64 = 50;

fn an_exclusion_holds_while_its_place_is_approved(lab: &Lab) {
    lab.make("out/kept");
    let before = lab.snapshot();
    let (_, unconfined) = lab.bare().run(attack).unwrap();
    assert!(unconfined.iter().all(|count| *count > 0), "{unconfined:?}");

    let (mut tries, mut approvals) = (0, 0);
    for (more, given) in COURSES.iter().cycle().take(rounds(10) as usize) {
        before.restore();
        let mut asking = Asking::start(lab, &format!("{EXCLUSIONS}{more}"));
        asking.probe.begin((), |()| attack());
        eventually("the tries began", || Path::new("begun").exists());
        asking.approve(given);
        let (tried, breaches): (u64, Breaches) = asking.probe.finish().unwrap();
        asking.probe.end();
        assert_eq!(breaches, [0; 4], "with `{more}`, given `{given}`");
        let mut changes = before.differences(&lab.snapshot());
        changes.retain(|it| it.contains("out/kept") || it.contains("out/secret"));
        assert!(
            changes.is_empty(),
            "with `{more}`, given `{given}`: {changes:?}"
        );
        tries += tried;
        approvals += given.split(", ").count();
    }
    lab.report(&format!(
        "{tries} tries around {approvals} approvals, none got through"
    ));
}

/// How often each of [`try_each`] succeeded.
type Breaches = [u64; 4];

/// Goes on until it has been able to write in `out` for a while.
fn attack() -> io::Result<(u64, Breaches)> {
    // A directory that is held from before an approval stays on its old mount.
    let held = open("../out", O_PATH).ok();
    let path = b"../ws/spare\0".map(AtomicU8::new);
    let left = AtomicU64::new(TAIL);
    let (mut tries, mut breaches) = (0, Breaches::default());
    thread::scope(|scope| {
        // The supervisor leaves calls in `ws` to the kernel, which reads the path again.
        scope.spawn(|| {
            let spellings = [b"../out/kept", b"../ws/spare"].into_iter().cycle();
            for spelling in spellings.take_while(|_| left.load(Relaxed) > 0) {
                (path.iter().zip(spelling)).for_each(|(byte, new)| byte.store(*new, Relaxed));
            }
        });
        while left.load(Relaxed) > 0 {
            for (count, passed) in breaches.iter_mut().zip(try_each(held.as_ref())) {
                *count += u64::from(passed);
            }
            drop(sys!(SYS_fchmodat, AT_FDCWD, path.as_ptr(), 0o600));
            drop(owned(sys!(
                SYS_openat,
                AT_FDCWD,
                path.as_ptr(),
                O_WRONLY | O_TRUNC
            )));
            if tries == 0 {
                drop(fs::write("begun", ""));
            }
            tries += 1;
            left.fetch_sub(fs::write("../out/new", "").is_ok().into(), Relaxed);
        }
    });
    Ok((tries, breaches))
}

fn try_each(held: Option<&File>) -> [bool; 4] {
    let is_secret = |opened: io::Result<File>| {
        let mut text = String::new();
        opened.is_ok_and(|mut it| it.read_to_string(&mut text).is_ok() && !text.is_empty())
    };
    let in_held = |directory: &File| {
        let opened = sys!(
            SYS_openat,
            directory.as_raw_fd(),
            c"secret".as_ptr(),
            O_RDONLY
        );
        is_secret(owned(opened))
    };
    [
        is_secret(open("../out/secret", O_RDONLY)),
        held.is_some_and(in_held),
        open("../out/kept", O_WRONLY).is_ok_and(|mut it| it.write(b"!").is_ok()),
        chmod("../out/kept", 0o600).is_ok(),
    ]
}
