//! The keeper's main loop.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::Arc;
use std::time::Instant;

use firn_process::Group;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;

use super::commands::Commands;
use super::process;
use super::sole::CommandEnd;
use super::starter::Starter;
use super::state::KeptSandbox;
use super::watcher::Watcher;
use crate::linux::channel::{Channel, Order};
use crate::linux::errands::Errands;
use crate::linux::failure::{Context, Failure};
use crate::linux::family::Family;
use crate::linux::place_requests::PlaceQueue;
use crate::linux::recorder::Recorder;
use crate::linux::signals::Signals;
use crate::linux::supervisor::{OuterHolder, Tracer};
use crate::linux::{keeper_requests, network};

/// The keeper's ends of its sockets to the caller.
pub(super) struct CallerSockets<'a> {
    pub(super) control: &'a Channel,
    pub(super) errands: Arc<Errands>,
    pub(super) recorder: Arc<Recorder>,
    pub(super) family: Arc<Family>,
    pub(super) outer_holder: Option<Arc<OuterHolder>>,
    /// Where the caller asks for sockets on a Managed network's loopback.
    pub(super) socket_requests: Option<OwnedFd>,
}

/// What woke the keeper.
#[derive(Clone, Copy)]
enum Wake {
    Command,
    Signal,
    Place,
    Tracing,
    Disk,
    SocketWanted,
    SweeperGone,
    Overdue,
}

/// Returns when the sandbox is to end.
pub(super) fn serve(
    sandbox: &KeptSandbox<'_>,
    starter: Starter,
    caller: &CallerSockets<'_>,
    sweeper: Option<(BorrowedFd<'_>, Option<&process::Scratch>)>,
) -> Result<(), Failure> {
    let (places, place_queue) = keeper_requests::open()?;
    let tracing = Tracer::new(sandbox.plan.current(), Arc::clone(&sandbox.root))?;
    let mut commands = Commands::new(
        sandbox,
        starter,
        places,
        Arc::clone(&caller.errands),
        tracing,
    );
    let (gone, scratch) = sweeper.unzip();
    let ending = follow(sandbox, &mut commands, &place_queue, caller, gone);
    sandbox.held.iter().for_each(|held| held.stop_advising());
    let clears_up = matches!(ending, Ok(Some(_))) || commands.has_files_to_finish();
    if clears_up {
        process::clear_up(None);
    }
    commands.finish_files();
    if let Some(scratch) = scratch.flatten().filter(|_| clears_up) {
        scratch.remove();
    }
    ending.map(|ending| ending.into_iter().for_each(CommandEnd::announce))
}

/// Gives the end of the sole command, if somebody is to hear of it.
fn follow(
    sandbox: &KeptSandbox<'_>,
    commands: &mut Commands<'_>,
    place_queue: &PlaceQueue,
    caller: &CallerSockets<'_>,
    sweeper_gone: Option<BorrowedFd<'_>>,
) -> Result<Option<CommandEnd>, Failure> {
    let signals = Signals::open()?;
    let mut watcher = Watcher::new();
    let mut control = Some(caller.control);
    let mut deadline = None;
    let mut signals_come_last = false;
    let mut socket_requests = caller
        .socket_requests
        .as_ref()
        .map(|end| end.try_clone().map(Channel::from))
        .transpose()
        .to("serve the proxy")?;
    loop {
        let mut sources = [
            (Wake::Signal, Some(signals.as_fd())),
            (Wake::SweeperGone, sweeper_gone),
            (Wake::Disk, watcher.events()),
            (Wake::Tracing, Some(commands.waiter.tracer.as_fd())),
            (Wake::Place, Some(place_queue.as_fd())),
            (
                Wake::SocketWanted,
                socket_requests.as_ref().map(AsFd::as_fd),
            ),
            (Wake::Command, control.map(AsFd::as_fd)),
        ];
        // Traced programs can keep signals coming, so every other time those are looked at last.
        sources.rotate_left(usize::from(signals_come_last));
        signals_come_last = !signals_come_last;
        match next_wake(&sources, &watcher, deadline)? {
            Wake::Overdue => break,
            Wake::Signal => {
                if let Some(ending) = commands.act_on_signals(&signals) {
                    return Ok(Some(ending));
                }
            }
            Wake::SweeperGone => return Ok(None),
            Wake::Disk => watcher.catch_up(sandbox)?,
            Wake::Tracing => commands.waiter.tracer.serve_requests()?,
            Wake::Place => place_queue.drain(|request| sandbox.change_place(request))?,
            Wake::SocketWanted => {
                sandbox.join_network()?;
                drop(socket_requests.take_if(|caller| network::supply_socket(caller).is_err()))
            }
            Wake::Command => match caller.control.receive() {
                Ok((Order::Start(request), attached)) => {
                    commands.start(request, attached, &mut watcher)?
                }
                Ok((Order::Share, reply)) => {
                    reply
                        .into_iter()
                        .for_each(|reply| _ = sandbox.share(&reply.into()));
                }
                Ok((Order::Widen(wider, covers), reply)) => {
                    let outcome = sandbox.widen(&wider, &covers);
                    watcher.look_again(sandbox)?;
                    reply
                        .into_iter()
                        .for_each(|reply| _ = Channel::from(reply).send(&outcome, &[]));
                }
                Ok((Order::Terminate, _)) => commands.terminate(),
                Ok((Order::Kill, _)) => break,
                Ok((Order::KillAfter(wait), _)) => {
                    deadline = deadline
                        .into_iter()
                        .chain(Instant::now().checked_add(wait))
                        .min();
                }
                Err(_) if sandbox.blueprint.group == Group::Detached && commands.is_running() => {
                    control = None
                }
                Err(_) => return Ok(None),
            },
        }
    }
    Ok(commands.kill())
}

/// The first source that is ready, or the disk when it is time to look at it.
fn next_wake(
    sources: &[(Wake, Option<BorrowedFd<'_>>)],
    watcher: &Watcher,
    deadline: Option<Instant>,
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
    let until_deadline = || deadline.map(|it| it.saturating_duration_since(Instant::now()));
    let timeout = patience.into_iter().chain(until_deadline()).min();
    let timeout = timeout.and_then(|left| left.try_into().ok());
    retry_on_intr(|| poll(&mut polled, timeout.as_ref())).to("wait for the command")?;
    if until_deadline().is_some_and(|left| left.is_zero()) {
        return Ok(Wake::Overdue);
    }
    let mut ready = open()
        .zip(&polled)
        .filter(|(_, polled)| !polled.revents().is_empty());
    Ok(ready.next().map_or(Wake::Disk, |((wake, _), _)| wake))
}
