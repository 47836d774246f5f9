//! What the kernel did by itself still works when patterns have the supervisor do it.

use std::fs;
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;

use super::{DENYING, PROTECTING};
use crate::harness::Lab;
use crate::harness::calls::*;

cases! {
    in_each_way: [
        an_open_that_waits_holds_up_no_rename,
        a_fifo_shows_the_flags_it_was_opened_with,
        a_process_reaches_its_own_files,
        a_process_looks_into_its_child,
    ]
    in_each_tier: [the_launchers_terminal_works]
    when_resident: [a_later_command_is_not_lent_the_first_ones_streams, ps_shows_another_command]
    in_envelope: [the_way_to_an_allowance_is_listed]
}

/// An open that may make a file keeps renames waiting, so it must not itself wait.
fn an_open_that_waits_holds_up_no_rename(lab: &Lab) {
    for grant in [DENYING, PROTECTING] {
        lab.furnish();
        let heard = lab.start(grant).run(|| {
            let names = || (0..8).map(|number| format!("pipe{number}"));
            let (mut started, tell) = io::pipe()?;
            for name in names() {
                mknod(&name, S_IFIFO)?;
                let write = || (&tell).write(b"!").and_then(|_| fs::write(&name, "!"));
                fork(|| i32::from(write().is_err()))?;
                started.read_exact(&mut [0])?;
                fs::rename("dir", "moved").and_then(|()| fs::rename("moved", "dir"))?;
            }
            let read = |name: String| io::read_to_string(open(&name, O_RDONLY | O_CREAT)?);
            names().map(read).collect::<io::Result<String>>()
        });
        assert_eq!(heard.unwrap(), "!".repeat(8), "under `{grant}`");
    }
}

fn a_fifo_shows_the_flags_it_was_opened_with(lab: &Lab) {
    mknod("pipe", S_IFIFO).unwrap();
    let flags = || {
        holding("pipe", O_RDWR | O_CREAT | O_NOFOLLOW, |fd| {
            sys!(SYS_fcntl, fd, F_GETFL)
        })
    };
    let expected = lab.bare().run(flags).unwrap();
    assert_eq!(lab.start(DENYING).run(flags).unwrap(), expected);
}

fn a_process_reaches_its_own_files(lab: &Lab) {
    fn through_stdout() -> io::Result<()> {
        let (heard, tell) = io::pipe()?;
        in_fork(move || {
            sys!(SYS_dup3, tell.as_raw_fd(), 1, 0)?;
            fs::write("/dev/stdout", "said")
        })?;
        ensure(io::read_to_string(heard)? == "said")
    }
    fn names_itself(path: &str) -> io::Result<()> {
        ensure(fs::read_to_string(path)?.starts_with(&format!("{} ", std::process::id())))
    }
    lab.permits(
        DENYING,
        "",
        actions![
            through_stdout(),
            names_itself("/proc/self/stat"),
            names_itself("/proc/thread-self/stat"),
            names_itself(&format!("/proc/{}/stat", std::process::id())),
            fs::read_dir("/proc/self/fd"),
            fs::read("/proc/self/maps"),
            fs::read("/proc/self/environ"),
            fs::read("/proc/self/mountinfo"),
            open("/proc/self/exe", O_RDONLY),
            tempfile::tempfile().and_then(|file| fs::read(format!("/dev/fd/{}", file.as_raw_fd()))),
            owned(sys!(SYS_memfd_create, c("key.pem"), 0))
                .and_then(|file| fs::read(by_number(file.as_raw_fd()))),
        ],
    );
}

fn a_process_looks_into_its_child(lab: &Lab) {
    let looked = lab.start(DENYING).run(|| {
        let (mut heard, _tell) = io::pipe()?;
        let child = fork(|| i32::from(heard.read(&mut [0]).is_err()))?;
        let looked = fs::read(format!("/proc/{child}/environ"))
            .and_then(|_| fs::read(format!("/proc/{child}/cwd/file")));
        sys!(SYS_kill, child, SIGKILL).and(looked)
    });
    assert_eq!(looked.unwrap(), b"ws/file");
}

fn ps_shows_another_command(lab: &Lab) {
    let [mut one, mut other] = [(); 2].map(|()| lab.start(DENYING));
    let id = one.run(|| Ok(std::process::id())).unwrap();
    for name in ["stat", "status", "cmdline", &format!("task/{id}/stat")] {
        let read = other.with(format!("/proc/{id}/{name}"), fs::read);
        assert!(read.is_ok_and(|text| !text.is_empty()), "{name}");
    }
}

fn a_later_command_is_not_lent_the_first_ones_streams(lab: &Lab) {
    lab.make("ws/key.pem");
    let stream = fs::File::open("key.pem").unwrap();
    let mut first = lab
        .try_start(DENYING, |command| _ = command.stderr(stream))
        .unwrap();
    assert_eq!(
        first.run(|| fs::read("/dev/stderr")).unwrap(),
        b"ws/key.pem"
    );
    let later = lab.start(DENYING);
    assert_eq!(first.child.id(), later.child.id());
    lab.refuses_in(later, DENYING, &["key.pem"], crate::cases::ways::READ);
}

fn the_launchers_terminal_works(lab: &Lab) {
    let master = open("/dev/ptmx", O_RDWR | O_NOCTTY).unwrap();
    rustix::pty::unlockpt(&master).unwrap();
    let name = rustix::pty::ptsname(&master, Vec::new()).unwrap();
    let terminal = open(name.to_str().unwrap(), O_RDWR).unwrap();
    rustix::process::ioctl_tiocsctty(&terminal).unwrap();
    // Closing it would hang up on this process.
    let mut master = std::mem::ManuallyDrop::new(master);
    for grant in [crate::cases::PLAIN, DENYING] {
        let stream = terminal.try_clone().unwrap();
        let mut probe = lab
            .try_start(grant, |command| _ = command.stderr(stream))
            .unwrap();
        for path in ["/dev/stderr", "/dev/tty"] {
            let said = probe.with(path.to_owned(), |path| fs::write(path, "!"));
            assert!(said.is_ok(), "{path} under `{grant}`: {said:?}");
            master.read_exact(&mut [0]).unwrap();
        }
    }
}

fn the_way_to_an_allowance_is_listed(lab: &Lab) {
    let list = || {
        let names = |path| {
            let entries = fs::read_dir(path)?.map(|entry| Ok(entry?.file_name()));
            entries.collect::<io::Result<std::collections::BTreeSet<_>>>()
        };
        ["/", "..", "/dev", "/dev/pts", "/etc", "/tmp"]
            .map(names)
            .into_iter()
            .collect::<io::Result<Vec<_>>>()
    };
    let by_kernel = lab.start(crate::cases::PLAIN).run(list).unwrap();
    assert!(by_kernel[0].contains(std::ffi::OsStr::new("usr")));
    assert_eq!(lab.start(DENYING).run(list).unwrap(), by_kernel);
}
