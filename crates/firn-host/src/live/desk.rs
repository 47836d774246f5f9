//! Where a run's questions meet its user's answers.

use std::path::PathBuf;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError, Weak};
use std::time::{Duration, Instant};

use firn_grant::internal::messages::Addition;
use firn_grant::internal::network::{Destination, HostError};
use firn_grant::{FreezeCtx, GrantStack, Request};
use firn_live::{Desk, Question, Run, Subject};
use firn_proxy::Approver;
use firn_sandbox::internal::{Petition, Sandboxes, Wish};

use super::approval::{Approval, Needless, connecting};
use super::questions::{MOST_PENDING, Questions, Source};
use crate::advice::Advice;
use crate::lock;

/// How long a refused connection waits while somebody watches.
const FOR_A_CONNECTION: Duration = Duration::from_secs(60);
/// How often a wait looks whether it is still wanted.
const TICK: Duration = Duration::from_millis(200);
/// The kernel takes no longer path.
const LONGEST_PATH: usize = 4096;

pub(super) struct RunDesk {
    ceiling: GrantStack,
    ctx: FreezeCtx,
    sandboxes: Arc<Sandboxes>,
    /// Locked while an approval spreads, so that nobody hears of one that is not in force yet.
    questions: Mutex<Questions>,
    answered: Condvar,
    run: OnceLock<Weak<Run>>,
}

/// A program's question. Each error is for the program, and tells it nothing of the host.
pub(super) fn ask(
    desk: Option<&RunDesk>,
    stack: &GrantStack,
    Petition { wish, reason, wait }: Petition,
    program: Option<String>,
    is_gone: &dyn Fn() -> bool,
) -> Result<(), String> {
    let path = |path: std::ffi::OsString| {
        let is_sound = |it: &PathBuf| it.is_absolute() && it.as_os_str().len() <= LONGEST_PATH;
        let path = Some(PathBuf::from(path)).filter(is_sound);
        path.ok_or(format!(
            "a path is absolute, and has at most {LONGEST_PATH} bytes"
        ))
    };
    let request = match wish {
        Wish::Read(spelled) => Request::Read(path(spelled)?),
        Wish::Write(spelled) => Request::Write(path(spelled)?),
        Wish::Net(text) => connecting(stack, destination(&text)?),
    };
    let source = Source::program(program, reason.as_deref());
    match desk {
        Some(desk) => desk.put(stack, request, source, wait, is_gone),
        None => stack.judge_for_insider(request).map_err(|refusal| {
            format!(
                "{refusal}\nnobody can be asked, as this run was not started with {}",
                Advice::Ask
            )
        }),
    }
}

fn destination(text: &str) -> Result<Destination, String> {
    text.parse().map_err(|error: HostError| error.to_string())
}

impl RunDesk {
    pub(super) fn new(ceiling: GrantStack, ctx: FreezeCtx, sandboxes: Arc<Sandboxes>) -> Self {
        Self {
            ceiling,
            ctx,
            sandboxes,
            questions: Mutex::default(),
            answered: Condvar::new(),
            run: OnceLock::new(),
        }
    }

    pub(super) fn serve(&self, run: &Arc<Run>) {
        let _ = self.run.set(Arc::downgrade(run));
    }

    pub(super) fn approved(&self) -> Vec<Addition> {
        lock(&self.questions).approved.clone()
    }

