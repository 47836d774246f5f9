//! What this crate's messages advise, for a front end to word.

use std::fmt;

use firn_grant::internal::messages::Wording;

/// A part of a request, as its user would state it, or a step to take.
///
/// The words for a part also label the [`Origin`](firn_grant::Origin) of what it brought in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Advice {
    Base,
    Extend,
    Capabilities,
    Restrict,
    Offline,
    /// The profile that is only checked.
    CheckedProfile,
    TrustedProfile,
    /// The layer of the flags, where there is no base.
    Settings,
    Trust,
    Distrust,
    Init,
    /// Let the user widen the run while it lasts.
    Ask,
    /// Record every refusal in a file.
    Audit,
    /// Ask what withholds a variable.
    WhyVariable,
    /// Use a saved profile as a base.
    RunWithProfile,
}

pub static WORDING: Wording<Advice, &str> = Wording::new(|advice| match advice {
    Advice::Base => "the base",
    Advice::Extend => "the fragment",
    Advice::Capabilities => "the layer",
    Advice::Restrict => "the restriction",
    Advice::Offline => "going offline",
    Advice::CheckedProfile => "the profile",
    Advice::TrustedProfile => "the trusted profile",
    Advice::Settings => "the settings",
    Advice::Trust => "firn's trust command",
    Advice::Distrust => "firn's command that removes trust",
    Advice::Init => "firn's init command",
    Advice::Ask => "approvals",
    Advice::Audit => "an audit file",
    Advice::WhyVariable => "judging each",
    Advice::RunWithProfile => "use it as a base",
});

impl Advice {
    pub(crate) fn text(self) -> &'static str {
        WORDING.of(&self)
    }
}

impl fmt::Display for Advice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text())
    }
}
