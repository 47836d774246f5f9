//! What this crate's messages advise, for a front end to word.

use std::fmt;

use firn_grant::internal::messages::Wording;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Advice {
    /// Find out what this host can enforce.
    Diagnose,
    /// Stop asking for the envelope, or give this host user namespaces.
    DoWithoutEnvelope,
    /// Stop asking for a particular enforcer.
    TakeAnyEnforcer,
    /// Leave the firn sandbox that hides Landlock, or restrict that one.
    RestrictOuterSandbox,
    /// Look for refusals in macOS's log.
    ReadSystemLog,
    /// Names the features that watch a program's calls, as a rule that cannot be held.
    Watching,
    /// Names the same features, as a heading.
    WatchingFeatures,
}

pub static WORDING: Wording<Advice, &str> = Wording::new(|advice| match advice {
    Advice::Diagnose => "check that this host has what firn's page on platforms lists",
    Advice::DoWithoutEnvelope => {
        "leave out the call of `enforcer`, or enable unprivileged user namespaces"
    }
    Advice::TakeAnyEnforcer => "leave out the call of `enforcer`",
    Advice::RestrictOuterSandbox => {
        "run this outside that sandbox, or push these rules on the outer one's stack; if there is none, add `landlock` to the kernel's `lsm=` boot parameter"
    }
    Advice::ReadSystemLog => {
        "`log stream --predicate 'sender == \"Sandbox\"'` lists refusals, and `GrantStack::judge` explains one"
    }
    Advice::Watching => "a watch on the program's calls",
    Advice::WatchingFeatures => "watching calls",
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
