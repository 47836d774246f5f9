//! The keeper's part in starting a command and seeing it end.

use std::ffi::OsString;
use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;
use std::sync::{Arc, mpsc};

use firn_grant::internal::enforcer::Access;
use firn_process::Group;
use rustix::fs::{Mode, OFlags, ResolveFlags, openat2};
use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions, kill_process, kill_process_group, wait};

use super::exec::Program;
use super::process::{ReceivedSignal, Signals};
use super::starter::{Confinement, PreparedCommand, Starter};
use super::state::KeptSandbox;
use super::watcher::Watcher;
use crate::linux::channel::{CommandEvent, CommandRequest};
use crate::linux::failure::{Context, Failure};
use crate::linux::paths::pin;
use crate::linux::place_requests::PlaceRequests;
use crate::linux::reporters::{Reporter, Reporters};
use crate::linux::rights::{self, Ruleset};
use crate::linux::streams::{self, Reopenable};
use crate::linux::supervisor;
use crate::linux::syscalls::Filter;

pub(super) struct Commands<'a> {
    sandbox: &'a KeptSandbox<'a>,
    places: PlaceRequests,
    reporters: Arc<Reporters>,
    /// Confined for the first command, whose streams decide how.
    starter: Starter,
    rules: Option<MadeRules>,
    /// The only command of a sandbox that is not resident.
    sole: Option<(Pid, Arc<Reporter>)>,
}

/// The last command's rules, with what they were made for.
struct MadeRules {
    rules: Arc<Ruleset>,
    streams: Vec<Option<Reopenable>>,
    disk_changes: u64,
}

/// The end of the sole command, to be announced once nothing of it is left.
pub(super) struct CommandEnd(Arc<Reporter>, i32);

impl CommandEnd {
    pub(super) fn announce(self) {
        self.0.tell(&CommandEvent::Exited(self.1), &[]);
    }
}

impl<'a> Commands<'a> {
    pub(super) fn new(
        sandbox: &'a KeptSandbox<'a>,
        starter: Starter,
        places: PlaceRequests,
    ) -> Self {
        Self {
            sandbox,
            places,
            reporters: Arc::default(),
            starter,
            rules: None,
            sole: None,
        }
    }

    pub(super) fn is_running(&self) -> bool {
        self.sole.is_some()
    }

    /// An error ends the sandbox. What concerns only this command is told to its caller.
    pub(super) fn start(
        &mut self,
        request: CommandRequest,
        attached: Vec<OwnedFd>,
        watcher: &mut Watcher,
    ) -> Result<(), Failure> {
        let [events, streams @ ..] = <[OwnedFd; 4]>::try_from(attached)
            .map_err(|_| Errno::MFILE)
            .to("receive a command's streams")?;
        if self.starter.is_confined() {
            watcher.catch_up(self.sandbox)?;
        } else {
            self.starter.confine(self.confinement(&streams)?);
            // Meanwhile that thread confines itself.
            watcher.begin();
            self.sandbox.complete()?;
        }
        let reporter = self.reporters.add(events.into());
        if let Err(failure) = self.submit(request, streams, &reporter, watcher.changes) {
            reporter.tell(&CommandEvent::Failed(failure), &[]);
        }
        Ok(())
    }

    fn submit(
        &mut self,
        request: CommandRequest,
        streams: [OwnedFd; 3],
        reporter: &Arc<Reporter>,
        disk_changes: u64,
    ) -> Result<(), Failure> {
        let rules = self.rules_for(&streams, disk_changes)?;
        let root = &self.sandbox.root;
        let (streams, umask) = match self.sandbox.blueprint.has_namespaces() {
            true => (
                streams.map(|stream| streams::sheltered(stream, root.as_fd())),
                None,
            ),
            false => (streams, Some(self.sandbox.umask)),
        };
        let program = Program::new(self.fit(request)?, streams, rules, umask)?;
        if self.sandbox.blueprint.resident {
            self.starter.submit(PreparedCommand {
                program,
                reporter: Arc::clone(reporter),
                started: None,
            });
            return Ok(());
        }
        match self.sandbox.blueprint.group {
            Group::Join(_) if self.sandbox.blueprint.has_namespaces() => {}
            group => group.enter().to("enter the command's process group")?,
        }
        let (started, pid) = mpsc::channel();
        self.starter.submit(PreparedCommand {
            program,
            reporter: Arc::clone(reporter),
            started: Some(started),
        });
        self.sole = pid.recv().ok().map(|pid| (pid, Arc::clone(reporter)));
        Ok(())
    }

