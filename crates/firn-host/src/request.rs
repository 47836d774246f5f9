//! What the user asked for, before any file is read.

use std::path::{Path, PathBuf};

use firn_grant::internal::authoring::List;
use firn_grant::internal::enforcer::Limit;
use firn_grant::internal::network::{Endpoint, HostRule, Port};
use firn_grant::internal::secrets::Secret;

/// The policy flags of one invocation.
#[derive(Clone, Debug, Default)]
pub struct PolicyRequest {
    pub foundation: Foundation,
    /// Layers on top of the foundation, outermost first.
    pub restrict: Vec<ProfileRef>,
    /// Variables to pass although they look like credentials.
    pub keep_env: Vec<String>,
    /// They join the outermost layer, or make one if there is none.
    pub settings: Vec<Setting>,
    pub pins: Vec<firn_proxy::Pin>,
}

/// The bottom of the stack.
#[derive(Clone, Debug)]
pub enum Foundation {
    Base(BaseRequest),
    /// A layer for each file. With no files, nothing is restricted.
    Capabilities(Vec<PathBuf>),
}

impl Default for Foundation {
    fn default() -> Self {
        Self::Base(BaseRequest::default())
    }
}

/// One layer: a base, joined with its fragments.
#[derive(Clone, Debug, Default)]
pub struct BaseRequest {
    /// `None` is the project's trusted profile, or else the default.
    pub base: Option<ProfileRef>,
    pub extend: Vec<ProfileRef>,
    pub quick: Vec<Quick>,
}

/// A profile as `--base` and `--extend` name one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ProfileRef {
    /// Built in, or in firn's configuration directory.
    Name(String),
    File(PathBuf),
    /// What a file would hold, and what messages call it.
    Text {
        name: String,
        text: String,
    },
}

impl ProfileRef {
    /// The base of the subcommands, when no flag names one.
    pub fn default_base() -> Self {
        Self::Name("reasonable".into())
    }
}

impl From<PathBuf> for ProfileRef {
    /// The spelling alone decides, so a file planted in the working directory cannot stand in
    /// for a name.
    fn from(word: PathBuf) -> Self {
        let marks_a_file = |c| c == '.' || std::path::is_separator(c);
        match word.to_str() {
            Some(name) if !name.contains(marks_a_file) => Self::Name(name.into()),
            _ => Self::File(word),
        }
    }
}

/// `file`, spelled so that `--base` takes it for a file.
pub fn as_file_argument(file: &Path) -> PathBuf {
    match ProfileRef::from(file.to_path_buf()) {
        ProfileRef::Name(name) => Path::new(".").join(name),
        _ => file.into(),
    }
}

/// A fragment of one entry, given as a flag.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Quick {
    /// A path or program, as typed, for one list.
    Entry(List, String),
    Offline,
}

/// The same, for an axis whose flags choose no base.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Setting {
    Allow(Endpoint),
    Deny(HostRule),
    Publish(Port),
    Secret(Secret),
    Drop(String),
    Limit(Limit),
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dot_or_a_slash_makes_a_file() {
        let parse = |word| ProfileRef::from(PathBuf::from(word));
        assert_eq!(parse("read-only"), ProfileRef::Name("read-only".into()));
        for file in ["p.ral", "./confined", "/dev/stdin"] {
            assert_eq!(parse(file), ProfileRef::File(file.into()));
        }
    }
}
