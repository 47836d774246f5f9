//! The caller's handle on one keeper.

mod attended;

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::Path;
use std::sync::{Arc, Mutex, Once, OnceLock, PoisonError};

use firn_grant::GrantStack;
use firn_grant::internal::enforcer::{Network, Projection};
use firn_process::Group;
use firn_process::reaping::{reap_if_seen, reap_later};
use rustix::process::{Pid, setpgid};

use super::blueprint::Blueprint;
use super::channel::{Channel, CommandEvent, CommandRequest, KeeperNews, Order};
use super::clean_start::{self, BlankKeeper, Role, announced};
use super::failure::{Context, Failure};
use super::keeper::setup::{self, Lines};
use super::nesting::{Inheritance, Reception};
use super::network::{PendingNetwork, ServedProxy};
use super::{errands, recorder, streams};
use crate::attendant::Attendant;
use crate::budget::{Budget, WeakBudget};
use crate::gateway::Gateway;
use crate::launch_spec::LaunchSpec;
use crate::lender::Loan;

pub(crate) struct Sandbox {
    pub(super) blueprint: Blueprint,
    pub(super) keeper: Pid,
    /// The process that this one must reap: the keeper, or the sweeper above it.
    child: Pid,
    control: Channel,
    sending: Mutex<()>,
    why_it_ended: OnceLock<Failure>,
    proxy: Option<ServedProxy>,
    loan: Option<Box<dyn Loan>>,
    /// That of its first launch.
    pub(super) stack: GrantStack,
    /// Its projection since the last approval, and how many of those it has had.
    widened: Mutex<(Arc<Projection>, usize)>,
    pub(super) attendant: Option<Arc<dyn Attendant>>,
    is_listed: Once,
    pub(super) budget: Option<WeakBudget>,
    pub(super) reception: Reception,
    pub(super) inheritance: Option<Inheritance>,
    pub(super) gateway: Option<Arc<dyn Gateway>>,
    scratch: OnceLock<OwnedFd>,
}

impl Sandbox {
    /// All that runs in it counts against the launch's budget.
    pub(super) fn start_for(spec: &LaunchSpec, blueprint: Blueprint) -> Result<Arc<Self>, Failure> {
        let (errands, far) = Channel::pair().to("make a socket for the sandbox")?;
        let sandbox = Arc::new(Self::start(blueprint, spec, far)?);
        // Without the thread, the keeper finds nobody there, and few commands would notice.
        let _ = errands::serve(errands, Arc::downgrade(&sandbox));
        match &spec.budget {
            Some(budget) if !budget.enrol(&sandbox) => Err(Failure::Gone),
            _ => Ok(sandbox),
        }
    }

    /// Returns while the keeper is still building, unless there is a network to open.
    fn start(
        mut blueprint: Blueprint,
        spec: &LaunchSpec,
        errands: Channel,
    ) -> Result<Self, Failure> {
        let inheritance = spec.outer.as_ref().map(|it| it.hand_down(&mut blueprint));
        let mut inheritance = inheritance.transpose()?;
        let socket = inheritance.as_mut().and_then(|it| it.socket.take());
        let holder = inheritance.as_mut().and_then(|it| it.holder.take());
        let gateway = spec.gateway.as_ref();
        let gateway = gateway.filter(|gateway| match blueprint.projection.network() {
            Network::Offline => false,
            Network::Managed => true,
            Network::Open => gateway.diverted().is_some(),
        });
        let pending = gateway
            .map(|gateway| PendingNetwork::prepare(&mut blueprint, &**gateway, socket))
            .transpose()?;
        let role = match blueprint.has_namespaces() {
            true => Role::Envelope,
            false => Role::Sweeper,
        };
        let BlankKeeper { child, control } = match &spec.outer {
            Some(outer) => outer.keeper(),
            None => clean_start::start(role),
        }?;
        let mut sandbox = Self {
            stack: spec.admitted.stack().clone(),
            widened: Mutex::new((Arc::clone(&blueprint.projection), 0)),
            attendant: spec.attendant.clone(),
            is_listed: Once::new(),
            budget: spec.budget.as_ref().map(Budget::downgrade),
            reception: Reception::default(),
            inheritance,
            blueprint,
            keeper: child,
            child,
            control,
            sending: Mutex::new(()),
            why_it_ended: OnceLock::new(),
            proxy: None,
            loan: None,
            gateway: spec.gateway.clone(),
            scratch: OnceLock::new(),
        };
        let refused = |error: io::Error| Failure::Loan(error.to_string());
        let loan = spec.lender.as_ref().map(|lender| lender.open());
        sandbox.loan = loan.transpose().map_err(refused)?;
        let with_loan = (sandbox.loan.as_deref()).map(|loan| sandbox.blueprint.with_loan(loan));
        let socket_requests = pending.as_ref().and_then(PendingNetwork::far_end);
        let recorded = spec.witness.as_ref().map(recorder::serve);
        let recorded = recorded.transpose().to("start recording the sandbox")?;
        let lines = Lines {
            errands: errands.as_fd(),
            inherited: sandbox
                .inheritance
                .iter()
                .flat_map(Inheritance::descriptors)
                .collect(),
            family: sandbox.inheritance.as_ref().map(|it| it.family.as_fd()),
            outer_holder: holder.as_ref().map(AsFd::as_fd),
            recorder: recorded.as_ref().map(|it| it.each_ref().map(AsFd::as_fd)),
            socket_requests,
        };
        match setup::send(
            with_loan.as_ref().unwrap_or(&sandbox.blueprint),
            lines,
            &sandbox.control,
        ) {
            Err(error) if is_hang_up(&error) => return Err(sandbox.why_it_ended()),
            sent => sent.to("send the blueprint to the sandbox")?,
        }
        drop((errands, recorded));
        if role == Role::Sweeper {
            sandbox.keeper = announced(&sandbox.control)?;
        }
        if let (Group::Join(leader), Role::Envelope) = (sandbox.blueprint.group, role) {
            // The group has no number in the keeper's namespace, so its parent must move it.
            firn_process::pid(leader)
                .and_then(|leader| setpgid(Some(child), Some(leader)))
                .to("join the pipeline's process group")?;
        }
        if let Some(loan) = &mut sandbox.loan {
            loan.serve(sandbox.keeper).map_err(refused)?;
        }
        if let (Some(pending), Some(gateway)) = (pending, gateway) {
            sandbox.proxy =
                Some(pending.finish(&sandbox.blueprint, &sandbox.control, &**gateway)?);
        }
        Ok(sandbox)
    }

