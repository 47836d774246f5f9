//! Running one command for a firn inside, from the request to the last news of it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use firn_grant::GrantStack;
use firn_grant::internal::enforcer::{Access, Limits, Network, Projection};
use firn_process::Change;
use rustix::fs::Mode;

use super::inheritance::Outer;
use super::placement::Placement;
use super::protocol::{Launch, News, Unlaunched, malformed};
use crate::attendant::{Attendant, DestinationListener};
use crate::budget::Budget;
use crate::decision::{Attempt, Decision, Rule, Verdict};
use crate::error::Cause;
use crate::linux::channel::Channel;
use crate::linux::plan::is_local;
use crate::linux::sandbox::Sandbox;
use crate::named_pipes::is_pipe;
use crate::{Child, Command, LaunchError, lock};

/// The line to the inner firn, on which several threads have news.
struct Teller(Arc<Channel>, Mutex<()>);

impl Teller {
    fn tell(&self, news: &News) -> io::Result<()> {
        let _turn = lock(&self.1);
        self.0.send(news, &[])
    }
}

pub(super) fn run(
    outer: Arc<Sandbox>,
    attendant: &dyn Attendant,
    line: &Arc<Channel>,
    launch: Launch,
    attached: Vec<OwnedFd>,
) -> io::Result<()> {
    let teller = Arc::new(Teller(Arc::clone(line), Mutex::default()));
    let caller = (!launch.is_detached).then_some(&**line);
    let (mut child, placement) = match start(outer, attendant, &teller, launch, attached) {
        Ok(started) => started,
        Err(why) => return teller.tell(&News::Failed(why)),
    };
    let _ = teller.tell(&News::Started);
    let job = placement.with(&child);
    let last_news = std::thread::scope(|scope| {
        let follow_caller = || job.follow(caller, || _ = teller.tell(&News::Continued));
        std::thread::Builder::new().spawn_scoped(scope, follow_caller)?;
        let last_news = loop {
            match child.wait_change() {
                Ok(Change::Stopped(signal)) => {
                    job.note_stop(signal)
                        .inspect(|it| _ = teller.tell(&News::Stopped(it.as_raw())));
                }
                Ok(Change::Exited(status)) => {
                    break News::Exited(status.into_raw(), child.passed_limit());
                }
                Err(error) => break News::Lost(error.to_string()),
            }
        };
        job.end();
        io::Result::Ok(last_news)
    })?;
    teller.tell(&last_news)
}

fn start(
    outer: Arc<Sandbox>,
    attendant: &dyn Attendant,
    teller: &Arc<Teller>,
    launch: Launch,
    attached: Vec<OwnedFd>,
) -> Result<(Child, Placement), Unlaunched> {
    let other = Unlaunched::Other;
    launch.check().map_err(other)?;
    if launch
        .wants_namespaces
        .is_some_and(|it| it != outer.blueprint.has_namespaces())
    {
        return Err(other(Cause::OtherTierInside.to_string()));
    }
    let mut attached = attached.into_iter();
    let mut next = || attached.next().ok_or_else(|| other(malformed()));
    let (relay, streams) = (next()?, [next()?, next()?, next()?]);
    let pipes = launch.pipes.iter().map(|number| {
        let pipe = Some(next()?).filter(|it| is_pipe(it.as_fd()));
        Ok((*number, pipe.ok_or_else(|| other(malformed()))?))
    });
    let pipes = pipes.collect::<Result<_, _>>()?;

    let mut environment = BTreeMap::from_iter(launch.environment);
    let lent_files = unfurnish(&outer, &mut environment);
    let stack = launch.layers.narrowing(&outer.stack);
    let stack = seal(&outer.stack, &stack, &mut environment).map_err(other)?;
    let around = outer.projection();
    let mut command = Command::new(stack.admit_inside(&around, launch.program.into(), launch.name));
    let known = outer.stack.layers().len();
    command.args(
        launch
            .arguments
            .iter()
            .map(|it| stack.without_inner_values(known, it)),
    );
    command
        .env_clear()
        .envs(environment)
        .current_dir(launch.directory);
    command.spec.streams = streams.map(Some);

    let listener = launch.is_observed.then(|| {
        let (for_files, for_hosts) = (Arc::clone(teller), Arc::clone(teller));
        command.observe(Arc::new(move |decision| {
            if is_no_secret(decision, &around) {
                let _ = for_files.tell(&News::Decided(decision.clone()));
            }
        }));
        let listener: DestinationListener = Arc::new(move |to, is_permitted| {
            let _ = for_hosts.tell(&News::Judged(to.clone(), is_permitted));
        });
        listener
    });
    attendant.prepare(&mut command, &stack, listener);
    command.spec.budget = budget(&outer, &launch.budgets).map_err(unlaunched)?;
    // Last, as the relay has been starting meanwhile.
    let placement =
        Placement::of(relay, outer.keeper, &teller.0).ok_or_else(|| other(malformed()))?;
    command.group(placement.group());
    command.spec.outer = Some(Outer {
        keeps_network: keeps_network(&outer.stack, &stack),
        sandbox: outer,
        umask: Mode::from_bits_truncate(launch.umask & 0o777),
        pipes,
        lent_files,
    });
    Ok((command.spawn().map_err(unlaunched)?, placement))
}

