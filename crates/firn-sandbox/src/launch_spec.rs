//! One launch as its caller described it, which is all that a back end is given.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::Arc;

use firn_grant::Admitted;
use firn_grant::internal::enforcer::Projection;
use firn_grant::internal::messages::escaped;
use firn_grant::internal::recording::Witness;
use firn_process::Group;

use crate::Enforcer;
use crate::attendant::Attendant;
use crate::budget::Budget;
use crate::decision::Observer;
use crate::error::Cause;
use crate::gateway::Gateway;
use crate::lender::Lender;
use crate::named_pipes::NamedPipes;

pub(crate) struct LaunchSpec {
    pub(crate) admitted: Admitted,
    pub(crate) just_admitted: bool,
    pub(crate) arg0: OsString,
    pub(crate) args: Vec<OsString>,
    pub(crate) inherits_environment: bool,
    pub(crate) changed_variables: BTreeMap<OsString, Option<OsString>>,
    pub(crate) directory: Option<PathBuf>,
    pub(crate) streams: [Option<OwnedFd>; 3],
    pub(crate) offered_pipes: NamedPipes,
    pub(crate) enforcer: Option<Enforcer>,
    pub(crate) group: Group,
    pub(crate) gateway: Option<Arc<dyn Gateway>>,
    pub(crate) lender: Option<Arc<dyn Lender>>,
    pub(crate) observer: Option<Observer>,
    pub(crate) witness: Option<Arc<dyn Witness>>,
    pub(crate) budget: Option<Budget>,
    pub(crate) attendant: Option<Arc<dyn Attendant>>,
    /// Set if a firn inside a sandbox has asked for it.
    #[cfg(target_os = "linux")]
    pub(crate) outer: Option<crate::linux::Outer>,
}

impl LaunchSpec {
    pub(crate) fn new(admitted: Admitted) -> Self {
        Self {
            arg0: OsString::from(admitted.name()),
            admitted,
            just_admitted: false,
            args: Vec::new(),
            inherits_environment: true,
            changed_variables: BTreeMap::new(),
            directory: None,
            streams: [None, None, None],
            offered_pipes: NamedPipes::default(),
            enforcer: None,
            group: Group::Inherit,
            gateway: None,
            lender: None,
            observer: None,
            witness: None,
            budget: None,
            attendant: None,
            #[cfg(target_os = "linux")]
            outer: None,
        }
    }

    pub(crate) fn projection(&self) -> &Arc<Projection> {
        self.admitted.projection()
    }

    pub(crate) fn environment(&self) -> BTreeMap<OsString, OsString> {
        let mut variables = BTreeMap::new();
        let rules = self.projection().variables();
        if self.inherits_environment {
            variables.extend(std::env::vars_os().filter(|(name, _)| rules.passes(name)));
        }
        for (name, value) in &self.changed_variables {
            match value {
                Some(value) => variables.insert(name.clone(), value.clone()),
                None => variables.remove(name),
            };
        }
        variables.retain(|name, _| !rules.keeps_from_loader(name));
        variables
    }

    /// Refuses the arguments and variables that would not arrive as they were given.
    pub(crate) fn check_words(&self) -> Result<(), Cause> {
        let has_nul = |word: &OsString| word.as_bytes().contains(&0);
        if self.args.iter().any(has_nul) {
            return Err(Cause::Nul("an argument".into()));
        }
        let changes = self.changed_variables.iter();
        for (name, value) in changes.filter_map(|(name, value)| Some((name, value.as_ref()?))) {
            // The program would read it as a shorter name, which the rules have not judged.
            let bytes = name.as_bytes();
            if let Some(end) = (1..bytes.len()).find(|&at| bytes[at] == b'=') {
                let shorter = OsStr::from_bytes(&bytes[..end]);
                return Err(Cause::EqualsInName(escaped(shorter)));
            }
            if has_nul(name) || has_nul(value) {
                return Err(Cause::Nul(format!("the variable {}", escaped(name))));
            }
        }
        Ok(())
    }

    /// Those on offer that its arguments or its variables name.
    pub(crate) fn pipes(&self) -> NamedPipes {
        match self.offered_pipes.is_empty() {
            true => NamedPipes::default(),
            false => {
                NamedPipes::named_by(&self.args, self.environment()).among(&self.offered_pipes)
            }
        }
    }
}

#[cfg(target_os = "linux")]
impl LaunchSpec {
    /// The pipes that the program gets, each with the number that it has there.
    pub(crate) fn numbered_pipes(&self) -> Vec<(i32, std::os::fd::BorrowedFd<'_>)> {
        use std::os::fd::{AsFd, AsRawFd};
        match &self.outer {
            Some(outer) => Vec::from_iter(outer.pipes.iter().map(|(n, pipe)| (*n, pipe.as_fd()))),
            None => Vec::from_iter(
                self.pipes()
                    .descriptors()
                    .into_iter()
                    .map(|it| (it.as_raw_fd(), it)),
            ),
        }
    }
}
