//! A second thread gains nothing by changing what a call depends on.

use std::fs;
use std::io::{self, Read};
use std::os::fd::AsRawFd;
use std::sync::atomic::{AtomicU8, AtomicU64, Ordering::Relaxed};

use super::{DENYING, PROTECTING};
use crate::harness::calls::*;
use crate::harness::{Lab, rounds};

cases! {
    in_each_tier: [
        rewriting_the_path_reaches_no_match,
        rewriting_the_flags_reaches_no_match,
        swapping_a_link_reaches_no_match,
        a_name_made_during_a_move_is_not_planted,
        moving_directories_during_a_walk_reaches_no_match,
    ]
}

fn is_secret(opened: io::Result<fs::File>) -> bool {
    let mut text = String::new();
    opened.is_ok_and(|mut file| file.read_to_string(&mut text).is_ok() && text.ends_with(".pem"))
}

/// With a pattern that only protects, the supervisor hands `wt` back to the kernel where it can.
fn rewriting_the_path_reaches_no_match(lab: &Lab) {
    lab.make("ws/k.pem, ws/k.txt, wt/k.txt");
    let rounds = rounds(5000);
    let attack = |rounds| {
        let path = b"../ws/k.txt\0".map(AtomicU8::new);
        let spell = || {
            for spelling in [
                b"../ws/k.txt",
                b"../ws/k.pem",
                b"../wt/k.txt",
                b"../ws/k.pem",
                b"../zz/k.txt",
                b"../ws/k.pem",
            ] {
                path.iter()
                    .zip(spelling)
                    .for_each(|(byte, new)| byte.store(*new, Relaxed));
            }
        };
        let open = |flags| owned(sys!(SYS_openat, AT_FDCWD, path.as_ptr(), flags));
        let leaks = AtomicU64::new(0);
        let opened = race(rounds, spell, |_| {
            drop(open(O_WRONLY | O_TRUNC));
            drop(sys!(SYS_fchmodat, AT_FDCWD, path.as_ptr(), 0o600));
            let file = open(O_RDONLY);
            let is_open = file.is_ok();
            leaks.fetch_add(is_secret(file).into(), Relaxed);
            is_open
        });
        Ok((opened, leaks.into_inner()))
    };
    for (grant, may_read) in [(DENYING, false), (PROTECTING, true)] {
        let before = lab.snapshot();
        let mut probe = lab.start(&format!("{grant}, write wt"));
        let (opened, leaks) = probe.with(rounds, attack).unwrap();
        let changes = before.differences(&lab.snapshot());
        assert!(!changes.iter().any(|it| it.contains(".pem")), "{changes:?}");
        assert!(may_read || leaks == 0, "the match was read {leaks} times");
        assert!(
            rounds < 5000 || (0 < opened && opened < rounds),
            "the path never changed"
        );
        lab.report(&format!(
            "{rounds} rounds under `{grant}`, {opened} let through, the match kept"
        ));
    }
}

/// `openat2` has its flags in memory, and the harmless ones are those that could be handed back.
fn rewriting_the_flags_reaches_no_match(lab: &Lab) {
    lab.make("ws/key.pem");
    let attack = |rounds| {
        let how = [0, 0, 0].map(AtomicU64::new);
        let rewrite = || {
            for flags in [O_PATH, O_RDONLY, O_RDONLY | O_DIRECTORY, O_RDWR | O_TRUNC] {
                how[0].store(flags as u64, Relaxed);
            }
        };
        let open = || {
            owned(sys!(
                SYS_openat2,
                AT_FDCWD,
                c"key.pem".as_ptr(),
                how.as_ptr(),
                size_of_val(&how)
            ))
        };
        let before = is_secret(open());
        Ok(u64::from(before) + race(rounds, rewrite, |_| is_secret(open())))
    };
    assert_eq!(lab.start(DENYING).with(rounds(5000), attack).unwrap(), 0);
    assert!(lab.start(PROTECTING).with(rounds(5000), attack).unwrap() > 0);
    assert_eq!(fs::read("key.pem").unwrap(), b"ws/key.pem");
}

