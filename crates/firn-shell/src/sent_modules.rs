//! The sources that came with a script from another machine.

use std::collections::BTreeMap;
use std::sync::Arc;

use firn_lang::Source;

/// For each path that a source gives to `use`, the module's position.
pub(crate) type Uses = BTreeMap<String, usize>;

/// The script, then each module.
pub(crate) struct SentModules(pub(crate) Vec<(Arc<Source>, Uses)>);

impl SentModules {
    pub(crate) fn module(&self, importer: &Source, path: &str) -> Result<Arc<Source>, String> {
        let used = self
            .position(importer)
            .and_then(|at| self.0[at].1.get(path));
        let (module, _) = used
            .and_then(|&at| self.0.get(at))
            .ok_or("it was not sent with the script")?;
        Ok(module.clone())
    }

    pub(crate) fn position(&self, source: &Source) -> Option<usize> {
        let mut sources = self.0.iter();
        sources.position(|(known, _)| std::ptr::eq(&**known, source))
    }
}
