//! What `firn why` says is what happens.
//!
//! Each seed gives a tree, a stack and a run of operations. A plain model, the guard and a confined
//! child judge each one. They may differ only in the ways that [`limits`] names, and only as often
//! as [`tally`] lets them.

mod environment;
mod launch;
mod limits;
mod model;
mod operation;
mod tally;
mod trial;
mod world;

use self::operation::Operation;
use self::tally::{Outcome, Tally};
use self::trial::Trial;
use self::world::World;
use crate::harness::{Lab, seeds};

cases! {
    everywhere: [the_model_the_guard_and_the_kernel_agree]
}

const OPERATIONS: u32 = 50;

fn the_model_the_guard_and_the_kernel_agree(lab: &Lab) {
    let mut tally = Tally::default();
    let faults: Vec<_> = seeds(20)
        .filter_map(|seed| play(lab, seed, &mut tally).err())
        .collect();
    lab.report(&tally.to_string());
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(tally.is_under_ceilings(), "too much was excused in {tally}");
    let is_varied = tally.has(Outcome::Permitted) && tally.has(Outcome::Refused);
    // One seed, as when a fault is repeated, may give only one kind.
    assert!(is_varied || tally.total() <= OPERATIONS, "{tally}");
}

fn play(lab: &Lab, seed: u64, tally: &mut Tally) -> Result<(), String> {
    lab.furnish();
    let mut world = World::grow(seed, lab.tree.join("arena"));
    let environment = world.environment();
    let layers = world.layers(&environment);
    let mut trial = Trial::start(lab, &mut world, &environment, &layers);
    let mut changes = Vec::new();
    let mut fault = None;
    for _ in 0..OPERATIONS {
        let operation = Operation::random(&mut world);
        match trial.judge(&operation) {
            Ok(outcome) => {
                tally.add(outcome);
                match outcome {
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
    fault.map_or(Ok(()), |story| {
        Err(story.replace(world.arena.to_str().unwrap(), "@"))
    })
}
