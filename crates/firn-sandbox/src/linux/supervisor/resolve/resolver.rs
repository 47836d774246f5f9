//! The facts that each kind of call needs.

use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::SeqCst;

use firn_grant::internal::enforcer::{floor, interpreters_of};
use rustix::fs::{AtFlags, OFlags, RenameFlags, fstat, stat, statat};
use rustix::io::{Errno, Result};

use super::walk::{Found, Walk, file_kind};
use super::{architecture, contents, hidden};
use crate::decision::FileKind;
use crate::linux::decide::{
    Contents, Facts, Hidden, Kin, Lent, Lookup, Place, Resolved, Zone, must_answer,
};
use crate::linux::live_plan::LivePlan;
use crate::linux::paths::{Identity, relative};
use crate::linux::plan::{Plan, Source};
use crate::linux::streams::Reopenable;
use crate::linux::supervisor::caller::Caller;
use crate::linux::supervisor::handle::Handle;
use crate::linux::supervisor::records::Records;
use crate::linux::syscalls::{Call, Open, ProcessCall, Spelled, Target};

pub(in crate::linux::supervisor) struct Resolver<'a> {
    pub(in crate::linux::supervisor) plan: &'a Plan,
    pub(in crate::linux::supervisor) live: &'a LivePlan,
    pub(in crate::linux::supervisor) caller: &'a Caller<'a>,
    pub(in crate::linux::supervisor) records: &'a Records,
    pub(in crate::linux::supervisor) streams: &'a [Reopenable],
    pub(in crate::linux::supervisor) host_root: Option<&'a OwnedFd>,
}

