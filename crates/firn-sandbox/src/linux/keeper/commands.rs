//! The keeper's part in starting a command and seeing it end.

use std::os::fd::{AsFd, OwnedFd};
use std::sync::{Arc, mpsc};

use firn_process::Group;
use rustix::io::Errno;

use super::bounds::Bounds;
use super::children::Children;
use super::exec::{Program, Started};
use super::grace::Grace;
use super::leftovers;
use super::sole::{CommandEnd, SoleCommand};
use super::starter::{Confinement, Follower, PreparedCommand, Starter};
use super::state::KeptSandbox;
use super::waiter::Waiter;
use super::watcher::Watcher;
use crate::linux::channel::{CommandEvent, CommandRequest};
use crate::linux::errands::Errands;
use crate::linux::failure::{Context, Failure};
use crate::linux::paths::pin_under;
use crate::linux::place_requests::PlaceRequests;
use crate::linux::reporters::{Reporter, Reporters};
use crate::linux::rights::{self, Ruleset};
use crate::linux::signals::Signals;
use crate::linux::streams::{self, Reopenable};
use crate::linux::supervisor::{self, Closer, Launchers, Tracer, Tracing};
use crate::linux::syscalls::Filter;

pub(super) struct Commands<'a> {
    sandbox: &'a KeptSandbox<'a>,
    places: PlaceRequests,
    errands: Arc<Errands>,
    tracing: Tracing,
    pub(super) waiter: Waiter,
    children: Arc<Children>,
    reporters: Arc<Reporters>,
    /// Confined for the first command, whose streams decide how.
    starter: Starter,
    rules: Option<MadeRules>,
    /// The only command of a sandbox that is not resident.
    sole: Option<SoleCommand>,
    grace: Grace,
    /// That command's standard error, if there may be something to tell it at the end.
    errors: Option<OwnedFd>,
    for_neighbours: Option<OwnedFd>,
    closer: Option<Closer>,
}

/// The last command's rules, with what they were made for.
struct MadeRules {
    rules: Arc<Ruleset>,
    streams: Vec<Option<Reopenable>>,
    disk_changes: u64,
}

impl<'a> Commands<'a> {
    pub(super) fn new(
        sandbox: &'a KeptSandbox<'a>,
        starter: Starter,
        places: PlaceRequests,
        errands: Arc<Errands>,
        (tracer, tracing): (Tracer, Tracing),
    ) -> Self {
        Self {
            sandbox,
            places,
            errands,
            tracing,
            waiter: Waiter::new(tracer),
            children: Arc::default(),
            reporters: Arc::default(),
            starter,
            rules: None,
            sole: None,
            grace: Grace::default(),
            errors: None,
            for_neighbours: None,
            closer: None,
        }
    }

    pub(super) fn is_running(&self) -> bool {
        self.sole.is_some()
    }

    /// An error ends the sandbox. What concerns only this command is told to its caller.
    pub(super) fn start(
        &mut self,
        request: CommandRequest,
        mut attached: Vec<OwnedFd>,
        watcher: &mut Watcher,
    ) -> Result<(), Failure> {
        let expected = 4 + request.pipes.len();
        let control_group = (attached.len() > expected).then(|| attached.remove(expected));
        let bounds = Bounds::new(self.sandbox.blueprint, control_group);
        if attached.len() < expected {
            return Err(Errno::MFILE).to("receive a command's streams");
        }
        let (events, streams) = (attached.remove(0), attached);
        if self.starter.is_confined() {
            watcher.catch_up(self.sandbox)?;
        } else {
            self.starter.confine(self.confinement(&streams)?);
            // Meanwhile that thread confines itself.
            watcher.begin();
            self.sandbox.complete()?;
        }
        let reporter = self.reporters.add(events.into());
        let submitted = self
            .show_scratch(&reporter)
            .and_then(|()| self.submit(request, streams, bounds, &reporter, watcher.changes));
        if let Err(failure) = submitted {
            reporter.tell(&CommandEvent::Failed(failure), &[]);
        }
        Ok(())
    }

