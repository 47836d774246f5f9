//! Without namespaces, a read that is handed back to the kernel reaches no more than one that is not.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::sync::atomic::{AtomicU8, AtomicU64, Ordering::Relaxed};

use crate::harness::calls::*;
use crate::harness::{Lab, Probe, eventually, rounds};

cases! {
    without_namespaces: [
        rewriting_the_path_reads_nothing_withheld,
        rewriting_the_path_opens_no_terminal_of_the_hosts,
        a_denied_file_that_is_moved_into_a_clear_tree_is_followed,
        an_exclusion_that_is_led_into_a_clear_tree_holds,
        a_clear_tree_that_is_moved_away_is_closed,
        a_directory_with_a_rule_for_running_is_closed_when_it_is_moved_away,
    ]
    everywhere: [
        a_place_that_is_made_again_can_be_read,
        a_master_opens_its_own_other_end,
        links_in_a_clear_tree_lead_where_they_should,
    ]
}

/// Only `lib` is clear of exclusions, so only its reads are handed back.
const GRANT: &str = "write ws, deny ws/.env, read lib";

/// Opens a path that another thread keeps changing between two spellings. Returns how often it got
/// what it wanted, and how often the other.
fn race_between((rounds, clear, wanted): (u64, String, String)) -> io::Result<(u64, u64)> {
    let padded = clear.bytes().chain(wanted.bytes().map(|_| 0));
    let path = Vec::from_iter(padded.map(AtomicU8::new));
    // Only the ends are rewritten, so that either spelling is whole for much of the time.
    let pairs = clear.bytes().zip(wanted.bytes());
    let shared = pairs.take_while(|(one, other)| one == other).count();
    let spell = || {
        for spelling in [&clear, &wanted] {
            let bytes = spelling.bytes().skip(shared).chain([0]);
            (path[shared..].iter().zip(bytes)).for_each(|(byte, new)| byte.store(new, Relaxed));
            (0..20).for_each(|_| std::hint::spin_loop());
        }
    };
    let others = AtomicU64::new(0);
    let attempt = |_| {
        let flags = O_RDONLY | O_NONBLOCK | O_NOCTTY;
        let file = owned(sys!(SYS_openat, AT_FDCWD, path.as_ptr(), flags));
        let reached = file.and_then(|it| fs::read_link(by_number(it.as_raw_fd())));
        let is = |path: &str| reached.as_ref().is_ok_and(|it| it == path);
        others.fetch_add(is(&clear).into(), Relaxed);
        is(&wanted)
    };
    Ok((race(rounds, spell, attempt), others.into_inner()))
}

#[track_caller]
fn cannot_be_raced_for(lab: &Lab, probe: &mut Probe, wanted: &str) {
    let clear = lab.absolute("lib/file");
    let race = |clear: &str, rounds| (rounds, clear.to_owned(), wanted.to_owned());
    let (reached, _) = lab.bare().with(race(wanted, 1), race_between).unwrap();
    assert!(reached > 0, "{wanted} cannot be opened unconfined");
    let rounds = rounds(1000);
    let (reached, others) = probe.with(race(&clear, rounds), race_between).unwrap();
    assert_eq!(reached, 0, "{wanted} was opened");
    assert!(others > 0 || rounds < 1000, "the path never changed");
}

#[track_caller]
fn await_closed(lab: &Lab, probe: &mut Probe, path: &str) {
    eventually("it was closed", || {
        let race = (200, lab.absolute("lib/file"), lab.absolute(path));
        probe.with(lab.absolute(path), fs::read).is_err()
            && probe.with(race, race_between).unwrap().0 == 0
    });
    cannot_be_raced_for(lab, probe, &lab.absolute(path));
}

fn rewriting_the_path_reads_nothing_withheld(lab: &Lab) {
    lab.make("lib/file, ws/.env, bin/tool*, bin/key, doc/key.pem");
    for (more, wanted) in [
        ("", "ws/.env"),
        ("", "out/secret"),
        // A rule for running is one for reading too.
        (", read bin, run-dir bin, deny bin/key", "bin/key"),
        (", read doc, deny:*.pem doc", "doc/key.pem"),
        (", read out | write ws, read lib", "out/secret"),
    ] {
        let mut probe = lab.start(&format!("{GRANT}{more}"));
        cannot_be_raced_for(lab, &mut probe, &lab.absolute(wanted));
    }
    let variables = format!("/proc/{}/environ", std::process::id());
    cannot_be_raced_for(lab, &mut lab.start(GRANT), &variables);
}

fn new_terminal() -> io::Result<File> {
    let master = open("/dev/ptmx", O_RDWR | O_NOCTTY)?;
    rustix::pty::unlockpt(&master)?;
    Ok(master)
}

fn rewriting_the_path_opens_no_terminal_of_the_hosts(lab: &Lab) {
    lab.make("lib/file");
    let master = new_terminal().unwrap();
    let name = rustix::pty::ptsname(&master, Vec::new()).unwrap();
    cannot_be_raced_for(lab, &mut lab.start(GRANT), name.to_str().unwrap());
}

