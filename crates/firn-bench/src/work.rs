//! What people run all day. The set-up fetches packages, and the timed runs need no network.

pub(crate) mod git;
pub(crate) mod make;
pub(crate) mod npm;
pub(crate) mod pytest;

const TARGETS: [f64; 2] = [1.15; 2];
