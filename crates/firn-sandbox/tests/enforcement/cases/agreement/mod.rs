//! What `firn why` says is what happens.
//!
//! Each seed gives a tree, a stack and a run of operations. A plain model, the guard and a confined
//! child judge each one. They may differ only in the ways that [`limits`] names, and only as often
//! as [`tally`] lets them. Each seed is played again under an observer, which must change nothing,
//! and whose [`decisions`] must say what happened.

mod decisions;
mod environment;
mod launch;
mod limits;
mod model;
mod operation;
mod pattern;
mod tally;
mod trial;
mod world;

use self::operation::Operation;
use self::tally::{Outcome, Tally};
use self::trial::{Step, Trial};
use self::world::World;
use crate::harness::{Lab, seeds};

cases! {
    everywhere: [the_model_the_guard_and_the_kernel_agree]
}

const OPERATIONS: u32 = 50;
/// In fewer operations, chance may leave out a rare feature.
const LONG_RUN: u32 = 3000;

fn the_model_the_guard_and_the_kernel_agree(lab: &Lab) {
    let mut tally = Tally::default();
    let faults: Vec<_> = seeds(20)
        .filter_map(|seed| play_twice(lab, seed, &mut tally).err())
        .collect();
    lab.report(&tally.to_string());
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(tally.is_under_ceilings(), "too much was excused in {tally}");
    let is_varied = tally.has(Outcome::Permitted) && tally.has(Outcome::Refused);
    // One seed, as when a fault is repeated, may give only one kind.
    assert!(is_varied || tally.total() <= OPERATIONS, "{tally}");
    assert!(
        tally.has_every_feature() || tally.total() < LONG_RUN,
        "{tally}"
    );
}

fn play_twice(lab: &Lab, seed: u64, tally: &mut Tally) -> Result<(), String> {
    let (plain, observed) = (play(lab, seed, false)?, play(lab, seed, true)?);
    observed
        .iter()
        .for_each(|step| tally.add(step.outcome, step.feature));
    for (index, (plain, observed)) in plain.iter().zip(&observed).enumerate() {
        let differs = (plain.outcome, plain.errno) != (observed.outcome, observed.errno);
        if differs && !plain.is_racy {
            return Err(format!(
                "seed {seed}: operation {index} gave {plain:?}, but {observed:?} when observed"
            ));
        }
        // After a race that went two ways, the worlds differ.
        if plain.outcome.is_success() != observed.outcome.is_success() {
            break;
        }
    }
    Ok(())
}

fn play(lab: &Lab, seed: u64, is_observed: bool) -> Result<Vec<Step>, String> {
    lab.furnish();
    let mut world = World::grow(seed, lab.tree.join("arena"));
    let environment = world.environment();
    let layers = world.layers(&environment);
    let mut trial = Trial::start(lab, &mut world, &environment, &layers, is_observed);
    let (mut steps, mut changes) = (Vec::new(), Vec::new());
    let mut fault = None;
    for _ in 0..OPERATIONS {
        let operation = match trial.model.patterns.is_empty() || world.random.u8(..4) > 0 {
            true => Operation::random(&mut world),
            false => Operation::random_move(&mut world, |it| trial.turns_on_contents(it)),
        };
        match trial.judge(&operation) {
            Ok(step) => {
                steps.push(step);
                match step.outcome {
                    Outcome::Parted(_) => break,
                    Outcome::Permitted if operation.kind.changes_names() => {
                        world.last_changed = Some(operation.needs().remove(0).walk.real);
                        changes.push(operation);
                    }
                    _ => {}
                }
            }
            Err(found) => {
                fault = Some(format!(
                    "seed {seed}: {found}\n  {operation:?}\n  under {layers:?}\n  with {environment:?}\n  after {changes:?}"
                ));
                break;
            }
        }
    }
    trial.probe.end();
    fault.map_or(Ok(steps), |story| {
        Err(story.replace(world.arena.to_str().unwrap(), "@"))
    })
}
