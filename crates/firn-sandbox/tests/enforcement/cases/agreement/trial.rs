//! One confined child in one world, and the judgment of each thing that it does there.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use firn_grant::internal::enforcer::Access;
use libc::{EACCES, EBUSY, ENOENT, EROFS, EXDEV};

use super::course::Course;
use super::decisions::{Expected, Stream};
use super::environment::Environment;
use super::former_mounts::FormerMounts;
use super::launch::Launch;
use super::levels::Levels;
use super::limits::{self, Limit};
use super::model::{Exclusion, Model, Withholds};
use super::operation::{Kind, Need, Operation};
use super::pattern::{Crossing, Pattern, crossings};
use super::tally::{Feature, Outcome};
use super::world::{World, everything_in, is_directory};
use crate::harness::tree::Snapshot;
use crate::harness::walk::Walk;
use crate::harness::{Lab, Probe, grant};

pub(super) struct Trial<'a> {
    pub lab: &'a Lab,
    pub model: Model<'a>,
    /// Without the approvals that came later.
    pub model_at_launch: Model<'a>,
    pub launch: Launch,
    pub mounts: FormerMounts,
    /// The child's working directory.
    pub directory: PathBuf,
    /// A denied `name` comes and goes with its program, and firn learns of that a moment later.
    pub exclusions_so_far: Vec<Exclusion>,
    exclusions_at_launch: Vec<Exclusion>,
    pub probe: Probe,
    pub run: Levels<'a>,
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
    pub feature: Option<Feature>,
    /// Whether it may have raced with firn, which holds a new excluded program a moment later.
    pub is_racy: bool,
}

impl<'a> Trial<'a> {
    pub(super) fn start(
        lab: &'a Lab,
        world: &mut World,
        environment: &'a Environment,
        layers: &[grant::Layer],
        course: Course,
        is_observed: bool,
    ) -> Result<Self, String> {
        let mut model = Model::freeze(layers, environment);
        let context = environment.context(&lab.tree.join("ws"));
        // An envelope treats the places beneath it differently.
        let directory = if world.random.bool() {
            lab.tree.clone()
        } else {
            lab.tree.join("ws")
        };
        let (mut stream, observer) = is_observed.then(Stream::open).unzip();
        let mut run = Levels::split(lab, world, context, layers, course);
        let mut probe = run.launch(world, &mut model, &directory, observer)?;
        stream
            .iter_mut()
            .for_each(|stream| _ = stream.catch_up(&mut probe));
        Ok(Self {
            lab,
            probe,
            stream,
            launch: Launch::record(&world.arena, &model, lab.setting.in_envelope()),
            exclusions_at_launch: model.exclusions.clone(),
            exclusions_so_far: model.exclusions.clone(),
            tree: Snapshot::of(&world.arena),
            arena: world.arena.clone(),
            directory,
            model_at_launch: model.clone(),
            mounts: FormerMounts::default(),
            model,
            run,
        })
    }

    /// Gives the child one more place, if there is one that a user could be asked for.
    pub(super) fn approve(&mut self, world: &mut World) -> Result<Vec<Feature>, String> {
        let Some(approval) = self.run.choose_approval(world) else {
            return Ok(Vec::new());
        };
        let (features, approved) = (approval.features(&self.model), approval.real.clone());
        self.mounts.note_before_approval(&self.model);
        self.run.approve(approval, world, &mut self.model)?;
        self.mounts.note_after_approval(&self.model, approved);
        self.launch.note_approved(&self.model);
        self.check_changes(false, None, &[])?;
        Ok(features)
    }

    pub(super) fn in_envelope(&self) -> bool {
        self.lab.setting.in_envelope()
    }

    /// The sandboxes around the child's.
    pub(super) fn outer_models(&self) -> impl Iterator<Item = Model<'a>> {
        let counts = self.run.outer_layers().iter();
        counts.map(|layers| self.model.up_to(*layers))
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
        let is_approved = new_parent.is_none()
            && (needs.iter()).any(|it| !self.model_at_launch.allows(it.access, &it.walk.real));
        let is_match = needs
            .iter()
            .any(|need| !self.matching(need.access, need).is_empty());
        let moves = kind.moves(&needs);
        let crossings: Vec<Crossing> = (moves.iter())
            .flat_map(|(from, to)| crossings(&self.model.patterns, from, to))
            .collect();
        let carried = self.carried(&moves);
        let has_banned_name = kind == Kind::Run && self.model.bans_name_of(&needs[0].spelled);
        let possible = operation.is_possible();
        let contents = (possible && matches!(kind, Kind::Read | Kind::List))
            .then(|| operation.clone().perform().unwrap());
        let excuses = limits::excused_errors(self, kind, &needs);
        let moves_ban = limits::moves_ban(self, kind, &needs);
        let expected = Expected::of(self, kind, &needs, &crossings);
        let is_racy = self.has_new_ban();
        let is_beside = (needs.iter()).any(|need| limits::is_beside_granted_file(self, kind, need));

