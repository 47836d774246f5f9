//! What a host can enforce, as `firn doctor` reports it.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use firn_grant::internal::messages::escaped;

use crate::Enforcer;

/// A summary names this many places for each reason, and counts the rest.
const MOST_PLACES: usize = 4;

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
    pub limit_holder: LimitHolder,
}

/// What holds a grant's limits on memory and processes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LimitHolder {
    ControlGroup,
    Measuring,
    /// Such a grant is refused.
    Nothing,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub guarantee: &'static str,
    pub held: bool,
    /// What holds it, or why nothing does.
    pub mechanism: String,
    pub remedy: Option<String>,
}

/// How one policy is held on one host.
#[derive(Clone, Debug, PartialEq)]
pub struct PlanSummary {
    /// Each guarantee with its mechanisms. It has none if the policy does not ask for it.
    pub holders: Vec<(&'static str, Vec<&'static str>)>,
    pub hand_back: HandBack,
    /// The tools that results may be faked for, each with the reason.
    pub accommodations: Vec<(&'static str, &'static str)>,
}

/// Which trapped writes go back to the kernel.
#[derive(Clone, Debug, PartialEq)]
pub enum HandBack {
    /// None is trapped.
    Untrapped,
    /// All but those in these places, each with the reason.
    Except(Vec<(PathBuf, &'static str)>),
    Never,
}

/// As in `a, b and c`.
pub(crate) fn listed(names: &[&str]) -> String {
    match names {
        [] => "nothing, as the policy does not ask for it".into(),
        [only] => (*only).into(),
        [rest @ .., last] => format!("{} and {last}", rest.join(", ")),
    }
}

fn write_by_reason(f: &mut fmt::Formatter, places: &[(PathBuf, &str)]) -> fmt::Result {
    let mut reasons = BTreeMap::<_, Vec<_>>::new();
    for (place, reason) in places {
        reasons.entry(reason).or_default().push(place);
    }
    let most = if f.alternate() {
        usize::MAX
    } else {
        MOST_PLACES
    };
    for (reason, places) in reasons {
        writeln!(f, "- {reason}:")?;
        for place in places.iter().take(most) {
            writeln!(f, "    {}", escaped(place))?;
        }
        if places.len() > most {
            writeln!(f, "    and {} more", places.len() - most)?;
        }
    }
    Ok(())
}

/// The alternate form names every place.
impl fmt::Display for PlanSummary {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let guarantees = self.holders.iter().map(|(guarantee, _)| guarantee.len());
        let width = guarantees.max().unwrap_or_default();
        for (guarantee, mechanisms) in &self.holders {
            writeln!(f, "{guarantee:width$}  {}", listed(mechanisms))?;
        }
        match &self.hand_back {
            HandBack::Untrapped => writeln!(f, "\nThe kernel makes every write by itself.")?,
            HandBack::Never => writeln!(
                f,
                "\nThe supervisor makes every write, and hands none back to the kernel."
            )?,
            HandBack::Except(places) => {
                writeln!(
                    f,
                    "\nThe supervisor hands writes back to the kernel, except in a place that"
                )?;
                write_by_reason(f, places)?;
            }
        }
        let tools: Vec<_> = self
            .accommodations
            .iter()
            .map(|(tools, _)| *tools)
            .collect();
        if !tools.is_empty() {
            writeln!(f, "\nSome results are faked, for: {}.", tools.join("; "))?;
        }
        Ok(())
    }
}
