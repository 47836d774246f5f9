//! The sandbox that a keeper keeps: its plan, and the file tree that carries that out.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};

use firn_grant::internal::enforcer::Access;
use rustix::fs::Mode;
use rustix::io::Errno;

use super::neighbours::Neighbours;
use super::serve::CallerSockets;
use crate::linux::blueprint::Blueprint;
use crate::linux::envelope::{OwnNetwork, Stage, View};
use crate::linux::failure::{Context, Failure};
use crate::linux::family::Family;
use crate::linux::fork;
use crate::linux::live_plan::LivePlan;
use crate::linux::moved::Marks;
use crate::linux::paths::{pin, pin_allowance};
use crate::linux::place_requests::{PlaceRequest, make_on_host, replace_on_host};
use crate::linux::plan::{Layout, Plan};
use crate::linux::recorder::Recorder;
use crate::linux::spares::Spares;
use crate::linux::supervisor::{HeldFiles, Relatives};

/// Yields the envelope's network, if it has one, once another thread has made it.
type ComingNetwork = mpsc::Receiver<Result<OwnNetwork, Failure>>;

pub(super) struct KeptSandbox<'a> {
    pub(super) blueprint: &'a Blueprint,
    pub(super) plan: Arc<LivePlan>,
    pub(super) held: Option<Arc<HeldFiles>>,
    pub(super) recorder: Arc<Recorder>,
    pub(super) spares: Spares,
    pub(super) neighbours: Arc<Neighbours>,
    pub(super) relatives: Relatives,
    pub(super) family: Arc<Family>,
    view: Option<View>,
    network: Option<ComingNetwork>,
    /// The directory of an envelope's message queues.
    pub(super) queues: Option<OwnedFd>,
    /// What commands see as `/`.
    pub(super) root: Arc<OwnedFd>,
    /// The caller's, which commands get. The keeper's own is zero.
    pub(super) umask: Mode,
}

impl<'a> KeptSandbox<'a> {
    /// No command may start before [`Self::complete`].
    pub(super) fn in_envelope(
        blueprint: &'a Blueprint,
        caller: &CallerSockets<'_>,
        stage: Stage,
        network: ComingNetwork,
        umask: Mode,
    ) -> Result<Self, Failure> {
        let plan = blueprint.plan(None);
        let layout = plan.layout().ok_or(Errno::INVAL).to("plan an envelope")?;
        let view = View::frame(stage, layout, blueprint.console.clone())?;
        let root = view.root().try_clone_to_owned();
        let root = root.to("open the envelope's root")?;
        let mut sandbox = Self::new(blueprint, caller, plan, root, view.host_root(), umask)?;
        (sandbox.view, sandbox.network) = (Some(view), Some(network));
        Ok(sandbox)
    }

    pub(super) fn on_host(
        blueprint: &'a Blueprint,
        caller: &CallerSockets<'_>,
        table_of_sockets: Option<OwnedFd>,
        private: Option<PathBuf>,
        umask: Mode,
    ) -> Result<Self, Failure> {
        let plan = blueprint.plan(private);
        let root = host_root(&plan)?;
        let own = root.try_clone().to("open the root directory")?;
        let relatives = plan
            .shares_loopback()
            .then(|| Relatives::new(table_of_sockets));
        Ok(Self {
            relatives: relatives
                .transpose()
                .to("make a table of sockets")?
                .unwrap_or_default(),
            ..Self::new(blueprint, caller, plan, own, root.as_fd(), umask)?
        })
    }

