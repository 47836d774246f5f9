//! Writing a held file by its contents, from a draft or from a file that is renamed onto it.

use std::os::fd::AsFd;
use std::path::Path;

use firn_grant::internal::enforcer::triggers::{
    Accepted, Arrival, Author, Files, Holder, Judging, LONGEST, Notice,
};
use rustix::fs::{Mode, OFlags, fstat};
use rustix::io::{Errno, Result};

use super::drafts::{Draft, Drafts, Start};
use super::host_files::{HostFiles, read_start};
use super::publish::{Model, Publisher};
use crate::linux::decide::Place;
use crate::linux::paths::pin_under;
use crate::linux::supervisor::caller::Caller;
use crate::linux::supervisor::handle::{Handle, reopen};
use crate::linux::supervisor::listener::Reply;
use crate::linux::supervisor::umask::Umask;
use crate::linux::syscalls::Open;

#[derive(Default)]
pub(super) struct State {
    pub(super) holder: Holder,
    pub(super) drafts: Drafts,
}

/// Why a change was not made as it was asked.
pub(in crate::linux::supervisor) enum Failed {
    Refused(Notice),
    Otherwise(Errno),
}

impl From<Errno> for Failed {
    fn from(errno: Errno) -> Self {
        Self::Otherwise(errno)
    }
}

impl From<Notice> for Failed {
    fn from(notice: Notice) -> Self {
        Self::Refused(notice)
    }
}

pub(super) type Outcome<T = Reply> = std::result::Result<T, Failed>;

/// The state, and the disk that it is about, while nothing else may change either.
pub(super) struct Turn<'a> {
    pub(super) state: &'a mut State,
    pub(super) files: &'a HostFiles<'a>,
    pub(super) publisher: Publisher<'a>,
}

impl Turn<'_> {
    pub(super) fn open_draft(
        &mut self,
        (file, how): (&Place<Handle>, Open),
        judging: Judging,
        author: Author,
        (caller, umask): (&Caller<'_>, &Umask<'_>),
    ) -> Result<Reply> {
        let old = self.files.read(&file.path, LONGEST).ok();
        let arrival = old
            .as_ref()
            .map_or(Arrival::Created, |_| Arrival::Overwriting);
        let old = old.filter(|_| !judging.seems_removed);
        let mode = match old {
            Some(_) => mode_of(file.handle.pin()?)?,
            None => umask.apply(how.mode, None)?,
        };
        let fails_early = judging.fails_early && !how.flags.contains(OFlags::APPEND);
        let start = match (old, how.flags.contains(OFlags::TRUNC)) {
            (Some(old), false) => Start::Bytes(old),
            (Some(old), true) if fails_early => Start::RoomFor(old),
            _ => Start::Bytes(Vec::new()),
        };
        let (draft, given) =
            Draft::open((file.path.clone(), arrival, author), start, how.flags, mode)?;
        let number = self.state.drafts.free_number(caller);
        self.state.drafts.add(draft)?;
        Ok(Reply::Descriptor {
            file: given,
            close_on_exec: how.flags.contains(OFlags::CLOEXEC),
            is_new: false,
            number,
        })
    }

    /// The command may still have the file open that it renames, so that file goes.
    pub(super) fn replace(
        &mut self,
        from: &Place<Handle>,
        to: &Place<Handle>,
        author: Author,
    ) -> Outcome {
        let source = from.handle.pin()?;
        let model = Model::Renamed(fstat(&source)?);
        let source = reopen(source, OFlags::NONBLOCK, Mode::empty())?;
        let bytes = read_start(source, LONGEST).map_err(|_| Errno::IO)?;
        let arrival = to.found.map_or(Arrival::Created, |_| {
            match from.path == to.path.with_added_extension("lock") {
                true => Arrival::FromLock,
                false => Arrival::Overwriting,
            }
        });
        let written = self.write(&to.path, (&bytes, model), arrival);
        self.counting(written, author)?;
        self.publisher.remove(&from.path)?;
        Ok(Reply::Done)
    }

    /// Writes what a draft holds so far, if that may be written.
    fn submit(&mut self, draft: &Draft) -> Outcome<()> {
        let (bytes, mode) = draft.contents()?;
        self.write(&draft.path, (&bytes, Model::Written(mode)), draft.arrival)?;
        // git checks out a file's mode with its bytes.
        let differing = mode ^ mode_of(pin_under(self.files.root, &draft.path)?)?;
        match draft.author == Author::Git && differing.contains(Mode::XUSR) {
            true => Err(Notice::held(&draft.path).into()),
            false => Ok(()),
        }
    }

    /// The same, and has a refusal kept for the end.
    pub(super) fn settle(&mut self, draft: &Draft) -> Outcome<()> {
        let submitted = self.submit(draft);
        self.counting(submitted, draft.author)
    }

    fn write(
        &mut self,
        path: &Path,
        (bytes, model): (&[u8], Model),
        arrival: Arrival,
    ) -> Outcome<()> {
        let holder = &mut self.state.holder;
        if let Accepted::New(rewrites) =
            holder.rule_on_contents(self.files.around(), path, bytes, arrival)?
        {
            self.publisher.rewrite(&rewrites)?;
            self.publisher.publish(path, bytes, model)?;
        }
        Ok(())
    }

    /// Has the holder keep a refusal for the end.
    fn counting(&mut self, outcome: Outcome<()>, author: Author) -> Outcome<()> {
        if let Err(Failed::Refused(notice)) = &outcome {
            let around = self.files.around();
            self.state.holder.refuse(around, notice.clone(), author);
        }
        outcome
    }
}

fn mode_of(object: impl AsFd) -> Result<Mode> {
    Ok(Mode::from_raw_mode(fstat(object)?.st_mode))
}
