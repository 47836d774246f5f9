//! Callers that are answered at the same time each get their own answer.

use std::os::unix::fs::MetadataExt;
use std::{fs, io, thread};

use super::GUARDED;
use crate::harness::calls::*;
use crate::harness::{Lab, rounds};

cases! {
    everywhere: [
        each_process_of_a_crowd_has_its_own_umask_and_directory,
        a_thread_gets_the_umask_that_another_has_set,
        a_caller_keeps_its_processors,
        a_busy_caller_cannot_change_a_file_through_a_handle,
    ]
}

fn made_with_mode(path: &str) -> io::Result<u32> {
    let mode = fs::File::create_new(path)?.metadata()?.mode() & 0o777;
    fs::remove_file(path).map(|()| mode)
}

fn each_process_of_a_crowd_has_its_own_umask_and_directory(lab: &Lab) {
    let crowd = |rounds: u64| {
        let member = |mask: u32| {
            let own = format!("own{mask}");
            fs::create_dir(&own).and_then(|()| std::env::set_current_dir(&own))?;
            sys!(SYS_umask, mask)?;
            (0..rounds).try_for_each(|_| {
                ensure(made_with_mode("new")? == 0o666 & !mask)?;
                ensure(fs::write("../.env", "").is_err())
            })
        };
        let members = (0..32).map(|mask| fork(|| member(mask * 2).map_or(1, |()| 0)));
        let members: Vec<_> = members.collect::<io::Result<_>>()?;
        let status_of = |member| {
            let mut status = 0_i32;
            sys!(SYS_wait4, member, &raw mut status, 0, 0).map(|_| status)
        };
        members.into_iter().map(status_of).collect()
    };
    let statuses: Vec<i32> = lab.start(GUARDED).with(rounds(50), crowd).unwrap();
    assert_eq!(statuses, [0; 32]);
}

/// The supervisor remembers each thread's for a moment.
fn a_thread_gets_the_umask_that_another_has_set(lab: &Lab) {
    let stale_modes = |rounds: u64| {
        let (set, asked) = std::sync::mpsc::sync_channel(0);
        let (answer, made) = std::sync::mpsc::channel();
        thread::spawn(move || {
            asked
                .iter()
                .try_for_each(|()| answer.send(made_with_mode("new")))
        });
        let mut stale = 0;
        for mask in [0o022, 0o077, 0o002]
            .into_iter()
            .cycle()
            .take(rounds as usize)
        {
            sys!(SYS_umask, mask)?;
            for _ in 0..3 {
                set.send(()).unwrap();
                stale += u64::from(made.recv().unwrap()? != 0o666 & !mask);
            }
        }
        Ok(stale)
    };
    let stale = lab.start(GUARDED).with(rounds(200), stale_modes);
    assert_eq!(stale.unwrap(), 0);
}

/// It is held on the supervisor's while a descriptor passes.
fn a_caller_keeps_its_processors(lab: &Lab) {
    let counts = |rounds: u64| {
        let count = || io::Result::Ok(rustix::thread::sched_getaffinity(None)?.count());
        let after_an_open = |_| fs::write("file", "").and_then(|()| count());
        let counts: io::Result<Vec<_>> = (0..rounds).map(after_an_open).collect();
        Ok(counts?.into_iter().min())
    };
    let all = rustix::thread::sched_getaffinity(None).unwrap().count();
    let fewest = lab.start(GUARDED).with(rounds(500), counts).unwrap();
    assert_eq!(fewest, Some(all));
}

/// The supervisor borrows such a caller's descriptors.
fn a_busy_caller_cannot_change_a_file_through_a_handle(lab: &Lab) {
    let outcomes = || {
        let change = |flags| errno(holding("file", flags, |fd| sys!(SYS_fchmod, fd, 0o600)));
        let busy = Vec::from_iter((0..20).filter_map(|_| change(O_RDONLY)));
        Ok((busy, change(O_PATH), errno(sys!(SYS_fchmod, AT_FDCWD, 0))))
    };
    let expected = lab.bare().run(outcomes).unwrap();
    assert_eq!(expected, (Vec::new(), Some(EBADF), Some(EBADF)));
    assert_eq!(lab.start(GUARDED).run(outcomes).unwrap(), expected);
}
