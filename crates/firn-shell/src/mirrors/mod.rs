//! The package mirrors that the user's own settings name.

mod address;
mod format;
mod project;
#[cfg(test)]
mod tests;
mod tools;

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::io::Read;
use std::path::{Path, PathBuf};

use firn_grant::internal::authoring::Anchor;
use firn_grant::internal::guard::Guard;
use firn_grant::{Data, FreezeCtx, GrantStack};
use glob::{MatchOptions, Pattern};

use self::address::Mirror;
use self::project::Project;
use self::tools::{Location, Setting, TOOLS, Tool};
use crate::{Kind, Surroundings};

const MAX_FILE_BYTES: u64 = 1 << 20;

type Variables = BTreeMap<String, String>;

/// The list that `package-mirrors` gives at a place on this machine. A file that `reader` may not
/// read counts as absent.
pub fn package_mirrors(place: &dyn Surroundings, reader: &GrantStack) -> Data {
    let variables = place.variables().into_iter().collect();
    let mirrors = Search::new(place.cwd(), variables, reader).mirrors();
    Data::list(mirrors.into_iter().map(Mirror::into_entry))
}

struct Search<'a> {
    variables: Variables,
    anchors: FreezeCtx,
    project: Option<Project>,
    guard: Guard<'a>,
}

impl<'a> Search<'a> {
    fn new(cwd: &'a Path, variables: Variables, reader: &'a GrantStack) -> Self {
        let anchors = FreezeCtx::new(cwd, &variables);
        Self {
            variables,
            project: Project::around(&anchors),
            anchors,
            guard: Guard::new(reader, cwd),
        }
    }

    fn mirrors(&self) -> BTreeSet<Mirror> {
        let mut mirrors = BTreeSet::new();
        for tool in TOOLS {
            mirrors.extend(named(tool.variables, &self.variables, tool));
            for file in tool.files.iter().flat_map(|file| self.paths(file, tool)) {
                let text = self.read(&file);
                let values = text.and_then(|text| tool.format.values(&text, &self.variables));
                let values = values.iter().flatten().map(|(key, value)| (key, value));
                mirrors.extend(named(tool.keys, values, tool));
            }
        }
        mirrors
    }

    fn paths(&self, location: &Location, tool: &Tool) -> Vec<PathBuf> {
        let values_of = |variable| {
            let variables = self.variables.iter();
            let found = variables.filter(move |(name, _)| matches(variable, name, tool));
            found.map(|(_, value)| PathBuf::from(value))
        };
        match *location {
            Location::Absolute(path) => vec![path.into()],
            Location::Home(rest) => Vec::from_iter(self.anchors.home().map(|home| home.join(rest))),
            Location::UserConfig(rest) => {
                let directory = self.anchors.xdg(Anchor::XdgConfig);
                Vec::from_iter(directory.map(|directory| directory.join(rest)))
            }
            Location::SystemConfig(rest) => {
                let list = self.anchors.var("XDG_CONFIG_DIRS");
                let directories = env::split_paths(list.unwrap_or("/etc/xdg".as_ref()));
                directories.map(|directory| directory.join(rest)).collect()
            }
            Location::NamedBy(variable) => values_of(variable).collect(),
            Location::Beneath(variable, rest) => values_of(variable)
                .map(|directory| directory.join(rest))
                .collect(),
        }
    }

    /// The text of a regular file that is not the project's.
    fn read(&self, file: &Path) -> Option<String> {
        // Opening a named pipe would wait for ever.
        let is_file = file.is_absolute() && self.guard.info(file).ok()?.kind == Kind::File;
        if !is_file || self.project.as_ref().is_some_and(|it| it.controls(file)) {
            return None;
        }
        let mut bytes = Vec::new();
        let mut start = self.guard.open(file).ok()?.take(MAX_FILE_BYTES);
        start.read_to_end(&mut bytes).ok()?;
        // A file that was cut short could end in half a name.
        (start.limit() > 0).then(|| encoding_rs::UTF_8.decode(&bytes).0.into_owned())
    }
}

/// The mirrors in those of `values` whose names are among `settings`.
fn named<'a>(
    settings: &[Setting],
    values: impl IntoIterator<Item = (&'a String, &'a String)>,
    tool: &Tool,
) -> Vec<Mirror> {
    let mirrors = values.into_iter().filter_map(|(name, value)| {
        let mut settings = settings.iter();
        let (_, spelling) = settings.find(|(pattern, _)| matches(pattern, name, tool))?;
        Some(spelling.mirrors(value))
    });
    mirrors.flatten().collect()
}

fn matches(pattern: &str, name: &str, tool: &Tool) -> bool {
    let options = MatchOptions {
        case_sensitive: !tool.ignores_case,
        ..MatchOptions::new()
    };
    Pattern::new(pattern).is_ok_and(|pattern| pattern.matches_with(name, options))
}
