//! Writing a held file by its contents, from a draft or from a file that is renamed onto it.

use std::os::fd::AsFd;
use std::path::Path;
use std::sync::Arc;

use firn_grant::internal::enforcer::triggers::{
    Accepted, Arrival, Author, Change, Files, Holder, Judging, LONGEST, Notice, Ruling,
};
use rustix::fs::{Mode, OFlags, fstat};
use rustix::io::{Errno, Result};

use super::drafts::{Draft, Drafts, Start};
use super::host_files::{HostFiles, read_start};
use super::publish::{Model, Publisher};
use super::second_opinion::{OuterHolder, Question, Subject};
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
    /// One for each of the projection's lists of earlier projects. They only say no.
    pub(super) earlier: Vec<Holder>,
    pub(super) drafts: Drafts,
    /// In an inner sandbox, if the outer one holds a project.
    pub(super) outer: Option<Arc<OuterHolder>>,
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
    /// If the change may proceed, what had to be written anew for it has been.
    pub(super) fn rule(
        &mut self,
        change: Change<'_>,
        author: &dyn Fn() -> Author,
    ) -> Outcome<Ruling> {
        let mut ruling = self
            .state
            .holder
            .rule(self.files.around(), change, author)?;
        if !ruling.changes_nothing() {
            let others = self.other_rulings(change, author);
            ruling = ruling.and(self.counting(others, author)?);
        }
        if let Ruling::Proceed(rewrites) = &ruling {
            self.publisher.rewrite(rewrites)?;
        }
        Ok(ruling)
    }

    fn other_rulings(
        &mut self,
        change: Change<'_>,
        author: &dyn Fn() -> Author,
    ) -> Outcome<Ruling> {
        let mut ruling = Ruling::Proceed(Vec::new());
        for (holder, around) in self.state.earlier.iter_mut().zip(self.files.earlier()) {
            let its = holder.rule(around, change, author);
            holder.take_for_git();
            ruling = ruling.and(its?);
        }
        match &self.state.outer {
            Some(outer) => Ok(ruling.and(outer.rule(change, author())?)),
            None => Ok(ruling),
        }
    }

    /// For an inner sandbox, which makes the change itself and tells its own git.
    pub(super) fn answer(&mut self, Question { about, author }: &Question) -> Outcome<Ruling> {
        let ruling = match about {
            Subject::Change(change) => self.rule(change.received(), &|| *author),
            Subject::Contents(path, bytes, arrival) => {
                let accepted = self.accepts((path, bytes, *arrival), *author);
                self.counting(accepted, || *author)
                    .map(|_| Ruling::Proceed(Vec::new()))
            }
        };
        self.state.holder.take_for_git();
        ruling
    }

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
        let written = self.write((&to.path, &bytes, arrival), model, author);
        self.counting(written, || author)?;
        self.publisher.remove(&from.path)?;
        Ok(Reply::Done)
    }

    /// Writes what a draft holds so far, if that may be written.
    fn submit(&mut self, draft: &Draft) -> Outcome<()> {
        let (bytes, mode) = draft.contents()?;
        let contents = (&*draft.path, &*bytes, draft.arrival);
        self.write(contents, Model::Written(mode), draft.author)?;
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
        self.counting(submitted, || draft.author)
    }

    fn write(
        &mut self,
        contents: (&Path, &[u8], Arrival),
        model: Model,
        author: Author,
    ) -> Outcome<()> {
        if self.accepts(contents, author)? {
            self.publisher.publish(contents.0, contents.1, model)?;
        }
        Ok(())
    }

    /// Prepares for the bytes if they may be written. It gives whether they are new.
    fn accepts(&mut self, contents: (&Path, &[u8], Arrival), author: Author) -> Outcome<bool> {
        let (path, bytes, arrival) = contents;
        let holder = &mut self.state.holder;
        let accepted = holder.rule_on_contents(self.files.around(), path, bytes, arrival)?;
        for (holder, around) in self.state.earlier.iter_mut().zip(self.files.earlier()) {
            if let Accepted::New(rewrites) =
                holder.rule_on_contents(around, path, bytes, arrival)?
            {
                self.publisher.rewrite(&rewrites)?;
            }
        }
        if let Some(outer) = &self.state.outer {
            outer.rule_on_contents(contents, author)?;
        }
        match accepted {
            Accepted::Same => Ok(false),
            Accepted::New(rewrites) => Ok(self.publisher.rewrite(&rewrites).map(|()| true)?),
        }
    }

    /// Has the holder keep a refusal for the end.
    fn counting<T>(&mut self, outcome: Outcome<T>, author: impl Fn() -> Author) -> Outcome<T> {
        if let Err(Failed::Refused(notice)) = &outcome {
            let around = self.files.around();
            self.state.holder.refuse(around, notice.clone(), author());
        }
        outcome
    }
}

fn mode_of(object: impl AsFd) -> Result<Mode> {
    Ok(Mode::from_raw_mode(fstat(object)?.st_mode))
}
