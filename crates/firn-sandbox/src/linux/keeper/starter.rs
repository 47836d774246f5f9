//! The confined threads that commands are started from.
//!
//! Capabilities, Landlock domains and seccomp filters belong to threads. So one thread confines
//! itself once, and every command inherits that.

use std::os::fd::{AsFd, OwnedFd};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, PoisonError};

use rustix::fs::Mode;
use rustix::process::{Pid, chroot, fchdir, umask};
use rustix::thread::{
    CapabilitySet, CapabilitySets, UnshareFlags, capabilities, remove_capability_from_bounding_set,
    set_capabilities, set_no_new_privs, unshare_unsafe,
};

use super::children::Children;
use super::exec::{Program, Started};
use super::grace::{Grace, await_empty_envelope};
use super::{leftovers, process};
use crate::linux::channel::CommandEvent;
use crate::linux::errands::Errands;
use crate::linux::failure::{Context, Failure};
use crate::linux::fork;
use crate::linux::place_requests::{PlaceRequest, PlaceRequests};
use crate::linux::reporters::Reporter;
use crate::linux::rights::Ruleset;
use crate::linux::supervisor::{self, ChildEvent};
use crate::linux::syscalls::Filter;

pub(super) struct PreparedCommand {
    pub(super) program: Program,
    pub(super) reporter: Arc<Reporter>,
    pub(super) follower: Follower,
    pub(super) grace: Grace,
    /// The envelope's `/`, in a resident one that is observed.
    pub(super) observed_root: Option<Arc<OwnedFd>>,
    /// Set in a resident envelope that holds a project's triggers.
    pub(super) running: Option<supervisor::Running>,
    /// Set there if it can make names beside a granted file, with its standard error.
    pub(super) neighbours: Option<(PlaceRequests, OwnedFd)>,
}

/// Who sees a command to its end.
pub(super) enum Follower {
    /// The keeper's main thread, which tells the caller how the start went. The starter's own
    /// message could be trapped, behind a call that needs the main thread, which waits for this.
    Keeper(Sender<Result<Started, Failure>>),
    Runner(Arc<Children>),
}

/// How the starting thread confines itself.
pub(super) struct Confinement {
    /// The envelope's `/`, and the umask that commands start with in it.
    pub(super) envelope: Option<(Arc<OwnedFd>, Mode)>,
    pub(super) rules: Option<Arc<Ruleset>>,
    pub(super) filter: Filter,
    pub(super) supervisor: Option<supervisor::Config>,
    /// Set if a firn inside can reach the one outside.
    pub(super) door: Option<Arc<Errands>>,
}

/// A thread that is started early, to work while the view is built.
pub(super) struct Starter {
    /// Until the thread has been told how to confine itself.
    orders: Option<Sender<Confinement>>,
    jobs: Sender<PreparedCommand>,
    idle: Idle,
}

/// Runners that have no command.
type Idle = Arc<Mutex<Vec<Sender<PreparedCommand>>>>;

impl Starter {
    pub(super) fn new(first_task: impl FnOnce() + Send + 'static) -> Result<Self, Failure> {
        let (confinement, orders) = mpsc::channel();
        let (jobs, queue) = mpsc::channel();
        let idle = Idle::default();
        let runners = Arc::clone(&idle);
        let work = move || {
            first_task();
            if let Ok(confinement) = orders.recv() {
                serve(confinement, &queue, &runners);
            }
        };
        fork::vital_thread(work).to("start a thread")?;
        Ok(Self {
            orders: Some(confinement),
            jobs,
            idle,
        })
    }

    /// It starts no job before this.
    pub(super) fn confine(&mut self, confinement: Confinement) {
        if let Some(orders) = self.orders.take() {
            let _ = orders.send(confinement);
        }
    }

    pub(super) fn is_confined(&self) -> bool {
        self.orders.is_none()
    }

    pub(super) fn submit(&self, job: PreparedCommand) {
        let runner = self
            .idle
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .pop();
        let _ = runner.as_ref().unwrap_or(&self.jobs).send(job);
    }
}

fn serve(confinement: Confinement, queue: &Receiver<PreparedCommand>, idle: &Idle) {
    let rules = confinement.rules.clone();
    let confined = confinement.apply();
    for job in queue {
        match &job.follower {
            Follower::Keeper(keeper) => {
                let _ = keeper.send(confined.clone().and_then(|()| job.program.start()));
            }
            Follower::Runner(children) => {
                let (children, reporter) = (Arc::clone(children), Arc::clone(&job.reporter));
                let add = |()| add_runner(job, children, rules.clone(), Arc::clone(idle));
                if let Err(failure) = confined.clone().and_then(add) {
                    reporter.tell(&CommandEvent::Failed(failure), &[]);
                }
            }
        }
    }
}