    fn confinement(&self, standard_streams: &[OwnedFd]) -> Result<Confinement, Failure> {
        let KeptSandbox { root, umask, .. } = self.sandbox;
        let plan = self.sandbox.plan.current();
        let observed_view = self.sandbox.view(&plan).filter(|_| plan.is_observed());
        let host_root = observed_view.map(|(view, _)| view.host_root().try_clone_to_owned());
        let config = supervisor::Config {
            plan: Arc::clone(&self.sandbox.plan),
            host_root: host_root.transpose().to("open the root directory")?,
            umask: *umask,
            streams: standard_streams
                .iter()
                .filter_map(|stream| streams::reopenable(stream.as_fd()))
                .collect(),
            places: self.places.clone(),
            reporters: Arc::clone(&self.reporters),
        };
        Ok(Confinement {
            envelope: plan.has_namespaces().then(|| (Arc::clone(root), *umask)),
            rules: rights::for_supervisor(&plan, root.as_fd(), standard_streams)?.map(Arc::new),
            filter: Filter::new(&plan),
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
        let rules = Arc::new(rights::for_command(
            &plan,
            self.sandbox.root.as_fd(),
            standard_streams,
        )?);
        self.rules = Some(MadeRules {
            rules: Arc::clone(&rules),
            streams,
            disk_changes,
        });
        Ok(rules)
    }

    /// Fits a request to the sandbox: its directory, its program's spelling and its scratch.
    fn fit(&self, mut request: CommandRequest) -> Result<CommandRequest, Failure> {
        let real = |path: &OsString| match pin(path.as_ref()) {
            Err(Errno::LOOP) => std::fs::canonicalize(path).map(OsString::from).ok(),
            _ => None,
        };
        let plan = self.sandbox.plan.current();
        if let Some((view, layout)) = self.sandbox.view(&plan) {
            request.directory = real(&request.directory).unwrap_or(request.directory);
            view.show_directory(layout, request.directory.as_ref())?;
            let spelled = request.environment.iter().find(|(name, _)| name == "PWD");
            if let Some((_, spelled)) = spelled
                && real(spelled).as_ref() == Some(&request.directory)
            {
                view.show_way(layout, spelled.as_ref());
            }
            // It may be spelled through a link that the policy does not show.
            let flags = OFlags::PATH | OFlags::CLOEXEC;
            if openat2(
                view.root(),
                &request.program,
                flags,
                Mode::empty(),
                ResolveFlags::IN_ROOT,
            )
            .is_err()
            {
                request.program = real(&request.program).unwrap_or(request.program);
            }
        }
        self.name_scratch(&mut request.environment);
        Ok(request)
    }

    /// Points `TMPDIR` at the scratch, unless the policy lets the caller's choice be written.
    fn name_scratch(&self, environment: &mut Vec<(OsString, OsString)>) {
        let plan = self.sandbox.plan.current();
        let projection = plan.projection();
        let session = projection
            .session_scratch()
            .filter(|session| projection.restricts_fs() && session.is_dir());
        let Some(scratch) = session.or(plan.scratch()) else {
            return;
        };
        let usable = |chosen: &Path| {
            chosen.is_absolute() && pin(chosen).is_ok() && projection.permits(Access::Write, chosen)
        };
        environment.retain(|(name, value)| name != "TMPDIR" || usable(value.as_ref()));
        if !environment.iter().any(|(name, _)| name == "TMPDIR") {
            environment.push(("TMPDIR".into(), scratch.into()));
        }
    }

    /// Acts on the signals that have arrived.
    pub(super) fn act_on_signals(&self, signals: &Signals) -> Option<CommandEnd> {
        let Some((sole, reporter)) = &self.sole else {
            while signals.next().is_some() {}
            // Orphans only: each runner waits for its own command.
            let own_children = WaitOptions::NOHANG
                | WaitOptions::from_bits_retain(libc::__WNOTHREAD.cast_unsigned());
            while let Ok(Some(_)) = wait(own_children) {}
            return None;
        };
        while let Some(ReceivedSignal {
            number,
            from_terminal,
        }) = signals.next()
        {
            let signal = Signal::from_named_raw(number);
            // In the caller's group, the caller hears the keys too, and does this.
            if from_terminal
                && self.sandbox.blueprint.group != Group::Inherit
                && let Some(key @ (Signal::INT | Signal::QUIT | Signal::TSTP)) = signal
            {
                // There is such a group only if the command has left the keeper's to lead one.
                let _ = kill_process_group(*sole, key);
            }
            match signal {
                Some(Signal::INT | Signal::QUIT) if from_terminal => {
                    reporter.tell(&CommandEvent::TerminalSignal(number), &[])
                }
                // The keeper's id is all that the user has of a detached program.
                Some(signal)
                    if signal != Signal::CHILD
                        && self.sandbox.blueprint.group == Group::Detached =>
                {
                    let _ = kill_process(*sole, signal);
                }
                _ => {}
            }
        }
        while let Ok(Some((pid, status))) = wait(WaitOptions::NOHANG | WaitOptions::UNTRACED) {
            match (pid == *sole, status.stopped()) {
                (true, true) => {
                    reporter.tell(&CommandEvent::Stopped(status.stopping_signal()), &[])
                }
                (true, false) => return Some(CommandEnd(Arc::clone(reporter), status.as_raw())),
                (false, _) => {}
            }
        }
        None
    }
}
