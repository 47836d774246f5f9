//! The path of one trapped call: decode, resolve, decide, report, perform.

use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, mpsc};

use rustix::fs::Mode;
use rustix::io::{Errno, Result};

use super::caller::{Caller, Procfs};
use super::door::Door;
use super::held::{Failed, HeldFiles};
use super::launchers::Launchers;
use super::listener::{Listener, Notification, Reply};
use super::loopback::Relatives;
use super::own_files;
use super::perform::{Performer, first_fault};
use super::recording::change_of;
use super::records::Records;
use super::resolve::{Resolver, is_for_the_kernel};
use super::substitute::{Substitute, substitute};
use super::terminals;
use super::tracer::Tracing;
use super::tree_lock::{Need, TreeLock, Turn};
use super::workers::{self, Worker};
use crate::blocked::Blocked;
use crate::decision::{Attempt, Decision, FileUse, Location, Permission, Rule, Verdict};
use crate::linux::decide::{Action, decide, must_answer, waits_on_doubles};
use crate::linux::errands::Errands;
use crate::linux::failure::{Context, Failure};
use crate::linux::family::{Family, FamilyTurn};
use crate::linux::fork;
use crate::linux::live_plan::LivePlan;
use crate::linux::place_requests::PlaceRequests;
use crate::linux::recorder::Recorder;
use crate::linux::reporters::Reporters;
use crate::linux::streams::Reopenable;
use crate::linux::syscalls::{self, Call, TracingCall};

/// How often a name may turn into a link under the supervisor's hands before the caller is told.
const ATTEMPTS: usize = 8;
/// The same, for a path that others change before the witness of a recorded run has seen it.
const RECORDED_ATTEMPTS: usize = 64;

pub(in crate::linux) struct Config {
    pub(in crate::linux) plan: Arc<LivePlan>,
    /// The host's `/`, in an envelope that is observed or has a file that is granted alone.
    pub(in crate::linux) host_root: Option<OwnedFd>,
    /// What commands start with. The keeper's own is zero.
    pub(in crate::linux) umask: Mode,
    pub(in crate::linux) streams: Vec<Reopenable>,
    pub(in crate::linux) places: PlaceRequests,
    pub(in crate::linux) errands: Arc<Errands>,
    pub(in crate::linux) launchers: Launchers,
    pub(in crate::linux) tracing: Tracing,
    pub(in crate::linux) reporters: Arc<Reporters>,
    /// Set if the plan holds a project's triggers.
    pub(in crate::linux) held: Option<Arc<HeldFiles>>,
    pub(in crate::linux) recorder: Arc<Recorder>,
    pub(in crate::linux) relatives: Relatives,
    pub(in crate::linux) family: Arc<Family>,
}

struct Supervisor {
    config: Config,
    records: Records,
    door: Door,
    tree: TreeLock,
}

/// What a call holds until it has been performed, unless that may take long.
struct Pending<'a> {
    turn: Option<(FamilyTurn<'a>, Turn<'a>)>,
    decisions: Vec<Decision>,
    /// Set if the change turned out to be one that no other may pass. Nothing has been done.
    must_start_again: bool,
}

/// Starts a thread that waits to be sent the filter's listener.
pub(in crate::linux) fn start(
    mut config: Config,
) -> std::result::Result<mpsc::Sender<OwnedFd>, Failure> {
    let procfs = Procfs::open().to("open /proc, which the supervisor needs")?;
    if config.plan.current().performs() && !procfs.may_read_callers() {
        return Err(Failure::CallersUnreadable);
    }
    let (send, listener) = mpsc::channel::<OwnedFd>();
    let serve = move || {
        let Ok(listener) = listener.recv() else {
            return;
        };
        let launchers = std::mem::take(&mut config.launchers);
        let supervisor = Supervisor {
            records: Records::new(
                config.umask,
                Arc::clone(&config.errands),
                launchers,
                &config.relatives,
            ),
            door: Door::new(Arc::clone(&config.errands)),
            tree: TreeLock::default(),
            config,
        };
        workers::serve(
            Listener::new(listener),
            procfs,
            supervisor.config.tracing.clone(),
            move |call, caller, worker| supervisor.answer(call, caller, worker),
        );
    };
    fork::vital_thread(serve).to("start the supervisor")?;
    Ok(send)
}

