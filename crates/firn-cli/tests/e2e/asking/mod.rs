//! Approvals: a run that its user widens from outside while it lasts.

mod files;
mod hosts;
mod questions;
mod servers;

use serde_json::Value;

use crate::conversation::Conversation;
use crate::fixture::{Fixture, eventually};
use crate::network::TIERS;

/// Runs a test in each tier. It is given a way to start a run that asks, with more flags.
fn in_each_tier(test: impl Fn(&Fixture, &dyn Fn(&[&str]) -> Conversation)) {
    for tier in TIERS {
        eprintln!("{tier}");
        let fixture = Fixture::new();
        test(&fixture, &|flags| {
            Conversation::in_run(&fixture, &[&["--ask", tier], flags].concat())
        });
    }
}

fn pending(fixture: &Fixture) -> Vec<Value> {
    let runs = fixture.firn(&["ps", "--json"]).json();
    runs[0]["pending"].as_array().unwrap().clone()
}

fn await_question(fixture: &Fixture) -> Value {
    eventually("a question", || !pending(fixture).is_empty());
    pending(fixture).remove(0)
}
