//! Reporting what callers attempt. Nothing here changes a verdict.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};

use rustix::fs::{Access, OFlags, access};
use rustix::io::Errno;

use super::Case;
use super::address::{Address, Destination};
use super::call::{Call, Spelled, Target};
use super::names::{NameChange, New};
use super::open::Open;
use super::sockets::SocketCall;
use crate::linux::channel::{Sighting, Subject, Use};
use crate::linux::envelope::DEVICES;

/// What every sandbox has of its own, whatever the policy says.
const FURNITURE: [&str; 9] = [
    "/proc",
    "/dev/fd",
    "/dev/stdin",
    "/dev/stdout",
    "/dev/stderr",
    "/dev/ptmx",
    "/dev/pts",
    "/dev/shm",
    "/dev/console",
];

impl Case<'_> {
    pub(super) fn observe(&self, call: &Call) {
        match call {
            Call::Open(open) => self.observe_open(open),
            Call::Name(NameChange::Make(path, new)) => {
                self.saw(
                    path,
                    |path| if exists(path) { Use::Stat } else { Use::Make },
                );
                if let New::HardLink(Target::Path { path: source, .. }) = new {
                    self.saw(source, |_| Use::Read);
                    self.saw(source, |_| Use::MayWrite);
                    self.observe_crossing(source, path);
                }
            }
            Call::Name(NameChange::Remove(path, _)) => {
                self.saw(
                    path,
                    |path| if exists(path) { Use::Remove } else { Use::Miss },
                )
            }
            Call::Name(NameChange::Rename { from, to, .. }) => {
                self.saw(from, |_| Use::Remove);
                self.saw(to, |_| Use::Make);
                self.observe_crossing(from, to);
            }
            Call::Change(Target::Path { path, .. }, _) => self.saw(path, |_| Use::Write),
            Call::Stat(path) => self.saw(path, look),
            Call::MayWrite(path) => {
                self.saw(path, look);
                self.saw(path, |absolute| match access(absolute, Access::WRITE_OK) {
                    Err(Errno::ROFS) if !self.would_take_new_place(path) => Use::Write,
                    _ => Use::MayWrite,
                });
            }
            Call::Run(Target::Path { path, .. }) => self.saw(path, |_| Use::Run),
            Call::Socket(SocketCall::Make { family, .. }) if self.refuses_family(*family) => {
                self.report(Subject::Address(SocketAddr::from((
                    Ipv4Addr::UNSPECIFIED,
                    0,
                ))));
            }
            Call::Socket(SocketCall::Bind(_, address)) => match address.destination() {
                Destination::Named(path) => self.saw(&path, |_| Use::Make),
                Destination::Internet(own) if own.port() != 0 => self.report(Subject::Port),
                _ => {}
            },
            Call::Socket(SocketCall::Connect(_, address) | SocketCall::Send(address)) => {
                self.observe_connection(address)
            }
            Call::Change(..)
            | Call::Run(_)
            | Call::Umask(_)
            | Call::Socket(_)
            | Call::Process(_) => {}
        }
    }

    fn observe_open(&self, open: &Open) {
        self.saw(&open.path, |path| match open.flags {
            flags if flags.contains(OFlags::PATH) => look(path),
            _ if open.creates() && !exists(path) => Use::Create,
            _ if open.creates() && open.follows() && !path.exists() => Use::Create,
            _ if open.writes() => Use::Write,
            flags if flags.contains(OFlags::DIRECTORY) => Use::List,
            _ => Use::Read,
        });
    }

    fn observe_connection(&self, address: &Address) {
        match address.destination() {
            Destination::Named(path) => self.saw(&path, |_| Use::Socket),
            Destination::Internet(address)
                if !self.supervisor.setting.blueprint.ports.opens(address) =>
            {
                self.report(Subject::Address(address))
            }
            Destination::Internet(_) => self.report(Subject::Port),
            _ => {}
        }
    }

    fn observe_crossing(&self, from: &Spelled, to: &Spelled) {
        let directory = |name| self.absolute(name)?.parent()?.canonicalize().ok();
        if let Some((from, to)) = directory(from).zip(directory(to))
            && let Some(shared) = from.ancestors().find(|above| to.starts_with(above))
            && from != to
        {
            self.report(Subject::Path(Use::Cross, shared.into()));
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

    fn saw(&self, path: &Spelled, usage: impl FnOnce(&Path) -> Use) {
        let Some(path) = self.absolute(path) else {
            return;
        };
        if FURNITURE
            .iter()
            .chain(&DEVICES)
            .any(|own| path.starts_with(own))
        {
            return;
        }
        let usage = usage(&path);
        let is_private = |path: &Path| self.bounds.is_private(path);
        let in_scratch =
            is_private(&path) || landing(usage, &path).is_some_and(|real| is_private(&real));
        match (usage, in_scratch) {
            (Use::Run, true) if exists(&path) => self.report(Subject::ScratchProgram),
            (Use::Create | Use::Make | Use::Remove, true) => {}
            // What is missing from the private `/tmp` may be in the host's.
            (_, true) if self.bounds.layout().is_none() || exists(&path) => {}
            (usage, _) => self.report(Subject::Path(usage, path.into())),
        }
    }

    fn report(&self, subject: Subject) {
        let program = self.caller.program().unwrap_or_default().into();
        self.supervisor
            .setting
            .audience
            .report(&Sighting { program, subject });
    }
}

fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// The real place that the call acts on: an object, or the name that it makes or removes.
fn landing(usage: Use, path: &Path) -> Option<PathBuf> {
    let name = |path: &Path| Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    match usage {
        Use::Create if path.is_symlink() => name(&path.parent()?.join(path.read_link().ok()?)),
        Use::Create | Use::Make | Use::Remove => name(path),
        _ => path.canonicalize().ok(),
    }
}

fn look(path: &Path) -> Use {
    if path.exists() { Use::Stat } else { Use::Miss }
}
