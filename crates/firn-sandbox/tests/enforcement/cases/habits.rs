//! Corners of the kernel's behaviour that ordinary programs rely on.

use std::fs;
use std::os::unix::fs::symlink;
use std::os::unix::net::UnixListener;
use std::path::Path;

use firn_process::{Change, Signal};

use super::GUARDED;
use crate::harness::Lab;
use crate::harness::calls::*;

cases! {
    in_each_tier: [
        an_exclusive_open_with_no_descriptor_left_makes_no_file,
        a_socket_bound_through_a_link_reports_a_whole_address,
        a_thread_that_waits_for_a_fifo_lets_its_process_stop,
    ]
}

fn an_exclusive_open_with_no_descriptor_left_makes_no_file(lab: &Lab) {
    for mut probe in [lab.bare(), lab.start(GUARDED)] {
        let opened = probe.run(|| {
            sys!(SYS_prlimit64, 0, RLIMIT_NOFILE, [3_u64; 2].as_ptr(), 0)?;
            open("lock", O_WRONLY | O_CREAT | O_EXCL).map(drop)
        });
        assert_eq!(errno(opened), Some(EMFILE));
        assert!(!Path::new("lock").exists());
    }
}

fn a_socket_bound_through_a_link_reports_a_whole_address(lab: &Lab) {
    symlink("dir", "way").unwrap();
    let is_found = lab.start(GUARDED).run(|| {
        let address = UnixListener::bind("way/socket")?.local_addr()?;
        Ok(address.as_pathname().is_some_and(Path::exists))
    });
    assert!(is_found.unwrap());
}

fn a_thread_that_waits_for_a_fifo_lets_its_process_stop(lab: &Lab) {
    sys!(SYS_mknodat, AT_FDCWD, c("fifo"), S_IFIFO | 0o600, 0).unwrap();
    let mut probe = lab.start(GUARDED);
    probe
        .run(|| {
            std::thread::Builder::new()
                .spawn(|| fs::write("fifo", "late"))
                .map(drop)
        })
        .unwrap();
    // This gives the thread the time to reach its `open`.
    probe.run(|| fs::write("file", "")).unwrap();
    probe.child.signaller().send(Signal::STOP);
    assert_eq!(
        probe.child.wait_change().unwrap(),
        Change::Stopped(Signal::STOP)
    );
    probe.child.signaller().send(Signal::CONT);
    assert_eq!(fs::read("fifo").unwrap(), b"late");
}
