//! What a host can enforce, as `firn doctor` reports it.

use crate::Enforcer;

/// The result of trying each part of the real set-up.
#[derive(Clone, Debug)]
pub struct Diagnosis {
    /// The system, such as `Linux 6.12, Landlock ABI 6`.
    pub system: String,
    /// The enforcer that a launch would use; `None` when no policy can be held.
    pub enforcer: Option<Enforcer>,
    pub findings: Vec<Finding>,
    /// What the chosen enforcer does not hold.
    pub limits: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub guarantee: &'static str,
    pub held: bool,
    /// What holds it, or why nothing does.
    pub mechanism: String,
    pub remedy: Option<String>,
}
