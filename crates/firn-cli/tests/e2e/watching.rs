//! Live runs: watching.
