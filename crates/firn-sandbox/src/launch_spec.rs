//! One launch as its caller described it, which is all that a back end is given.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::sync::Arc;

use firn_grant::Admitted;
use firn_grant::internal::enforcer::Projection;
use firn_grant::internal::recording::Witness;
use firn_process::Group;

use crate::Enforcer;
use crate::budget::Budget;
use crate::decision::Observer;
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