    fn new(
        blueprint: &'a Blueprint,
        caller: &CallerSockets<'_>,
        plan: Plan,
        root: OwnedFd,
        host_root: BorrowedFd<'_>,
        umask: Mode,
    ) -> Result<Self, Failure> {
        let host_root = || host_root.try_clone_to_owned().to("open the root directory");
        let (root, holds_triggers) = (Arc::new(root), plan.holds_triggers());
        let spares = Spares::new(plan.private_directory());
        let plan = Arc::new(LivePlan::new(plan, Marks::new(host_root()?)));
        let hold = || {
            let here = blueprint.directory.clone();
            Ok(Arc::new(HeldFiles::new(
                Arc::clone(&plan),
                Arc::clone(&root),
                host_root()?,
                Arc::clone(&caller.recorder),
                Arc::clone(&caller.errands),
                (Arc::clone(&caller.family), caller.outer_holder.clone()),
                here,
            )))
        };
        Ok(Self {
            blueprint,
            held: holds_triggers.then(hold).transpose()?,
            neighbours: Arc::new(Neighbours::new(
                Arc::clone(&plan),
                Arc::clone(&root),
                blueprint.temp_dir.clone(),
            )),
            recorder: Arc::clone(&caller.recorder),
            root,
            plan,
            spares,
            relatives: Relatives::default(),
            family: Arc::clone(&caller.family),
            view: None,
            network: None,
            queues: None,
            umask: blueprint
                .inherited
                .as_ref()
                .map_or(umask, |it| Mode::from_raw_mode(it.umask)),
        })
    }

    /// The envelope's file tree, with the layout that `plan` has for it.
    pub(super) fn view<'p>(&self, plan: &'p Plan) -> Option<(&View, &'p Layout)> {
        self.view.as_ref().zip(plan.layout())
    }

    /// Finishes the sandbox for its first command.
    pub(super) fn complete(&self) -> Result<(), Failure> {
        let plan = self.plan.current();
        if let Some((view, layout)) = self.view(&plan) {
            view.complete(layout, &plan)?;
        }
        self.join_network()
    }

    /// Outside it, the keeper's `/proc/1/net` would show the host's connections.
    pub(super) fn join_network(&self) -> Result<(), Failure> {
        let mut made = self.network.iter().flatten();
        made.try_for_each(|network| network?.join())
    }

    /// Resolves the exclusions again, and makes the view match the host.
    pub(super) fn reconcile(&self) -> Result<(), Failure> {
        let plan = self.plan.refresh();
        if let Some(directory) = self.plan.escaped() {
            return Err(Failure::Moved(directory.into()));
        }
        self.view(&plan).map_or(Ok(()), |(view, layout)| {
            view.reconcile(layout, &plan, &self.plan)
        })
    }

    /// The inner result is the caller's. The outer one is the sandbox's.
    pub(super) fn change_place(&self, request: PlaceRequest) -> Result<Result<(), Errno>, Failure> {
        let plan = self.plan.current();
        let outcome = match (request, self.view(&plan)) {
            (PlaceRequest::Make(place), Some(_)) => make_on_host(&place),
            (PlaceRequest::Make(place), None) => {
                (self.spares.put_in(&place.path, place.mode)).or_else(|_| make_on_host(&place))
            }
            (PlaceRequest::Replace(place, new), Some((view, layout))) => {
                // Where the host's directory is shown, the name is a mount point.
                let unmount = || view.take_off(layout, &place);
                match replace_on_host(&place, &new) {
                    Err(Errno::BUSY) => unmount().and_then(|()| replace_on_host(&place, &new)),
                    replaced => replaced.inspect(|()| _ = unmount()),
                }
            }
            (PlaceRequest::Replace(place, new), None) => replace_on_host(&place, &new),
            (PlaceRequest::KeepNeighbours(errors, done), _) => {
                let neighbours = Arc::clone(&self.neighbours);
                return Ok(fork::vital_thread(move || {
                    neighbours.keep(errors);
                    drop(done);
                }));
            }
            (PlaceRequest::Remove(place, flags), Some((view, layout))) => {
                view.remove(layout, &place, flags)
            }
            (PlaceRequest::Remove(..), None) => Err(Errno::INVAL),
        };
        self.reconcile().map(|()| outcome)
    }
}

/// It is a failure if a link has taken an allowance's place.
fn host_root(plan: &Plan) -> Result<OwnedFd, Failure> {
    let root = pin(Path::new("/")).to("open the root directory")?;
    let accesses = [Access::Read, Access::Write].into_iter();
    for allowance in accesses.flat_map(|access| plan.projection().allowances(access)) {
        pin_allowance(&root, allowance.path())?;
    }
    Ok(root)
}
