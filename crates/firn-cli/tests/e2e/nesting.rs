//! Live runs: nesting.
