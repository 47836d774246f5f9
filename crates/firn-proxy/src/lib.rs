//! The Managed network: the rules that the host's flags state, and the proxy that holds them.
//!
//! This crate is internal to firn: its API may change in any release.
//!
//! A confined child reaches nothing but listeners that the sandbox hands to [`Egress`]. Every
//! destination is judged here, outside the sandbox, before any name is looked up.

mod accept;
mod address;
mod advice;
mod connections;
mod dial;
mod egress;
mod environment;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod head;
mod host;
mod http;
mod notices;
mod publish;
mod refusal;
mod relay;
mod request;
mod rules;
mod socks;
#[cfg(test)]
mod tests;
mod upstream;

use std::time::Duration;

pub use advice::{Advice, WORDING};
pub use egress::Egress;
pub use host::{Destination, NetError, Port};
pub use notices::Notices;
pub use refusal::NetRefusal;
pub use rules::{HostRule, NetRules, Pin};

/// What one sandbox may ask of the proxy. `docs/network.md` states each of these.
#[derive(Clone, Copy)]
struct Limits {
    connections: usize,
    /// For a whole request head or SOCKS greeting, however it trickles in.
    handshake: Duration,
    connect: Duration,
    /// How long a connection may stay silent once one side has closed.
    half_closed: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            connections: 1024,
            handshake: Duration::from_secs(30),
            connect: Duration::from_secs(30),
            half_closed: Duration::from_secs(300),
        }
    }
}

/// Locks state that is valid between any two statements, so that poison means nothing.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex
        .lock()
        .unwrap_or_else(std::sync::PoisonError::into_inner)
}
