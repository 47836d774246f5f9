//! A script packed with its modules, to run on a machine that lacks their files.

use std::sync::Arc;

use firn_grant::GrantStack;
use firn_lang::{Resolver, Review, Source, review_script};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::modules::Modules;
use crate::sent_modules::{SentModules, Uses};
use crate::source::{LIBRARY_PREFIX, Library, Script};

/// A script, then every module that it uses.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PackedScript(Vec<PackedSource>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct PackedSource {
    name: String,
    text: String,
    #[serde(default)]
    uses: Uses,
}

impl PackedScript {
    /// Type-checks a script, and takes its modules from this machine. The review says what the
    /// first release would not know of it.
    pub fn pack(script: &Script, library: Library) -> Result<(Self, Review)> {
        let (cwd, root) = (std::env::current_dir()?, GrantStack::root());
        // No grant binds on this machine, so the script gets no more of it than a profile would.
        let modules = Modules::new(script, &cwd, library, &root).for_profile();
        let mut packer = Packer::new(script, modules);
        let review = review_script(script.source.clone(), &mut packer)?;
        Ok((Self::of(packer.sent), review))
    }

    pub(crate) fn of(sent: SentModules) -> Self {
        let packed = |(source, uses): (Arc<Source>, Uses)| PackedSource {
            name: source.name().to_owned(),
            text: source.text().to_owned(),
            uses,
        };
        Self(sent.0.into_iter().map(packed).collect())
    }

    /// The texts of the script and its modules, one after another.
    pub fn text(&self) -> String {
        self.0.iter().map(|source| &*source.text).collect()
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

/// Keeps each module that is found.
pub(crate) struct Packer<'a> {
    pub(crate) modules: Modules<'a>,
    pub(crate) sent: SentModules,
    takes_built_ins: bool,
}

impl<'a> Packer<'a> {
    pub(crate) fn new(script: &Script, modules: Modules<'a>) -> Self {
        Self {
            modules,
            sent: SentModules(vec![(script.source.clone(), Uses::new())]),
            takes_built_ins: true,
        }
    }

    /// Whichever firn unpacks it will then use its own.
    pub(crate) fn without_built_ins(mut self) -> Self {
        self.takes_built_ins = false;
        self
    }
}

impl Resolver for Packer<'_> {
    fn resolve(&mut self, importer: &Source, path: &str) -> Result<Arc<Source>, String> {
        let module = self.modules.resolve(importer, path)?;
        if !self.takes_built_ins && path.starts_with(LIBRARY_PREFIX) {
            return Ok(module);
        }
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
