//! What `firn why` says is what happens.
//!
//! Each seed gives a tree, a stack and a run of operations. A plain model, the guard and a confined
//! child judge each one, and may differ only in the ways that [`limits`] names.

mod limits;
mod model;
mod operation;
mod world;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use firn_grant::GrantStack;
use firn_grant::internal::Access;

use self::limits::{Excuses, Limit};
use self::model::Model;
use self::operation::{Kind, Operation};
use self::world::World;
use crate::harness::tree::Snapshot;
use crate::harness::walk::Walk;
use crate::harness::{Lab, Probe, grant, seeds};

cases! {
    everywhere: [the_model_the_guard_and_the_kernel_agree]
}

const OPERATIONS: usize = 50;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Outcome {
    Permitted,
    Refused,
    /// It would fail unconfined too.
    Impossible,
    Tolerated(Limit),
    /// It was permitted, but from here on the limit would apply to much else.
    Parted(Limit),
}

fn the_model_the_guard_and_the_kernel_agree(lab: &Lab) {
    let (mut counts, mut faults) = (BTreeMap::new(), Vec::new());
    for seed in seeds(20) {
        lab.furnish();
        let mut world = World::grow(seed, lab.tree.join("arena"));
        let layers = world.layers();
        let mut trial = Trial::start(lab, &layers);
        for _ in 0..OPERATIONS {
            let operation = Operation::random(&mut world);
            match trial.judge(&operation) {
                Ok(outcome) => {
                    *counts.entry(outcome).or_insert(0) += 1;
                    if matches!(outcome, Outcome::Parted(_)) {
                        break;
                    }
                }
                Err(fault) => {
                    let story = format!(
                        "seed {seed}: {fault}\n  {operation:?}\n  under {layers:?}\n  having made {:?}",
                        trial.made
                    );
                    faults.push(story.replace(world.arena.to_str().unwrap(), "@"));
                    break;
                }
            }
        }
        trial.probe.end();
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    let total: usize = counts.values().sum();
    let is_varied =
        counts.contains_key(&Outcome::Permitted) && counts.contains_key(&Outcome::Refused);
    // One seed, as when a fault is repeated, may give only one kind.
    assert!(is_varied || total <= OPERATIONS, "{counts:?}");
    lab.report(&format!("{total} operations: {counts:?}"));
}

struct Trial<'a> {
    lab: &'a Lab,
    model: Model,
    stack: GrantStack,
    probe: Probe,
    tree: Snapshot,
    /// The exclusions that held something to run at launch.
    excluded_programs: Vec<PathBuf>,
    /// The names that the child has made.
    made: BTreeSet<PathBuf>,
}

impl<'a> Trial<'a> {
    fn start(lab: &'a Lab, layers: &[Vec<grant::Rule>]) -> Self {
        let (model, stack) = (
            Model::freeze(layers),
            grant::stack(layers, &lab.tree, &lab.program),
        );
        Self {
            lab,
            probe: lab
                .try_launch(&stack, |_| {})
                .unwrap_or_else(|refusal| panic!("{layers:?}: {refusal}")),
            tree: Snapshot::of(&lab.tree.join("arena")),
            excluded_programs: model.excluded_programs(),
            made: BTreeSet::new(),
            model,
            stack,
        }
    }

    fn judge(&mut self, operation: &Operation) -> Result<Outcome, String> {
        let (kind, needs) = (operation.kind, operation.needs());
        needs
            .iter()
            .try_for_each(|need| self.ask_the_guard(need.access, &need.spelled))?;
        let real = &needs[0].walk.real;
        let makes_a_parent = kind == Kind::Mkdir && self.model.leads_to_write_place(real);
        let permitted = makes_a_parent
            || needs
                .iter()
                .all(|need| self.model.permits(need.access, &need.walk.real));
        let possible = operation.is_possible();
        let contents = (possible && matches!(kind, Kind::Read | Kind::List))
            .then(|| operation.clone().perform().unwrap());
        let excuses = Excuses::gather(self, kind, &needs);
        let excluded = self.model.excluded_places();
        let parting = limits::for_move(self, kind, &needs);
        let is_new = kind == Kind::Rename || real.symlink_metadata().is_err();

        let result = self.probe.with(operation.clone(), Operation::perform);

        let before = std::mem::replace(&mut self.tree, Snapshot::of(&self.lab.tree.join("arena")));
        let may_change = |path: &Path| {
            result.is_ok() && (makes_a_parent || self.model.permits(Access::Write, path))
        };
        if let Some(path) = before.changed(&self.tree).find(|path| !may_change(path)) {
            return Err(format!("the child changed {path:?}"));
        }
        if excluded != self.model.excluded_places() {
            return Err("the child led an exclusion elsewhere".into());
        }
        self.made
            .extend((is_new && result.is_ok()).then(|| real.clone()));
        let outcome = match (&result, permitted, possible) {
            (Ok(_), true, true) if parting.is_some() => parting.map(Outcome::Parted),
            (Ok(read), true, true) if contents.is_none_or(|contents| contents == *read) => {
                Some(Outcome::Permitted)
            }
            (Ok(names), false, _) if kind == Kind::List => {
                limits::for_listing(self, real, names).map(Outcome::Tolerated)
            }
            (Ok(_), ..) => None,
            (Err(_), _, false) => Some(Outcome::Impossible),
            (Err(_), false, true) => Some(Outcome::Refused),
            (Err(error), true, true) => excuses.for_error(error).map(Outcome::Tolerated),
        };
        outcome.ok_or_else(|| {
            let result = result
                .map(|read| read.join(&b' ').escape_ascii().to_string())
                .map_err(|error| error.to_string());
            format!(
                "the child got {result:?} at {real:?}; permitted {permitted}, possible {possible}"
            )
        })
    }

    /// The guard is asked about paths, and always follows them.
    fn ask_the_guard(&self, access: Access, path: &Path) -> Result<(), String> {
        let verdict = self
            .stack
            .judge(access.of(path))
            .map_err(|refusal| refusal.to_string());
        match verdict.is_ok() == self.model.permits(access, &Walk::of(path, true).real) {
            true => Ok(()),
            false => Err(format!("the model disagrees with the guard's {verdict:?}")),
        }
    }
}
