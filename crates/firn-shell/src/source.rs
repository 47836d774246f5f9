//! Reads scripts, profiles and the modules that they use.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use firn_grant::GrantStack;
use firn_grant::internal::guard::{Guard, GuardError};
use firn_grant::internal::messages::escaped;
use firn_lang::{Builtin, Findings, MAX_SOURCE_BYTES, Purpose, Resolver, Source};

use crate::Kind;
use crate::advice::Advice;
use crate::error::{Error, Result};
use crate::sent_modules::SentModules;

pub(crate) const LIBRARY_PREFIX: &str = "firn:";

/// Gives the text that `use 'firn:NAME'` loads.
pub type Library = fn(&str) -> Option<&'static str>;

/// Source text that has not been checked yet.
#[derive(Clone)]
pub struct Script {
    pub(crate) source: Arc<Source>,
    /// Its real path, if it came from a regular file.
    pub(crate) file: Option<PathBuf>,
    /// The modules that came with it from another machine. It then has no others.
    pub(crate) sent: Option<Arc<SentModules>>,
}

impl Script {
    /// `name` is what messages call it. Its modules are found from the working directory.
    pub fn text(name: &str, text: &str) -> Self {
        Self {
            source: Source::new(name, text),
            file: None,
            sent: None,
        }
    }

    /// Reads a file or a pipe that the user named, which no grant has a say in.
    pub fn file(path: &Path) -> Result<Self> {
        let name = escaped(path);
        let file = File::open(path).map_err(|error| unreadable(&name, &error))?;
        let is_regular = file.metadata().is_ok_and(|metadata| metadata.is_file());
        let real = is_regular.then(|| path.canonicalize().ok()).flatten();
        Ok(Self {
            source: read(&name, file)?,
            file: real,
            sent: None,
        })
    }

    /// Reads standard input to its end.
    pub fn stdin() -> Result<Self> {
        Ok(Self {
            source: read("standard input", io::stdin())?,
            file: None,
            sent: None,
        })
    }

    /// The text that an editor holds for a file, which need not be saved, nor exist.
    pub fn draft(path: &Path, text: &str) -> Self {
        let real = real_path(path);
        Self {
            source: Source::new(real.to_string_lossy(), text),
            file: Some(real),
            sent: None,
        }
    }

    pub fn source(&self) -> &Arc<Source> {
        &self.source
    }

    /// Every error and warning in it and in its modules. Nothing runs.
    pub fn examine(&self, purpose: Purpose, library: Library) -> Result<Findings> {
        let (cwd, root) = (std::env::current_dir()?, GrantStack::root());
        let mut modules = Modules::new(self, &cwd, library, &root);
        modules.is_profile = purpose == Purpose::Profile;
        Ok(firn_lang::examine(&self.source, purpose, &mut modules))
    }

    /// The same for an editor, where `drafts` stand in for their files. The script may be a
    /// stranger's, so it gets only the modules that a profile would.
    pub fn examine_among(
        &self,
        drafts: &[Self],
        cwd: &Path,
        purpose: Purpose,
        library: Library,
    ) -> Findings {
        let root = GrantStack::root();
        let mut modules = Modules::new(self, cwd, library, &root)
            .for_profile()
            .among(drafts);
        firn_lang::examine(&self.source, purpose, &mut modules)
    }
}

/// Of a file that does not exist, the path that it would have.
fn real_path(path: &Path) -> PathBuf {
    let beside = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    (path.canonicalize().ok().or_else(beside)).unwrap_or_else(|| path.to_owned())
}

fn is_module_name(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "ral")
}

fn read(name: &str, reader: impl Read) -> Result<Arc<Source>> {
    let mut bytes = Vec::with_capacity(8 << 10);
    let mut limited = reader.take(MAX_SOURCE_BYTES as u64 + 1);
    limited
        .read_to_end(&mut bytes)
        .map_err(|error| unreadable(name, &error))?;
    Ok(Source::from_bytes(name, bytes)?)
}

fn unreadable(name: &str, error: &io::Error) -> Error {
    let help = match error.kind() {
        io::ErrorKind::NotFound => {
            "check the spelling; a relative path starts from the working directory"
        }
        io::ErrorKind::IsADirectory => "name a .ral file inside it",
        _ => "check that it is a file that you may read",
    };
    Error::new(format!("cannot read {name}: {error}"))
        .with_help(help)
        .before_running()
}

/// Finds modules for the checker, and remembers which it found. A file's name is its real path.
pub(crate) struct Modules<'a> {
    main: &'a Script,
    cwd: &'a Path,
    library: Library,
    stack: &'a GrantStack,
    is_profile: bool,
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
                let spelled = match path.strip_prefix("~/") {
                    Some(rest) => std::env::home_dir().ok_or("HOME is not set")?.join(rest),
                    None => path.into(),
                };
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