/// Takes out what points at the outer sandbox's own proxy and loan. The loan's lists of authorities
/// stay, as the inner layers were written without knowing the files that they replace. It gives
/// those lists.
fn unfurnish(outer: &Sandbox, environment: &mut BTreeMap<OsString, OsString>) -> Vec<PathBuf> {
    let is_lent_file = |path: &Path| {
        path.parent()
            .is_some_and(|it| Some(it) == outer.loan_directory())
            && path.symlink_metadata().is_ok_and(|it| it.is_file())
    };
    let mut files = Vec::from_iter(
        outer
            .inheritance
            .iter()
            .flat_map(|it| it.lent_files.clone()),
    );
    for (name, (before, after)) in &*lock(&outer.reception.furnished) {
        match environment.get(name) == Some(after) {
            false => {}
            true if is_lent_file(after.as_ref()) => files.push(after.into()),
            true => {
                environment.remove(name);
                environment.extend(before.clone().map(|value| (name.clone(), value)));
            }
        }
    }
    files.sort();
    files.dedup();
    files
}

/// The inner firn has narrowed the environment already, but for the values that it seals.
fn seal(
    outer: &GrantStack,
    stack: &GrantStack,
    environment: &mut BTreeMap<OsString, OsString>,
) -> Result<GrantStack, String> {
    let known = outer.layers().len();
    let sealed = stack.sealing(known, |name| {
        environment.get(&OsString::from(name)).cloned()
    });
    let (sealed, _) = sealed.map_err(|error| error.to_string())?;
    sealed.hide_values(known, environment);
    Ok(sealed)
}

fn keeps_network(outer: &GrantStack, stack: &GrantStack) -> bool {
    let mut added = stack.layers().iter().skip(outer.layers().len());
    outer.network() == Network::Offline
        || !added.any(|it| it.policy.is_offline() || it.policy.writes_connect())
}

/// The outer sandbox's, with the inner firn's inside it.
fn budget(outer: &Sandbox, inner: &[(u64, Limits)]) -> Result<Option<Budget>, LaunchError> {
    let gone = || LaunchError::lost(io::Error::other("the outer run is ending"));
    let around = outer
        .budget
        .as_ref()
        .map(|it| it.upgrade().ok_or_else(gone));
    let mut budget = around.transpose()?;
    let mut known = lock(&outer.reception.budgets);
    known.retain(|_, it| it.is_alive());
    for (number, limits) in inner {
        let found = known.get(number).and_then(|it| it.upgrade());
        let next = found.map_or_else(|| Budget::start(*limits, budget.as_ref(), |_, _| {}), Ok)?;
        known.insert(*number, next.downgrade());
        budget = Some(next);
    }
    Ok(budget)
}

/// Whether a program under `outer` could have found out the same for itself.
fn is_no_secret(decision: &Decision, outer: &Projection) -> bool {
    match (&decision.request, &decision.verdict) {
        (Attempt::Connect(to), _) => !is_local(*to) || outer.network() == Network::Open,
        (_, Verdict::Refused(Rule::HiddenWay)) => false,
        (Attempt::File(_, at), Verdict::Refused(_) | Verdict::Absent) => {
            let mut names = at.real.ancestors().take(2);
            names.any(|name| outer.permits_object(Access::Read, name, true))
        }
        _ => true,
    }
}

fn unlaunched(error: LaunchError) -> Unlaunched {
    let errno = |error: &io::Error| error.raw_os_error().unwrap_or(libc::EINVAL);
    match error.cause() {
        Cause::Exec { error, .. } => Unlaunched::Exec(errno(error)),
        Cause::Directory { error, .. } => Unlaunched::Directory(errno(error)),
        Cause::Passed(limit) => Unlaunched::Passed(*limit),
        other => Unlaunched::Other(other.to_string()),
    }
}
