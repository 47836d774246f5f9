//! What `firn why` says is what happens.
//!
//! Each seed gives a tree, a stack and a run of operations. A plain model, the guard and a confined
//! child judge each one. They may differ only in the ways that [`limits`] names, and only as often
//! as [`tally`] lets them. Each seed is played again under an observer, which must change nothing,
//! and whose [`decisions`] must say what happened.
//!
//! The model knows nothing of how a stack came about. So it holds just the same for a child that is
//! given an [`approval`] while it runs, and for one at the innermost of several [`levels`].

mod approval;
mod course;
mod decisions;
mod environment;
mod former_mounts;
mod launch;
mod levels;
mod limits;
mod model;
mod operation;
mod pattern;
mod tally;
mod trial;
mod world;

use self::course::Course;
use self::model::Model;
use self::operation::Operation;
use self::tally::{Feature, Outcome, Tally};
use self::trial::{Step, Trial};
use self::world::World;
use crate::harness::{Lab, seeds};

cases! {
    everywhere: [
        the_model_the_guard_and_the_kernel_agree,
        a_widened_run_is_as_one_launched_so,
        an_inner_run_is_as_the_whole_stack,
    ]
}

const OPERATIONS: u32 = 50;
/// In fewer operations, chance may leave out a rare feature.
const LONG_RUN: u32 = 3000;

fn the_model_the_guard_and_the_kernel_agree(lab: &Lab) {
    agree(lab, 20, |_| Course::PLAIN);
}

fn a_widened_run_is_as_one_launched_so(lab: &Lab) {
    agree(lab, 4, Course::widened);
}

fn an_inner_run_is_as_the_whole_stack(lab: &Lab) {
    agree(lab, 4, Course::nested);
}

fn agree(lab: &Lab, usual_seeds: u64, course: fn(u64) -> Course) {
    let mut tally = Tally::default();
    let faults: Vec<_> = seeds(usual_seeds)
        .filter_map(|seed| play_twice(lab, seed, course(seed), &mut tally).err())
        .collect();
    lab.report(&tally.to_string());
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(tally.is_under_ceilings(), "too much was excused in {tally}");
    let is_varied = tally.has(Outcome::Permitted) && tally.has(Outcome::Refused);
    // One seed, as when a fault is repeated, may give only one kind.
    assert!(is_varied || tally.total() <= OPERATIONS, "{tally}");
    let is_rich = seeds(usual_seeds).all(|seed| tally.has_each(&course(seed).features()));
    assert!(is_rich || tally.total() < LONG_RUN, "{tally}");
}

fn play_twice(lab: &Lab, seed: u64, course: Course, tally: &mut Tally) -> Result<(), String> {
    let (plain, _) = play(lab, seed, course, false)?;
    let (observed, features) = play(lab, seed, course, true)?;
    observed.iter().for_each(|step| tally.add(step.outcome));
    let of_steps = observed.iter().filter_map(|step| step.feature);
    of_steps.chain(features).for_each(|it| tally.note(it));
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

/// Gives the steps, and the features that belong to none of them.
fn play(
    lab: &Lab,
    seed: u64,
    course: Course,
    is_observed: bool,
) -> Result<(Vec<Step>, Vec<Feature>), String> {
    lab.furnish();
    let in_tmp = (course.in_tmp).then(|| tempfile::tempdir_in("/tmp").unwrap());
    let arena = (in_tmp.as_ref().map_or(&*lab.tree, |it| it.path())).join("arena");
    let mut world = World::grow(seed, arena.clone());
    let environment = world.environment();
    let layers = std::iter::repeat_with(|| world.layers(&environment, course))
        .find(|all| !course.nests || limits::can_be_sent(&Model::freeze(&all[1..], &environment)))
        .unwrap();
    let tree = world.to_string();
    let tell = |fault: String| {
        let story = format!(
            "seed {seed}: {fault}\n  under {layers:?}\n  with {environment:?}\n  from {tree}"
        );
        story.replace(arena.to_str().unwrap(), "@")
    };
    let mut trial =
        Trial::start(lab, &mut world, &environment, &layers, course, is_observed).map_err(tell)?;
    let mut history = Vec::new();
    let played = take_steps(&mut trial, &mut world, course, &mut history);
    trial.run.end(&mut trial.probe);
    played.map_err(|fault| tell(format!("{fault}\n  after {history:?}\n  in {}", trial.run)))
}

fn take_steps(
    trial: &mut Trial<'_>,
    world: &mut World,
    course: Course,
    history: &mut Vec<Operation>,
) -> Result<(Vec<Step>, Vec<Feature>), String> {
    let mut steps = Vec::new();
    let mut features = Vec::from_iter((trial.run.depth() == 3).then_some(Feature::ThreeLevels));
    for _ in 0..OPERATIONS {
        if course.approves && world.random.u8(..8) == 0 {
            features.extend(trial.approve(world)?);
        }
        let operation = match trial.model.patterns.is_empty() || world.random.u8(..4) > 0 {
            true if course != Course::PLAIN && world.random.bool() => {
                Operation::random_among(world, |it| trial.is_allowed(it))
            }
            true => Operation::random(world),
            false => Operation::random_move(world, |it| trial.turns_on_contents(it)),
        };
        if course.in_tmp && trial.may_meet_own_name(&operation) {
            continue;
        }
        features.extend(course.in_tmp.then_some(Feature::InTmp));
        let step = trial.judge(&operation);
        let step = step.map_err(|fault| format!("{fault}\n  {operation:?}"))?;
        steps.push(step);
        match step.outcome {
            Outcome::Parted(_) => break,
            Outcome::Permitted if operation.kind.changes_names() => {
                world.last_changed = Some(operation.needs().remove(0).walk.real);
                history.push(operation);
            }
            _ => {}
        }
    }
    Ok((steps, features))
}
