//! Signals interrupt the calls that they would on a plain machine, and no others.

use std::io::{self, Read};
use std::net::{TcpListener, TcpStream};
use std::os::fd::AsRawFd;
use std::time::Duration;
use std::{fs, thread};

use super::GUARDED;
use super::supervision::pester;
use crate::harness::calls::*;
use crate::harness::{Lab, rounds};

cases! {
    where_waits_are_repeated: [an_ignored_signal_interrupts_no_wait]
    everywhere: [
        a_handler_does_not_interrupt_file_calls,
        threads_and_children_are_not_interrupted_either,
        a_connection_that_does_not_wait_is_not_interrupted,
        a_read_that_waits_is_still_interrupted,
        a_child_with_a_handler_stops_and_continues,
        a_child_with_a_handler_can_ask_to_be_traced,
        a_debugger_can_attach_to_a_child_with_a_handler,
        tracing_ends_with_the_next_program,
    ]
}

/// Bare calls, which no library repeats.
fn make_move_and_remove(name: &str) -> io::Result<()> {
    let (old, new) = (c(name), c(format!("{name}.moved")));
    for _ in 0..rounds(300) {
        sys!(SYS_mkdirat, AT_FDCWD, old, 0o700)?;
        sys!(SYS_renameat, AT_FDCWD, old, AT_FDCWD, new)?;
        sys!(SYS_unlinkat, AT_FDCWD, new, AT_REMOVEDIR)?;
        open("/dev/null", O_WRONLY)?;
    }
    Ok(())
}

fn a_handler_does_not_interrupt_file_calls(lab: &Lab) {
    let work = || pester(0, 500).and_then(|()| make_move_and_remove("new"));
    lab.start(GUARDED).run(work).unwrap();
}

fn threads_and_children_are_not_interrupted_either(lab: &Lab) {
    let outcome = lab.start(GUARDED).run(|| {
        let alarm_mask = |how| {
            sys!(
                SYS_rt_sigprocmask,
                how,
                [1u64 << (SIGALRM - 1)].as_ptr(),
                0,
                8
            )
        };
        let (go, wait) = std::sync::mpsc::channel();
        let earlier = thread::spawn(move || {
            wait.recv().unwrap();
            make_move_and_remove("earlier")
        });
        pester(0, 500)?;
        alarm_mask(SIG_BLOCK)?;
        go.send(()).unwrap();
        earlier.join().unwrap()?;
        let later = move || alarm_mask(SIG_UNBLOCK).and_then(|_| make_move_and_remove("later"));
        thread::spawn(later).join().unwrap()?;
        // A child inherits the handler, but not the timer.
        in_fork(|| {
            alarm_mask(SIG_UNBLOCK)?;
            sys!(SYS_setitimer, ITIMER_REAL, [0i64, 500, 0, 500].as_ptr(), 0)?;
            make_move_and_remove("child")
        })
    });
    assert_eq!(outcome.unwrap(), 0);
}

fn a_connection_that_does_not_wait_is_not_interrupted(lab: &Lab) {
    let outcome = lab.start(GUARDED).run(|| {
        let server = TcpListener::bind("127.0.0.1:0")?;
        let address = server.local_addr()?;
        pester(0, 500)?;
        (0..rounds(300)).try_for_each(|_| {
            // It makes the socket non-blocking, and does not repeat `connect`.
            let _client = TcpStream::connect_timeout(&address, Duration::from_secs(60))?;
            server.accept().map(drop)
        })
    });
    outcome.unwrap();
}

fn a_read_that_waits_is_still_interrupted(lab: &Lab) {
    let outcome = lab.start(GUARDED).run(|| {
        let (mut reader, _writer) = io::pipe()?;
        pester(0, 5_000)?;
        reader.read(&mut [0])
    });
    assert_eq!(errno(outcome), Some(EINTR));
}

fn an_ignored_signal_interrupts_no_wait(lab: &Lab) {
    let outcome = lab.start(GUARDED).run(|| {
        pester(0, 0)?;
        let own = std::process::id();
        let watcher = owned(sys!(SYS_epoll_create1, 0))?;
        let (reader, writer) = io::pipe()?;
        let mut event = [EPOLLIN as u64, 0];
        let (watcher, reader) = (watcher.as_raw_fd(), reader.as_raw_fd());
        sys!(
            SYS_epoll_ctl,
            watcher,
            EPOLL_CTL_ADD,
            reader,
            event.as_ptr()
        )?;
        fork(move || {
            for _ in 0..20 {
                thread::sleep(Duration::from_millis(2));
                let _ = sys!(SYS_kill, own, SIGWINCH);
            }
            drop(writer);
            0
        })?;
        sys!(SYS_epoll_pwait, watcher, event.as_mut_ptr(), 1, -1i32, 0, 0)
    });
    assert_eq!(outcome.unwrap(), 1);
}

fn a_child_with_a_handler_stops_and_continues(lab: &Lab) {
    let statuses = lab.start(GUARDED).run(|| {
        pester(0, 0)?;
        let child = fork(|| {
            let _ = sys!(SYS_kill, std::process::id(), SIGSTOP);
            fs::metadata("continued").map_or(1, |_| 7)
        })?;
        let stopped = status_of(child, WUNTRACED)?;
        fs::write("continued", "")?;
        sys!(SYS_kill, child, SIGCONT)?;
        Ok([stopped, status_of(child, 0)?])
    });
    let [stopped, ended] = statuses.unwrap();
    assert!(WIFSTOPPED(stopped) && WSTOPSIG(stopped) == SIGSTOP);
    assert_eq!((WIFEXITED(ended), WEXITSTATUS(ended)), (true, 7));
}

fn a_child_with_a_handler_can_ask_to_be_traced(lab: &Lab) {
    let statuses = lab.start(GUARDED).run(|| {
        pester(0, 0)?;
        let child = fork(|| {
            let asked = sys!(SYS_ptrace, PTRACE_TRACEME).and_then(|_| pester(0, 0));
            let signalled = asked.and_then(|()| sys!(SYS_kill, std::process::id(), SIGUSR1));
            signalled.map_or(1, |_| 7)
        })?;
        let stopped = status_of(child, 0)?;
        sys!(SYS_ptrace, PTRACE_CONT, child, 0, 0)?;
        Ok([WSTOPSIG(stopped), WEXITSTATUS(status_of(child, 0)?)])
    });
    assert_eq!(statuses.unwrap(), [SIGUSR1, 7]);
}

fn a_debugger_can_attach_to_a_child_with_a_handler(lab: &Lab) {
    let outcome = lab.start(GUARDED).run(|| {
        pester(0, 0)?;
        mknod("pipe", S_IFIFO)?;
        for request in [PTRACE_ATTACH, PTRACE_SEIZE] {
            let child = fork(|| open("pipe", O_WRONLY).map_or(1, |_| 0))?;
            sys!(SYS_ptrace, request, child, 0, 0)?;
            let status = fs::read_to_string(format!("/proc/{child}/status"))?;
            ensure(status.contains(&format!("TracerPid:\t{}\n", std::process::id())))?;
            sys!(SYS_kill, child, SIGKILL)?;
        }
        Ok(())
    });
    outcome.unwrap();
}

fn tracing_ends_with_the_next_program(lab: &Lab) {
    let status = lab.start(GUARDED).run(|| {
        pester(0, 0)?;
        let mut cat = std::process::Command::new("/bin/cat");
        cat.arg("/proc/self/status").output().map(|it| it.stdout)
    });
    let status = String::from_utf8(status.unwrap()).unwrap();
    assert!(status.contains("TracerPid:\t0\n"), "{status}");
}