fn start(program: Program, reporter: &Reporter) -> Result<Pid, Failure> {
    let started = program.start()?;
    reporter.tell(&CommandEvent::Started, &[started.pidfd.as_fd()]);
    Ok(started.pid)
}

/// A runner serves one command of a resident envelope at a time, from a Landlock domain of its
/// own. So all that it can signal is that command's tree, however the tree has spread.
fn add_runner(
    first: PreparedCommand,
    children: Arc<Children>,
    rules: Option<Arc<Ruleset>>,
    idle: Idle,
) -> Result<(), Failure> {
    let run = move || {
        let apart = rules
            .ok_or(rustix::io::Errno::NOSYS)
            .and_then(|rules| rules.enforce())
            .to("set a command apart");
        let (jobs, queue) = mpsc::channel();
        for PreparedCommand {
            program,
            reporter,
            grace,
            running,
            observed_root,
            neighbours,
            ..
        } in std::iter::once(first).chain(queue)
        {
            let follow = |()| children.follow(|| start(program, &reporter));
            let last_event = match apart.clone().and_then(follow) {
                Ok(events) => {
                    let status = wait_for(events, &reporter);
                    if grace.has_begun() {
                        await_empty_envelope();
                        CommandEvent::CutShort
                    } else {
                        observed_root.inspect(|root| leftovers::report(root, &reporter));
                        process::kill_all_in_reach();
                        CommandEvent::Exited(status)
                    }
                }
                Err(failure) => CommandEvent::Failed(failure),
            };
            drop(running);
            if let Some((keeper, errors)) = neighbours {
                let (done, is_done) = mpsc::channel();
                let _ = keeper.ask(PlaceRequest::KeepNeighbours(errors, done));
                let _ = is_done.recv();
            }
            idle.lock()
                .unwrap_or_else(PoisonError::into_inner)
                .push(jobs.clone());
            reporter.tell(&last_event, &[]);
        }
    };
    fork::vital_thread(run).to("start a thread")
}

fn wait_for(events: Receiver<ChildEvent>, reporter: &Reporter) -> i32 {
    for event in events {
        match event {
            ChildEvent::Stopped(signal) => reporter.tell(&CommandEvent::Stopped(Some(signal)), &[]),
            ChildEvent::Ended(status) => return status,
        }
    }
    libc::SIGKILL
}

impl Confinement {
    fn apply(self) -> Result<(), Failure> {
        if let Some((root, _)) = &self.envelope {
            keep_own_root_and_umask()
                .and_then(|()| fchdir(root))
                .and_then(|()| chroot(c"."))
                .to("enter the envelope")
                .map_err(Failure::rules_out_envelope)?;
        }
        drop_capabilities().to("drop capabilities")?;
        set_no_new_privs(true).to("forbid new privileges")?;
        if let Some(rules) = &self.rules {
            rules.enforce().to("enter a Landlock domain")?;
        }
        // Its first thread must be started before the filter, which would trap its calls too.
        let supervisor = self.supervisor.map(supervisor::start);
        let supervisor = supervisor
            .or_else(|| self.door.map(supervisor::keep_door))
            .transpose()?;
        if let Some((_, mask)) = self.envelope {
            // Set here, the call is not trapped once for every command.
            keep_own_root_and_umask().to("set the umask")?;
            umask(mask);
        }
        if let (Some(supervisor), Some(listener)) = (supervisor, self.filter.install()?) {
            let _ = supervisor.send(listener);
        }
        Ok(())
    }
}

fn keep_own_root_and_umask() -> rustix::io::Result<()> {
    // SAFETY: the hazard of `unshare` is a split descriptor table, which this flag does not make.
    unsafe { unshare_unsafe(UnshareFlags::FS) }
}

/// Keeps only what the supervisor needs to read an undumpable caller. Commands drop that too.
fn drop_capabilities() -> rustix::io::Result<()> {
    let held = capabilities(None)?;
    if held.effective.contains(CapabilitySet::SETPCAP) {
        let each = (0..u64::BITS).map(|bit| CapabilitySet::from_bits_retain(1 << bit));
        // The first that this kernel does not know ends the list.
        let _ = each
            .into_iter()
            .try_for_each(remove_capability_from_bounding_set);
    }
    let kept = held.permitted & CapabilitySet::SYS_PTRACE;
    set_capabilities(
        None,
        CapabilitySets {
            effective: kept,
            permitted: kept,
            inheritable: CapabilitySet::empty(),
        },
    )
}
