//! A script packed with its modules, to run on a machine that lacks their files.

use std::sync::Arc;

use firn_grant::GrantStack;
use firn_lang::{Resolver, Source, check_script};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::sent_modules::{SentModules, Uses};
use crate::source::{Library, Modules, Script};

/// A script, then every module that it uses.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PackedScript(Vec<PackedSource>);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct PackedSource {
    name: String,
    text: String,
    #[serde(default)]
    uses: Uses,
}

impl PackedScript {
    /// Type-checks a script, and takes its modules from this machine.
    pub fn pack(script: &Script, library: Library) -> Result<Self> {
        let (cwd, root) = (std::env::current_dir()?, GrantStack::root());
        // No grant binds on this machine, so the script gets no more of it than a profile would.
        let modules = Modules::new(script, &cwd, library, &root).for_profile();
        let sent = SentModules(vec![(script.source.clone(), Uses::new())]);
        let mut packer = Packer { modules, sent };
        check_script(script.source.clone(), &mut packer)?;
        let packed = |(source, uses): (Arc<Source>, Uses)| PackedSource {
            name: source.name().to_owned(),
            text: source.text().to_owned(),
            uses,
        };
        Ok(Self(packer.sent.0.into_iter().map(packed).collect()))
    }

    /// The script, which will look nowhere else for modules.
    pub fn unpack(&self) -> Result<Script> {
        let opened = |it: &PackedSource| (Source::new(&it.name, &it.text), it.uses.clone());
        let sources: Vec<_> = self.0.iter().map(opened).collect();
        let nothing = || Error::new("no script was sent").before_running();
        Ok(Script {
            source: sources.first().ok_or_else(nothing)?.0.clone(),
            file: None,
            sent: Some(Arc::new(SentModules(sources))),
        })
    }
}

struct Packer<'a> {
    modules: Modules<'a>,
    sent: SentModules,
}

impl Resolver for Packer<'_> {
    fn resolve(&mut self, importer: &Source, path: &str) -> Result<Arc<Source>, String> {
        let module = self.modules.resolve(importer, path)?;
        let sent = &mut self.sent;
        let used = sent.position(&module).unwrap_or_else(|| {
            sent.0.push((module.clone(), Uses::new()));
            sent.0.len() - 1
        });
        if let Some(importer) = sent.position(importer) {
            sent.0[importer].1.insert(path.to_owned(), used);
        }
        Ok(module)
    }
}
