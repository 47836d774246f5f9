//! The keeper: the process that builds a sandbox, starts commands in it, and ends it.
//!
//! Its main thread stays outside Landlock and seccomp, and keeps the namespace's capabilities, as
//! only such a thread can mount. Commands are started from a thread that has given all that up.

mod commands;
mod errands;
mod exec;
mod orders;
mod process;
mod starter;
mod watcher;

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::Path;
use std::sync::{Arc, mpsc};

use firn_grant::internal::enforcer::{Access, Network};
use firn_process::{Group, ProcessInfo};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::Mode;
use rustix::io::retry_on_intr;
use rustix::process::{WaitOptions, getpid, set_child_subreaper, waitpid};

pub(super) use errands::{Errands, NewPlace};
pub(super) use orders::Orders;

use super::blueprint::Blueprint;
use super::bounds::{Bounds, Ground};
use super::channel::{Channel, Notice};
use super::envelope::{OwnNetwork, Owner, View};
use super::failure::{Context, Failure};
use super::paths::{pin, pin_allowance};
use super::{fork, network};
use commands::Commands;
use process::Signals;
use starter::Starter;
use watcher::Watcher;

/// The keeper's ends of its sockets to the caller.
struct Links<'a> {
    control: &'a Channel,
    /// Where the caller asks for sockets on a Managed network's loopback.
    dialling: Option<OwnedFd>,
}

/// What one sandbox is made of.
struct Site<'a> {
    blueprint: &'a Blueprint,
    bounds: Arc<Bounds>,
    view: Option<View>,
    /// Yields the envelope's network, if it has one, once another thread has made it.
    network: Option<mpsc::Receiver<Result<OwnNetwork, Failure>>>,
    /// What commands see as `/`.
    root: Arc<OwnedFd>,
    /// The caller's, which commands get. The keeper's own is zero.
    umask: Mode,
}

/// The life of an envelope's keeper, which is the first process of its namespaces.
pub(super) fn keep_envelope(owner: Owner, control: &Channel) {
    let keep = || {
        let umask = process::start_afresh(control)?;
        owner.keep_ids()?;
        let (orders, dialling) = Orders::receive(control)?;
        let (blueprint, links) = (&orders.blueprint, &Links { control, dialling });
        let (made, network) = mpsc::channel();
        let made = (blueprint.projection.network() != Network::Open).then_some(made);
        let starter = Starter::new(|| drop(made.map(|made| made.send(OwnNetwork::new()))))?;
        if blueprint.observed {
            process::lengthen_ids();
        }
        let projection = blueprint.current_projection();
        let view = View::frame(blueprint, &projection)?;
        let root = view
            .root()
            .try_clone_to_owned()
            .to("open the envelope's root")?;
        let bounds = Bounds::new(
            blueprint,
            projection,
            Ground::Envelope(Arc::clone(&view.layout)),
        );
        Site {
            blueprint,
            bounds: Arc::new(bounds),
            view: Some(view),
            network: Some(network),
            root: Arc::new(root),
            umask,
        }
        .serve(starter, links, None)
    };
    report(keep(), control);
}

/// Without a process namespace, nothing ends a keeper's descendants if it is killed. So it runs
/// under this second process, and each clears up after the other.
pub(super) fn sweep_after(control: &Channel) {
    let sweep = || {
        let umask = process::start_afresh(control)?;
        let (orders, dialling) = Orders::receive(control)?;
        let (blueprint, links) = (&orders.blueprint, Links { control, dialling });
        set_child_subreaper(Some(getpid())).to("adopt the command's descendants")?;
        let scratch = blueprint
            .projection
            .restricts_fs()
            .then(|| process::Scratch::name(&orders.temp_dir))
            .transpose()?;
        let (gone, alive) =
            rustix::pipe::pipe_with(rustix::pipe::PipeFlags::CLOEXEC).to("make a pipe")?;
        let mut alive = Some(alive);
        let keeper = fork::fork(|| {
            alive = None;
            report(
                keep_on_host(blueprint, &links, scratch.as_ref(), gone.as_fd(), umask),
                control,
            );
            process::clear_up(scratch.as_ref());
        })
        .to("start the supervisor")?;
        // Out of the way of a signal to the caller's whole group.
        let _ = rustix::process::setpgid(None, None);
        if process::ended_cleanly(keeper) {
            // Until it is reaped, its process group stays open to the later stages of a pipeline.
            links.control.drain();
            let _ = retry_on_intr(|| waitpid(Some(keeper), WaitOptions::empty()));
        }
        process::clear_up(scratch.as_ref());
        Ok(())
    };
    report(sweep(), control);
}

