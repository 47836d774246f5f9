//! One decoded record.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::entry::{Entry, List};
use crate::limits::Limits;
use crate::network::{Endpoint, Port};
use crate::secrets::Secret;
use crate::variables::Wildcard;
use crate::verb::{Verb, VerbAxis};

/// A frozen grant. What an omitted axis means is up to the policy or fragment that holds it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Capabilities {
    pub exec: Option<Exec>,
    pub fs: Option<Fs>,
    pub net: Option<Net>,
    pub editor: Option<BTreeSet<Verb>>,
    pub shell: Option<BTreeSet<Verb>>,
    #[serde(default)]
    pub connect: Option<Connect>,
    #[serde(default)]
    pub env: Option<Env>,
    #[serde(default)]
    pub secrets: Option<Vec<Secret>>,
    #[serde(default)]
    pub limits: Limits,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Connect {
    pub allow: Vec<Endpoint>,
    pub deny: Vec<Endpoint>,
    pub publish: Vec<Port>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Env {
    pub allow: Vec<Wildcard>,
    pub deny: Vec<Wildcard>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Exec {
    pub allow: Vec<Entry>,
    pub deny: Vec<Entry>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Fs {
    pub read: Vec<Entry>,
    pub write: Vec<Entry>,
    pub readonly: Vec<Entry>,
    pub deny: Vec<Entry>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Net {
    Offline,
}

impl Capabilities {
    pub(crate) fn deny_all() -> Self {
        Self {
            exec: Some(Exec::default()),
            fs: Some(Fs::default()),
            net: Some(Net::Offline),
            editor: Some(BTreeSet::new()),
            shell: Some(BTreeSet::new()),
            ..Self::default()
        }
    }

    /// A list's members, unless its whole table is omitted.
    pub(crate) fn list(&self, list: List) -> Option<&[Entry]> {
        Some(match list {
            List::Read => &self.fs.as_ref()?.read,
            List::Write => &self.fs.as_ref()?.write,
            List::Readonly => &self.fs.as_ref()?.readonly,
            List::Deny => &self.fs.as_ref()?.deny,
            List::AllowExec => &self.exec.as_ref()?.allow,
            List::DenyExec => &self.exec.as_ref()?.deny,
        })
    }

    pub(crate) fn exclusions_mut(&mut self) -> impl Iterator<Item = &mut Entry> {
        let files = self
            .fs
            .iter_mut()
            .flat_map(|fs| [&mut fs.readonly, &mut fs.deny]);
        files
            .chain(self.exec.iter_mut().map(|exec| &mut exec.deny))
            .flatten()
    }

    pub(crate) fn verbs(&self, axis: VerbAxis) -> Option<&BTreeSet<Verb>> {
        match axis {
            VerbAxis::Editor => self.editor.as_ref(),
            VerbAxis::Shell => self.shell.as_ref(),
        }
    }
}
