//! One launch as its caller described it, which is all that a back end is given.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::sync::Arc;

use firn_grant::Admitted;
use firn_grant::internal::enforcer::Projection;
use firn_process::Group;

use crate::budget::Budget;
use crate::decision::Observer;
use crate::gateway::Gateway;
use crate::{Enforcer, hardening};

pub(crate) struct LaunchSpec {
    pub(crate) admitted: Admitted,
    pub(crate) just_admitted: bool,
    pub(crate) arg0: OsString,
    pub(crate) args: Vec<OsString>,
    pub(crate) inherits_environment: bool,
    pub(crate) changed_variables: BTreeMap<OsString, Option<OsString>>,
    pub(crate) directory: Option<PathBuf>,
    pub(crate) streams: [Option<OwnedFd>; 3],
    pub(crate) enforcer: Option<Enforcer>,
    pub(crate) group: Group,
    pub(crate) gateway: Option<Arc<dyn Gateway>>,
    pub(crate) observer: Option<Observer>,
    pub(crate) budget: Option<Budget>,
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
            enforcer: None,
            group: Group::Inherit,
            gateway: None,
            observer: None,
            budget: None,
        }
    }

    pub(crate) fn projection(&self) -> &Arc<Projection> {
        self.admitted.projection()
    }

    pub(crate) fn environment(&self) -> BTreeMap<OsString, OsString> {
        let mut variables = BTreeMap::new();
        if self.inherits_environment {
            let rules = self.projection().variables();
            variables.extend(std::env::vars_os().filter(|(name, _)| rules.passes(name)));
        }
        for (name, value) in &self.changed_variables {
            match value {
                Some(value) => variables.insert(name.clone(), value.clone()),
                None => variables.remove(name),
            };
        }
        if self.projection().is_restrictive() {
            variables.retain(|name, _| !hardening::steers_the_loader(name));
        }
        variables
    }
}
