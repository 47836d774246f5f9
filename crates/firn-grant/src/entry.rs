//! The members of a grant's lists.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::data::Data;
use crate::path::{FrozenPath, Resolver, Walk};
use crate::pattern::{Line, Names};
use crate::place::{Anchor, Place};
use crate::selector::Selector;
use crate::text::word;
use crate::triggers::{Project, ToolName};

/// One of the lists of `fs` and `exec`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, VariantArray)]
pub enum List {
    Read,
    Write,
    Readonly,
    Deny,
    AllowExec,
    DenyExec,
}

impl List {
    /// The key of its table in a grant.
    pub fn table(self) -> &'static str {
        match self {
            Self::AllowExec | Self::DenyExec => "exec",
            _ => "fs",
        }
    }

    /// Its key in that table.
    pub fn key(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Readonly => "readonly",
            Self::AllowExec => "allow",
            Self::Deny | Self::DenyExec => "deny",
        }
    }

    /// Its members in a record that is not yet decoded.
    #[doc(hidden)]
    pub fn written_in(self, record: &Data) -> &[Data] {
        let table = record.field(self.table());
        match table.and_then(|table| table.field(self.key())) {
            Some(Data::List(members)) => members,
            _ => &[],
        }
    }

    pub fn excludes(self) -> bool {
        matches!(self, Self::Readonly | Self::Deny | Self::DenyExec)
    }

    /// How a profile says that this list holds `member`: ``fs: [read: [`cwd src]]``.
    pub fn holding(self, member: impl fmt::Display) -> String {
        format!("{}: [{}: [{member}]]", self.table(), self.key())
    }
}

/// A member as its author spelled it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Target {
    Place(Place),
    Name(String),
    Dir(Place),
    Selector(Selector),
    Matching { under: Place, names: Names },
    Triggers(Arc<Triggers>),
}

/// The payload of `triggers`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Triggers {
    pub under: Place,
    pub held: Vec<ToolName>,
    pub announced: Vec<ToolName>,
    pub caches: Vec<Place>,
}

impl Target {
    pub fn to_data(&self) -> Data {
        match self {
            Self::Place(place) => place.to_data(),
            Self::Name(name) => Data::tagged("name", name.as_str()),
            Self::Dir(place) => Data::tagged("dir", place.to_data()),
            Self::Selector(selector) => Data::tagged("dir", Data::tag(selector.into())),
            Self::Matching { under, names } => {
                let fields = [("under", under.to_data()), ("names", names.to_data())];
                Data::tagged("matching", Data::record(fields))
            }
            Self::Triggers(triggers) => {
                let names =
                    |names: &[ToolName]| Data::list(names.iter().map(|it| it.as_str().into()));
                let fields = [
                    ("under", triggers.under.to_data()),
                    ("held", names(&triggers.held)),
                    ("announced", names(&triggers.announced)),
                    (
                        "caches",
                        Data::list(triggers.caches.iter().map(Place::to_data)),
                    ),
                ];
                Data::tagged("triggers", Data::record(fields))
            }
        }
    }

    /// The entries that a place with `*`, `?` or `[` would be as a pattern. Its leading plain
    /// directories are `under`, and one with a `[` may be plain too, as in `app/[id]/*.key`.
    pub fn patterns_in(place: &Place) -> Vec<Self> {
        let starts = [&['*', '?', '['][..], &['*', '?']].map(|special| place.path.find(special));
        let patterns = starts.into_iter().flatten();
        let mut patterns: Vec<_> = patterns
            .filter_map(|at| Self::pattern_from(place, at))
            .collect();
        patterns.dedup();
        patterns
    }

    /// `None` if what starts with the name at `start` is no valid pattern.
    fn pattern_from(Place { anchor, path }: &Place, start: usize) -> Option<Self> {
        let plain = &path[..start];
        let (directories, pattern) = path.split_at(plain.rfind('/').map_or(0, |slash| slash + 1));
        let under = match (anchor, directories.trim_end_matches('/')) {
            (Anchor::Absolute, "") => Place::new(*anchor, "/"),
            (Anchor::Absolute, directories) => Place::new(*anchor, directories),
            (_, directories) => Place::beneath(*anchor, directories),
        };
        // In a path, these start no exception or comment, and do not stand for home.
        let is_special = pattern.starts_with(['!', '#', '~']) || pattern.starts_with("xdg:");
        let escape = if is_special { "\\" } else { "" };
        let names = vec![format!("{escape}{pattern}")].try_into().ok()?;
        Some(Self::Matching { under, names })
    }

    /// As it displays, but a long list of patterns is cut to the first line that is `wanted`.
    pub(crate) fn briefly(&self, wanted: impl Fn(&Line) -> bool) -> String {
        const MOST_LINES: usize = 8;
        match self {
            Self::Matching { under, names } if names.texts().len() > MOST_LINES => {
                let line = names.parsed().find(|(_, line)| line.is_some_and(&wanted));
                let line = line
                    .map(|(text, _)| format!(", {}, …", word(text)))
                    .unwrap_or_default();
                format!("`matching [under: {under}, names: […{line}]]")
            }
            Self::Triggers(triggers) => format!("`triggers [under: {}, …]", triggers.under),
            _ => self.to_string(),
        }
    }

