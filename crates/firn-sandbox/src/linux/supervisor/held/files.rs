//! One sandbox's holder, from the first change to the last command's end.

use std::cell::LazyCell;
use std::os::fd::{AsFd, OwnedFd};
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, RwLock};

use firn_grant::internal::enforcer::triggers::{Author, Change, Found, Holder, Ruling};
use rustix::io::{Errno, Result};

use super::changes::{change_of, is_bound_to_fail, made_by, may_close_a_directory};
use super::drafts::Draft;
use super::host_files::HostFiles;
use super::publish::Publisher;
use super::second_opinion::{Opinion, OuterHolder};
use super::standard_error;
use super::turn::{Failed, Outcome, State, Turn};
use crate::linux::channel::Channel;
use crate::linux::decide::Resolved;
use crate::linux::errands::Errands;
use crate::linux::family::Family;
use crate::linux::fork;
use crate::linux::live_plan::LivePlan;
use crate::linux::plan::Plan;
use crate::linux::recorder::Recorder;
use crate::linux::supervisor::caller::Caller;
use crate::linux::supervisor::handle::Handle;
use crate::linux::supervisor::listener::Reply;
use crate::linux::supervisor::umask::Umask;
use crate::lock;

pub(in crate::linux) struct HeldFiles {
    plan: Arc<LivePlan>,
    root: Arc<OwnedFd>,
    host_root: OwnedFd,
    recorder: Arc<Recorder>,
    errands: Arc<Errands>,
    family: Arc<Family>,
    /// Where the user is, for whom paths are shortened.
    here: PathBuf,
    state: Mutex<State>,
    /// Commonplace changes share it, from their ruling to their act. A turn has it alone.
    stillness: RwLock<()>,
    /// These spare most calls the lock, and most runs the closing.
    has_drafts: AtomicBool,
    has_news_for_git: AtomicBool,
    is_used: AtomicBool,
    /// Set once the sandbox is ending, as nothing would clear up after a later change.
    is_deaf: AtomicBool,
}

impl HeldFiles {
    pub(in crate::linux) fn new(
        plan: Arc<LivePlan>,
        root: Arc<OwnedFd>,
        host_root: OwnedFd,
        recorder: Arc<Recorder>,
        errands: Arc<Errands>,
        (family, outer): (Arc<Family>, Option<Arc<OuterHolder>>),
        here: PathBuf,
    ) -> Self {
        let earlier = Vec::from_iter(
            plan.current()
                .projection()
                .earlier_projects()
                .map(|_| Holder::default()),
        );
        Self {
            plan,
            root,
            host_root,
            recorder,
            errands,
            family,
            here,
            state: Mutex::new(State {
                earlier,
                outer,
                ..State::default()
            }),
            stillness: RwLock::default(),
            has_drafts: AtomicBool::new(false),
            has_news_for_git: AtomicBool::new(false),
            is_used: AtomicBool::new(false),
            is_deaf: AtomicBool::new(false),
        }
    }

    pub(super) fn tell(&self, stream: OwnedFd, text: &str) {
        standard_error::tell(stream, text, &self.errands);
    }

    fn files<'a>(&'a self, plan: &'a Plan) -> HostFiles<'a> {
        HostFiles {
            plan,
            root: self.root.as_fd(),
            host_root: self.host_root.as_fd(),
        }
    }

