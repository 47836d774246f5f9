//! Running programs, and ending them.

mod job;
mod launch;
pub(crate) mod signals;

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::Arc;
use std::thread;

use firn_grant::Verb;
use firn_grant::internal::messages::escaped;
use firn_process::{Change, Group, Pid, Signal, reaping, terminal};
use firn_sandbox::Child;

pub(crate) use self::job::{Grouping, JobTable};
pub(crate) use self::launch::Invocation;
use self::launch::launch;
use crate::cancel::Cancel;
use crate::context::{Context, null_device};
use crate::error::{Error, Result, no_authority};
use crate::new_thread;
use crate::streams::{Buffer, Input, Sink, Streams};

/// Runs a program to its end.
pub(crate) fn run(
    context: &Context,
    invocation: &Invocation,
    streams: &Streams,
    cancel: &Cancel,
) -> Result<()> {
    let mut drains = Vec::new();
    let output = connect(&streams.output, &mut drains)?;
    let errors = match (&streams.output, &streams.errors) {
        (Sink::Buffer(one), Sink::Buffer(other)) if Arc::ptr_eq(one, other) => {
            output.try_clone()?
        }
        (_, errors) => connect(errors, &mut drains)?,
    };
    let fds = [
        streams.input.0.as_fd().try_clone_to_owned()?,
        output,
        errors,
    ];
    let mut program = Running::start(context, invocation, fds, cancel).or_else(|error| {
        cancel.check()?;
        Err(suggest_quotes(error, invocation, streams))
    })?;
    let signaller = program.child.signaller();
    let result = thread::scope(|scope| {
        let drain = |(pipe, buffer): (Input, &Buffer)| {
            pipe.drain_into(buffer, cancel)
                .inspect_err(|_| signaller.kill())
        };
        let drains = drains
            .into_iter()
            .map(|pair| new_thread().spawn_scoped(scope, move || drain(pair)));
        let drains = drains
            .collect::<io::Result<Vec<_>>>()
            .inspect_err(|_| signaller.kill());
        let status = program.wait();
        drains?.into_iter().try_for_each(crate::join)?;
        verdict(&invocation.name, status?)
    });
    cancel.check().and(result)
}

/// A lone word that names no program, where a value is wanted, was probably meant as text.
fn suggest_quotes(error: Error, invocation: &Invocation, streams: &Streams) -> Error {
    const NOT_FOUND: u8 = 127;
    let is_captured = matches!(streams.output, Sink::Buffer(_));
    if error.status() == NOT_FOUND && invocation.args.is_empty() && is_captured {
        return error.with_help("a bare word here is a command; put it in quotes if it is text");
    }
    error
}

/// Starts a program that outlives the shell, and gives its id.
pub(crate) fn detach(context: &Context, invocation: &Invocation, streams: &Streams) -> Result<u32> {
    context.require(Verb::Detach)?;
    // Holding a pipe or the terminal would keep whoever reads it waiting.
    let lasting = |file: Option<BorrowedFd<'_>>| match file {
        Some(file) => Ok(file.try_clone_to_owned()?),
        None => null_device(),
    };
    let [input, output, errors] = streams.redirected_files().map(lasting);
    let fds = [input?, output?, errors?];
    let mut child = reaping::reserve(
        || launch(context, invocation, &fds, Group::Detached),
        Child::pid,
    )?;
    let id = child.id();
    reaping::mark_detached(child.pid());
    context.shared.scratch.keep();
    new_thread().spawn(move || {
        let _ = child.wait();
        reaping::release(child.pid());
    })?;
    Ok(id)
}

/// A descriptor that leads to the sink. A buffer needs a pipe, which someone must drain.
fn connect<'s>(sink: &'s Sink, drains: &mut Vec<(Input, &'s Buffer)>) -> Result<OwnedFd> {
    match sink {
        Sink::Open(fd) => Ok(fd.as_fd().try_clone_to_owned()?),
        Sink::Buffer(buffer) => {
            let (reader, writer) = io::pipe()?;
            drains.push((Input::from_fd(reader.into()), buffer));
            Ok(writer.into())
        }
        Sink::Forbidden => Err(no_authority("run a program")),
    }
}

struct Running<'a> {
    child: Child,
    leader: Option<Pid>,
    grouping: &'a Grouping,
    cancel: &'a Cancel,
}

impl<'a> Running<'a> {
    fn start(
        context: &'a Context,
        invocation: &Invocation,
        fds: [OwnedFd; 3],
        cancel: &'a Cancel,
    ) -> Result<Self> {
        let start =
            |group| reaping::reserve(|| launch(context, invocation, &fds, group), Child::pid);
        let (child, jobs_group) = match &context.grouping {
            Grouping::Shared => (start(Group::Inherit)?, None),
            Grouping::Apart => (start(Group::New)?, None),
            Grouping::Job(job) => job
                .enter(start)
                .map(|(child, group)| (child, Some(group)))?,
        };
        let leader = child.leader();
        if let Some(leader) = leader {
            let own_group = matches!(context.grouping, Grouping::Apart).then_some(leader);
            cancel.enlist(leader, jobs_group.or(own_group), &child.signaller());
        }
        Ok(Self {
            child,
            leader,
            grouping: &context.grouping,
            cancel,
        })
    }

    fn wait(&mut self) -> io::Result<ExitStatus> {
        let status = loop {
            match (self.child.wait_change(), self.grouping) {
                (Ok(Change::Exited(status)), _) => break Ok(status),
                (Ok(Change::Stopped(_)), Grouping::Job(job)) => job.suspend(),
                (Ok(Change::Stopped(signal)), Grouping::Shared) => self.child.spread_stop(signal),
                (Ok(Change::Stopped(_)), Grouping::Apart) => {}
                (Err(error), _) => break Err(error),
            }
        };
        if let Some(leader) = self.leader {
            self.cancel.discharge(leader);
        }
        reaping::release(self.child.pid());
        let interrupted = status
            .as_ref()
            .is_ok_and(|status| status.signal() == Some(Signal::INT.as_raw()));
        // Ctrl-C goes to the group that has the terminal, which need not include firn.
        let had_terminal = match self.grouping {
            Grouping::Job(job) => {
                job.leave();
                true
            }
            Grouping::Shared => interrupted && terminal::in_foreground_of_a_stream(),
            Grouping::Apart => false,
        };
        if interrupted && had_terminal {
            self.cancel.interrupt_run();
        }
        status
    }
}

fn verdict(name: &str, status: ExitStatus) -> Result<()> {
    let name = escaped(name);
    match (status.code(), status.signal()) {
        (Some(0), _) => Ok(()),
        (Some(code), _) => Err(Error::of_program(
            code as u8,
            format!("{name} failed with status {code}"),
        )),
        (None, signal) => {
            let number = signal.unwrap_or_default();
            let signal = firn_process::signals::name(number);
            Err(Error::of_program(
                128 | number as u8,
                format!("{name} was ended by {signal}"),
            ))
        }
    }
}