impl Supervisor {
    fn answer(&self, trapped: &Notification, caller: &Caller, worker: &Worker) -> Result<Reply> {
        self.config.tracing.note_received(caller);
        let held = self.config.held.as_deref();
        held.inspect(|held| held.catch_up());
        let outcome = self.answer_call(trapped, caller, worker);
        held.inspect(|held| held.tell_git(caller));
        outcome
    }

    fn answer_call(
        &self,
        trapped: &Notification,
        caller: &Caller,
        worker: &Worker,
    ) -> Result<Reply> {
        let plan = self.config.plan.current();
        let call = match syscalls::decode(trapped.call, caller) {
            Ok(Call::Close(number)) if let Some(held) = &self.config.held => {
                return held.close(caller, number);
            }
            Ok(Call::Tracing(TracingCall::Attach(thread)))
                if self.records.undumpable.hides(thread, caller) =>
            {
                return Err(Errno::PERM);
            }
            Ok(Call::Tracing(call)) => return self.config.tracing.answer(call, caller),
            Ok(Call::Door(call)) => return self.door.answer(call, caller.thread, caller.procfs()),
            Ok(Call::OpenPeer(master, how)) => match terminals::peer_of(master, caller) {
                Some(peer) => Call::Open(peer, how),
                None => return Ok(Reply::HandBack),
            },
            Ok(call) => call,
            Err(_) if syscalls::is_never_performed(trapped.call.number) => {
                return Ok(Reply::HandBack);
            }
            Err(errno) if plan.performs() => return Err(errno),
            Err(_) => return Ok(Reply::HandBack),
        };
        if let Some(outcome) = own_files::open(&plan, &call) {
            return outcome;
        }
        let is_idle =
            || waits_on_doubles(&plan, &call) && !self.records.has_met_a_double.load(SeqCst);
        let is_ours = must_answer(&plan, &call) && !is_idle();
        if !is_ours && !plan.is_observed() {
            if matches!(call, Call::Open(..)) {
                self.config.tracing.note_wait(caller);
            }
            return Ok(Reply::HandBack);
        }
        if is_for_the_kernel(&plan, &call, caller) {
            return Ok(Reply::HandBack);
        }
        let attempts = match &call {
            Call::Open(_, how) if how.follows() => ATTEMPTS,
            _ => 1,
        };
        let attempt = || {
            let need = is_ours.then(|| Need::of(&plan, &call, &self.config.family));
            let mut need = need.flatten();
            loop {
                let turn = need.map(|need| self.tree.turn(need));
                let mut pending = Pending {
                    turn: turn
                        .map(|own| Ok((self.config.family.turn()?, own)))
                        .transpose()?,
                    decisions: Vec::new(),
                    must_start_again: false,
                };
                let outcome = self.settle(&call, caller, worker, &mut pending);
                if !pending.must_start_again {
                    self.release(&mut pending, caller);
                    return outcome;
                }
                need = Some(Need::Alone);
            }
        };
        let attempt = || retrying(Errno::LOOP, attempts, attempt);
        match plan.is_recorded() {
            true => retrying(Errno::STALE, RECORDED_ATTEMPTS, attempt),
            false => attempt(),
        }
    }

    /// Gives up the turn first: a slow observer must not hold up the calls that wait for theirs.
    fn release(&self, pending: &mut Pending<'_>, caller: &Caller) {
        pending.turn = None;
        let mut decisions = std::mem::take(&mut pending.decisions);
        if decisions.is_empty() {
            return;
        }
        let plan = self.config.plan.current();
        if !plan.is_observed() {
            // The run's log gets the refusals that are seen anyway.
            decisions.retain(|it| {
                plan.has_door() && is_refusal(it) && Blocked::by(it, plan.projection()).is_some()
            });
            decisions
                .iter_mut()
                .for_each(|it| it.program = caller.program().ok());
        }
        if !decisions.is_empty() {
            self.config.reporters.report(&decisions);
        }
    }

