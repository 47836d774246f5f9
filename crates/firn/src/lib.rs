//! Runs a command in the firn sandbox, from a Rust program.
