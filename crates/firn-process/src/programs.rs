//! Ends programs and all that descends from them: politely first, then by force.

use std::collections::HashSet;
use std::sync::Mutex;
use std::thread::sleep;
use std::time::{Duration, Instant};

use rustix::process::{self, Pid, Signal, getpid, kill_process, kill_process_group};

use crate::{ProcessInfo, Signaller, locked, reaping};

/// How long a program has to tidy up, and then what it left behind.
const PROGRAM_GRACE: Duration = Duration::from_secs(2);
const LEFTOVER_GRACE: Duration = Duration::from_millis(500);
const PAUSE: Duration = Duration::from_millis(5);

/// The programs that one piece of work has started.
#[derive(Default)]
pub struct Programs(Mutex<State>);

impl Programs {
    /// `group` is the process group that was made for it, or for the work.
    pub fn add(&self, pid: Pid, group: Option<Pid>, signaller: Signaller) {
        let state = &mut *locked(&self.0);
        state.running.push((pid, signaller));
        let is_new = |group: &Pid| !state.groups.contains(group);
        state.groups.extend(group.filter(is_new));
    }

    /// For a program that has been reaped.
    pub fn remove(&self, pid: Pid) {
        let mut state = locked(&self.0);
        state.running.retain(|(running, _)| *running != pid);
        state
            .groups
            .retain(|&group| process::test_kill_process_group(group).is_ok());
    }

    /// Says that the work is all that this process does, so every child of the process is its own.
    pub fn include_orphans(&self) {
        locked(&self.0).includes_orphans = true;
    }

    pub fn includes_orphans(&self) -> bool {
        locked(&self.0).includes_orphans
    }

    /// Sends `signal`, and returns once all have ended, which takes at most a few seconds.
    pub fn end(&self, signal: Signal, except: Option<&Self>) {
        let spared = except.map(|others| locked(&others.0).pids());
        end(&self.0, signal, &spared.unwrap_or_default());
    }

    /// For programs that something else is ending. Returns once they have been reaped, which takes
    /// at most a few seconds.
    pub fn await_end(&self) {
        wait_until(2 * PROGRAM_GRACE, || locked(&self.0).running.is_empty());
    }
}

#[derive(Default)]
struct State {
    running: Vec<(Pid, Signaller)>,
    /// The process groups made for them, while those have members.
    groups: Vec<Pid>,
    includes_orphans: bool,
}

impl State {
    fn pids(&self) -> Vec<Pid> {
        self.running.iter().map(|(pid, _)| *pid).collect()
    }

    fn kill(&self) {
        for (_, signaller) in &self.running {
            signaller.kill();
        }
        for &group in &self.groups {
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
}

fn end(programs: &Mutex<State>, signal: Signal, spared: &[Pid]) {
    let mut tree = Tree {
        programs,
        spared,
        members: HashSet::new(),
    };
    // Looking first matters: a process whose parent has gone is hard to trace.
    tree.refresh();
    tree.signal(signal);
    tree.signal(Signal::CONT);
    wait_until(PROGRAM_GRACE, || locked(programs).running.is_empty());
    if tree.refresh() {
        tree.signal(Signal::TERM);
        wait_until(LEFTOVER_GRACE, || !tree.refresh());
    }
    locked(programs).kill();
    wait_until(PROGRAM_GRACE, || {
        let any_left = tree.refresh();
        tree.signal(Signal::KILL);
        !any_left
    });
}

fn wait_until(patience: Duration, mut done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !done() && start.elapsed() < patience {
        sleep(PAUSE);
    }
}

/// The programs and their descendants.
struct Tree<'a> {
    programs: &'a Mutex<State>,
    spared: &'a [Pid],
    members: HashSet<Pid>,
}

impl Tree<'_> {
    /// Finds the living members, and says whether there are any.
    fn refresh(&mut self) -> bool {
        let programs = locked(self.programs);
        self.members.extend(programs.pids());
        let (groups, adopts) = (programs.groups.clone(), programs.includes_orphans);
        drop(programs);
        if self.members.is_empty() && groups.is_empty() && !adopts {
            return false;
        }
        let mut table = ProcessInfo::all();
        table.retain(|process| !process.is_zombie && !self.spared.contains(&process.pid));
        let (mut found, mut rest): (Vec<_>, Vec<_>) = table.iter().partition(|process| {
            self.members.contains(&process.pid)
                || process.group.is_some_and(|group| groups.contains(&group))
                || adopts && process.parent == Some(getpid()) && reaping::is_stray(process)
        });
        self.members.clear();
        while !found.is_empty() {
            self.members.extend(found.iter().map(|process| process.pid));
            let is_child = |process: &&ProcessInfo| {
                process
                    .parent
                    .is_some_and(|pid| self.members.contains(&pid))
            };
            (found, rest) = rest.into_iter().partition(is_child);
        }
        !self.members.is_empty()
    }

    fn signal(&self, signal: Signal) {
        let programs = locked(self.programs);
        let running = programs.pids();
        // The terminal has sent Ctrl-C to its group, and many programs take a second as "at once".
        let has_heard = |pid: &Pid| {
            signal == Signal::INT && ProcessInfo::find(*pid).is_some_and(|it| it.has_terminal)
        };
        for (_, signaller) in programs.running.iter().filter(|(pid, _)| !has_heard(pid)) {
            signaller.send(signal);
        }
        for &pid in self
            .members
            .iter()
            .filter(|pid| !running.contains(pid) && !has_heard(pid))
        {
            let _ = kill_process(pid, signal);
        }
    }
}
