//! The proxy, which holds a grant's `connect` axis and adds its sealed secrets to requests.
//!
//! This crate is internal to firn: its API may change in any release.
//!
//! A confined child reaches nothing but listeners that the sandbox hands to [`Egress`]. Every
//! destination is judged here, outside the sandbox, before any name is looked up.

mod accept;
mod addresses;
mod advice;
mod approver;
mod audience;
mod connections;
mod dial;
mod diversion;
mod dns;
mod egress;
mod environment;
mod error;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod head;
mod hosts_file;
mod http;
mod led;
mod login;
mod notices;
mod own_proxies;
mod pin;
mod proxy;
mod publish;
mod refusal;
mod relay;
mod request;
mod sealed;
mod socks;
#[cfg(test)]
mod tests;
mod tls;
mod upstream;
mod verifier;

use std::time::Duration;

pub use advice::{Advice, WORDING};
pub use approver::Approver;
pub use audience::Listener;
pub use egress::Egress;
pub use error::NetError;
pub use notices::Notices;
pub use pin::Pin;
pub use proxy::Proxy;
pub use refusal::NetRefusal;
pub use sealed::Vault;

/// What one sandbox may ask of the proxy. `docs/proxy.md` states each of these.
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
