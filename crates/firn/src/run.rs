//! One run under a policy: a command of the library's, or all that the binary starts.

use std::ffi::OsString;
use std::panic::RefUnwindSafe;
use std::path::Path;

use firn_host::Ceiling;

use crate::Policy;
use crate::error::Cause;
use crate::record::Recording;

#[doc(hidden)]
pub struct Run {
    /// The policy's, with the run's id and its record's witness.
    pub ceiling: Ceiling,
    /// What its user knows it by, with stand-ins for the sealed values.
    pub command: Vec<OsString>,
    pub recording: Option<Recording>,
}

#[doc(hidden)]
impl Run {
    /// `complain` hears the path of each change that is refused as it cannot be recorded, and why.
    pub fn begin(
        policy: &Policy,
        id: &str,
        command: &[OsString],
        complain: impl Fn(&Path, &str) + Send + Sync + RefUnwindSafe + 'static,
    ) -> Result<Self, Cause> {
        let mut ceiling = Ceiling::clone(&policy.0.ceiling);
        ceiling.run_id = id.into();
        let command = Vec::from_iter(command.iter().map(|it| ceiling.stack.without_values(it)));
        let plan = policy.0.record.as_ref();
        let recording = plan.map(|plan| Recording::begin(&mut ceiling, plan, &command, complain));
        Ok(Self {
            recording: recording.transpose()?,
            ceiling,
            command,
        })
    }
}
