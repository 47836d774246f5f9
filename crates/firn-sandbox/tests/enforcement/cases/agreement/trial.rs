//! One confined child in one world, and the judgment of each thing that it does there.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use firn_grant::GrantStack;
use firn_grant::internal::enforcer::Access;
use libc::{EACCES, EBUSY, ENOENT, EROFS, EXDEV};

use super::decisions::{Expected, Stream};
use super::environment::Environment;
use super::launch::Launch;
use super::limits::{self, Limit};
use super::model::{Exclusion, Model, Withholds};
use super::operation::{Kind, Need, Operation};
use super::tally::Outcome;
use super::world::World;
use crate::harness::tree::Snapshot;
use crate::harness::walk::Walk;
use crate::harness::{Lab, Probe, grant};

pub(super) struct Trial<'a> {
    pub lab: &'a Lab,
    pub model: Model<'a>,
    pub launch: Launch,
    /// The child's working directory.
    pub directory: PathBuf,
    /// A denied `name` comes and goes with its program, and firn learns of that a moment later.
    pub exclusions_so_far: Vec<Exclusion>,
    exclusions_at_launch: Vec<Exclusion>,
    pub probe: Probe,
    stack: GrantStack,
    pub arena: PathBuf,
    tree: Snapshot,
    /// `None` if the child is not observed.
    stream: Option<Stream>,
}

/// What came of one operation.
#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
    pub outcome: Outcome,
    pub errno: Option<i32>,
    /// Whether it may have raced with firn, which holds a new excluded program a moment later.
    pub is_racy: bool,
}

impl<'a> Trial<'a> {
    pub(super) fn start(
        lab: &'a Lab,
        world: &mut World,
        environment: &'a Environment,
        layers: &[grant::Layer],
        is_observed: bool,
    ) -> Self {
        let model = Model::freeze(layers, environment);
        let context = environment.context(&lab.tree.join("ws"));
        let stack = grant::stack_in(&context, layers, &lab.tree, &lab.program);
        // An envelope treats the places beneath it differently.
        let directory = if world.random.bool() {
            lab.tree.clone()
        } else {
            lab.tree.join("ws")
        };
        let (mut stream, observer) = is_observed.then(Stream::open).unzip();
        let probe = lab.try_launch(&stack, |command| {
            command.current_dir(&directory);
            observer
                .into_iter()
                .for_each(|observer| _ = command.observe(observer));
        });
        let mut probe = probe.unwrap_or_else(|refusal| panic!("{layers:?}: {refusal}"));
        stream
            .iter_mut()
            .for_each(|stream| _ = stream.catch_up(&mut probe));
        Self {
            lab,
            probe,
            stream,
            launch: Launch::record(&world.arena, &model, lab.setting.in_envelope()),
            exclusions_at_launch: model.exclusions.clone(),
            exclusions_so_far: model.exclusions.clone(),
            tree: Snapshot::of(&world.arena),
            arena: world.arena.clone(),
            directory,
            model,
            stack,
        }
    }

    pub(super) fn in_envelope(&self) -> bool {
        self.lab.setting.in_envelope()
    }

