//! A policy as evaluated records. Nothing in it is frozen, so it can bind on another host.

mod first_release;
mod lookup;
mod quick;
mod reader;

use std::collections::BTreeSet;
use std::path::PathBuf;

use firn_grant::internal::authoring::Authorship;
use firn_grant::internal::schema::later_words_in;
use firn_grant::{Data, FreezeCtx, Origin};
use firn_shell::Surroundings;
use serde::{Deserialize, Serialize};

use self::lookup::Role;
use crate::ComposeError;
use crate::advice::Advice;
use crate::request::{BaseRequest, Foundation, PolicyRequest, ProfileRef, Setting};
use crate::trust::{Trusted, untrusted_worktree};

pub use self::lookup::configuration_directory;
pub(crate) use self::reader::Reader;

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
    /// Whether the run is recorded, which takes a sandbox even if no layer restricts `fs`.
    #[serde(skip)]
    pub is_recorded: bool,
    /// Whether its user may add to the base while the run lasts.
    #[serde(skip)]
    pub takes_approvals: bool,
    /// Set if the base is a project's own profile, which must pass before it is used.
    #[serde(skip)]
    pub(crate) trusted: Option<Box<Trusted>>,
    /// A warning that the project's profile is not in use, where its user may think that it is.
    #[serde(skip)]
    pub distrust: Option<String>,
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
    /// The text of a file and its own modules, on the machine that read them.
    #[serde(skip)]
    pub(crate) written: Option<String>,
    /// For a flag that is more likely a path than a pattern, the value that has only the path.
    #[serde(skip)]
    pub(crate) as_path: Option<Data>,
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

    pub(crate) fn authorship(&self) -> Authorship<'_> {
        match (&self.author, &self.written) {
            (Author::Flag, _) => Authorship::Flag,
            (_, Some(text)) => Authorship::Text(text),
            _ if self.follows_host_rules() => Authorship::BuiltIn,
            _ => Authorship::Whole,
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
            Foundation::Base(BaseRequest {
                base,
                extend,
                quick,
            }) => {
                let trusted = base.is_none().then(|| Trusted::load(&mut reader));
                let (trusted, record) = trusted.transpose()?.flatten().unzip();
                let named = base.clone().unwrap_or_else(ProfileRef::default_base);
                let record = record.map_or_else(|| reader.base(Advice::Base.text(), &named), Ok)?;
                let is_default = base.is_none() && trusted.is_none();
                unfrozen.distrust = is_default.then(|| untrusted_worktree(local)).flatten();
                unfrozen.trusted = trusted.map(Box::new);
                let fragments = extend
                    .iter()
                    .map(|name| reader.named(Advice::Extend.text(), Role::Fragment, name));
                let flags = quick.iter().map(|flag| flag.record(surroundings));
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
        unfrozen.add_settings(&request.settings);
        for profile in &request.restrict {
            unfrozen
                .layers
                .push(reader.base(Advice::Restrict.text(), profile)?);
        }
        unfrozen.keep_env.clone_from(&request.keep_env);
        unfrozen.protected = reader.files;
        Ok(unfrozen)
    }

    fn add_settings(&mut self, settings: &[Setting]) {
        if settings.is_empty() {
            return;
        }
        let base = self.base.get_or_insert_with(|| Base {
            record: match self.layers.is_empty() {
                true => Record::of_flag(Advice::Settings, Data::Unit),
                false => self.layers.remove(0),
            },
            fragments: Vec::new(),
        });
        base.fragments.extend(settings.iter().map(Setting::record));
    }

    /// For a policy that is to bind elsewhere, where nothing is known of trust: vets it here.
    pub fn settle_trust(
        &mut self,
        local: &FreezeCtx,
        surroundings: &dyn Surroundings,
    ) -> Result<(), ComposeError> {
        if let (Some(trusted), Some(base)) = (self.trusted.take(), &mut self.base) {
            trusted.vet_record(&base.record, local, surroundings)?;
            base.fragments.extend(trusted.root_exclusions);
        }
        Ok(())
    }

    /// The keys and tags in its records that the first release did not know.
    pub fn later_words(&self) -> BTreeSet<&'static str> {
        let base = self.base.iter();
        let base = base.flat_map(|base| base.fragments.iter().chain([&base.record]));
        let records = base.chain(&self.layers);
        records
            .flat_map(|record| later_words_in(&record.data))
            .collect()
    }

    /// Takes the pattern out of each flag that is more likely a path, and gives those flags.
    pub fn keep_only_paths(&mut self) -> Vec<String> {
        let fragments = self.base.iter_mut().flat_map(|base| &mut base.fragments);
        let changed = fragments.filter_map(|record| {
            record.data = record.as_path.take()?;
            Some(record.flag.clone())
        });
        changed.collect()
    }

    /// Makes messages say whose layers these are.
    pub fn attribute_to(&mut self, owner: &str) {
        let base = self.base.iter_mut().map(|base| &mut base.record);
        for record in base.chain(&mut self.layers) {
            record.flag = format!("{owner} {}", record.flag);
        }
    }

    /// The first profile from the bottom of the stack, and how many layers lie beneath it.
    pub(crate) fn outermost(&self) -> Option<(usize, &Record)> {
        let base = self.base.iter().map(|base| &base.record);
        let mut records = base.chain(&self.layers).enumerate();
        records.find(|(_, record)| !matches!(record.author, Author::Flag))
    }

    pub(crate) fn layer_count(&self) -> usize {
        usize::from(self.base.is_some()) + self.layers.len()
    }
}