    fn settle(
        &self,
        call: &Call,
        caller: &Caller,
        worker: &Worker,
        pending: &mut Pending<'_>,
    ) -> Result<Reply> {
        let Self {
            config, records, ..
        } = self;
        let plan = config.plan.current();
        let resolver = Resolver {
            plan: &plan,
            live: &config.plan,
            caller,
            records,
            streams: &config.streams,
            host_root: config.host_root.as_ref(),
        };
        let facts = resolver.resolve(call);
        if facts.resolved.may_wait() {
            config.tracing.note_wait(caller);
        }
        // The walk may have met a new link, and had the exclusions resolved again.
        let plan = config.plan.current();
        let ruling = decide(&plan, &facts);
        let substitute = ruling.refuses().then(|| substitute(&plan, &facts, caller));
        match substitute.flatten() {
            Some(Substitute::Call(other)) => return self.settle(&other, caller, worker, pending),
            Some(Substitute::Success) => {
                pending.decisions = accommodated(ruling.decisions);
                return Ok(Reply::Done);
            }
            None => pending.decisions = ruling.decisions,
        }
        if pending.turn.is_none() || !ruling.action.needs_its_turn() {
            self.release(pending, caller);
        }
        let performer = Performer {
            caller,
            worker,
            records,
            places: &config.places,
            tracing: &config.tracing,
            host_root: config.host_root.as_ref(),
            missing_names: plan.missing_names(),
        };
        let outcome = match ruling.action {
            Action::HandBack => Ok(Reply::HandBack),
            Action::Fail(errno) => Err(errno),
            Action::Perform(step) => {
                let perform = || match change_of(&plan, &facts.resolved, &step)? {
                    None => performer.perform(step),
                    Some(change) => {
                        let program = caller.program().ok();
                        let perform = || performer.perform(step);
                        (config.recorder).around(change, program.as_deref(), perform)
                    }
                };
                match config.held.as_ref().zip(pending.turn.as_ref()) {
                    None => perform(),
                    Some((held, (_, Turn::Shared { .. }))) => {
                        let outcome = held.perform_if_commonplace(&facts.resolved, perform);
                        pending.must_start_again = outcome.is_none();
                        outcome.unwrap_or(Err(Errno::AGAIN))
                    }
                    Some((held, (_, Turn::Alone { .. }))) => {
                        let asker = (caller, &records.umasks.of(caller));
                        match held.perform(&facts.resolved, asker, perform) {
                            Ok(reply) => Ok(reply),
                            Err(Failed::Otherwise(errno)) => Err(errno),
                            Err(Failed::Refused(notice)) => {
                                refuse_for(notice.path().into(), &mut pending.decisions);
                                Err(Errno::ACCESS)
                            }
                        }
                    }
                }
            }
        };
        let mut displaced = facts.resolved.displaced();
        if outcome.is_ok() && displaced.any(|it| plan.has_read_rule_within(it)) {
            // The rule went with its directory, and a successor will have none.
            config.plan.refresh();
        }
        outcome.or_else(|errno| first_fault(&facts, errno))
    }
}

fn is_refusal(decision: &Decision) -> bool {
    matches!(decision.verdict, Verdict::Refused(_))
}

fn retrying(errno: Errno, most: usize, attempt: impl Fn() -> Result<Reply>) -> Result<Reply> {
    let mut outcomes = (0..most).map(|_| attempt());
    let is_final = |outcome: &Result<Reply>| outcome.as_ref().err() != Some(&errno);
    outcomes.find(is_final).unwrap_or(Err(errno))
}

/// The last of a call's decisions is about the name that it would have changed. With no observer
/// there is none, as the policy permitted the call, but the run's log wants the refusal.
fn refuse_for(trigger: PathBuf, decisions: &mut Vec<Decision>) {
    let verdict = Verdict::Refused(Rule::RunsLater(trigger.clone()));
    if let Some(last) = decisions.last_mut() {
        last.verdict = verdict;
        return;
    }
    let location = Location {
        real: trigger,
        spelled: None,
        found: None,
    };
    decisions.push(Decision {
        program: None,
        request: Attempt::File(FileUse::Write, location),
        verdict,
    });
}

fn accommodated(mut decisions: Vec<Decision>) -> Vec<Decision> {
    for Decision { verdict, .. } in &mut decisions {
        if let Verdict::Refused(_) = verdict {
            *verdict = Verdict::Permitted(Permission::Accommodation);
        }
    }
    decisions
}
