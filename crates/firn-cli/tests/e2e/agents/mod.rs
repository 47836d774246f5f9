//! Coding agents, each played by a small script. `scripts/agents` tries the real ones.

mod access;
mod commands;
mod fragments;
mod starting;

use crate::fixture::Fixture;

const KEY: &str = "sk-dummyvalue-0123456789";
const TELLTALE: &str = "dummyvalue";

/// Without `--enforcer`, it is the envelope wherever there can be one.
const TIERS: [&str; 2] = ["", "--enforcer=supervised"];

/// A home in which `name` is installed, as a script with this body.
fn with_agent(name: &str, body: &str) -> Fixture {
    let fixture = Fixture::new();
    fixture.program(format!("../bin/{name}"), body);
    fixture
}
