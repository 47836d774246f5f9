//! What this crate's messages advise, for a front end to word.

use std::fmt;
use std::path::PathBuf;

use firn_grant::internal::messages::{Wording, escaped};

/// A part of a request, as its user would state it, or a step to take.
#[derive(Clone, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub enum Advice {
    Record,
    RecordDirectory(PathBuf),
    RecordLimit,
    Resolve,
    /// Remove the record of a run.
    Forget,
    /// Name home in some other way than by `~`.
    SpellHome,
}

#[doc(hidden)]
pub static WORDING: Wording<Advice> = Wording::new(|advice| match advice {
    Advice::Record => "`PolicyBuilder::record`".into(),
    Advice::RecordDirectory(path) => format!("cannot record {}", escaped(path)),
    Advice::RecordLimit => "`PolicyBuilder::record_limit`".into(),
    Advice::Resolve => "`PolicyBuilder::resolve`".into(),
    Advice::Forget => "`Record::forget`".into(),
    Advice::SpellHome => "~ is not expanded there, so give the whole path".into(),
});

impl fmt::Display for Advice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&WORDING.of(self))
    }
}