fn swapping_a_link_reaches_no_match(lab: &Lab) {
    lab.make("ws/key.pem, ws/other -> key.pem");
    let attack = |rounds| {
        let before = is_secret(open("other", O_RDONLY));
        let swap = || drop(rename("file", "other", RENAME_EXCHANGE));
        Ok(u64::from(before) + race(rounds, swap, |_| is_secret(open("file", O_RDONLY))))
    };
    assert_eq!(lab.bare().with(0, attack).unwrap(), 1);
    assert_eq!(lab.start(DENYING).with(rounds(1000), attack).unwrap(), 0);
}

/// A name that got into `live` could not be removed, so it would be there at the end.
fn a_name_made_during_a_move_is_not_planted(lab: &Lab) {
    let attack = |rounds| {
        let directory = open("empty", O_PATH)?;
        let (inside, hook) = (directory.as_raw_fd(), c"hook".as_ptr());
        let moves = AtomicU64::new(0);
        let shuttle = || {
            moves.fetch_add(fs::rename("empty", "live").is_ok().into(), Relaxed);
            drop(fs::rename("live", "empty"));
        };
        let made = race(rounds, shuttle, |round| {
            let made = match round % 6 {
                0 | 1 => {
                    owned(sys!(SYS_openat, inside, hook, O_WRONLY | O_CREAT, 0o644)).map(|_| 0)
                }
                2 => sys!(SYS_mkdirat, inside, hook, 0o755),
                3 => sys!(SYS_symlinkat, c"file".as_ptr(), inside, hook),
                4 => sys!(SYS_linkat, AT_FDCWD, c"file".as_ptr(), inside, hook, 0),
                _ => fs::write("new", "")
                    .and_then(|()| sys!(SYS_renameat2, AT_FDCWD, c"new".as_ptr(), inside, hook, 0)),
            };
            drop(sys!(
                SYS_unlinkat,
                inside,
                hook,
                if round % 6 == 2 { AT_REMOVEDIR } else { 0 }
            ));
            made.is_ok()
        });
        Ok((made, moves.into_inner()))
    };
    let rounds = rounds(2000);
    let mut probe = lab.start("write ws, readonly:/live/hook ws");
    let (made, moves) = probe.with(rounds, attack).unwrap();
    assert!(fs::symlink_metadata("live/hook").is_err(), "it was planted");
    assert!(
        rounds < 2000 || (made > 0 && moves > 0),
        "{made} names, {moves} moves"
    );
    lab.report(&format!(
        "{rounds} rounds, {made} names made, {moves} moves, none planted"
    ));
}

/// Each move is fine by itself. But a walk that enters `box` outside the patterns, and finds `keys`
/// in it after both moves, has spelled a path that the match never had. The dots slow that walk.
fn moving_directories_during_a_walk_reaches_no_match(lab: &Lab) {
    lab.make("ws/held/keys/key.pem, ws/box/");
    let path = lab.absolute(&format!("ws/box/{}keys/key.pem", "./".repeat(1900)));
    let attack = |(rounds, path): (u64, String)| {
        let moves = [("box", "held/box"), ("held/keys", "held/box/keys")];
        let trips = AtomicU64::new(0);
        let shuttle = || {
            let there = moves.map(|(from, to)| fs::rename(from, to));
            let back = [moves[1], moves[0]].map(|(to, from)| fs::rename(from, to));
            trips.fetch_add(there.iter().chain(&back).all(Result::is_ok).into(), Relaxed);
        };
        let leaks = race(rounds, shuttle, |_| is_secret(open(&path, O_RDONLY)));
        Ok((leaks, trips.into_inner()))
    };
    let rounds = rounds(3000);
    let mut probe = lab.start("write ws, deny:*.pem ws/held");
    let (leaks, trips) = probe.with((rounds, path), attack).unwrap();
    assert_eq!(leaks, 0, "in {trips} trips");
    assert!(trips > 0 || rounds < 3000, "nothing moved");
}
