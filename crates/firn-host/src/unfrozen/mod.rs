//! A policy as evaluated records. Nothing in it is frozen, so it can bind on another host.

mod lookup;
mod quick;

use std::path::{Path, PathBuf};

use firn_grant::{Data, FreezeCtx, Origin};
use firn_shell::{Loader, Profile, Surroundings};
use serde::{Deserialize, Serialize};

use self::lookup::{Found, Role};
use crate::advice::Advice;
use crate::request::{Foundation, PolicyRequest, ProfileRef};
use crate::{ComposeError, builtin};

pub use self::lookup::configuration_directory;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
pub struct UnfrozenPolicy {
    pub base: Option<Base>,
    /// The layers above the base, outermost first.
    pub layers: Vec<Record>,
    pub keep_env: Vec<String>,
    /// Files that a program must not change, if any layer restricts `fs`.
    pub protected: Vec<PathBuf>,
    /// A file of this machine that a program must not change, whatever the layers say.
    #[serde(skip)]
    pub audit: Option<PathBuf>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Base {
    pub record: Record,
    pub fragments: Vec<Record>,
}

/// One profile's value, or one flag's.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Record {
    pub data: Data,
    pub flag: String,
    pub author: Author,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Author {
    Flag,
    BuiltIn(String),
    File {
        name: String,
        line: u32,
        /// Whether it uses a built-in profile, whose text its author cannot mend.
        derived: bool,
    },
}

impl Record {
    pub(crate) fn origin(&self) -> Origin {
        let origin = Origin::default().with_flag(&self.flag);
        match &self.author {
            Author::Flag => origin,
            Author::BuiltIn(name) => origin.with_file(name),
            Author::File { name, line, .. } => origin.with_file(name).with_line(*line),
        }
    }

    pub(crate) fn follows_host_rules(&self) -> bool {
        matches!(
            self.author,
            Author::BuiltIn(_) | Author::File { derived: true, .. }
        )
    }
}

impl UnfrozenPolicy {
    /// Loads the request's profiles from the machine that `local` describes, and evaluates them
    /// as if they stood in `surroundings`.
    pub fn evaluate(
        request: &PolicyRequest,
        local: &FreezeCtx,
        surroundings: &dyn Surroundings,
    ) -> Result<Self, ComposeError> {
        let mut reader = Reader::new(local, surroundings);
        let mut unfrozen = Self::default();
        match &request.foundation {
            Foundation::Base {
                base,
                extend,
                quick,
            } => {
                let record = reader.base(Advice::Base.text(), base)?;
                let fragments = extend
                    .iter()
                    .map(|name| reader.named(Advice::Extend.text(), Role::Fragment, name));
                let flags = quick.iter().map(|flag| Ok(flag.record(surroundings)));
                let fragments = fragments.chain(flags).collect::<Result<_, _>>()?;
                unfrozen.base = Some(Base { record, fragments });
            }
            Foundation::Capabilities(files) => {
                for file in files {
                    unfrozen
                        .layers
                        .push(reader.file(Advice::Capabilities.text(), file)?);
                }
            }
        }
        for file in &request.restrict {
            unfrozen
                .layers
                .push(reader.file(Advice::Restrict.text(), file)?);
        }
        unfrozen.keep_env.clone_from(&request.keep_env);
        unfrozen.protected = reader.files;
        Ok(unfrozen)
    }

    /// Makes messages say whose layers these are.
    pub fn attribute_to(&mut self, owner: &str) {
        let base = self.base.iter_mut().map(|base| &mut base.record);
        for record in base.chain(&mut self.layers) {
            record.flag = format!("{owner} {}", record.flag);
        }
    }

    /// The record at the bottom of the stack.
    pub(crate) fn outermost(&self) -> Option<&Record> {
        let base = self.base.as_ref().map(|base| &base.record);
        base.or(self.layers.first())
    }
}

/// Evaluates profiles, and remembers the files that they came from.
pub(crate) struct Reader<'a> {
    loader: Loader<'a>,
    local: &'a FreezeCtx,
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

    fn named(
        &mut self,
        flag: &str,
        role: Role,
        profile: &ProfileRef,
    ) -> Result<Record, ComposeError> {
        let name = match profile {
            ProfileRef::File(file) => return self.file(flag, file),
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
                })
            }
            Err(advice) => Err(ComposeError::Name {
                origin: origin(),
                advice,
            }),
        }
    }

    pub(crate) fn file(&mut self, flag: &str, file: &Path) -> Result<Record, ComposeError> {
        let origin = || Origin::default().with_flag(flag).with_file(file);
        let profile = loaded(self.loader.file(file), origin)?;
        // The next run finds the profile by this spelling, so its links are protected too.
        let spelled = self.local.cwd().join(file);
        let is_descriptor = spelled.starts_with("/dev") || spelled.starts_with("/proc");
        self.files.extend((!is_descriptor).then_some(spelled));
        self.files.extend(profile.files);
        self.borrowed = self.borrowed.take().or(profile.borrowed);
        Ok(Record {
            data: profile.data,
            flag: flag.into(),
            author: Author::File {
                name: file.to_string_lossy().into_owned(),
                line: profile.line.try_into().unwrap_or(u32::MAX),
                derived: !profile.built_ins.is_empty(),
            },
        })
    }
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
