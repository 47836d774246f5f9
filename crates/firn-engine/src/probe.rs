//! What a profile learns about the engine's machine while it is evaluated.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use firn_grant::{Data, FreezeCtx, GrantStack, Request};
use firn_host::Ceiling;
use firn_shell::{Error, Here, Kind, Surroundings};
use firn_tools::{package_mirrors, tool_places};
use serde::{Deserialize, Serialize};

use super::EngineError;
use super::vocabulary::is_known_word;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(super) enum Probe {
    Bearings,
    Kind { path: PathBuf, follow: bool },
    ProjectRoot,
    GitTriggers,
    GitSettings,
    PackageMirrors,
    ToolPlaces,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(super) enum Fact {
    Bearings(Bearings),
    Kind(Option<Kind>),
    Path(PathBuf),
    Places(Data),
    Destinations(Data),
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Bearings {
    pub(super) cwd: PathBuf,
    pub(super) home: Option<PathBuf>,
    pub(super) variables: Vec<(String, String)>,
}

impl Probe {
    pub(super) fn answer(&self, place: &dyn Surroundings) -> Result<Fact, EngineError> {
        let fact = match self {
            Self::Bearings => Ok(Fact::Bearings(Bearings {
                cwd: place.cwd().into(),
                home: place.home(),
                variables: place.variables(),
            })),
            Self::Kind { path, .. } if is_known_word(path) => Ok(Fact::Kind(Some(Kind::Other))),
            Self::Kind { path, follow } => place.kind(path, *follow).map(Fact::Kind),
            Self::ProjectRoot => place.project_root().map(Fact::Path),
            Self::GitTriggers => place.git_triggers().map(Fact::Places),
            Self::GitSettings => place.git_settings().map(Fact::Places),
            Self::ToolPlaces => place.tool_places().map(Fact::Places),
            Self::PackageMirrors => place.package_mirrors().map(Fact::Destinations),
        };
        fact.map_err(|error| EngineError::failed(error.message()))
    }
}

/// This machine, less the variables that a ceiling drops and the paths that `reader` cannot read.
pub(super) struct FilteredSurroundings {
    here: Here,
    stack: GrantStack,
    reader: GrantStack,
}

impl FilteredSurroundings {
    pub(super) fn new(ceiling: &Ceiling, reader: GrantStack) -> Self {
        Self {
            here: Here::new(ceiling.ctx.cwd().into()),
            stack: ceiling.stack.clone(),
            reader,
        }
    }
}

impl Surroundings for FilteredSurroundings {
    fn cwd(&self) -> &Path {
        self.here.cwd()
    }

    fn variables(&self) -> Vec<(String, String)> {
        let all = self.here.variables().into_iter();
        let mut variables = all
            .map(|(name, value)| (name.into(), value.into()))
            .collect();
        self.stack.narrow_environment(0, &mut variables);
        let text = |text: OsString| text.to_string_lossy().into_owned();
        Vec::from_iter(
            variables
                .into_iter()
                .map(|(name, value)| (text(name), text(value))),
        )
    }

    fn home(&self) -> Option<PathBuf> {
        self.here.home()
    }

    fn kind(&self, path: &Path, follow: bool) -> Result<Option<Kind>, Error> {
        match self.reader.judge(Request::Read(path.into())) {
            Ok(()) => self.here.kind(path, follow),
            Err(_) => Ok(None),
        }
    }

    fn project_root(&self) -> Result<PathBuf, Error> {
        self.here.project_root()
    }

    fn git_triggers(&self) -> Result<Data, Error> {
        self.here.git_triggers()
    }

    fn git_settings(&self) -> Result<Data, Error> {
        self.here.git_settings()
    }

    fn tool_places(&self) -> Result<Data, Error> {
        let ctx = FreezeCtx::new(self.cwd(), self.variables());
        Ok(tool_places(&ctx, &self.reader))
    }

    fn package_mirrors(&self) -> Result<Data, Error> {
        Ok(package_mirrors(self.cwd(), &self.variables(), &self.reader))
    }
}
