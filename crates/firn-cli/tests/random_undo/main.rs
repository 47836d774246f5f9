//! Random calls from several processes, undone and redone, and the same with kills.
//!
//! `FIRN_TEST_SCALE` multiplies the number of trials, `FIRN_TEST_SEED` is the seed of the first, and
//! `FIRN_TEST_BINARY` names another firn to try, such as a release build.

#![allow(
    clippy::unwrap_used,
    clippy::panic,
    reason = "a test's helpers fail by panicking"
)]

#[cfg(target_os = "linux")]
mod kills;
#[cfg(target_os = "linux")]
mod player;
#[cfg(target_os = "linux")]
mod snapshot;
#[cfg(target_os = "linux")]
mod trial;

#[cfg(target_os = "linux")]
fn main() {
    use libtest_mimic::{Arguments, Trial};

    if player::is_wanted() {
        return player::main();
    }
    let test = |name, usual, each: fn(&trial::Trial)| {
        Trial::test(name, move || {
            trial::repeat(usual, each);
            Ok(())
        })
    };
    let tests = vec![
        test("random_calls_are_undone_and_redone", 50, trial::round_trip),
        test(
            "a_second_undo_finishes_after_any_kill",
            25,
            kills::kill_and_finish,
        ),
    ];
    libtest_mimic::run(&Arguments::from_args(), tests).exit();
}

#[cfg(not(target_os = "linux"))]
fn main() {}
