//! Which certificate authorities the user's tools trust, and how each tool is told of one more.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use firn_grant::{FreezeCtx, GrantStack};

use crate::account::Account;
use crate::ecosystems::{self, tools};
use crate::fact::Fact;
use crate::public_files::Public;

/// Where systems keep all their authorities in one file. The first that exists counts.
const SYSTEM_BUNDLES: [&str; 5] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];

/// The paths are real. No file of the project's has a say.
#[derive(Default)]
pub struct Authorities {
    /// Left out if it is among the named ones.
    pub system: Option<PathBuf>,
    /// The files that the user's variables and settings name.
    pub named: BTreeSet<PathBuf>,
    /// Variables that name a file of all the authorities that a tool is to trust.
    pub naming_all: BTreeSet<&'static str>,
    /// Variables that name those that it trusts beside its own.
    pub naming_more: BTreeSet<&'static str>,
    pub settings: Vec<&'static TrustSetting>,
    pub java: JavaTrust,
}

/// A tool's system-wide settings, which a variable can replace with a copy that has one more line.
pub struct TrustSetting {
    pub variable: &'static str,
    pub usual_file: &'static str,
    /// What stands before the path in that line.
    pub start: &'static str,
}

/// Java has a store of its own, in formats of its own.
#[derive(Default)]
pub struct JavaTrust {
    pub store: Option<PathBuf>,
    pub password: Option<String>,
    /// The variables whose options choose a store, and so must be given the new one last.
    pub variables: Vec<&'static str>,
}

impl Authorities {
    pub fn of_user(ctx: &FreezeCtx) -> Self {
        let everything = GrantStack::root();
        let account = &Account::new(ctx, &everything);
        let mut found = Self {
            java: ecosystems::java_trust(account),
            ..Self::default()
        };
        let mut paths = BTreeSet::new();
        for tool in tools() {
            let named: Vec<_> = tool
                .iter()
                .flat_map(|it| it.certificates(account))
                .collect();
            for fact in tool.iter() {
                match fact {
                    Fact::TrustsOnly(names) => found.naming_all.extend(*names),
                    Fact::TrustsInstead(names) if named.iter().any(|it| it.is_absolute()) => {
                        found.naming_all.extend(*names)
                    }
                    Fact::TrustsAlso(names) => found.naming_more.extend(*names),
                    Fact::TrustsBySetting(setting) => found.settings.push(setting),
                    _ => {}
                }
            }
            paths.extend(named);
        }
        let real = |path: PathBuf| fs::canonicalize(ctx.cwd().join(path)).ok();
        let system = SYSTEM_BUNDLES
            .into_iter()
            .find(|it| Path::new(it).is_file());
        for path in paths.into_iter().filter_map(real) {
            match path.is_dir() {
                // Its hundreds of files are all in the bundle.
                true if system.is_some_and(|it| Path::new(it).starts_with(&path)) => {}
                true => (found.named).extend(account.members(&path).into_iter().filter_map(real)),
                false => _ = found.named.insert(path),
            }
        }
        let system = system.and_then(|it| real(it.into()));
        found.system = system.filter(|it| !found.named.contains(it));
        found
    }
}

impl Fact {
    /// The files and directories of certificates that it finds the user to have named.
    pub(crate) fn certificates(&self, account: &Account) -> Vec<PathBuf> {
        match self {
            Self::NamedByVariables(Public::Certificates, names) => {
                let values = names.iter().filter_map(|it| account.variable(it));
                let paths = values.flat_map(env::split_paths);
                paths.filter(|it| !it.as_os_str().is_empty()).collect()
            }
            Self::CertificatesIn(files, keys) => {
                let values = files.values_of(keys, account).into_iter();
                values.map(|it| account.expanded(&it)).collect()
            }
            Self::CertificatesAt(search) => search(account),
            _ => Vec::new(),
        }
    }
}
