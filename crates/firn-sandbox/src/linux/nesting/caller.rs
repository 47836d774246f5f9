//! An inner firn's handle on a command that the outer one runs for it.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::Duration;

use firn_grant::internal::enforcer::{Limit, SentStack};
use firn_process::reaping::reap_later;
use firn_process::{Change, Group};

use super::protocol::{Launch, News, Unlaunched, Visit};
use super::relay;
use super::visitor::{hung_up, visit};
use crate::budget::Budget;
use crate::child::Elsewhere;
use crate::decision::Observer;
use crate::error::Cause;
use crate::gateway::Gateway;
use crate::launch_spec::LaunchSpec;
use crate::linux::blueprint::working_directory;
use crate::linux::channel::Channel;
use crate::linux::failure::Failure;
use crate::linux::streams;
use crate::{Child, Enforcer, LaunchError, plain};

/// How long the news that a command goes on may trail the news that it has stopped.
const STALE_STOP: Duration = Duration::from_millis(50);

struct InnerCommand {
    line: Channel,
    observer: Option<Observer>,
    gateway: Option<Arc<dyn Gateway>>,
    passed_limit: Option<Limit>,
}

/// Has the outer firn start the command.
pub(crate) fn delegate(spec: &LaunchSpec) -> Result<Child, LaunchError> {
    let pipes = spec.numbered_pipes();
    let launch = describe(spec, pipes.iter().map(|(number, _)| *number).collect())?;
    let (relay, hearing) = relay::start(spec.group).map_err(|error| Cause::Step {
        step: "start a process".into(),
        error,
    })?;
    let attached = [hearing.as_fd()].into_iter().chain(streams::of(spec));
    let attached: Vec<_> = attached
        .chain(pipes.iter().map(|(_, pipe)| *pipe))
        .collect();
    let line = visit(&Visit::Launch(Box::new(launch)), &attached);
    drop(hearing);
    let started = line.map_err(LaunchError::lost).and_then(|line| {
        let command = InnerCommand {
            line,
            observer: spec.observer.clone(),
            gateway: spec.gateway.clone(),
            passed_limit: None,
        };
        match command.next().map_err(LaunchError::lost)? {
            News::Started => Ok(command),
            News::Failed(Unlaunched::Exec(errno)) => Err(Failure::Exec(errno).explain(spec)),
            News::Failed(Unlaunched::Directory(errno)) => {
                Err(Failure::Directory(errno).explain(spec))
            }
            News::Failed(Unlaunched::Passed(limit)) => Err(Cause::Passed(limit).into()),
            News::Failed(Unlaunched::Other(why)) => Err(LaunchError::lost(io::Error::other(why))),
            _ => Err(LaunchError::lost(hung_up())),
        }
    });
    let command = started.inspect_err(|_| reap_later(relay))?;
    Ok(Child::relayed(
        plain::Process::with_id(relay),
        Box::new(command),
    ))
}

fn describe(spec: &LaunchSpec, pipes: Vec<i32>) -> Result<Launch, LaunchError> {
    let stack = spec.admitted.stack();
    // Only the outer firn has a proxy, so it seals the values again.
    let unsealed = |text: &OsStr| stack.with_values(text);
    let variables = spec.environment().into_iter();
    Ok(Launch {
        layers: SentStack::of(stack),
        program: spec.admitted.path().into(),
        name: spec.arg0.clone(),
        arguments: spec.args.iter().map(|it| unsealed(it)).collect(),
        environment: variables
            .map(|(name, value)| (name, unsealed(&value)))
            .collect(),
        directory: OsString::from(working_directory(spec)?),
        umask: firn_process::own_umask().ok_or_else(|| Cause::Step {
            step: "read /proc/self/status".into(),
            error: io::ErrorKind::NotFound.into(),
        })?,
        pipes,
        budgets: match (&spec.budget, spec.projection().limits()) {
            (Some(budget), _) => budget.lineage(),
            (None, limits) if limits.is_unlimited() => Vec::new(),
            (None, limits) => vec![(Budget::new_number(), limits)],
        },
        wants_namespaces: spec.enforcer.map(|it| it == Enforcer::Envelope),
        is_observed: spec.observer.is_some(),
        is_detached: spec.group == Group::Detached,
    })
}

impl InnerCommand {
    /// The next news that is not for an observer.
    fn next(&self) -> io::Result<News> {
        loop {
            match self.line.receive().map_err(|_| hung_up())?.0 {
                News::Decided(decision) => self.observer.iter().for_each(|tell| tell(&decision)),
                News::Judged(to, is_permitted) => {
                    (self.gateway.iter()).for_each(|it| it.hear_of(&to, is_permitted));
                }
                news => return Ok(news),
            }
        }
    }
}

impl Elsewhere for InnerCommand {
    fn wait_change(&mut self) -> io::Result<Change> {
        loop {
            match self.next()? {
                News::Stopped(signal) => return Ok(Change::stopped_by(Some(signal))),
                News::Exited(status, passed_limit) => {
                    self.passed_limit = passed_limit;
                    return Ok(Change::Exited(ExitStatus::from_raw(status)));
                }
                News::Lost(why) => return Err(io::Error::other(why)),
                _ => {}
            }
        }
    }

    fn passed_limit(&self) -> Option<Limit> {
        self.passed_limit
    }

    fn is_stopped(&self) -> bool {
        !self.line.stirs_within(STALE_STOP)
    }
}
