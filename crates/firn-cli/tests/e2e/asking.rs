//! Live runs: asking.
