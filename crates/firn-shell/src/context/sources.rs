//! Where a session's code came from.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use firn_lang::Source;

use crate::locked;
use crate::source::Script;

#[derive(Default)]
pub(crate) struct Sources {
    main_name: OnceLock<String>,
    /// The real path of each that is a file on this machine, by the name of its source.
    files: Mutex<HashMap<String, PathBuf>>,
}

impl Sources {
    pub(crate) fn add(&self, script: &Script, modules: &[PathBuf]) {
        let name = script.source.name();
        self.main_name.get_or_init(|| name.to_owned());
        let modules = modules.iter().filter_map(|it| Some((it.to_str()?, it)));
        let all = modules.chain(script.file.iter().map(|file| (name, file)));
        locked(&self.files).extend(all.map(|(name, file)| (name.to_owned(), file.clone())));
    }

    /// What a line of usage calls the script.
    pub(crate) fn main_name(&self) -> String {
        let name = Path::new(self.main_name.get().map_or("", String::as_str));
        name.file_name().unwrap_or_default().display().to_string()
    }

    pub(crate) fn file_of(&self, source: &Source) -> Option<PathBuf> {
        locked(&self.files).get(source.name()).cloned()
    }
}