    /// The same entry at another place. `None` for one that has no place.
    pub fn moved(&self, to: impl FnOnce(&Place) -> Place) -> Option<Self> {
        match self {
            Self::Place(place) => Some(Self::Place(to(place))),
            Self::Dir(place) => Some(Self::Dir(to(place))),
            Self::Matching { under, names } => Some(Self::Matching {
                under: to(under),
                names: names.clone(),
            }),
            Self::Triggers(triggers) => Some(Self::Triggers(Arc::new(Triggers {
                under: to(&triggers.under),
                ..Triggers::clone(triggers)
            }))),
            Self::Name(_) | Self::Selector(_) => None,
        }
    }

    /// Whether it stands for all that is at the paths which it freezes to, and for nothing else.
    pub fn is_plain(&self) -> bool {
        !matches!(self, Self::Matching { .. } | Self::Triggers(_))
    }

    pub fn place(&self) -> Option<&Place> {
        match self {
            Self::Place(place) | Self::Dir(place) => Some(place),
            Self::Name(_) | Self::Selector(_) | Self::Matching { .. } | Self::Triggers(_) => None,
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Matching { under, names } => {
                write!(f, "`matching [under: {under}, names: {}]", names.to_data())
            }
            _ => self.to_data().fmt(f),
        }
    }
}

/// What a member froze to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(crate) enum Reach {
    /// None for a dead grant, or a selector that found nothing.
    Trees(Vec<FrozenPath>),
    Program(FrozenPath),
    /// Looked up afresh each time, but always on the `PATH` that it froze with.
    Named {
        name: String,
        search: Arc<[PathBuf]>,
    },
    Scratch,
    /// The directory that patterns lie under.
    Under(FrozenPath),
    Project {
        under: FrozenPath,
        project: Arc<Project>,
        /// What is simply read-only.
        fixed: Vec<FrozenPath>,
    },
}

/// A frozen member of a list.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    target: Target,
    reach: Reach,
}

impl Entry {
    /// For a sentence about what it excludes at `real`.
    pub(crate) fn as_against(&self, real: Option<&Path>) -> String {
        let under = self.pattern().map(|(under, _)| under.real());
        let relative = real
            .zip(under)
            .and_then(|(real, under)| real.strip_prefix(under).ok());
        self.target()
            .briefly(|line| !line.is_exception && relative.is_some_and(|it| line.covers(it)))
    }

    pub(crate) fn new(target: Target, reach: Reach) -> Self {
        Self { target, reach }
    }

    /// `None` unless the path is absolute and Unicode.
    pub(crate) fn of_real_path(real: &Path) -> Option<Self> {
        let place = Place::new(
            Anchor::Absolute,
            real.to_str().filter(|_| real.is_absolute())?,
        );
        let reach = Reach::Trees(vec![FrozenPath::without_links(real)]);
        Some(Self::new(Target::Place(place), reach))
    }

    pub(crate) fn forget_links(&mut self) {
        let paths = match &mut self.reach {
            Reach::Trees(paths) | Reach::Project { fixed: paths, .. } => &mut paths[..],
            Reach::Program(path) | Reach::Under(path) => std::slice::from_mut(path),
            Reach::Named { .. } | Reach::Scratch => return,
        };
        for path in paths.iter_mut().filter(|path| !path.links().is_empty()) {
            *path = FrozenPath::without_links(path.surface());
        }
    }

    pub fn target(&self) -> &Target {
        &self.target
    }

    pub(crate) fn reach(&self) -> &Reach {
        &self.reach
    }

    /// The paths that it froze to. A `name`, the scratch and patterns have none.
    pub fn frozen(&self) -> &[FrozenPath] {
        match &self.reach {
            Reach::Trees(trees) | Reach::Project { fixed: trees, .. } => trees,
            Reach::Program(program) => std::slice::from_ref(program),
            Reach::Named { .. } | Reach::Scratch | Reach::Under(_) => &[],
        }
    }

    /// For `matching`, its directory and its lines.
    pub fn pattern(&self) -> Option<(&FrozenPath, &Names)> {
        match (&self.reach, &self.target) {
            (Reach::Under(under), Target::Matching { names, .. }) => Some((under, names)),
            _ => None,
        }
    }

    /// For `triggers`, its directory and what is held there.
    pub fn project(&self) -> Option<(&FrozenPath, &Arc<Project>)> {
        match &self.reach {
            Reach::Project { under, project, .. } => Some((under, project)),
            _ => None,
        }
    }

    /// The real paths that it stands for, with a `name` looked up now, or that its patterns lie under.
    pub fn real_paths(&self) -> Vec<PathBuf> {
        if let Some((_, project)) = self.project() {
            return vec![project.root().to_owned()];
        }
        let named = self.look_up(&mut Resolver::default()).map(|walk| walk.real);
        let under = self.pattern().map(|(under, _)| under);
        let frozen = self.frozen().iter().chain(under).map(FrozenPath::real);
        frozen.map(Path::to_owned).chain(named).collect()
    }

    pub(crate) fn name(&self) -> Option<&str> {
        match &self.reach {
            Reach::Named { name, .. } => Some(name),
            _ => None,
        }
    }

    /// The program that a `name` finds.
    pub(crate) fn look_up(&self, disk: &mut Resolver) -> Option<Walk> {
        match &self.reach {
            Reach::Named { name, search } => {
                disk.search(search, name.as_ref()).map(|(_, walk)| walk)
            }
            _ => None,
        }
    }

    /// Whether it is the whole file system.
    pub(crate) fn is_everything(&self) -> bool {
        self.frozen().iter().any(FrozenPath::is_root)
    }

    /// Whether it names nothing on this host.
    pub fn is_void(&self) -> bool {
        matches!(&self.reach, Reach::Trees(trees) if trees.is_empty())
    }
}
