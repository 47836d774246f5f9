//! A script packed with its modules, to run on a machine that lacks their files.

use std::collections::BTreeMap;
use std::sync::Arc;

use firn_grant::GrantStack;
use firn_lang::{Resolver, Source, check_script};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::source::{Library, Modules, Script};

/// A script, then every module that it uses.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Parcel(Vec<Packed>);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Packed {
    name: String,
    text: String,
    #[serde(default)]
    uses: Uses,
}

/// For each path that a source gives to `use`, the module's position.
type Uses = BTreeMap<String, usize>;

/// The sources of a parcel that is open.
pub(crate) struct Carried(Vec<(Arc<Source>, Uses)>);

impl Parcel {
    /// Type-checks a script, and takes its modules from this machine.
    pub fn pack(script: &Script, library: Library) -> Result<Self> {
        let (cwd, root) = (std::env::current_dir()?, GrantStack::root());
        // No grant binds on this machine, so the script gets no more of it than a profile would.
        let modules = Modules::new(script, &cwd, library, &root).for_profile();
        let carried = Carried(vec![(script.source.clone(), Uses::new())]);
        let mut packer = Packer { modules, carried };
        check_script(script.source.clone(), &mut packer)?;
        let packed = |(source, uses): (Arc<Source>, Uses)| Packed {
            name: source.name().to_owned(),
            text: source.text().to_owned(),
            uses,
        };
        Ok(Self(packer.carried.0.into_iter().map(packed).collect()))
    }

    /// The script, which will look nowhere else for modules.
    pub fn unpack(&self) -> Result<Script> {
        let opened = |it: &Packed| (Source::new(&it.name, &it.text), it.uses.clone());
        let sources: Vec<_> = self.0.iter().map(opened).collect();
        let nothing = || Error::new("no script was sent").before_running();
        Ok(Script {
            source: sources.first().ok_or_else(nothing)?.0.clone(),
            file: None,
            carried: Some(Arc::new(Carried(sources))),
        })
    }
}

impl Carried {
    pub(crate) fn module(&self, importer: &Source, path: &str) -> Result<Arc<Source>, String> {
        let used = self
            .position(importer)
            .and_then(|at| self.0[at].1.get(path));
        let (module, _) = used
            .and_then(|&at| self.0.get(at))
            .ok_or("it was not sent with the script")?;
        Ok(module.clone())
    }

    fn position(&self, source: &Source) -> Option<usize> {
        let mut sources = self.0.iter();
        sources.position(|(known, _)| std::ptr::eq(&**known, source))
    }
}

struct Packer<'a> {
    modules: Modules<'a>,
    carried: Carried,
}

impl Resolver for Packer<'_> {
    fn resolve(&mut self, importer: &Source, path: &str) -> Result<Arc<Source>, String> {
        let module = self.modules.resolve(importer, path)?;
        let carried = &mut self.carried;
        let used = carried.position(&module).unwrap_or_else(|| {
            carried.0.push((module.clone(), Uses::new()));
            carried.0.len() - 1
        });
        if let Some(importer) = carried.position(importer) {
            carried.0[importer].1.insert(path.to_owned(), used);
        }
        Ok(module)
    }
}