    fn show_scratch(&self, reporter: &Reporter) -> Result<(), Failure> {
        let plan = self.sandbox.plan.current();
        if plan.projection().limits().memory.is_some()
            && let Some(scratch) = plan
                .layout()
                .and_then(|layout| layout.scratch().filter(|it| !layout.is_inherited(it)))
        {
            let tmpfs = pin_under(&*self.sandbox.root, scratch).on("measure", scratch)?;
            reporter.tell(&CommandEvent::Scratch, &[tmpfs.as_fd()]);
        }
        Ok(())
    }

    /// Whether there is something to do once no process is left. An undo waits for the keeper.
    pub(super) fn has_files_to_finish(&self) -> bool {
        self.for_neighbours.is_some()
            || self.sandbox.held.as_ref().is_some_and(|it| it.is_used())
            || self.sandbox.plan.current().is_recorded()
    }

    /// Once no process is left.
    pub(super) fn finish_files(&mut self) {
        if let Some(errors) = self.for_neighbours.take() {
            self.sandbox.neighbours.keep(errors);
        }
        let errors = self.errors.take();
        if let Some(held) = &self.sandbox.held {
            held.finish_to(errors);
        }
    }

    pub(super) fn terminate(&mut self) {
        self.grace.begin();
    }

    /// The sandbox ends next, which is how a resident envelope's callers hear of this.
    pub(super) fn kill(&self) -> Option<CommandEnd> {
        self.grace.deny();
        self.sole
            .as_ref()
            .map(|sole| sole.end(CommandEvent::CutShort))
    }

    fn submit(
        &mut self,
        request: CommandRequest,
        streams: Vec<OwnedFd>,
        bounds: Bounds,
        reporter: &Arc<Reporter>,
        disk_changes: u64,
    ) -> Result<(), Failure> {
        let rules = self.rules_for(&streams, disk_changes)?;
        let root = &self.sandbox.root;
        let errors_if = |may_have_news: bool| {
            let errors = may_have_news.then(|| streams[2].try_clone());
            errors.transpose().to("keep the command's standard error")
        };
        let errors = errors_if(self.sandbox.held.is_some())?;
        let plan = self.sandbox.plan.current();
        let for_neighbours = errors_if(plan.may_gain_files() || !plan.neighbourhoods().is_empty())?;
        let (streams, umask) = match self.sandbox.blueprint.has_namespaces() {
            true => (
                (streams
                    .into_iter()
                    .map(|it| streams::sheltered(it, root.as_fd())))
                .collect(),
                None,
            ),
            false => (streams, Some(self.sandbox.umask)),
        };
        let program = Program::new(self.sandbox.fit(request)?, streams, rules, umask, bounds)?;
        if self.sandbox.blueprint.resident {
            if self.closer.is_none() {
                self.closer = self.sandbox.held.clone().map(Closer::start).transpose()?;
            }
            self.starter.submit(PreparedCommand {
                running: self
                    .closer
                    .as_ref()
                    .zip(errors)
                    .map(|(closer, errors)| closer.begin(errors)),
                neighbours: for_neighbours.map(|errors| (self.places.clone(), errors)),
                program,
                reporter: Arc::clone(reporter),
                follower: Follower::Runner(Arc::clone(&self.children)),
                observed_root: self.sandbox.blueprint.observed.then(|| Arc::clone(root)),
                grace: self.grace.clone(),
            });
            return Ok(());
        }
        match self.sandbox.blueprint.group {
            Group::Join(_) if self.sandbox.blueprint.has_namespaces() => {}
            group => group.enter().to("enter the command's process group")?,
        }
        (self.errors, self.for_neighbours) = (errors, for_neighbours);
        let (started, outcome) = mpsc::channel();
        self.starter.submit(PreparedCommand {
            running: None,
            neighbours: None,
            program,
            reporter: Arc::clone(reporter),
            follower: Follower::Keeper(started),
            observed_root: None,
            grace: self.grace.clone(),
        });
        let Started { pid, pidfd } = self.waiter.await_start(&outcome)??;
        reporter.tell(&CommandEvent::Started, &[pidfd.as_fd()]);
        self.sole = Some(SoleCommand {
            pid,
            reporter: Arc::clone(reporter),
            grace: self.grace.clone(),
        });
        Ok(())
    }