    /// Returns once the command is running, with its events and a pidfd for it.
    pub(super) fn start_command(
        self: &Arc<Self>,
        spec: &LaunchSpec,
        directory: &Path,
    ) -> Result<(Channel, OwnedFd), Failure> {
        let (numbers, pipes): (_, Vec<_>) = spec.numbered_pipes().into_iter().unzip();
        let request = self.request(spec, directory, numbers);
        let (events, far) = Channel::pair().to("make a socket for the command")?;
        let [input, output, errors] = streams::of(spec);
        let entrance = spec.budget.as_ref().and_then(|it| it.gauge()?.entrance());
        let attached = [
            &[far.as_fd(), input, output, errors],
            &*pipes,
            entrance.as_slice(),
        ]
        .concat();
        let sent = self.order(&Order::Start(request), &attached);
        drop(far);
        match sent {
            Err(error) if is_hang_up(&error) => return Err(self.why_it_ended()),
            sent => sent.to("send the command to the sandbox")?,
        }
        loop {
            match events.receive() {
                Ok((CommandEvent::Started, mut attached)) => {
                    let pidfd = attached
                        .pop()
                        .ok_or(rustix::io::Errno::MFILE)
                        .to("receive the command's descriptor")?;
                    if let Some(attendant) = &self.attendant {
                        self.is_listed.call_once(|| attendant.sandboxes().add(self));
                    }
                    return Ok((events, pidfd));
                }
                Ok((CommandEvent::Scratch, mut attached)) => {
                    let tmpfs = attached.pop().ok_or(rustix::io::Errno::MFILE);
                    let _ = self.scratch.set(tmpfs.to("measure the envelope's /tmp")?);
                }
                Ok((CommandEvent::Failed(failure), _)) => return Err(failure),
                Ok((CommandEvent::Decided(decision), _)) => {
                    spec.observer.iter().for_each(|tell| tell(&decision));
                    self.overhear(&decision);
                }
                Ok(_) => {}
                Err(_) => return Err(self.why_it_ended()),
            }
        }
    }

    pub(crate) fn terminate(&self) {
        let _ = self.order(&Order::Terminate, &[]);
    }

    pub(crate) fn kill(&self) {
        let _ = self.order(&Order::Kill, &[]);
    }

    pub(crate) fn kill_after(&self, wait: std::time::Duration) {
        let _ = self.order(&Order::KillAfter(wait), &[]);
    }

    fn order(&self, order: &Order, attached: &[BorrowedFd<'_>]) -> io::Result<()> {
        let _turn = self.sending.lock().unwrap_or_else(PoisonError::into_inner);
        self.control.send(order, attached)
    }

    /// The tmpfs that holds the envelope's `/tmp` and `/dev/shm`, under a memory limit.
    pub(super) fn scratch(&self) -> Option<BorrowedFd<'_>> {
        self.scratch.get().map(AsFd::as_fd)
    }

    fn request(&self, spec: &LaunchSpec, directory: &Path, pipes: Vec<i32>) -> CommandRequest {
        let mut environment = spec.environment();
        let before = (self.proxy.is_some() || self.loan.is_some()).then(|| environment.clone());
        let proxy_variables = self.proxy.iter().flat_map(|proxy| &proxy.variables);
        environment.extend(proxy_variables.map(|(name, value)| (name.into(), value.into())));
        if let Some(loan) = &self.loan {
            loan.furnish(&mut environment);
        }
        if let Some(mut before) = before {
            // Those of the user's own proxy may hold its password.
            for (name, _) in self.proxy.iter().flat_map(|proxy| &proxy.variables) {
                before.remove(std::ffi::OsStr::new(name));
            }
            self.reception.note_furnished(before, &environment);
        }
        CommandRequest {
            program: spec.admitted.path().into(),
            arguments: std::iter::once(&spec.arg0)
                .chain(&spec.args)
                .cloned()
                .collect(),
            environment: environment.into_iter().collect(),
            directory: directory.into(),
            pipes,
            leads_group: self.blueprint.resident && spec.group == Group::New,
        }
    }

    /// Why the keeper ended. Without namespaces, this returns once its processes are gone too.
    pub(super) fn why_it_ended(&self) -> Failure {
        let read = || match self.control.receive() {
            Ok((KeeperNews::Failed(failure), _)) => failure,
            _ => Failure::Gone,
        };
        self.why_it_ended.get_or_init(read).clone()
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        if self.blueprint.group == Group::Detached {
            return reap_if_seen(self.child);
        }
        self.control.hang_up();
        if let (Some(inheritance), Some(loan)) = (&self.inheritance, self.loan_directory()) {
            inheritance.tidy(loan);
        }
        reap_later(self.child);
    }
}

fn is_hang_up(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::BrokenPipe | io::ErrorKind::ConnectionReset
    )
}
