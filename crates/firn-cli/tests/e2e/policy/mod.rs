//! Patterns, hosts, variables and trust, and the warnings about rules that do nothing.

mod doubts;
mod hosts;
mod inspection;
mod patterns;
mod trust;
mod variables;
