//! A frozen policy, and the way to one.

mod builder;
mod freezing;
mod profile;

use std::ffi::OsStr;
use std::fmt;
use std::sync::{Arc, OnceLock};

use firn_host::{Ceiling, Launcher};

pub use self::builder::PolicyBuilder;
pub use self::freezing::{Extras, builder_for, freeze};
pub use self::profile::Profile;
use crate::error::Cause;
use crate::record::RecordPlan;
use crate::{Command, Enforcer};

/// What commands may do. It is cheap to clone, and safe to share between threads.
///
/// Its profiles were read, its allowances bound to real paths, and its secrets sealed when it was
/// built. Build another to take up a change to any of those.
#[derive(Clone)]
pub struct Policy(pub(crate) Arc<Frozen>);

pub(crate) struct Frozen {
    pub(crate) ceiling: Arc<Ceiling>,
    pub(crate) record: Option<RecordPlan>,
    enforcer: Option<Enforcer>,
    /// The binary leaves it empty. It makes its own, whose proxy speaks to the user.
    launcher: OnceLock<Launcher>,
}

impl Policy {
    /// Starts from the policy that firn's command line has when it is given no flags.
    pub fn builder() -> PolicyBuilder {
        PolicyBuilder::default()
    }

    /// Starts describing a command to run under it.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        Command::new(self, program)
    }

    /// What its author probably did not mean, such as a rule that does nothing. Nothing else tells
    /// your user of these.
    pub fn warnings(&self) -> Vec<String> {
        let ceiling = &self.0.ceiling;
        let remarks = ceiling.remarks.iter().cloned().chain(ceiling.idle_pins());
        let news = remarks.filter(|it| !it.routine);
        let news = news.map(|it| it.text);
        #[cfg(target_os = "macos")]
        let news = news
            .chain(firn_sandbox::internal::shortfall(&ceiling.stack.projection()).map(Into::into));
        news.collect()
    }

    /// It has the proxy that all the policy's commands share.
    pub(crate) fn launcher(&self) -> Result<&Launcher, Cause> {
        let frozen = &*self.0;
        if let Some(launcher) = frozen.launcher.get() {
            return Ok(launcher);
        }
        let launcher = Launcher::new(frozen.ceiling.clone(), frozen.enforcer, None, |_| ())?;
        Ok(frozen.launcher.get_or_init(|| launcher.observing_if_able()))
    }
}

#[doc(hidden)]
pub fn ceiling_of(policy: &Policy) -> &Ceiling {
    &policy.0.ceiling
}

impl fmt::Debug for Policy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ceiling = &self.0.ceiling;
        let layers = ceiling.requested_layers().map(|it| it.origin.to_string());
        f.debug_struct("Policy")
            .field("layers", &Vec::from_iter(layers))
            .field("directory", &ceiling.ctx.cwd())
            .finish_non_exhaustive()
    }
}
