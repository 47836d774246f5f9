//! The caller's handle on one keeper.

use std::io;
use std::os::fd::AsFd;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use firn_grant::internal::enforcer::Network;
use firn_process::Group;
use firn_process::reaping::reap_later;
use rustix::process::{Pid, setpgid};

use super::blueprint::Blueprint;
use super::channel::{Channel, Event, Notice, Request};
use super::clean_start::{Blank, Role, announced};
use super::confined::Confined;
use super::failure::{Context, Failure};
use super::keeper::Orders;
use super::network::{Managed, Opening};
use super::streams;
use crate::Command;
use crate::gateway::Gateway;

pub(super) struct Sandbox {
    pub(super) blueprint: Blueprint,
    pub(super) keeper: Pid,
    /// The process that this one must reap: the keeper, or the sweeper above it.
    child: Pid,
    control: Channel,
    sending: Mutex<()>,
    last_words: OnceLock<Failure>,
    managed: Option<Managed>,
}

impl Sandbox {
    /// Returns while the keeper is still building, unless there is a network to open.
    pub(super) fn start(
        mut blueprint: Blueprint,
        gateway: Option<&dyn Gateway>,
    ) -> Result<Self, Failure> {
        let gateway = gateway.filter(|_| blueprint.projection.network() == Network::Managed);
        let opening = gateway
            .map(|_| Opening::prepare(&mut blueprint))
            .transpose()?;
        let role = match blueprint.has_namespaces() {
            true => Role::Envelope,
            false => Role::Sweeper,
        };
        let Blank { child, control } = Blank::start(role)?;
        let mut sandbox = Self {
            blueprint,
            keeper: child,
            child,
            control,
            sending: Mutex::new(()),
            last_words: OnceLock::new(),
            managed: None,
        };
        let dialling = opening.as_ref().and_then(Opening::far_end);
        match Orders::send(&sandbox.blueprint, dialling, &sandbox.control) {
            Err(error) if is_hang_up(&error) => return Err(sandbox.last_words()),
            sent => sent.to("send the blueprint to the sandbox")?,
        }
        if role == Role::Sweeper {
            sandbox.keeper = announced(&sandbox.control)?;
        }
        if let (Group::Join(leader), Role::Envelope) = (sandbox.blueprint.group, role) {
            // The group has no number in the keeper's namespace, so its parent must move it.
            firn_process::pid(leader)
                .and_then(|leader| setpgid(Some(child), Some(leader)))
                .to("join the pipeline's process group")?;
        }
        if let (Some(opening), Some(gateway)) = (opening, gateway) {
            sandbox.managed =
                Some(opening.finish(&sandbox.blueprint, &sandbox.control, gateway)?);
        }
        Ok(sandbox)
    }

    pub(super) fn launch(
        self: &Arc<Self>,
        command: &Command,
        directory: &Path,
    ) -> Result<Confined, Failure> {
        let request = self.request(command, directory);
        let (events, far) = Channel::pair().to("make a socket for the command")?;
        let [input, output, errors] = streams::of(command);
        let sent = {
            let _turn = self.sending.lock().unwrap_or_else(PoisonError::into_inner);
            self.control
                .send(&request, &[far.as_fd(), input, output, errors])
        };
        drop(far);
        match sent {
            Err(error) if is_hang_up(&error) => return Err(self.last_words()),
            sent => sent.to("send the command to the sandbox")?,
        }
        loop {
            match events.receive() {
                Ok((Event::Started, mut attached)) => {
                    let pidfd = attached
                        .pop()
                        .ok_or(rustix::io::Errno::MFILE)
                        .to("receive the command's descriptor")?;
                    return Confined::new(
                        Arc::clone(self),
                        events,
                        pidfd,
                        command.observer.clone(),
                    );
                }
                Ok((Event::Failed(failure), _)) => return Err(failure),
                Ok((Event::Decided(decision), _)) => {
                    command.observer.iter().for_each(|tell| tell(&decision))
                }
                Ok(_) => {}
                Err(_) => return Err(self.last_words()),
            }
        }
    }

    fn request(&self, command: &Command, directory: &Path) -> Request {
        let mut environment = command.environment();
        let proxy_variables = self.managed.iter().flat_map(|managed| &managed.variables);
        environment.extend(proxy_variables.map(|(name, value)| (name.into(), value.into())));
        Request {
            program: command.admitted.path().into(),
            arguments: std::iter::once(&command.arg0)
                .chain(&command.args)
                .cloned()
                .collect(),
            environment: environment.into_iter().collect(),
            directory: directory.into(),
            leads_group: self.blueprint.resident && command.group == Group::New,
        }
    }

    /// Why the keeper ended. Without namespaces, this returns once its processes are gone too.
    pub(super) fn last_words(&self) -> Failure {
        let read = || match self.control.receive() {
            Ok((Notice::Failed(failure), _)) => failure,
            _ => Failure::Gone,
        };
        self.last_words.get_or_init(read).clone()
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        if self.blueprint.group != Group::Detached {
            self.control.hang_up();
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
