//! firn inside firn.

mod authority;
mod embedding;
mod held_files;
mod processes;
mod sharing;

use crate::fixture::Fixture;
use crate::network::TIERS;
use crate::outcome::Outcome;

/// Runs a test in each tier. It is given a way to run a script under more flags, with `firn` on
/// `PATH` there.
fn in_each_tier(test: impl Fn(&Fixture, &dyn Fn(&[&str], &str) -> Outcome)) {
    for tier in TIERS {
        eprintln!("{tier}");
        let fixture = Fixture::new();
        fixture.put_firn_on_path();
        test(&fixture, &|flags, script| {
            fixture.inside(&[&[tier], flags].concat(), script)
        });
    }
}
