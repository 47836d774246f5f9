//! Finds the modules that a script or a profile uses.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use firn_grant::internal::authoring::Anchor;
use firn_grant::internal::guard::{Guard, GuardError};
use firn_grant::{FreezeCtx, GrantStack};
use firn_lang::{Builtin, Resolver, Source};

use crate::Kind;
use crate::advice::Advice;
use crate::source::{LIBRARY_PREFIX, Library, Script, read, real_path};

/// Finds modules for the checker, and remembers which it found. A file's name is its real path.
pub(crate) struct Modules<'a> {
    main: &'a Script,
    cwd: &'a Path,
    library: Library,
    stack: &'a GrantStack,
    pub(crate) is_profile: bool,
    drafts: &'a [Script],
    sources: HashMap<String, Arc<Source>>,
    pub(crate) files: Vec<PathBuf>,
    pub(crate) built_ins: Vec<String>,
    /// A module that was found from the working directory, as its importer has none of its own.
    pub(crate) borrowed: Option<String>,
}

impl<'a> Modules<'a> {
    pub(crate) fn new(
        main: &'a Script,
        cwd: &'a Path,
        library: Library,
        stack: &'a GrantStack,
    ) -> Self {
        Self {
            main,
            cwd,
            library,
            stack,
            is_profile: false,
            drafts: &[],
            sources: HashMap::new(),
            files: main.file.iter().cloned().collect(),
            built_ins: Vec::new(),
            borrowed: None,
        }
    }

    pub(crate) fn for_profile(self) -> Self {
        Self {
            is_profile: true,
            ..self
        }
    }

    /// Takes `drafts` in place of their files.
    pub(crate) fn among(self, drafts: &'a [Script]) -> Self {
        Self { drafts, ..self }
    }

    fn draft(&self, importer: &Source, path: &Path) -> Option<Arc<Source>> {
        if self.drafts.is_empty() {
            return None;
        }
        let real = real_path(&self.directory_of(importer).join(path));
        let mut scripts = std::iter::once(self.main).chain(self.drafts);
        let script = scripts.find(|it| it.file.as_ref() == Some(&real) && is_module_name(&real));
        script.map(|it| it.source.clone())
    }

    /// Whether the script, or a module found so far, may call `temp-file` or `temp-dir`.
    pub(crate) fn may_use_scratch(&self) -> bool {
        let names = [Builtin::TempFile, Builtin::TempDir].map(Builtin::name);
        let mut sources = self.sources.values().chain([&self.main.source]);
        sources.any(|source| names.iter().any(|name| source.text().contains(name)))
    }

    fn find(&mut self, importer: &Source, path: &str) -> Result<Arc<Source>, String> {
        let built_in = path.strip_prefix(LIBRARY_PREFIX);
        let name = match built_in {
            Some(_) => path.to_owned(),
            None => {
                let spelled = anchored(path)?;
                if spelled.is_relative() && self.is_main(importer) && self.main.file.is_none() {
                    self.borrowed = Some(path.to_owned());
                }
                if let Some(draft) = self.draft(importer, &spelled) {
                    return Ok(draft);
                }
                let real = Guard::new(self.stack, self.directory_of(importer))
                    .resolve(&spelled)
                    .map_err(reason)?;
                if self.main.file.as_ref() == Some(&real) {
                    return Ok(self.main.source.clone());
                }
                real.into_os_string()
                    .into_string()
                    .map_err(|_| "its real path is not UTF-8")?
            }
        };
        if let Some(source) = self.sources.get(&name) {
            return Ok(source.clone());
        }
        let source = match built_in {
            Some(built_in) => self.built_in(path, built_in)?,
            None => self.file(importer, &name)?,
        };
        self.sources.insert(name, source.clone());
        Ok(source)
    }

    fn built_in(&mut self, path: &str, name: &str) -> Result<Arc<Source>, String> {
        let text = (self.library)(name).ok_or_else(|| {
            format!(
                "no built-in profile has that name; {}",
                Advice::ListBuiltIns
            )
        })?;
        self.built_ins.push(name.to_owned());
        Ok(Source::new(path, text))
    }

    fn is_main(&self, source: &Source) -> bool {
        std::ptr::eq(source, &*self.main.source)
    }

    fn directory_of<'s>(&'s self, importer: &'s Source) -> &'s Path {
        let file = if self.is_main(importer) {
            self.main.file.as_deref()
        } else {
            Some(importer.name().as_ref())
        };
        file.filter(|file| file.is_absolute())
            .and_then(Path::parent)
            .unwrap_or(self.cwd)
    }

    fn file(&mut self, importer: &Source, name: &str) -> Result<Arc<Source>, String> {
        let real = Path::new(name);
        // A stranger's code must not get another kind of file quoted in an error.
        let may_be_a_strangers = self.is_profile || !self.is_main(importer);
        if may_be_a_strangers && !is_module_name(real) {
            return Err(
                "a profile or a module may use only files whose names end in .ral".to_owned(),
            );
        }
        let guard = Guard::new(self.stack, self.cwd);
        if guard.info(real).map_err(reason)?.kind != Kind::File {
            return Err("it is not a regular file".to_owned());
        }
        let source = read(name, guard.open(real).map_err(reason)?);
        self.files.push(real.to_owned());
        source.map_err(|error| error.message().to_owned())
    }
}

impl Resolver for Modules<'_> {
    fn resolve(&mut self, importer: &Source, path: &str) -> Result<Arc<Source>, String> {
        let Some(sent) = &self.main.sent else {
            return self.find(importer, path);
        };
        let source = match sent.module(importer, path) {
            Err(_) if self.is_profile && path.starts_with(LIBRARY_PREFIX) => {
                return self.find(importer, path);
            }
            sent => sent?,
        };
        self.sources.insert(source.name().into(), source.clone());
        Ok(source)
    }
}

fn reason(error: GuardError) -> String {
    match error {
        GuardError::Refused(refusal) => refusal.to_string(),
        GuardError::Io { error, .. } => error.to_string(),
    }
}

/// A module is found before anything runs, so `~` and `xdg:NAME` are the process's own.
fn anchored(path: &str) -> Result<PathBuf, String> {
    let prefixed = path.split_once('/');
    let Some((anchor, rest)) = prefixed.and_then(|it| Some((Anchor::of_prefix(it.0)?, it.1)))
    else {
        return Ok(path.into());
    };
    let directory = match anchor {
        Anchor::Home => std::env::home_dir(),
        _ => FreezeCtx::new("/", std::env::vars_os()).xdg(anchor),
    };
    Ok(directory.ok_or("HOME is not set")?.join(rest))
}

fn is_module_name(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "ral")
}