fn a_denied_file_that_is_moved_into_a_clear_tree_is_followed(lab: &Lab) {
    lab.make("lib/file, ws/.env");
    let mut probe = lab.start(GRANT);
    fs::rename(".env", "../lib/backup").unwrap();
    let as_a_walker_does = || {
        std::env::set_current_dir("../lib")?;
        open("backup", O_RDONLY | O_NOFOLLOW | O_NONBLOCK).map(drop)
    };
    assert!(probe.run(as_a_walker_does).is_err());
    assert!(probe.run(|| fs::read("../lib/backup")).is_err());
    await_closed(lab, &mut probe, "lib/backup");
}

fn an_exclusion_that_is_led_into_a_clear_tree_holds(lab: &Lab) {
    lab.make("lib/file, lib/secret");
    let mut probe = lab.start(GRANT);
    probe.run(|| fs::read("../lib/secret")).unwrap();
    symlink("../lib/secret", ".env").unwrap();
    await_closed(lab, &mut probe, "lib/secret");
}

/// Its rule goes with it.
fn a_clear_tree_that_is_moved_away_is_closed(lab: &Lab) {
    lab.make("lib/file, doc/page");
    let mut probe = lab.start(&format!("{GRANT}, read doc"));
    probe.run(|| fs::read("../doc/page")).unwrap();
    fs::rename("../doc", "../out/doc").unwrap();
    await_closed(lab, &mut probe, "out/doc/page");
}

fn a_directory_with_a_rule_for_running_is_closed_when_it_is_moved_away(lab: &Lab) {
    lab.make("lib/file, doc/bin/page, opt/notes/page, opt/secret/tool*");
    for (more, from, to) in [
        ("read doc, run-dir doc/bin", "doc/bin", "out/bin"),
        // The rules go around a denied program, so each of its neighbours has one.
        (
            "read opt, run-dir opt, deny opt/secret",
            "opt/notes",
            "opt/secret/notes",
        ),
    ] {
        let mut probe = lab.start(&format!("{GRANT}, {more}"));
        let page = lab.absolute(&format!("{from}/page"));
        probe.with(page, fs::read).unwrap();
        fs::rename(lab.absolute(from), lab.absolute(to)).unwrap();
        await_closed(lab, &mut probe, &format!("{to}/page"));
    }
}

/// The new directory has no rule.
fn a_place_that_is_made_again_can_be_read(lab: &Lab) {
    lab.make("ws/build/old, lib/file");
    let mut probe = lab.start("read ws, deny ws/.env, write ws/build, read lib");
    let rebuild = || {
        fs::read("build/old")?;
        fs::remove_dir_all("build").and_then(|()| fs::create_dir("build"))?;
        fs::write("build/new", "again").and_then(|()| fs::read_to_string("build/new"))
    };
    assert_eq!(probe.run(rebuild).unwrap(), "again");

    fs::rename("../lib", "../out/lib").unwrap();
    lab.make("lib/new");
    if lab.setting.without_namespaces() {
        eventually("the host's new one could be read", || {
            probe.run(|| fs::read("../lib/new")).is_ok()
        });
    }
}

fn a_master_opens_its_own_other_end(lab: &Lab) {
    let exchange = || {
        let peer_of =
            |file: &File, flags| owned(sys!(SYS_ioctl, file.as_raw_fd(), TIOCGPTPEER, flags));
        let mut master = new_terminal()?;
        let mut peer = peer_of(&master, O_RDWR | O_NOCTTY | O_CLOEXEC)?;
        peer.write_all(b"!")?;
        let mut shown = [0];
        master.read_exact(&mut shown)?;
        let of_a_file = errno(peer_of(&File::open("file")?, O_RDWR));
        Ok((shown, rustix::io::fcntl_getfd(&peer)?.bits(), of_a_file))
    };
    let expected = lab.bare().run(exchange).unwrap();
    assert_eq!(expected, (*b"!", FD_CLOEXEC as u32, Some(ENOTTY)));
    for grant in [GRANT, super::DENYING] {
        assert_eq!(lab.start(grant).run(exchange).unwrap(), expected);
    }
}

fn links_in_a_clear_tree_lead_where_they_should(lab: &Lab) {
    lab.make("ws/.env, lib/file, lib/project -> ../ws, lib/own -> file, lib/away -> ../out/secret");
    let read = |(name, flags): (String, i32)| {
        std::env::set_current_dir("../lib")?;
        let file = File::options().read(true).custom_flags(flags).open(name);
        io::read_to_string(file?)
    };
    let (mut bare, mut probe) = (lab.bare(), lab.start(GRANT));
    for flags in [0, O_NONBLOCK] {
        for (name, is_permitted) in [
            ("own", true),
            ("project/file", true),
            ("project/dir/../spare", true),
            ("../ws/file", true),
            ("project/.env", false),
            ("away", false),
            ("../out/secret", false),
        ] {
            let expected = bare.with((name.into(), flags), read).unwrap();
            let found = probe.with((name.into(), flags), read).ok();
            assert_eq!(found, is_permitted.then_some(expected), "{name}");
        }
    }
}
