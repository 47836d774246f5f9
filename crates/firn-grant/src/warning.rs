//! Things that a grant may say but probably does not mean.

use std::fmt;

/// A remark on a grant that decoded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    text: String,
    routine: bool,
}

impl Warning {
    pub(crate) fn new(text: String) -> Self {
        Self {
            text,
            routine: false,
        }
    }

    pub(crate) fn routine(text: String) -> Self {
        Self {
            text,
            routine: true,
        }
    }

    /// Whether it only says what was dropped on this host. That belongs in a summary of the
    /// policy, not on every run.
    pub fn is_routine(&self) -> bool {
        self.routine
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
