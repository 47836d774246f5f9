//! Recorded runs: reviewing what they changed, and taking it back.

mod calls;
mod choosing;
mod disguises;
mod git;
mod hosts;
mod keeping;
mod links;
mod others;
mod privacy;
mod review;
mod room;
mod steps;
mod tree;
mod world;