    pub(super) fn judge(&mut self, operation: &Operation) -> Result<Step, String> {
        let (kind, needs) = (operation.kind, operation.needs());
        needs.iter().try_for_each(|need| self.ask_the_guard(need))?;
        let real = &needs[0].walk.real;
        let new_parent = Some(&**real)
            .filter(|real| kind == Kind::Mkdir && self.model.leads_to_write_place(real));
        let permitted = new_parent.is_some()
            || needs
                .iter()
                .all(|need| self.model.permits(need.access, &need.walk.real));
        let has_banned_name = kind == Kind::Run && self.model.bans_name_of(&needs[0].spelled);
        let possible = operation.is_possible();
        let contents = (possible && matches!(kind, Kind::Read | Kind::List))
            .then(|| operation.clone().perform().unwrap());
        let excuses = limits::excused_errors(self, kind, &needs);
        let moves_ban = limits::moves_ban(self, kind, &needs);
        let expected = Expected::of(self, kind, &needs);
        let is_racy = self.has_new_ban();

        let result = self.probe.with(operation.clone(), Operation::perform);

        let errno = result.as_ref().err().and_then(io::Error::raw_os_error);
        self.check_changes(result.is_ok(), new_parent)?;
        let outcome = match (&result, permitted && !has_banned_name, possible) {
            (Ok(_), _, false) => None,
            (Ok(read), true, true) => contents
                .is_none_or(|contents| contents == *read)
                .then_some(Outcome::Permitted),
            (Ok(names), false, true) => match kind {
                Kind::List => limits::for_listing(self, real, names).map(Outcome::Excused),
                Kind::Run => limits::for_run(self, &needs[0]).map(Outcome::Excused),
                _ => None,
            },
            (Err(_), _, false) => Some(Outcome::Impossible),
            (Err(error), false, true) => self.is_refusal(kind, error).then_some(Outcome::Refused),
            (Err(error), true, true) => {
                let excuse = excuses
                    .iter()
                    .find(|(_, errno)| error.raw_os_error() == Some(*errno));
                excuse.map(|(limit, _)| Outcome::Excused(*limit))
            }
        };
        let outcome = outcome.ok_or_else(|| {
            let result = result.map(|read| read.join(&b' ').escape_ascii().to_string()).map_err(|error| error.to_string());
            format!("the child got {result:?} at {real:?}; permitted {permitted}, possible {possible}, excused {excuses:?}")
        })?;
        let new = self
            .stream
            .as_mut()
            .map(|stream| stream.catch_up(&mut self.probe));
        if let Some((stream, new)) = self.stream.as_ref().zip(new) {
            expected.check(stream, &new, outcome, self)?;
        }
        let outcome = match self.follow_exclusions()? {
            _ if moves_ban && outcome == Outcome::Permitted => Outcome::Parted(Limit::MovedBan),
            Bans::Changed => Outcome::Parted(Limit::RelinkedBan),
            Bans::Same => outcome,
        };
        Ok(Step {
            outcome,
            errno,
            is_racy,
        })
    }

    fn has_new_ban(&self) -> bool {
        self.exclusions_so_far.iter().any(|ban| {
            ban.withholds == Withholds::Running
                && (self.launch.is_new(&ban.real) || !self.exclusions_at_launch.contains(ban))
        })
    }

    /// The guard is asked about paths, and always follows them.
    fn ask_the_guard(
        &self,
        Need {
            access, spelled, ..
        }: &Need,
    ) -> Result<(), String> {
        let verdict = self
            .stack
            .judge(access.of(spelled))
            .map_err(|refusal| refusal.to_string());
        let model = self.model.for_next_launch();
        let permitted = model.permits(*access, &Walk::of(spelled, true).real)
            && !(*access == Access::Run && model.bans_name_of(spelled));
        match verdict.is_ok() == permitted {
            true => Ok(()),
            false => Err(format!("the model disagrees with the guard's {verdict:?}")),
        }
    }

    /// Any other error may come from a call that was let through, or a program that started.
    fn is_refusal(&self, kind: Kind, error: &io::Error) -> bool {
        match error.raw_os_error() {
            Some(EACCES) => true,
            Some(EXDEV) => matches!(kind, Kind::Link | Kind::Rename),
            Some(ENOENT | EROFS | EBUSY) => self.in_envelope(),
            _ => false,
        }
    }

    fn check_changes(&mut self, succeeded: bool, new_parent: Option<&Path>) -> Result<(), String> {
        let before = std::mem::replace(&mut self.tree, Snapshot::of(&self.arena));
        let may_change = |path: &Path| {
            succeeded && (new_parent == Some(path) || self.model.permits(Access::Write, path))
        };
        let mut changed = before.changed(&self.tree);
        changed
            .find(|path| !may_change(path))
            .map_or(Ok(()), |path| Err(format!("the child changed {path:?}")))
    }

    fn follow_exclusions(&mut self) -> Result<Bans, String> {
        let (of_files, bans) = excluded_places(&self.model);
        self.model.follow_exclusions();
        for exclusion in &self.model.exclusions {
            if !self.exclusions_so_far.contains(exclusion) {
                self.exclusions_so_far.push(exclusion.clone());
            }
        }
        match excluded_places(&self.model) {
            (now, _) if now != of_files => Err("the child led an exclusion elsewhere".into()),
            (_, now) if now != bans => Ok(Bans::Changed),
            _ => Ok(Bans::Same),
        }
    }
}

enum Bans {
    Same,
    Changed,
}

/// Where the exclusions of files lead, and those of programs that their own names do not exclude.
fn excluded_places(model: &Model<'_>) -> (Vec<PathBuf>, BTreeSet<PathBuf>) {
    let places = |of_programs| {
        let all = model.exclusions.iter();
        all.filter(move |exclusion| (exclusion.withholds == Withholds::Running) == of_programs)
            .map(|exclusion| exclusion.real.clone())
    };
    let bans = places(true).filter(|real| !(model.bans_name_of(real) && real.is_file()));
    (places(false).collect(), bans.collect())
}
