//! A stack as its run has it: split among sandboxes that launch one another, and widened from outside.

use std::fmt;
use std::path::Path;

use firn_grant::internal::enforcer::Access;
use firn_grant::{FreezeCtx, GrantStack};
use firn_sandbox::Command;
use firn_sandbox::internal::Attendant;
use firn_sandbox::internal::decisions::Observer;

use super::approval::Approval;
use super::course::Course;
use super::model::Model;
use super::operation::Need;
use super::world::World;
use crate::harness::grant::{self, Layer};
use crate::harness::{Lab, Probe, Run, pick};

pub(super) struct Levels<'a> {
    lab: &'a Lab,
    context: FreezeCtx,
    course: Course,
    run: Run,
    /// Where each sandbox's layers end.
    ends: Vec<usize>,
    outermost: GrantStack,
    /// The layers that each inner sandbox adds.
    inner: Vec<GrantStack>,
    /// What the guard judges by. It does not pass through the channel, as the child's layers do.
    pub whole: GrantStack,
    approvals: Vec<Approval>,
}

impl<'a> Levels<'a> {
    pub(super) fn split(
        lab: &'a Lab,
        world: &mut World,
        context: FreezeCtx,
        layers: &[Layer],
        course: Course,
    ) -> Self {
        let mut ends = vec![layers.len()];
        if course.nests {
            ends.extend([(); 2].map(|()| world.random.usize(1..layers.len())));
            ends.sort_unstable();
            ends.dedup();
        }
        let under =
            |around, layers| grant::narrowed(around, &context, layers, &lab.tree, &lab.program);
        let root = match course.approves {
            true => GrantStack::root().taking_approvals(),
            false => GrantStack::root(),
        };
        let outermost = under(root, &layers[..ends[0]]);
        let inner = ends.windows(2).map(|it| &layers[it[0]..it[1]]);
        Self {
            inner: inner.map(|it| under(GrantStack::root(), it)).collect(),
            whole: under(outermost.clone(), &layers[ends[0]..]),
            run: Run::default(),
            approvals: Vec::new(),
            lab,
            context,
            course,
            ends,
            outermost,
        }
    }

    pub(super) fn depth(&self) -> usize {
        1 + self.inner.len()
    }

    /// How many layers each sandbox around the child's has.
    pub(super) fn outer_layers(&self) -> &[usize] {
        &self.ends[..self.inner.len()]
    }

    /// The innermost probe, which alone is observed. An approval may come before each inner one.
    pub(super) fn launch(
        &mut self,
        world: &mut World,
        model: &mut Model<'_>,
        directory: &Path,
        mut observer: Option<Observer>,
    ) -> Result<Probe, String> {
        let depth = self.depth();
        let mut observer_at = |level| observer.take_if(|_| level == depth);
        let adjust = |command: &mut Command| {
            command.current_dir(directory);
            if let Some(observer) = observer_at(1) {
                command.observe(observer);
            }
        };
        let mut probe = match self.course {
            Course::PLAIN => self.lab.try_launch(&self.outermost, adjust),
            _ => self.run.try_launch(self.lab, &self.outermost, adjust),
        }
        .map_err(|refusal| refusal.to_string())?;
        for level in 2..=depth {
            if self.course.approves
                && world.random.u8(..3) == 0
                && let Some(approval) = self.choose_approval(world)
            {
                self.approve(approval, world, model)?;
            }
            let layers = &self.inner[level - 2];
            (self.run)
                .nest(self.lab, &mut probe, layers, directory, observer_at(level))
                .map_err(|error| format!("level {level} did not start: {error}\n  in {self}"))?;
        }
        Ok(probe)
    }

    pub(super) fn choose_approval(&self, world: &mut World) -> Option<Approval> {
        (0..8).find_map(|_| {
            let last = self.approvals.last().filter(|_| world.random.u8(..4) == 0);
            let (access, place) = match last {
                Some(last) => (Access::Write, last.real.clone()),
                None => (
                    pick(&mut world.random, &[Access::Read, Access::Write]),
                    world.wish(),
                ),
            };
            Approval::of(access, place, &self.outermost).filter(|it| !it.real.is_symlink())
        })
    }

    pub(super) fn approve(
        &mut self,
        approval: Approval,
        world: &mut World,
        model: &mut Model<'_>,
    ) -> Result<(), String> {
        let (rule, request) = (approval.rule(), approval.access.of(&approval.spelled));
        model.approve(&rule);
        world.note_approved(&approval.real);
        self.approvals.push(approval);
        let fragment = grant::fragment(&self.context, &[rule], &self.lab.tree);
        let widened = self.run.approve(&self.outermost, fragment);
        widened.map_err(|error| format!("the last approval failed: {error}"))?;
        let verdict = self.outermost.judge(request);
        verdict.map_err(|refusal| format!("the last approval was not enough: {refusal}"))
    }

    /// Whether the outermost sandbox has all that an operation needs, if that is not the child's.
    pub(super) fn outermost_permits(&self, needs: &[Need]) -> bool {
        let permits = |need: &Need| self.outermost.judge(need.access.of(&need.spelled)).is_ok();
        let refuses = |need: &Need| self.whole.judge(need.access.of(&need.spelled)).is_err();
        !self.inner.is_empty() && needs.iter().all(permits) && needs.iter().any(refuses)
    }

    pub(super) fn end(&self, probe: &mut Probe) {
        probe.end();
        self.run.sandboxes().close();
    }
}

impl fmt::Display for Levels<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stacks = [&self.outermost].into_iter().chain(&self.inner);
        let counts = Vec::from_iter(stacks.map(|it| it.layers().len()));
        let approvals = Vec::from_iter(self.approvals.iter().map(Approval::rule));
        write!(f, "levels of {counts:?} layers, given {approvals:?}")
    }
}
