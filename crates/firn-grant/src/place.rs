//! Places as their authors spell them.

use std::fmt;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use crate::data::Data;
use crate::text::word;

/// What a place's path starts from.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Display,
    EnumString,
    IntoStaticStr,
    VariantArray,
    Serialize,
    Deserialize,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum Anchor {
    Absolute,
    Cwd,
    Home,
    Tempdir,
    Gitdir,
    Gitcommon,
    XdgConfig,
    XdgData,
    XdgCache,
    XdgState,
    XdgBin,
    Project,
}

impl Anchor {
    /// What `~` or `xdg:NAME` stands for at the start of an ordinary path.
    #[doc(hidden)]
    pub fn of_prefix(prefix: &str) -> Option<Self> {
        match prefix.strip_prefix("xdg:") {
            Some(kind) => format!("xdg-{kind}").parse().ok(),
            None => (prefix == "~").then_some(Self::Home),
        }
    }

    /// For an XDG anchor, its variable and its default beneath home.
    pub fn xdg(self) -> Option<(&'static str, &'static str)> {
        match self {
            Self::XdgConfig => Some(("XDG_CONFIG_HOME", ".config")),
            Self::XdgData => Some(("XDG_DATA_HOME", ".local/share")),
            Self::XdgCache => Some(("XDG_CACHE_HOME", ".cache")),
            Self::XdgState => Some(("XDG_STATE_HOME", ".local/state")),
            Self::XdgBin => Some(("XDG_BIN_HOME", ".local/bin")),
            _ => None,
        }
    }
}

/// One path, not yet resolved: `` `cwd src ``.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Place {
    pub anchor: Anchor,
    pub path: String,
}

impl Place {
    pub fn new(anchor: Anchor, path: impl Into<String>) -> Self {
        let path = path.into();
        Self { anchor, path }
    }

    pub fn to_data(&self) -> Data {
        Data::tagged(self.anchor.into(), self.path.as_str())
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{} {}", self.anchor, word(&self.path))
    }
}
