//! Evaluating profiles to records.

use std::path::{Path, PathBuf};

use firn_grant::internal::messages::escaped;
use firn_grant::{FreezeCtx, Origin};
use firn_shell::{Loader, PackedScript, Profile, Surroundings};

use super::lookup::{self, Found, Role};
use super::{Author, Record};
use crate::request::ProfileRef;
use crate::{ComposeError, builtin};

/// Evaluates profiles, and remembers the files that they came from.
pub(crate) struct Reader<'a> {
    loader: Loader<'a>,
    pub(crate) local: &'a FreezeCtx,
    pub(crate) files: Vec<PathBuf>,
    /// A module that a profile in a pipe took from the working directory.
    pub(crate) borrowed: Option<String>,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(local: &'a FreezeCtx, surroundings: &'a dyn Surroundings) -> Self {
        let loader = Loader {
            surroundings,
            library: builtin::source,
        };
        let files = Vec::new();
        Self {
            loader,
            local,
            files,
            borrowed: None,
        }
    }

    pub(crate) fn base(
        &mut self,
        flag: &str,
        profile: &ProfileRef,
    ) -> Result<Record, ComposeError> {
        self.named(flag, Role::Base, profile)
    }

    pub(super) fn named(
        &mut self,
        flag: &str,
        role: Role,
        profile: &ProfileRef,
    ) -> Result<Record, ComposeError> {
        let name = match profile {
            ProfileRef::File(file) => return self.file(flag, file),
            ProfileRef::Text { name, text } => return self.text(flag, name, text),
            ProfileRef::Name(name) => name,
        };
        let origin = || Origin::default().with_flag(flag).with_file(name);
        match lookup::find(role, name, self.local) {
            Ok(Found::File(file)) => self.file(flag, &file),
            Ok(Found::BuiltIn(text)) => {
                let profile = self.loader.text(&format!("firn:{name}"), text);
                Ok(Record {
                    data: loaded(profile, origin)?.data,
                    flag: flag.into(),
                    author: Author::BuiltIn(name.clone()),
                    written: None,
                    as_path: None,
                })
            }
            Err(advice) => Err(ComposeError::Name {
                origin: origin(),
                advice,
            }),
        }
    }

    pub(crate) fn file(&mut self, flag: &str, file: &Path) -> Result<Record, ComposeError> {
        self.with_sources(flag, file).map(|(record, _)| record)
    }

    fn text(&mut self, flag: &str, name: &str, text: &str) -> Result<Record, ComposeError> {
        let origin = || Origin::default().with_flag(flag).with_file(name);
        let mut profile = loaded(self.loader.text(&escaped(name), text), origin)?;
        // It came from the directory that is to be confined, which may be a stranger's.
        if let Some(module) = profile.borrowed {
            let origin = origin();
            return Err(ComposeError::ModuleOfAText { origin, module });
        }
        self.files.append(&mut profile.files);
        Ok(of_file(flag, name.as_ref(), profile).0)
    }

    /// For sources that [`Self::with_sources`] once gave.
    pub(crate) fn packed(
        &self,
        flag: &str,
        sources: &PackedScript,
    ) -> Result<Record, ComposeError> {
        let profile = loaded(self.loader.packed(sources), || {
            Origin::default().with_flag(flag)
        })?;
        Ok(of_file(flag, "as it was trusted".as_ref(), profile).0)
    }

    pub(crate) fn with_sources(
        &mut self,
        flag: &str,
        file: &Path,
    ) -> Result<(Record, PackedScript), ComposeError> {
        let origin = || Origin::default().with_flag(flag).with_file(file);
        let mut profile = loaded(self.loader.file(file), origin)?;
        // The next run finds the profile by this spelling, so its links are protected too.
        let spelled = self.local.cwd().join(file);
        let is_descriptor = spelled.starts_with("/dev") || spelled.starts_with("/proc");
        self.files.extend((!is_descriptor).then_some(spelled));
        self.files.append(&mut profile.files);
        self.borrowed = self.borrowed.take().or(profile.borrowed.take());
        Ok(of_file(flag, file, profile))
    }
}

fn of_file(flag: &str, file: &Path, profile: Profile) -> (Record, PackedScript) {
    let record = Record {
        data: profile.data,
        flag: flag.into(),
        author: Author::File {
            name: file.to_string_lossy().into_owned(),
            line: profile.line.try_into().unwrap_or(u32::MAX),
            derived: !profile.built_ins.is_empty(),
        },
        written: Some(profile.sources.text()),
        as_path: None,
    };
    (record, profile.sources)
}

fn loaded(
    profile: Result<Profile, firn_shell::Error>,
    origin: impl FnOnce() -> Origin,
) -> Result<Profile, ComposeError> {
    profile.map_err(|error| ComposeError::Load {
        origin: origin(),
        error,
    })
}
