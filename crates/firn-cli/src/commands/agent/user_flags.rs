//! The flags of `firn run` that the user gave, kept as words to pass on.

use std::ffi::{OsStr, OsString};

use clap::builder::Resettable;
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Args, Command, FromArgMatches};
use firn_grant::internal::authoring::Wildcard;
use firn_sandbox::Enforcer;

use crate::launch_args::LaunchArgs;
use crate::policy_args::PolicyArgs;

#[derive(Debug)]
pub(super) struct UserFlags {
    flags: Vec<Flag>,
    pub(super) enforcer: Option<Enforcer>,
}

/// A long flag, without its dashes.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Flag {
    name: String,
    value: Option<OsString>,
}

impl Flag {
    pub(super) fn alone(name: &str) -> Self {
        let (name, value) = (name.into(), None);
        Self { name, value }
    }

    pub(super) fn with(name: &str, value: impl Into<OsString>) -> Self {
        let (name, value) = (name.into(), Some(value.into()));
        Self { name, value }
    }

    pub(super) fn words(&self) -> Vec<OsString> {
        let mut flag = OsString::from(format!("--{}", self.name));
        match &self.value {
            None => vec![flag],
            Some(value) if self.name == "record" || value.as_encoded_bytes().starts_with(b"-") => {
                flag.extend([OsStr::new("="), value]);
                vec![flag]
            }
            Some(value) => vec![flag, value.clone()],
        }
    }
}

impl UserFlags {
    pub(super) fn all(&self) -> &[Flag] {
        &self.flags
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.flags.iter().any(|flag| flag.name == name)
    }

    fn values(&self, name: &str) -> impl Iterator<Item = &str> {
        let flags = self.flags.iter().filter(move |flag| flag.name == name);
        flags.filter_map(|flag| flag.value.as_ref()?.to_str())
    }

    /// The credentials that the user means every program to have.
    pub(super) fn passed(&self) -> impl Iterator<Item = &str> {
        let sealed = self.values("seal").filter_map(|it| it.split('=').next());
        sealed.chain(self.values("keep-env"))
    }

    pub(super) fn passes(&self, variable: &str) -> bool {
        self.passed().any(|name| name == variable)
    }

    pub(super) fn drops(&self, variable: &str) -> bool {
        let patterns = self.values("drop-env").map(str::to_owned);
        (patterns.flat_map(Wildcard::try_from)).any(|pattern| pattern.matches(variable))
    }
}

impl Args for UserFlags {
    fn augment_args(command: Command) -> Command {
        // These are always on, and the last one would leave out the agent's fragment.
        LaunchArgs::augment_args(PolicyArgs::augment_args(command))
            .mut_arg("record_limit", |it| it.requires(Resettable::Reset))
            .mut_arg("ask", |it| it.hide(true))
            .mut_arg("capabilities", |it| it.hide(true))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for UserFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let known = Self::augment_args(Command::new("agent"));
        let flags = known.get_arguments().flat_map(|arg| given(arg, matches));
        Ok(Self {
            flags: flags.collect(),
            enforcer: LaunchArgs::from_arg_matches(matches)?.enforcer,
        })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}

fn given(arg: &Arg, matches: &ArgMatches) -> Vec<Flag> {
    let id = arg.get_id().as_str();
    let is_given = matches.value_source(id) == Some(ValueSource::CommandLine);
    match arg.get_long().filter(|_| is_given) {
        Some(name) if arg.get_action().takes_values() => {
            let values = matches.get_raw(id).into_iter().flatten();
            values.map(|value| Flag::with(name, value)).collect()
        }
        name => name.map(Flag::alone).into_iter().collect(),
    }
}
