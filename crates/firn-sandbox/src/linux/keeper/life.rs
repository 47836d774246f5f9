//! How a keeper begins and ends, in each tier.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::{Arc, mpsc};

use firn_grant::internal::enforcer::Network;
use firn_process::reaping::adopt_orphans;
use firn_process::{Group, ProcessInfo};
use rustix::fs::Mode;
use rustix::io::retry_on_intr;
use rustix::process::{WaitOptions, getpid, waitpid};

use super::process;
use super::serve::{CallerSockets, serve};
use super::setup;
use super::starter::Starter;
use super::state::KeptSandbox;
use crate::linux::blueprint::Blueprint;
use crate::linux::channel::{Channel, KeeperNews};
use crate::linux::envelope::{self, OwnNetwork, Owner, Stage};
use crate::linux::errands::Errands;
use crate::linux::failure::{Context, Failure};
use crate::linux::family::Family;
use crate::linux::recorder::Recorder;
use crate::linux::supervisor::OuterHolder;
use crate::linux::{fork, system_v};

/// The life of an envelope's keeper, which is the first process of its namespaces. It has an
/// `owner` if the user namespace is new too.
pub(in crate::linux) fn keep_envelope(owner: Option<Owner>, control: &Channel) {
    let keep = || {
        let umask = process::start_afresh(control)?;
        owner.map_or(Ok(()), Owner::keep_ids)?;
        // The caller may still be reading its profile, so what needs no blueprint comes first.
        let (want_network, is_wanted) = mpsc::channel();
        let (made, network) = mpsc::channel();
        let starter = Starter::new(move || {
            if let Ok(Some(shared)) = is_wanted.recv() {
                let _ = made.send(Option::map_or_else(
                    shared,
                    OwnNetwork::new,
                    OwnNetwork::shared,
                ));
            }
        })?;
        let mut stage = Stage::new()?;
        let queues = envelope::queues().ok();
        envelope::process_ids::spread();
        let (blueprint, caller, inherited) = &mut receive_setup(control)?;
        let mut inherited = inherited.drain(..);
        let places = blueprint
            .inherited
            .iter()
            .flat_map(|it| it.scratch.mounts());
        stage.inherited = places.cloned().zip(&mut inherited).collect();
        let is_closed = blueprint.projection.network() != Network::Open;
        let _ = want_network.send(is_closed.then(|| inherited.next()));
        let mut sandbox = KeptSandbox::in_envelope(blueprint, caller, stage, network, umask)?;
        sandbox.queues = queues;
        serve(&sandbox, starter, caller, None)?;
        // The caller waits for this process, which should not spend its time freeing memory.
        fork::exit(0)
    };
    report(keep(), control);
}

/// Without a process namespace, nothing ends a keeper's descendants if it is killed. So it runs
/// under this second process, and each clears up after the other.
pub(in crate::linux) fn sweep_after(control: &Channel) {
    let sweep = || {
        let umask = process::start_afresh(control)?;
        system_v::open_ledger().to("map memory")?;
        let (blueprint, caller, inherited) = &mut receive_setup(control)?;
        let table = inherited.pop();
        adopt_orphans().to("adopt the command's descendants")?;
        let scratch = blueprint
            .projection
            .restricts_fs()
            .then(|| process::Scratch::name(&blueprint.temp_dir))
            .transpose()?;
        let (gone, alive) =
            rustix::pipe::pipe_with(rustix::pipe::PipeFlags::CLOEXEC).to("make a pipe")?;
        let mut alive = Some(alive);
        let keeper = fork::fork(|| {
            alive = None;
            report(
                keep_on_host(
                    blueprint,
                    caller,
                    table,
                    scratch.as_ref(),
                    gone.as_fd(),
                    umask,
                ),
                control,
            );
            process::clear_up(scratch.as_ref());
        })
        .to("start the supervisor")?;
        // Out of the way of a signal to the caller's whole group.
        let _ = match blueprint.group {
            // A parent in another group of this session would tie the caller's group to the
            // session. When that tie ends, a stopped member of the group gets `SIGHUP`.
            Group::Inherit => Group::Session.enter(),
            // The keeper's own group needs such a tie, or Ctrl-Z would not stop it.
            _ => Group::New.enter(),
        };
        if process::ended_cleanly(keeper) {
            // Until it is reaped, its process group stays open to the later stages of a pipeline.
            caller.control.drain();
            let _ = retry_on_intr(|| waitpid(Some(keeper), WaitOptions::empty()));
        }
        process::clear_up(scratch.as_ref());
        Ok(())
    };
    report(sweep(), control);
}

fn receive_setup(
    control: &Channel,
) -> Result<(Blueprint, CallerSockets<'_>, Vec<OwnedFd>), Failure> {
    let (blueprint, lines) = setup::receive(control)?;
    let recorder = lines.recorder.map(Recorder::new);
    let caller = CallerSockets {
        control,
        errands: Arc::new(Errands::new(lines.errands)),
        recorder: Arc::new(recorder.unwrap_or_default()),
        family: Arc::new(Family::new(lines.family)),
        outer_holder: lines
            .outer_holder
            .map(|it| Arc::new(OuterHolder(it.into()))),
        socket_requests: lines.socket_requests,
    };
    Ok((blueprint, caller, lines.inherited))
}

fn keep_on_host(
    blueprint: &Blueprint,
    caller: &CallerSockets<'_>,
    table_of_sockets: Option<OwnedFd>,
    scratch: Option<&process::Scratch>,
    sweeper: BorrowedFd<'_>,
    umask: Mode,
) -> Result<(), Failure> {
    caller
        .control
        .send(&KeeperNews::Forked(getpid().as_raw_pid()), &[])
        .to("reach the caller")?;
    adopt_orphans().to("adopt the command's descendants")?;
    ProcessInfo::of(getpid().as_raw_pid())
        .ok_or(rustix::io::Errno::NOENT)
        .to("read /proc, which the supervisor needs")?;
    scratch.map_or(Ok(()), process::Scratch::make)?;
    let starter = Starter::new(|| ())?;
    let sandbox = KeptSandbox::on_host(
        blueprint,
        caller,
        table_of_sockets,
        scratch.map(|scratch| scratch.path().into()),
        umask,
    )?;
    serve(&sandbox, starter, caller, Some((sweeper, scratch)))
}

fn report(outcome: Result<(), Failure>, control: &Channel) {
    if let Err(failure) = outcome {
        let _ = control.send(&KeeperNews::Failed(failure), &[]);
    }
}