        let result = self.probe.with(operation.clone(), Operation::perform);

        let errno = result.as_ref().err().and_then(io::Error::raw_os_error);
        self.check_changes(result.is_ok(), new_parent, &moves)?;
        if is_beside {
            let outcome = result.map_or(Outcome::Impossible, |_| {
                Outcome::Parted(Limit::BesideGrantedFile)
            });
            self.stream
                .iter_mut()
                .for_each(|stream| _ = stream.catch_up(&mut self.probe));
            return Ok(Step {
                outcome,
                errno,
                feature: None,
                is_racy,
            });
        }
        let is_there = real.symlink_metadata().is_ok();
        if result.is_ok() && kind.changes_names() && is_there == (kind == Kind::Remove) {
            return Err(format!("the change at {real:?} did not reach the host"));
        }
        if kind == Kind::Mkdir && result.is_ok() {
            self.launch.note_made(real);
        }
        let excuse = excuses.iter().find(|(_, excused)| errno == Some(*excused));
        let excuse = excuse.map(|(limit, _)| Outcome::Excused(*limit));
        let outcome = match (
            &result,
            permitted && !has_banned_name && !is_match,
            possible,
        ) {
            (Ok(_), _, false) => None,
            // No limit lets a child past a pattern.
            (Ok(_), _, _) if is_match || !crossings.is_empty() => None,
            (Ok(read), true, true) => contents
                .is_none_or(|contents| contents == *read)
                .then_some(Outcome::Permitted),
            (Ok(names), false, true) => match kind {
                Kind::List => limits::for_listing(self, real, names).map(Outcome::Excused),
                Kind::Run => limits::for_run(self, &needs[0]).map(Outcome::Excused),
                _ => None,
            },
            (Err(_), _, false) => Some(Outcome::Impossible),
            // The kernel may refuse a program before the name of its link could matter.
            (Err(_), false, true) if permitted && !is_match && excuse.is_some() => excuse,
            (Err(error), false, true) => self.is_refusal(kind, error).then_some(Outcome::Refused),
            (Err(_), true, true) if !crossings.is_empty() && errno == Some(EACCES) => {
                Some(Outcome::Refused)
            }
            (Err(_), true, true) => excuse,
        };
        let outcome = outcome.ok_or_else(|| {
            let result = result.map(|read| read.join(&b' ').escape_ascii().to_string()).map_err(|error| error.to_string());
            format!("the child got {result:?} at {real:?}; permitted {permitted}, a match {is_match}, possible {possible}, excused {excuses:?}")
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
        let feature = match outcome {
            Outcome::Refused if permitted && is_match => Some(Feature::RefusedAsMatch),
            Outcome::Refused if permitted && !crossings.is_empty() => {
                Some(Feature::RefusedForItsContents)
            }
            Outcome::Permitted if is_approved => Some(Feature::PermittedByApproval),
            Outcome::Permitted => carried,
            Outcome::Refused if self.run.outermost_permits(&needs) => {
                Some(Feature::RefusedOnlyInside)
            }
            _ => None,
        };
        Ok(Step {
            outcome,
            errno,
            feature,
            is_racy,
        })
    }

    pub(super) fn matching(&self, access: Access, need: &Need) -> Vec<&Pattern> {
        let matching = |is_directory: &bool| self.model.matching(access, &need.walk, *is_directory);
        need.as_directory.iter().flat_map(matching).collect()
    }

    /// Whether only an exclusion or a pattern could speak against it.
    pub(super) fn is_allowed(&self, operation: &Operation) -> bool {
        let needs = operation.needs();
        (needs.iter()).all(|need| self.model.allows(need.access, &need.walk.real))
    }

    /// In `/tmp`, a name outside the places that may be read is the run's own, and the model knows
    /// nothing of those. None is ever made, so reading or running an unlisted one must fail. That is
    /// reported only if the arena leads to some place that may be read.
    pub(super) fn may_meet_own_name(&self, operation: &Operation) -> bool {
        let model = &self.model;
        let only_reads = matches!(operation.kind, Kind::Read | Kind::Run);
        let is_readable =
            |it: PathBuf| it.starts_with(&self.arena) && model.permits(Access::Read, &it);
        let is_reported = only_reads && model.outermost_places().any(is_readable);
        operation.needs().iter().any(|need| {
            let real = &need.walk.real;
            let is_shown = real.ancestors().any(|it| model.permits(Access::Read, it));
            let is_unlisted = !model.allows(Access::Read, real) && real.is_file();
            let is_hidden = |it: &PathBuf| it.is_symlink() && !model.permits(Access::Read, it);
            // This one would make a file in the place of such a link.
            let replaces_link =
                operation.kind == Kind::Create && need.walk.passed.iter().any(is_hidden);
            replaces_link || !(is_shown || (is_reported && is_unlisted))
        })
    }

    /// Whether it moves a directory with a match in it, and nothing else speaks against that.
    /// Chance alone gives few of these.
    pub(super) fn turns_on_contents(&self, operation: &Operation) -> bool {
        let needs = operation.needs();
        let is_free = |need: &Need| {
            self.model.permits(need.access, &need.walk.real)
                && self.matching(need.access, need).is_empty()
                && limits::reached_through(self, &need.walk.real)
                    .next()
                    .is_none()
        };
        let moves = operation.kind.moves(&needs);
        let crosses =
            |(from, to): &(&Path, &Path)| !crossings(&self.model.patterns, from, to).is_empty();
        needs.iter().all(is_free)
            && (self.carried(&moves) == Some(Feature::MovedDirectoryWithMatch)
                || moves.iter().any(crosses))
    }

    fn is_match(&self, real: &Path, is_directory: bool) -> bool {
        let mut patterns = self.model.patterns.iter();
        patterns.any(|pattern| pattern.refuses(Access::Write, real, is_directory))
    }

    /// What these moves would take along.
    fn carried(&self, moves: &[(&Path, &Path)]) -> Option<Feature> {
        let moved = moves.iter().filter(|(from, to)| from != to);
        let inside = moved.flat_map(|(from, _)| everything_in(from).into_iter().skip(1));
        let feature = |path: PathBuf| match self.is_match(&path, is_directory(&path)) {
            true => Feature::MovedDirectoryWithMatch,
            false => Feature::MovedFullDirectory,
        };
        inside.map(feature).max()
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
            .run
            .whole
            .judge(access.of(spelled))
            .map_err(|refusal| refusal.to_string());
        let model = self.model.for_next_launch();
        let walk = Walk::of(spelled, true);
        let permitted = model.permits(*access, &walk.real)
            && model
                .matching(*access, &walk, walk.real.is_dir())
                .is_empty()
            && !(*access == Access::Run && model.bans_name_of(spelled));
        match verdict.is_ok() == permitted {
            true => Ok(()),
            false => Err(format!("the model disagrees with the guard's {verdict:?}")),
        }
    }

    /// Any other error may come from a call that was let through, or a program that started.
    fn is_refusal(&self, kind: Kind, error: &io::Error) -> bool {
        match error.raw_os_error() {
            Some(EACCES | ENOENT) => true,
            Some(EXDEV) => matches!(kind, Kind::Link | Kind::Rename | Kind::Exchange),
            Some(EROFS | EBUSY) => self.in_envelope(),
            _ => false,
        }
    }

    fn check_changes(
        &mut self,
        succeeded: bool,
        new_parent: Option<&Path>,
        moves: &[(&Path, &Path)],
    ) -> Result<(), String> {
        let before = std::mem::replace(&mut self.tree, Snapshot::of(&self.arena));
        let may_change = |path: &Path| {
            let mut objects = [&before, &self.tree]
                .into_iter()
                .filter_map(|tree| tree.is_directory(path));
            let is_match = objects.any(|is_directory| self.is_match(path, is_directory));
            let is_carried = moves.iter().any(|(from, to)| {
                path.ancestors()
                    .skip(1)
                    .any(|above| above == *from || above == *to)
            });
            succeeded
                && (new_parent == Some(path) || self.model.permits(Access::Write, path))
                && (!is_match || is_carried)
        };
        let mut changed = before.changed(&self.tree);
        changed
            .find(|path| !may_change(path))
            .map_or(Ok(()), |path| Err(format!("the child changed {path:?}")))
    }

    fn follow_exclusions(&mut self) -> Result<Bans, String> {
        if self.model.patterns.iter().any(Pattern::has_moved) {
            return Err("the child led a pattern elsewhere".into());
        }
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