impl Resolver<'_> {
    pub(in crate::linux::supervisor) fn resolve<'c>(&self, call: &'c Call) -> Facts<'c, Handle> {
        let resolved = match call {
            Call::Open(path, how) => Resolved::Open(self.for_open(path, how), *how),
            Call::Make(path, new) => Resolved::Make(self.name(path), new),
            Call::Link { from, to } => Resolved::Link {
                from: self.object(from),
                to: self.name(to),
            },
            Call::Remove(path, flags) => Resolved::Remove(self.name(path), *flags),
            Call::Rename { from, to, flags } => {
                let (from, to) = (self.name(from), self.name(to));
                Resolved::Rename {
                    contents: self.contents(&from, &to, *flags),
                    from,
                    to,
                    flags: *flags,
                }
            }
            Call::Change(target, change) => Resolved::Change(self.object(target), change),
            Call::Look(target, question) => self.look(target, question),
            Call::WorkingDirectory(into) => {
                Resolved::WorkingDirectory(self.directory_as_seen(), *into)
            }
            Call::AskFor(target, access) => self.ask_for(target, *access),
            Call::Run(target, vectors) => {
                let program = self.target(target);
                let (launch, interpreters) = self.launch(target, &program, *vectors).unzip();
                let interpreters = interpreters.unwrap_or_else(|| self.interpreters(&program));
                let loaded = interpreters.last().unwrap_or(&program);
                Resolved::Run {
                    is_32_bit: self.plan.is_observed() && architecture::is_32_bit(loaded),
                    interpreters,
                    launch,
                    program,
                }
            }
            Call::Watch(target, watch) => {
                let mut object = self.object(target);
                self.note_zone_in_proc(&mut object);
                self.show_only_ways(&mut object);
                let borrow = || self.caller.borrow(watch.watcher).map(Handle::on);
                Resolved::Watch {
                    object,
                    watcher: (!self.plan.keeps_sockets()).then(borrow),
                    events: watch.events,
                }
            }
            Call::Close(_) | Call::OpenPeer(..) | Call::Tracing(_) | Call::Door(_) => {
                Resolved::Unjudged
            }
            Call::Umask(mask) => Resolved::Umask(*mask),
            Call::Socket(socket_call) => {
                self.socket_call(socket_call, must_answer(self.plan, call))
            }
            Call::Process(ProcessCall::Affect(id)) => Resolved::Affect(self.kin(*id)),
            Call::Process(ProcessCall::AskIfAlive(id)) => Resolved::Affect(match self.kin(*id) {
                Kin::Outsider | Kin::Nobody if self.records.launchers.has(*id) => Kin::Launcher,
                kin => kin,
            }),
            Call::Process(ProcessCall::Inspect(id)) => Resolved::Inspect {
                is_undumpable: self.records.undumpable.hides(*id, self.caller),
            },
            Call::Process(ProcessCall::Dumpable(wanted)) => Resolved::Dumpable(*wanted),
            Call::Ipc(call) => Resolved::Ipc(call),
            Call::Query(target, query) => Resolved::Query(self.object(target), *query),
            &Call::Process(ProcessCall::SignalMany { group, signal }) => {
                Resolved::SignalMany { group, signal }
            }
        };
        let program = self.plan.is_observed().then(|| self.caller.program().ok());
        Facts {
            call,
            program: program.flatten(),
            resolved,
        }
    }

    pub(super) fn walk(&self) -> Walk<'_> {
        Walk::new(self.caller, self.live, self.plan)
    }

    /// For calls that act on a name, and never follow it.
    pub(super) fn name(&self, path: &Spelled) -> Lookup<Handle> {
        self.describe(self.walk().name(path), Some(path), false)
    }

    fn contents(
        &self,
        from: &Lookup<Handle>,
        to: &Lookup<Handle>,
        flags: RenameFlags,
    ) -> [Contents; 2] {
        let moving = |old: &Lookup<Handle>, new: &Lookup<Handle>| match (&old.inside, &new.inside) {
            (Ok(old), Ok(new))
                if old.is_directory()
                    && old.is_entry
                    && self.plan.patterns_tell_apart(&old.path, &new.path) =>
            {
                self.records.has_crossed_patterns.store(true, SeqCst);
                contents::of(&old.handle)
            }
            _ => Contents::Immaterial,
        };
        match flags.contains(RenameFlags::EXCHANGE) {
            true => [moving(from, to), moving(to, from)],
            false => [moving(from, to), Contents::Immaterial],
        }
    }

    fn for_open(&self, path: &Spelled, how: &Open) -> Lookup<Handle> {
        let found = self.walk().for_open(path, how);
        let found = found.and_then(|found| self.unless_adrift(found));
        let lent = found.as_ref().ok().and_then(|it| self.lent_to_command(it));
        let mut lookup = self.describe(found, Some(path), how.follows());
        if let Ok(place) = &mut lookup.inside {
            place.zone = self.zone_in_proc(place, how).unwrap_or(place.zone);
            place.lent = lent
                .filter(|_| place.lent != Lent::Terminal)
                .unwrap_or(place.lent);
        }
        if !how.only_locates() && !how.writes() && !how.creates() {
            self.show_only_ways(&mut lookup);
        }
        lookup
    }

    /// A deleted match moves with its directory, which no longer lists it. So after such a move, a
    /// deleted file is opened again only for a process that has it open, and so was let at it.
    fn unless_adrift(&self, found: Found) -> Result<Found> {
        let is_adrift = found.is_deleted && self.records.has_crossed_patterns.load(SeqCst);
        match is_adrift && found.descriptor().is_some() && self.open_flags(&found).is_none() {
            true => Err(Errno::ACCESS),
            false => Ok(found),
        }
    }

    /// The streams that the supervisor knows are the first command's. So where it opens for every
    /// command, what is lent is the descriptor that the path names.
    fn lent_to_command(&self, found: &Found) -> Option<Lent> {
        self.plan.opens_for_commands().then_some(())?;
        let is_directory = found.stat.as_ref().map(file_kind) == Ok(FileKind::Directory);
        let flags = (!found.is_nameless && !is_directory).then(|| self.open_flags(found));
        let lent = flags.flatten().map(|flags| Lent::Stream {
            reads: [OFlags::RDONLY, OFlags::RDWR].contains(&(flags & OFlags::ACCMODE)),
            writes: [OFlags::WRONLY, OFlags::RDWR].contains(&(flags & OFlags::ACCMODE)),
        });
        Some(lent.unwrap_or(Lent::No))
    }

    fn open_flags(&self, found: &Found) -> Option<OFlags> {
        let object = found.handle.anchor.as_fd();
        self.caller.procfs().flags_on(found.descriptor()?, object)
    }

    /// With a handle on the object itself, for calls that are performed on it.
    pub(super) fn object(&self, target: &Target) -> Lookup<Handle> {
        self.target_as(target, Found::pinned)
    }

    pub(super) fn target(&self, target: &Target) -> Lookup<Handle> {
        self.target_as(target, |found| found)
    }

    fn target_as(&self, target: &Target, then: fn(Found) -> Found) -> Lookup<Handle> {
        let found = self.walk().target(target).map(then);
        match target {
            Target::Path { path, follow } => self.describe(found, Some(path), *follow),
            Target::Descriptor(_) | Target::OpenFile(_) => self.describe(found, None, false),
        }
    }

    fn describe(
        &self,
        found: Result<Found>,
        spelled: Option<&Spelled>,
        follow: bool,
    ) -> Lookup<Handle> {
        let is_named = found.as_ref().is_ok_and(|found| found.is_named);
        let mut inside = found.map(|found| self.place(found));
        let concealed = (inside.as_mut().ok().filter(|_| is_named)).and_then(|it| self.conceal(it));
        let spelled = spelled.filter(|_| self.plan.is_observed());
        let spelled = spelled.and_then(|spelled| self.absolute(spelled));
        let unshown = match &inside {
            Ok(place) => self.may_be_hidden(place).then_some(&place.path),
            Err(_) => spelled.as_ref(),
        };
        let unshown = unshown.filter(|path| !floor::is_provided_by_sandbox(path));
        let host_root = self.host_root.filter(|_| self.plan.is_observed());
        let hidden = host_root.zip(unshown).and_then(|(root, path)| {
            hidden::look_up(root, self.caller.procfs(), path.clone(), follow)
        });
        Lookup {
            inside,
            hidden: hidden.or(concealed),
            spelled,
        }
    }

    /// Without namespaces, makes an object that an envelope would not show look absent. Links stay,
    /// since paths pass through them here.
    fn conceal(&self, place: &mut Place<Handle>) -> Option<Hidden> {
        let kind = place.found.ok().filter(|kind| *kind != FileKind::Link)?;
        (place.lent == Lent::No && self.plan.hides(&place.path)).then(|| {
            place.found = Err(Errno::NOENT);
            Hidden {
                path: place.path.clone(),
                found: Some(kind),
            }
        })
    }

    /// Whether the host may have an object where the envelope shows none.
    fn may_be_hidden(&self, place: &Place<Handle>) -> bool {
        let source = self.host_root.and(self.plan.layout());
        match (place.found, source.map(|l| l.source_at(&place.path))) {
            (Ok(_), _) | (_, None) | (Err(Errno::NOENT), Some(Source::Host { .. })) => false,
            (Err(_), Some(_)) => true,
        }
    }

    fn absolute(&self, Spelled { base, text }: &Spelled) -> Option<PathBuf> {
        let path = match Path::new(text) {
            _ if text.is_empty() => return None,
            absolute if absolute.is_absolute() => absolute.to_owned(),
            relative => self.caller.path_of(*base).ok()?.join(relative),
        };
        path.is_absolute().then(|| path.components().collect())
    }

    fn place(&self, found: Found) -> Place<Handle> {
        let Found {
            mut handle,
            path,
            stat,
            is_nameless,
            is_deleted,
            links,
            is_diverted,
            ..
        } = found;
        handle.identity = stat.as_ref().ok().map(Identity::of);
        handle.is_deleted = is_deleted;
        if handle
            .identity
            .is_some_and(|it| self.plan.has_lost_sight_of(it, &path))
        {
            // The host has only just moved a denied file here.
            self.live.refresh();
        }
        if is_diverted {
            self.records.has_met_a_double.store(true, SeqCst);
        }
        let found = stat.map(|stat| file_kind(&stat));
        let zone = match is_nameless {
            true => Zone::Nameless,
            false if self.is_behind_scratch(&path, &handle, found.is_ok()) => Zone::BehindScratch,
            false => Zone::Ordinary,
        };
        Place {
            lent: (handle.identity.zip(found.ok()))
                .map_or(Lent::No, |(id, kind)| self.lent(id, kind)),
            is_entry: handle.is_entry(),
            handle,
            path,
            found,
            links,
            is_diverted,
            zone,
        }
    }

    fn is_behind_scratch(&self, path: &Path, handle: &Handle, is_there: bool) -> bool {
        let Some(layout) = self.plan.layout() else {
            return false;
        };
        let (scratch, mount) = layout.enclosing(path);
        // A name that the host has is not the run's to take, or a change to it would be lost.
        let is_taken = |root| statat(root, relative(path), AtFlags::SYMLINK_NOFOLLOW).is_ok();
        if !is_there && path.parent() == Some(scratch) && layout.is_beside_files(scratch) {
            return self.host_root.is_some_and(is_taken);
        }
        let device = || {
            let find = || stat(scratch).map(|own| own.st_dev);
            match self.plan.inherited() {
                // It has the outer envelope's file system besides its own.
                Some(_) => find(),
                None => *self.records.scratch_device.get_or_init(find),
            }
        };
        mount.source == Source::Scratch
            && !fstat(&handle.anchor).is_ok_and(|anchor| Ok(anchor.st_dev) == device())
    }

    fn lent(&self, identity: Identity, kind: FileKind) -> Lent {
        if kind == FileKind::Special && self.records.terminals.owns(identity) {
            return Lent::Terminal;
        }
        let streams = || self.streams.iter().filter(|s| s.identity == identity);
        match streams().next() {
            None => Lent::No,
            Some(_) => Lent::Stream {
                reads: streams().any(|stream| stream.reads),
                writes: streams().any(|stream| stream.writes),
            },
        }
    }

    /// The kernel starts a script's interpreter with no call that could be trapped.
    fn interpreters(&self, program: &Lookup<Handle>) -> Vec<Lookup<Handle>> {
        let script = program
            .object()
            .ok()
            .filter(|_| self.plan.is_observed() || self.plan.has_patterns());
        let chain = script.map(|script| interpreters_of(&script.path));
        let look_up = |interpreter: PathBuf| {
            let path = Spelled::plain(interpreter);
            self.target(&Target::Path { path, follow: true })
        };
        chain.into_iter().flatten().map(look_up).collect()
    }
}
