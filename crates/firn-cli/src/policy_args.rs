//! The flags that say what is permitted.

use std::path::PathBuf;

use clap::builder::{NonEmptyStringValueParser as NonEmpty, PathBufValueParser, TypedValueParser};
use firn_grant::internal::authoring::List;
use firn_host::{BaseRequest, Foundation, PolicyRequest, ProfileRef, Quick};

use crate::help::heading::{FILES, NETWORK, PROFILES};
use crate::setting_args::SettingArgs;

#[derive(clap::Args, Debug)]
#[command(next_help_heading = PROFILES)]
pub(crate) struct PolicyArgs {
    /// Start from this profile: reasonable, confined, read-only, trusting, dangerous, or your own
    #[arg(long, value_name = "NAME|FILE", value_parser = profile_ref())]
    base: Option<ProfileRef>,
    /// Add this profile's rules to the base: registries, gpu, an agent's profile, or your own
    #[arg(long, value_name = "NAME|FILE", value_parser = profile_ref())]
    extend: Vec<ProfileRef>,
    /// Permit only what this profile permits as well
    #[arg(long, value_name = "FILE")]
    restrict: Vec<PathBuf>,
    #[command(flatten)]
    quick: QuickArgs,
    /// Use no base, and permit only what all of these profile files permit
    #[arg(
        long,
        value_name = "A,B",
        value_delimiter = ',',
        help_heading = PROFILES,
        conflicts_with_all = ["base", "extend", "QuickArgs"]
    )]
    capabilities: Vec<PathBuf>,
    #[command(flatten)]
    settings: SettingArgs,
}

#[derive(clap::Args, Debug)]
#[command(next_help_heading = FILES)]
struct QuickArgs {
    /// Permit reading PATH and everything beneath it
    #[arg(long, value_name = "PATH", value_parser = NonEmpty::new())]
    read: Vec<String>,
    /// Permit reading and writing PATH
    #[arg(long, value_name = "PATH", value_parser = NonEmpty::new())]
    write: Vec<String>,
    /// Forbid writing PATH, which may be a pattern such as '*.snap'
    #[arg(long, value_name = "PATH", value_parser = NonEmpty::new())]
    readonly: Vec<String>,
    /// Forbid reading and writing PATH, which may be a pattern such as '*.pem'
    #[arg(long, value_name = "PATH", value_parser = NonEmpty::new())]
    deny: Vec<String>,
    /// Permit running PROGRAM, which is a name, a file, or a directory of programs
    #[arg(long, value_name = "PROGRAM", value_parser = NonEmpty::new())]
    allow_exec: Vec<String>,
    /// Forbid running PROGRAM
    #[arg(long, value_name = "PROGRAM", value_parser = NonEmpty::new())]
    deny_exec: Vec<String>,
    /// Forbid all use of the network
    #[arg(long, help_heading = NETWORK)]
    offline: bool,
}

/// What applies when no flag names or extends a base.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fallback {
    /// The subcommands': the project's trusted profile, or else `reasonable`.
    Reasonable,
    /// The shell's.
    Unrestricted,
}

impl PolicyArgs {
    /// Whether any flag chooses or changes a layer.
    pub(crate) fn names_a_policy(&self) -> bool {
        let foundation = self.request(Fallback::Unrestricted).foundation;
        !self.restrict.is_empty()
            || !matches!(foundation, Foundation::Capabilities(files) if files.is_empty())
    }

    pub(crate) fn request(&self, fallback: Fallback) -> PolicyRequest {
        let quick = self.quick.fragments();
        let wants_base = self.base.is_some() || !self.extend.is_empty() || !quick.is_empty();
        let defaults_to_base = fallback == Fallback::Reasonable && self.capabilities.is_empty();
        let foundation = if wants_base || defaults_to_base {
            Foundation::Base(BaseRequest {
                // A script is not the project's to confine.
                base: (self.base.clone()).or_else(|| {
                    (fallback == Fallback::Unrestricted).then(ProfileRef::default_base)
                }),
                extend: self.extend.clone(),
                quick,
            })
        } else {
            Foundation::Capabilities(self.capabilities.clone())
        };
        PolicyRequest {
            foundation,
            restrict: Vec::from_iter(self.restrict.iter().cloned().map(ProfileRef::File)),
            keep_env: self.settings.keep_env.clone(),
            settings: self.settings.settings(),
            pins: self.settings.resolve.clone(),
        }
    }
}

impl QuickArgs {
    fn fragments(&self) -> Vec<Quick> {
        let lists = [
            (List::Read, &self.read),
            (List::Write, &self.write),
            (List::Readonly, &self.readonly),
            (List::Deny, &self.deny),
            (List::AllowExec, &self.allow_exec),
            (List::DenyExec, &self.deny_exec),
        ];
        let entries = lists.into_iter().flat_map(|(list, words)| {
            words
                .iter()
                .map(move |word| Quick::Entry(list, word.clone()))
        });
        entries
            .chain(self.offline.then_some(Quick::Offline))
            .collect()
    }
}

pub(crate) fn profile_ref() -> impl TypedValueParser<Value = ProfileRef> {
    PathBufValueParser::new().map(ProfileRef::from)
}
