//! Ends programs and all that descends from them: politely first, then by force.

use std::collections::HashSet;
use std::sync::Mutex;
use std::thread::sleep;
use std::time::{Duration, Instant};

use firn_sandbox::internal::Signaller;
use rustix::process::{self, Pid, Signal, getpid, kill_process, kill_process_group};

use super::orphans;
use super::table::Process;
use crate::locked;

/// How long a program has to tidy up, and then what it left behind.
const PROGRAM_GRACE: Duration = Duration::from_secs(2);
const LEFTOVER_GRACE: Duration = Duration::from_millis(500);
const PAUSE: Duration = Duration::from_millis(5);

/// The programs that one piece of work has started.
#[derive(Default)]
pub(crate) struct Programs {
    running: Vec<(Pid, Signaller)>,
    /// The process groups made for them, while those have members.
    groups: Vec<Pid>,
    /// The work is all that this process does, so every child of the process is its own.
    pub(crate) adopts_orphans: bool,
}

impl Programs {
    pub(super) fn add(&mut self, pid: Pid, group: Option<Pid>, signaller: Signaller) {
        self.running.push((pid, signaller));
        self.groups
            .extend(group.filter(|group| !self.groups.contains(group)));
    }

    pub(super) fn remove(&mut self, pid: Pid) {
        self.running.retain(|(running, _)| *running != pid);
        self.groups
            .retain(|&group| process::test_kill_process_group(group).is_ok());
    }

    pub(super) fn pids(&self) -> Vec<Pid> {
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

pub(super) fn sweep(programs: &Mutex<Programs>, signal: Signal, spared: &[Pid]) {
    let mut family = Family {
        programs,
        spared,
        members: HashSet::new(),
    };
    // Looking first matters: a process whose parent has gone is hard to trace.
    family.refresh();
    family.signal(signal);
    family.signal(Signal::CONT);
    wait_until(PROGRAM_GRACE, || locked(programs).running.is_empty());
    if family.refresh() {
        family.signal(Signal::TERM);
        wait_until(LEFTOVER_GRACE, || !family.refresh());
    }
    locked(programs).kill();
    wait_until(PROGRAM_GRACE, || {
        let any_left = family.refresh();
        family.signal(Signal::KILL);
        !any_left
    });
}

fn wait_until(patience: Duration, mut done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !done() && start.elapsed() < patience {
        sleep(PAUSE);
    }
}

struct Family<'a> {
    programs: &'a Mutex<Programs>,
    spared: &'a [Pid],
    members: HashSet<Pid>,
}

impl Family<'_> {
    /// Finds the living members, and says whether there are any.
    fn refresh(&mut self) -> bool {
        let programs = locked(self.programs);
        self.members.extend(programs.pids());
        let (groups, adopts) = (programs.groups.clone(), programs.adopts_orphans);
        drop(programs);
        if self.members.is_empty() && groups.is_empty() && !adopts {
            return false;
        }
        let mut table = Process::all();
        table.retain(|process| !process.is_zombie && !self.spared.contains(&process.pid));
        let (mut found, mut rest): (Vec<_>, Vec<_>) = table.iter().partition(|process| {
            self.members.contains(&process.pid)
                || process.group.is_some_and(|group| groups.contains(&group))
                || adopts && process.parent == Some(getpid()) && orphans::is_stray(process)
        });
        self.members.clear();
        while !found.is_empty() {
            self.members.extend(found.iter().map(|process| process.pid));
            let is_child = |process: &&Process| {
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
            signal == Signal::INT && Process::find(*pid).is_some_and(|it| it.has_terminal)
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
