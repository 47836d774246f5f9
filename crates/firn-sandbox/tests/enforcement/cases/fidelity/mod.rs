//! A permitted call behaves under the supervisor as it does in the kernel.
//!
//! Each seed gives one sequence of calls. It runs bare and confined on the same tree, and every
//! result and the final trees must be the same.

mod dice;
mod player;

use crate::harness::{Lab, seeds};

cases! {
    everywhere: [random_calls_match_the_kernels]
    in_each_way: [under_patterns_random_calls_match_the_kernels]
}

const ARENA: &str =
    "ws/arena/a/a/, ws/arena/a/b, ws/arena/b, ws/arena/c -> a, ws/arena/a/c -> ../d";

fn random_calls_match_the_kernels(lab: &Lab) {
    compare(lab, super::GUARDED);
}

/// No call spells a match.
fn under_patterns_random_calls_match_the_kernels(lab: &Lab) {
    compare(lab, super::DENYING);
}

fn compare(lab: &Lab, grant: &str) {
    let (mut compared, mut succeeded, mut faults) = (0, 0, Vec::new());
    for seed in seeds(16) {
        let [(expected, expected_tree), (story, tree)] = ["", grant].map(|grant| {
            lab.furnish();
            lab.make(ARENA);
            let mut probe = lab.start(grant);
            let story = probe.with(seed, player::play).unwrap();
            probe.end();
            (story, lab.snapshot())
        });
        match expected
            .iter()
            .zip(&story)
            .find(|(bare, confined)| bare != confined)
        {
            Some((bare, confined)) => faults.push(format!(
                "seed {seed}\n  bare     {bare}\n  confined {confined}"
            )),
            None => faults.extend(
                expected_tree
                    .differences(&tree)
                    .iter()
                    .map(|line| format!("seed {seed}: {line}")),
            ),
        }
        compared += expected.len();
        succeeded += expected
            .iter()
            .filter(|line| line.contains("=> Ok"))
            .count();
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(
        succeeded * 8 > compared,
        "only {succeeded} of {compared} calls succeeded"
    );
    lab.report(&format!(
        "{compared} calls matched, of which {succeeded} succeeded"
    ));
}