    fn in_turn<T>(&self, caller: Option<&Caller<'_>>, act: impl FnOnce(Turn<'_>) -> T) -> T {
        // Only a kernel that is out of memory refuses it, and clearing up must go on then.
        let _turn = self.family.turn();
        self.in_relatives_turn(caller, act)
    }

    /// While this keeper, or an inner one that is waiting for it, has the family's turn.
    fn in_relatives_turn<T>(
        &self,
        caller: Option<&Caller<'_>>,
        act: impl FnOnce(Turn<'_>) -> T,
    ) -> T {
        let _alone = self.stillness.write();
        let (state, plan) = (&mut *lock(&self.state), self.plan.current());
        let files = &self.files(&plan);
        let publisher = Publisher {
            plan: files.plan,
            root: files.root,
            recorder: &self.recorder,
            caller,
            insists: false,
        };
        let outcome = act(Turn {
            state,
            files,
            publisher,
        });
        self.has_drafts.store(!state.drafts.is_empty(), SeqCst);
        self.has_news_for_git
            .store(state.holder.has_news_for_git(), SeqCst);
        outcome
    }

    /// Gives an inner sandbox's holder a second opinion, until that hangs up.
    pub(in crate::linux) fn advise(self: &Arc<Self>, inner: Channel) -> Result<()> {
        let held = Arc::clone(self);
        fork::vital_thread(move || {
            while let Ok((question, _)) = inner.receive() {
                let ruling = held.in_relatives_turn(None, |mut turn| {
                    held.is_used.store(true, SeqCst);
                    match held.is_deaf.load(SeqCst) {
                        true => Err(Errno::ACCESS.into()),
                        false => turn.answer(&question),
                    }
                });
                let _ = inner.send(&Opinion::from(ruling), &[]);
            }
        })
    }

    /// From now on, the sandboxes inside this one can change nothing in its projects.
    pub(in crate::linux) fn stop_advising(&self) {
        self.is_deaf.store(true, SeqCst);
    }

    /// Settles the drafts whose last descriptor was closed unseen. It comes before each call. Their
    /// writers have gone on, so each can be told only on its standard error.
    pub(in crate::linux::supervisor) fn catch_up(&self) {
        if !self.has_drafts.load(SeqCst) {
            return;
        }
        let refused = self.in_turn(None, |mut turn| {
            let drafts = turn.state.drafts.take_finished().into_iter();
            let refused = drafts.filter_map(|draft| match turn.settle(&draft) {
                Err(Failed::Refused(notice)) => Some((draft.errors?, notice)),
                _ => None,
            });
            refused.collect::<Vec<_>>()
        });
        for (errors, notice) in refused {
            let line = standard_error::lines([notice.sentence(&self.here)]);
            self.tell(errors, &line);
        }
    }

    /// Makes a call that the policy permits, by way of `perform` if the holder has nothing against it.
    pub(in crate::linux::supervisor) fn perform(
        &self,
        resolved: &Resolved<'_, Handle>,
        (caller, umask): (&Caller<'_>, &Umask<'_>),
        perform: impl FnOnce() -> Result<Reply>,
    ) -> Outcome {
        let made = made_by(resolved);
        let plan = self.plan.current();
        let Some(change) = change_in_project(&plan, resolved, &made) else {
            return Ok(perform()?);
        };
        is_bound_to_fail(resolved).map_or(Ok(()), Err)?;
        self.is_used.store(true, SeqCst);
        let author = LazyCell::new(|| author_of(caller));
        self.in_turn(Some(caller), |mut turn| {
            caller.confirm()?;
            match (turn.rule(change, &|| *author)?, resolved) {
                (Ruling::Proceed(_), _) => Ok(perform()?),
                (Ruling::Pretend, _) => Ok(Reply::Done),
                (Ruling::Taken, _) => Err(Errno::EXIST.into()),
                (Ruling::Piecemeal, Resolved::Change(..)) => Err(Errno::OPNOTSUPP.into()),
                (Ruling::Piecemeal, _) => Err(Errno::XDEV.into()),
                (Ruling::ByContents(judging), Resolved::Open(file, how)) => {
                    let file = file.inside.as_ref().map_err(|errno| *errno)?;
                    Ok(turn.open_draft((file, *how), judging, *author, (caller, umask))?)
                }
                (Ruling::ByContents(_), Resolved::Rename { from, to, .. }) => {
                    let to = to.inside.as_ref().map_err(|errno| *errno)?;
                    turn.replace(from.object()?, to, *author)
                }
                (Ruling::ByContents(_), _) => Err(Errno::ACCESS.into()),
            }
        })
    }

    /// The same, beside other such calls. `None` if this one needs a turn alone.
    pub(in crate::linux::supervisor) fn perform_if_commonplace(
        &self,
        resolved: &Resolved<'_, Handle>,
        perform: impl FnOnce() -> Result<Reply>,
    ) -> Option<Result<Reply>> {
        // One above the project counts too.
        if may_close_a_directory(resolved) {
            return None;
        }
        let made = made_by(resolved);
        let plan = self.plan.current();
        let Some(change) = change_in_project(&plan, resolved, &made) else {
            return Some(perform());
        };
        self.is_used.store(true, SeqCst);
        let _shared = self.stillness.read();
        let is_commonplace = {
            let (mut state, files) = (lock(&self.state), self.files(&plan));
            let is_only_holder = state.earlier.is_empty() && state.outer.is_none();
            is_only_holder && state.holder.admits_as_commonplace(files.around(), change)
        };
        is_commonplace.then(perform)
    }

    /// Answers the `close` of a descriptor that may be a draft's.
    pub(in crate::linux::supervisor) fn close(
        self: &Arc<Self>,
        caller: &Caller<'_>,
        number: i32,
    ) -> Result<Reply> {
        if !self.has_drafts.load(SeqCst) {
            return Ok(Reply::HandBack);
        }
        self.in_turn(Some(caller), |mut turn| {
            let Some(mut draft) = turn.state.drafts.take_behind(caller, number) else {
                return Ok(Reply::HandBack);
            };
            if draft.is_untouched() {
                if draft.errors.is_none() && self.await_last_close(&draft).is_ok() {
                    draft.errors = standard_error::of(caller).ok();
                }
            } else {
                match turn.settle(&draft) {
                    Ok(()) => {}
                    // git is to finish its checkout.
                    Err(Failed::Refused(notice))
                        if draft.author == Author::Git && notice.concerns_work_tree() =>
                    {
                        return Ok(Reply::HandBack);
                    }
                    Err(Failed::Refused(_)) => return Err(Errno::ACCESS),
                    Err(Failed::Otherwise(errno)) => return Err(errno),
                }
            }
            // More may come through a copy of the descriptor.
            turn.state.drafts.add(draft).map(|()| Reply::HandBack)
        })
    }

    fn await_last_close(self: &Arc<Self>, draft: &Draft) -> Result<()> {
        let (held, wait) = (Arc::clone(self), draft.waiter()?);
        fork::vital_thread(move || {
            wait();
            held.catch_up();
        })
    }

    /// It may wait for a reader, so no lock may be held.
    pub(in crate::linux::supervisor) fn tell_git(&self, caller: &Caller<'_>) {
        if self.has_news_for_git.load(SeqCst) && author_of(caller).is_git() {
            let news = self.in_turn(None, |turn| turn.state.holder.take_for_git());
            let here = caller.path_of(libc::AT_FDCWD).unwrap_or_default();
            let text = standard_error::lines(news.iter().map(|it| it.sentence(&here)));
            if let Ok(stream) = standard_error::of(caller) {
                self.tell(stream, &text);
            }
        }
    }

    /// Whether a command has changed anything in a project since the last [`Self::finish`].
    pub(in crate::linux) fn is_used(&self) -> bool {
        self.is_used.load(SeqCst)
    }

    /// Clears up once no command is left, and gives the lines to print. The thread must not be one
    /// whose calls are trapped.
    pub(super) fn finish(&self) -> String {
        if !self.is_used.swap(false, SeqCst) {
            return String::new();
        }
        self.in_turn(None, |mut turn| {
            for draft in turn.state.drafts.take_all() {
                // A refusal is among the closing's sentences.
                let _ = turn.settle(&draft);
            }
            let closing = turn.state.holder.close(turn.files.around());
            let failures = turn.publisher.clear_up(&closing);
            for (holder, around) in turn.state.earlier.iter_mut().zip(turn.files.earlier()) {
                turn.publisher.clear_up(&holder.close(around));
            }
            let failures = failures.iter().map(|it| it.sentence(&self.here));
            standard_error::lines(closing.sentences(&self.here).chain(failures))
        })
    }

    /// The same, and prints them.
    pub(in crate::linux) fn finish_to(&self, errors: Option<OwnedFd>) {
        let text = self.finish();
        errors.into_iter().for_each(|it| self.tell(it, &text));
    }
}

fn change_in_project<'a>(
    plan: &Plan,
    resolved: &'a Resolved<'_, Handle>,
    made: &'a Found,
) -> Option<Change<'a>> {
    change_of(resolved, made).filter(|it| it.paths().any(|path| plan.is_in_project(path)))
}

fn author_of(caller: &Caller<'_>) -> Author {
    let program = caller.program().unwrap_or_default();
    let name = program.file_name().unwrap_or_default().as_encoded_bytes();
    let line = || caller.procfs().read(&format!("{}/cmdline", caller.thread));
    Author::of(name, || line().unwrap_or_default())
}