fn keep_on_host(
    blueprint: &Blueprint,
    links: &Links<'_>,
    scratch: Option<&process::Scratch>,
    sweeper: BorrowedFd<'_>,
    umask: Mode,
) -> Result<(), Failure> {
    links
        .control
        .send(&Notice::Forked(getpid().as_raw_pid()), &[])
        .to("reach the caller")?;
    set_child_subreaper(Some(getpid())).to("adopt the command's descendants")?;
    ProcessInfo::of(getpid().as_raw_pid())
        .ok_or(rustix::io::Errno::NOENT)
        .to("read /proc, which the supervisor needs")?;
    scratch.map_or(Ok(()), process::Scratch::make)?;
    let root = pin(Path::new("/")).to("open the root directory")?;
    let starter = Starter::new(|| ())?;
    let projection = blueprint.current_projection();
    for allowance in [Access::Read, Access::Write]
        .into_iter()
        .flat_map(|access| projection.allowances(access))
    {
        pin_allowance(&root, allowance.path())?;
    }
    let ground = Ground::Host {
        scratch: scratch.map(|scratch| scratch.path().into()),
        holds_files: blueprint.holds_files(),
    };
    let bounds = Arc::new(Bounds::new(blueprint, projection, ground));
    Site {
        blueprint,
        bounds,
        view: None,
        network: None,
        root: Arc::new(root),
        umask,
    }
    .serve(starter, links, Some((sweeper, scratch)))
}

fn report(outcome: Result<(), Failure>, control: &Channel) {
    if let Err(failure) = outcome {
        let _ = control.send(&Notice::Failed(failure), &[]);
    }
}

/// What woke the keeper.
#[derive(Clone, Copy)]
enum Wake {
    Request,
    Signal,
    Errand,
    Disk,
    Dial,
    SweeperGone,
}

impl Site<'_> {
    /// Returns when the sandbox is to end.
    fn serve(
        &self,
        starter: Starter,
        links: &Links<'_>,
        sweeper: Option<(BorrowedFd<'_>, Option<&process::Scratch>)>,
    ) -> Result<(), Failure> {
        let signals = Signals::open()?;
        let (errands, inbox) = errands::open()?;
        let mut commands = Commands::new(self, starter, errands);
        let mut watcher = Watcher::new();
        let mut control = Some(links.control);
        let mut dialling = links
            .dialling
            .as_ref()
            .map(|end| end.try_clone().map(Channel::from))
            .transpose()
            .to("serve the proxy")?;
        loop {
            let sources = [
                (Wake::Signal, Some(signals.as_fd())),
                (Wake::SweeperGone, sweeper.map(|(gone, _)| gone)),
                (Wake::Disk, watcher.events()),
                (Wake::Errand, Some(inbox.as_fd())),
                (Wake::Dial, dialling.as_ref().map(AsFd::as_fd)),
                (Wake::Request, control.map(AsFd::as_fd)),
            ];
            match next_wake(&sources, &watcher)? {
                Wake::Signal => {
                    if let Some(ending) = commands.hear(&signals) {
                        process::clear_up(sweeper.and_then(|(_, scratch)| scratch));
                        ending.announce();
                        return Ok(());
                    }
                }
                Wake::SweeperGone => return Ok(()),
                Wake::Disk => watcher.catch_up(self)?,
                Wake::Errand => inbox.run(self)?,
                Wake::Dial => {
                    self.join_network()?;
                    drop(dialling.take_if(|caller| network::supply_socket(caller).is_err()))
                }
                Wake::Request => match links.control.receive() {
                    Ok((request, attached)) => commands.start(request, attached, &mut watcher)?,
                    Err(_) if self.blueprint.group == Group::Detached && commands.is_running() => {
                        control = None
                    }
                    Err(_) => return Ok(()),
                },
            }
        }
    }

    /// Finishes the sandbox for its first command.
    fn complete(&self) -> Result<(), Failure> {
        if let Some(view) = &self.view {
            view.complete(self.blueprint, &self.bounds.projection())?;
        }
        self.join_network()
    }

    /// Outside it, the keeper's `/proc/1/net` would show the host's connections.
    fn join_network(&self) -> Result<(), Failure> {
        let mut made = self.network.iter().flatten();
        made.try_for_each(|network| network?.join())
    }

    /// Resolves the exclusions again, and makes the view match the host.
    fn reconcile(&self) -> Result<(), Failure> {
        let projection = self.bounds.refresh();
        self.view
            .as_ref()
            .map_or(Ok(()), |view| view.reconcile(&projection))
    }
}

/// The first source that is ready, or the disk when it is time to look at it.
fn next_wake(
    sources: &[(Wake, Option<BorrowedFd<'_>>)],
    watcher: &Watcher,
) -> Result<Wake, Failure> {
    let open = || {
        sources
            .iter()
            .filter_map(|(wake, source)| Some((*wake, (*source)?)))
    };
    let mut polled: Vec<_> = open()
        .map(|(_, source)| PollFd::from_borrowed_fd(source, PollFlags::IN))
        .collect();
    let patience = watcher.patience();
    if patience.is_some_and(|left| left.is_zero()) {
        return Ok(Wake::Disk);
    }
    let timeout = patience.and_then(|left| left.try_into().ok());
    retry_on_intr(|| poll(&mut polled, timeout.as_ref())).to("wait for the command")?;
    let mut ready = open()
        .zip(&polled)
        .filter(|(_, polled)| !polled.revents().is_empty());
    Ok(ready.next().map_or(Wake::Disk, |((wake, _), _)| wake))
}