    /// Returns once `stack` permits the request. The question stays after the wait has ended.
    fn put(
        &self,
        stack: &GrantStack,
        request: Request,
        source: Source,
        wait: Duration,
        is_gone: &dyn Fn() -> bool,
    ) -> Result<(), String> {
        let verdict = |stack: &GrantStack| stack.judge_for_insider(request.clone());
        let Err(refusal) = verdict(stack) else {
            drop(lock(&self.questions));
            return Ok(());
        };
        let beyond =
            |refusal| format!("{refusal}\nno approval can change that, so nobody was asked");
        let approval = match Approval::of(request.clone(), &self.ceiling, &self.ctx) {
            Ok(approval) => approval,
            // It may have been approved just now.
            Err(Needless::Permitted) => {
                return verdict(stack)
                    .map_err(beyond)
                    .inspect(|()| drop(lock(&self.questions)));
            }
            Err(Needless::Barred(_) | Needless::Unfit(_)) => return Err(beyond(refusal)),
        };
        verdict(&stack.as_if_approved(approval.fragment.clone())).map_err(beyond)?;

        let (key, real) = (approval.key.clone(), approval.request.clone());
        let (mut questions, started) = (lock(&self.questions), Instant::now());
        let (mut unasked, mut _waiting, mut approvals) = (Some((approval, source)), None, None);
        loop {
            let count = Some(stack.approvals());
            if std::mem::replace(&mut approvals, count) != count
                && stack.judge(real.clone()).is_ok()
            {
                return Ok(());
            }
            if questions.is_refused(&key) {
                return Err("the user has refused it".into());
            }
            if let Some((approval, source)) = unasked.take() {
                let full = || {
                    format!(
                        "{MOST_PENDING} questions are waiting already; ask again when one is answered"
                    )
                };
                _waiting = Some(questions.add(approval, source).ok_or_else(full)?);
            }
            let left = wait.saturating_sub(started.elapsed());
            if left.is_zero() || is_gone() {
                return Err(
                    "nobody has answered yet; the question stays, so ask again later".into(),
                );
            }
            let waited = self.answered.wait_timeout(questions, left.min(TICK));
            (questions, _) = waited.unwrap_or_else(PoisonError::into_inner);
        }
    }

    /// What an answer is about: a question as it was shown, or else a request as the disk stands.
    fn subject(
        &self,
        questions: &MutexGuard<'_, Questions>,
        subject: &Subject,
    ) -> Result<Option<Approval>, String> {
        let request = match subject {
            Subject::Shown(number) => {
                let gone = "that question is no longer pending";
                return Ok(Some(questions.numbered(*number).ok_or(gone)?.clone()));
            }
            Subject::Read(path) => Request::Read(path.clone()),
            Subject::Write(path) => Request::Write(path.clone()),
            Subject::Net(text) => connecting(&self.ceiling, destination(text)?),
        };
        if let Some(shown) = questions.about(&request) {
            return Ok(Some(shown.clone()));
        }
        match Approval::of(request, &self.ceiling, &self.ctx) {
            Ok(approval) if approval.has_doubtful_link => Err(format!(
                "{} leads through a link that the run could have made; if you mean {}, say that",
                approval.spelled, approval.request
            )),
            Ok(approval) => Ok(Some(approval)),
            Err(Needless::Permitted) => Ok(None),
            Err(Needless::Barred(refusal)) => Err(format!(
                "{refusal}\nan approval only adds to the base, so that takes a new run"
            )),
            Err(Needless::Unfit(why)) => Err(why),
        }
    }
}

impl Desk for RunDesk {
    fn pending(&self) -> Vec<Question> {
        lock(&self.questions).shown(&self.ceiling)
    }

    fn allow(&self, subject: &Subject) -> Result<String, String> {
        let mut questions = lock(&self.questions);
        let Some(approval) = self.subject(&questions, subject)? else {
            return Ok("the run's policy permits that already".into());
        };
        let (request, gains) = (approval.request.clone(), approval.gains(&self.ceiling));
        self.ceiling.approve(approval.fragment.clone());
        let spread = self.sandboxes.widen();
        questions.allow(approval, &self.ceiling);
        self.answered.notify_all();
        spread.map_err(|why| {
            format!("{request} is allowed, but running programs do not have it: {why}")
        })?;
        let gains: String = gains.iter().map(|gain| format!("\n  + {gain}")).collect();
        Ok(format!("allowed: {request}{gains}"))
    }

    fn refuse(&self, subject: &Subject) -> Result<String, String> {
        let mut questions = lock(&self.questions);
        let permitted = "the run's policy permits that, and nothing narrows a run from outside; stop it instead";
        let approval = self.subject(&questions, subject)?.ok_or(permitted)?;
        questions.refuse(&approval.key);
        self.answered.notify_all();
        Ok(format!("refused: {}", approval.request))
    }
}

impl Approver for RunDesk {
    fn is_present(&self) -> bool {
        let run = self.run.get().and_then(Weak::upgrade);
        run.is_some_and(|run| run.is_watched())
    }

    fn consider(&self, stack: &GrantStack, destination: &Destination) {
        let request = Request::Connect(destination.clone());
        let is_gone = || !self.is_present();
        let _ = self.put(
            stack,
            request,
            Source::Connection,
            FOR_A_CONNECTION,
            &is_gone,
        );
    }
}
