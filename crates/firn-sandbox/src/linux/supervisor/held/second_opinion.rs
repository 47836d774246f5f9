//! Asking the outer sandbox's holder too, as it would have ruled on a change of its own commands.
//!
//! An inner holder has more projects, fewer writable places and a shorter memory. Each of those
//! could make it allow what the outer one refuses.

use std::path::{Path, PathBuf};

use firn_grant::internal::enforcer::lossless;
use firn_grant::internal::enforcer::triggers::{
    Arrival, Author, Change, Found, Judging, Notice, Ruling,
};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};

use super::turn::{Failed, Outcome};
use crate::linux::channel::Channel;

#[derive(Serialize, Deserialize)]
pub(super) struct Question {
    pub(super) about: Subject,
    pub(super) author: Author,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Subject {
    Change(SentChange),
    Contents(#[serde(with = "lossless")] PathBuf, Vec<u8>, Arrival),
}

/// A change that owns its paths. Where it has only one, they are the same.
#[derive(Serialize, Deserialize)]
pub(super) struct SentChange {
    #[serde(with = "lossless")]
    from: PathBuf,
    #[serde(with = "lossless")]
    to: PathBuf,
    kind: Kind,
}

#[derive(Serialize, Deserialize)]
enum Kind {
    Write { is_exclusive: bool, appends: bool },
    Truncate,
    Make(Found),
    Link,
    Remove,
    Rename,
    Exchange,
    Mode { old: u32, new: u32 },
    AccessList,
}

/// A ruling whose rewrites have been made.
#[derive(Serialize, Deserialize)]
pub(super) enum Opinion {
    Proceed,
    ByContents(Judging),
    Pretend,
    Taken,
    Piecemeal,
    Refused,
    Failed(i32),
}

pub(in crate::linux) struct OuterHolder(pub(in crate::linux) Channel);

impl OuterHolder {
    pub(super) fn rule(&self, change: Change<'_>, author: Author) -> Outcome<Ruling> {
        let sent = SentChange::of(change);
        let path = sent.to.clone();
        Ok(match self.ask(Subject::Change(sent), author)? {
            Opinion::Proceed => Ruling::Proceed(Vec::new()),
            Opinion::ByContents(judging) => Ruling::ByContents(judging),
            Opinion::Pretend => Ruling::Pretend,
            Opinion::Taken => Ruling::Taken,
            Opinion::Piecemeal => Ruling::Piecemeal,
            Opinion::Refused | Opinion::Failed(_) => return Err(Notice::held(&path).into()),
        })
    }

    pub(super) fn rule_on_contents(
        &self,
        (path, bytes, arrival): (&Path, &[u8], Arrival),
        author: Author,
    ) -> Outcome<()> {
        match self.ask(
            Subject::Contents(path.into(), bytes.into(), arrival),
            author,
        )? {
            Opinion::Proceed => Ok(()),
            _ => Err(Notice::held(path).into()),
        }
    }

    fn ask(&self, about: Subject, author: Author) -> Result<Opinion, Errno> {
        let asked = self.0.send(&Question { about, author }, &[]);
        match asked.and_then(|()| self.0.receive()) {
            Ok((Opinion::Failed(errno), _)) => Err(Errno::from_raw_os_error(errno)),
            Ok((opinion, _)) => Ok(opinion),
            // The outer sandbox has ended.
            Err(_) => Err(Errno::ACCESS),
        }
    }
}

impl From<Outcome<Ruling>> for Opinion {
    fn from(outcome: Outcome<Ruling>) -> Self {
        match outcome {
            Ok(Ruling::Proceed(_)) => Self::Proceed,
            Ok(Ruling::ByContents(judging)) => Self::ByContents(judging),
            Ok(Ruling::Pretend) => Self::Pretend,
            Ok(Ruling::Taken) => Self::Taken,
            Ok(Ruling::Piecemeal) => Self::Piecemeal,
            Err(Failed::Refused(_)) => Self::Refused,
            Err(Failed::Otherwise(errno)) => Self::Failed(errno.raw_os_error()),
        }
    }
}

impl SentChange {
    fn of(change: Change<'_>) -> Self {
        let (from, to, kind) = match change {
            Change::Write {
                path,
                is_exclusive,
                appends,
            } => (
                path,
                path,
                Kind::Write {
                    is_exclusive,
                    appends,
                },
            ),
            Change::Truncate(path) => (path, path, Kind::Truncate),
            Change::Make(path, new) => (path, path, Kind::Make(new.clone())),
            Change::Link { from, to } => (from, to, Kind::Link),
            Change::Remove(path) => (path, path, Kind::Remove),
            Change::Rename { from, to } => (from, to, Kind::Rename),
            Change::Exchange(from, to) => (from, to, Kind::Exchange),
            Change::Mode { path, old, new } => (path, path, Kind::Mode { old, new }),
            Change::AccessList(path) => (path, path, Kind::AccessList),
        };
        let (from, to) = (from.into(), to.into());
        Self { from, to, kind }
    }

    pub(super) fn received(&self) -> Change<'_> {
        let (from, to, path) = (&*self.from, &*self.to, &*self.to);
        match self.kind {
            Kind::Write {
                is_exclusive,
                appends,
            } => Change::Write {
                path,
                is_exclusive,
                appends,
            },
            Kind::Truncate => Change::Truncate(path),
            Kind::Make(ref new) => Change::Make(path, new),
            Kind::Link => Change::Link { from, to },
            Kind::Remove => Change::Remove(path),
            Kind::Rename => Change::Rename { from, to },
            Kind::Exchange => Change::Exchange(from, to),
            Kind::Mode { old, new } => Change::Mode { path, old, new },
            Kind::AccessList => Change::AccessList(path),
        }
    }
}
