//! Finding and ending real children. What changes the whole process, such as job control, is
//! tested through the `firn` binary.

#![cfg(test)]
#![cfg(target_os = "linux")]

use std::io::{BufRead, BufReader};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};

use firn_process::signals::{Flag, Listener};
use firn_process::{Pid, ProcessInfo, Programs, Signal, Signaller, descendants};
use rustix::process::{WaitOptions, getpid, getppid, kill_process, waitpid};

/// Starts a script in a group of its own, and gives the first line that it prints.
fn start(shell: impl AsRef<std::ffi::OsStr>, script: &str) -> (Child, String) {
    let mut command = Command::new(shell);
    command.arg0("sh").args(["-c", script]).process_group(0);
    let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = piped.spawn().unwrap();
    let mut line = String::new();
    let mut output = BufReader::new(child.stdout.as_mut().unwrap());
    output.read_line(&mut line).unwrap();
    (child, line.trim().to_owned())
}

fn programs_of(children: &[&Child]) -> Programs {
    let programs = Programs::default();
    for pid in children.iter().map(|child| Pid::from_child(child)) {
        #[expect(unsafe_code, reason = "a signaller is made as the sandbox makes one")]
        // SAFETY: sending is one system call.
        let signaller = unsafe { Signaller::new(move |signal| _ = kill_process(pid, signal)) };
        programs.add(pid, Some(pid), signaller);
    }
    programs
}

#[test]
fn a_name_cannot_forge_the_fields_after_it() {
    let directory = tempfile::tempdir().unwrap();
    let shell = directory.path().join("x) T 1 1 1 (");
    std::os::unix::fs::symlink("/bin/sh", &shell).unwrap();
    let (mut child, _) = start(shell, "echo; read line");
    let pid = Pid::from_child(&child);
    let info = || ProcessInfo::of(pid.as_raw_pid()).unwrap();
    assert_eq!((info().group, info().is_stopped), (Some(pid), false));

    kill_process(pid, Signal::STOP).unwrap();
    waitpid(Some(pid), WaitOptions::UNTRACED).unwrap();
    assert!(info().is_stopped);
    child.kill().unwrap();
    child.wait().unwrap();
}

#[test]
fn only_a_positive_id_names_a_process() {
    assert!(ProcessInfo::of(getpid().as_raw_pid()).is_some());
    for id in [0, -1, i32::MIN, -getpid().as_raw_pid()] {
        assert!(ProcessInfo::of(id).is_none(), "{id}");
    }
}

#[test]
fn a_grandchild_descends_and_neither_we_nor_our_parent_do() {
    let (mut child, line) = start("sh", "sh -c 'echo $$; read line'; :");
    let grandchild: i32 = line.parse().unwrap();
    assert!(descendants::includes(grandchild));
    let all = descendants::all();
    assert!(all.iter().any(|it| it.pid.as_raw_pid() == grandchild));
    assert!(!descendants::includes(getpid().as_raw_pid()));
    assert!(!descendants::includes(Pid::as_raw(getppid())));
    child.wait().unwrap();
}

#[test]
fn ending_reaches_a_descendant_in_another_session_that_ignores_the_signal() {
    let script = r#"setsid sh -c 'trap "" TERM; echo up; exec sleep 600' & wait"#;
    let (mut child, line) = start("sh", script);
    assert_eq!(line, "up");
    let (mut other, _) = start("sh", "echo; read line");

    programs_of(&[&child]).end(Signal::TERM, None);
    assert_eq!(child.wait().unwrap().signal(), Some(Signal::TERM.as_raw()));
    // The descendant holds this pipe for as long as it lives.
    let rest = std::io::read_to_string(child.stdout.take().unwrap());
    assert_eq!(rest.unwrap(), "");
    assert_eq!(other.wait().unwrap().signal(), None);
}

#[test]
#[expect(unsafe_code, reason = "std cannot end only the first thread")]
fn a_leftover_whose_first_thread_has_ended_is_asked_to_end() {
    // SAFETY: the child never returns, and libc lets it allocate and start a thread after a fork.
    let child = unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::setpgid(0, 0);
            // The pipes of the other tests must not stay open here.
            libc::syscall(libc::SYS_close_range, 0, u32::MAX, 0);
            let mut thread = std::mem::zeroed();
            extern "C" fn linger(_: *mut libc::c_void) -> *mut libc::c_void {
                std::thread::sleep(std::time::Duration::from_secs(600));
                std::ptr::null_mut()
            }
            libc::pthread_create(
                &raw mut thread,
                std::ptr::null(),
                linger,
                std::ptr::null_mut(),
            );
            libc::syscall(libc::SYS_exit, 0);
        }
        child
    };
    let stat = || std::fs::read_to_string(format!("/proc/{child}/stat")).unwrap();
    while !stat().contains(") Z ") {
        std::thread::yield_now();
    }
    let (pid, programs) = (Pid::from_raw(child).unwrap(), Programs::default());
    // SAFETY: it does nothing.
    programs.add(pid, Some(pid), unsafe { Signaller::new(|_| {}) });
    programs.remove(pid);

    programs.end(Signal::TERM, None);
    let (_, status) = waitpid(Some(pid), WaitOptions::empty()).unwrap().unwrap();
    assert_eq!(status.terminating_signal(), Some(Signal::TERM.as_raw()));
}

#[test]
fn a_flag_is_set_before_the_listener_hears_and_keeps_its_signal() {
    let flag = Flag::default();
    flag.set_on(Signal::USR1).unwrap();
    let mut listener = Listener::new([Signal::USR1]).unwrap();
    assert_eq!(flag.get(), None);

    kill_process(getpid(), Signal::USR1).unwrap();
    assert_eq!(listener.next(), Some(Signal::USR1));
    flag.set_if_empty(Signal::TERM);
    assert_eq!(flag.get(), Some(Signal::USR1));
}