    fn confinement(&self, standard_streams: &[OwnedFd]) -> Result<Confinement, Failure> {
        let KeptSandbox { root, umask, .. } = self.sandbox;
        let plan = self.sandbox.plan.current();
        let view = self.sandbox.view(&plan);
        let view =
            view.filter(|_| plan.is_observed() || plan.has_single_files() || plan.may_gain_files());
        let host_root = view.map(|(view, _)| view.host_root().try_clone_to_owned());
        let config = supervisor::Config {
            plan: Arc::clone(&self.sandbox.plan),
            host_root: host_root.transpose().to("open the root directory")?,
            umask: *umask,
            streams: standard_streams
                .iter()
                .filter_map(|stream| streams::reopenable(stream.as_fd()))
                .collect(),
            places: self.places.clone(),
            errands: Arc::clone(&self.errands),
            launchers: Launchers::find(plan.ids().launchers),
            tracing: self.tracing.clone(),
            reporters: Arc::clone(&self.reporters),
            held: self.sandbox.held.clone(),
            recorder: Arc::clone(&self.sandbox.recorder),
            relatives: self.sandbox.relatives.clone(),
            family: Arc::clone(&self.sandbox.family),
        };
        Ok(Confinement {
            envelope: plan.has_namespaces().then(|| (Arc::clone(root), *umask)),
            rules: rights::for_supervisor(&plan, root.as_fd(), standard_streams)?.map(Arc::new),
            filter: Filter::new(&plan),
            door: plan.has_door().then(|| Arc::clone(&self.errands)),
            supervisor: plan.has_supervisor().then_some(config),
        })
    }

    fn rules_for(
        &mut self,
        standard_streams: &[OwnedFd],
        disk_changes: u64,
    ) -> Result<Arc<Ruleset>, Failure> {
        let plan = self.sandbox.plan.current();
        let view = self.sandbox.view(&plan);
        let streams: Vec<_> = standard_streams
            .iter()
            .map(|stream| streams::reopenable(stream.as_fd()))
            .collect();
        match &self.rules {
            Some(made) if made.disk_changes == disk_changes && made.streams == streams => {
                return Ok(Arc::clone(&made.rules));
            }
            Some(made)
                if made.disk_changes != disk_changes
                    && view.is_some_and(|(view, layout)| !view.is_current(layout, &plan)) =>
            {
                return Err(Failure::Stale);
            }
            _ => {}
        }
        let (rules, reading) = rights::for_command(
            &plan,
            self.sandbox.root.as_fd(),
            standard_streams,
            self.sandbox.queues.as_ref(),
            &self.sandbox.spares,
        )?;
        let rules = Arc::new(rules);
        if !plan.has_namespaces() {
            (self.sandbox.plan).revise(|plan| plan.clone().with_read_rules(reading.map(Arc::new)));
        }
        self.rules = Some(MadeRules {
            rules: Arc::clone(&rules),
            streams,
            disk_changes,
        });
        Ok(rules)
    }

    /// Acts on the signals that have arrived.
    pub(super) fn act_on_signals(&mut self, signals: &Signals) -> Option<CommandEnd> {
        let Some(sole) = &self.sole else {
            while signals.next().is_some() {}
            while let Ok(Some((pid, event))) = self.waiter.next() {
                self.children.tell(pid, event);
            }
            return None;
        };
        let end = sole.act_on_signals(signals, &mut self.waiter, self.sandbox.blueprint.group)?;
        if self.sandbox.blueprint.observed {
            leftovers::report(&self.sandbox.root, &sole.reporter);
        }
        Some(end)
    }
}
