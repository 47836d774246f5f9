//! Carrying out each kind of step.

use std::os::fd::OwnedFd;

use rustix::fs::inotify::{WatchFlags, add_watch};
use rustix::io::{Errno, Result};

use super::fifo::Rendezvous;
use super::{metadata, names, open, owners, saving, signals};
use crate::linux::account_names::MissingNames;
use crate::linux::decide::Step;
use crate::linux::paths::name_for;
use crate::linux::place_requests::{NewPlace, PlaceRequests};
use crate::linux::supervisor::caller::Caller;
use crate::linux::supervisor::handle::Handle;
use crate::linux::supervisor::listener::Reply;
use crate::linux::supervisor::records::Records;
use crate::linux::supervisor::tracer::Tracing;
use crate::linux::supervisor::workers::Worker;
use crate::linux::syscalls::IpcCall;

pub(in crate::linux::supervisor) struct Performer<'a> {
    pub(in crate::linux::supervisor) caller: &'a Caller<'a>,
    pub(in crate::linux::supervisor) worker: &'a Worker,
    pub(in crate::linux::supervisor) records: &'a Records,
    pub(in crate::linux::supervisor) places: &'a PlaceRequests,
    pub(in crate::linux::supervisor) tracing: &'a Tracing,
    pub(in crate::linux::supervisor) host_root: Option<&'a OwnedFd>,
    pub(in crate::linux::supervisor) missing_names: &'a MissingNames,
}

impl Performer<'_> {
    pub(in crate::linux::supervisor) fn perform(&self, step: Step<'_, Handle>) -> Result<Reply> {
        let Self {
            caller,
            worker,
            records,
            places,
            missing_names,
            ..
        } = *self;
        let umask = records.umasks.of(caller);
        // The arguments that were read may otherwise be another process's.
        caller.confirm()?;
        let done = match step {
            Step::Open(file, how, opening) => {
                if let Some(mut fifo) = Rendezvous::of(file, how).filter(|_| !worker.is_relieved())
                {
                    return Ok(Reply::Later(Box::new(move || fifo.attempt())));
                }
                let opened =
                    || open::open(file, how, opening, caller, records, places, missing_names);
                return worker.interruptibly(caller, opened);
            }
            Step::Make(name, new) => names::make(name, new, &umask),
            Step::MakePlace(path, mode) => places.make(NewPlace {
                path: path.into(),
                is_directory: true,
                mode: umask.apply(mode, None)?,
            }),
            Step::Link { from, to } => names::link(from, to),
            Step::Remove(name, flags) => rustix::fs::unlinkat(&name.anchor, &name.name, flags),
            Step::RemovePlace(path, flags) => places.remove(path.into(), flags),
            Step::Rename { from, to, flags } => {
                rustix::fs::renameat_with(&from.anchor, &from.name, &to.anchor, &to.name, flags)
            }
            Step::Save { from, to } => saving::save(from, to, self.host_root, places),
            Step::Look(step) => return self.on_look(step),
            Step::Change(object, change) => match metadata::change(object, change) {
                Err(Errno::INVAL) => {
                    owners::change_outside(&object.handle.anchor, change, &records.errands)
                }
                changed => changed,
            },
            Step::Watch {
                object,
                watcher,
                events,
            } => {
                // The name that stands for the object is itself a link.
                let events = WatchFlags::from_bits_retain(events) - WatchFlags::DONT_FOLLOW;
                return add_watch(&watcher.anchor, name_for(&object.anchor), events)
                    .map(Reply::Value);
            }
            Step::NoteUmask(mask) => {
                records.umasks.note(mask, caller);
                return Ok(Reply::HandBack);
            }
            Step::Socket(step) => return self.on_socket(step, &umask),
            Step::Internet(step) => return self.on_internet_socket(step),
            Step::SignalMany { group, signal } => signals::signal_many(group, signal, caller),
            Step::Nothing => Ok(()),
            Step::Dumpable(wanted) => return records.undumpable.answer(wanted, caller),
            Step::Ipc(IpcCall::SystemV(kind, call)) => {
                return records.system_v.answer(*kind, *call, caller);
            }
            Step::Ipc(IpcCall::Queue(call)) => {
                let (name, call) = call.as_ref().map_err(|errno| *errno)?;
                return records.queues.answer(name, call, caller, &records.errands);
            }
            Step::Query(object, query) => {
                return owners::query(&object.anchor, query, caller, &records.errands);
            }
        };
        done.map(|()| Reply::Done)
    }
}
