//! Comparing two stacks over every possible request.
//!
//! The paths that either stack mentions cut the file system into cells in which both verdicts are
//! constant: each such path itself, and what lies beneath it but beneath no deeper one. So one
//! request from each cell decides the whole.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsStr;
use std::fmt;
use std::path::{Path, PathBuf};

use strum::VariantArray;

use crate::entry::{Entry, List, Reach};
use crate::floor;
use crate::layers::Layers;
use crate::path::{Node, Resolver, within};
use crate::projection::Projection;
use crate::request::{Access, Request};
use crate::stack::GrantStack;
use crate::text::escaped;
use crate::verb::Verb;

/// How a new stack differs from an old one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Comparison {
    pub gained: Vec<Difference>,
    pub lost: Vec<Difference>,
}

/// Something that one stack permits and the other does not.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Difference {
    /// This one request.
    Request(Request),
    /// Requests at or beneath `root`, such as `example`.
    Tree { root: PathBuf, example: Request },
    /// Running programs of a name that the other stack denies, such as `example`.
    Name { name: String, example: Request },
    /// Running the floor's settings and devices, such as this one.
    Floor(Request),
    /// Running a program that is allowed by name but is not on this host's `PATH`.
    Uninstalled(String),
    /// Running programs from the private scratch.
    Scratch,
}

impl Difference {
    /// A request that shows it, as `firn why` takes one.
    pub fn example(&self) -> String {
        match self {
            Self::Request(example)
            | Self::Floor(example)
            | Self::Tree { example, .. }
            | Self::Name { example, .. } => example.to_string(),
            Self::Uninstalled(name) => format!("run {}", escaped(name)),
            Self::Scratch => "run $TMPDIR/program".to_owned(),
        }
    }

    /// How far it reaches beyond its example.
    pub fn extent(&self) -> Option<String> {
        Some(match self {
            Self::Request(_) => return None,
            Self::Tree { root, example } if example.access().is_some_and(|(_, at)| at == root) => {
                "and more under it".to_owned()
            }
            Self::Floor(_) => "and the floor's other files".to_owned(),
            Self::Tree { root, .. } => format!("and more under {}", escaped(root)),
            Self::Name { name, .. } => format!("and other programs named {}", escaped(name)),
            Self::Uninstalled(_) => "once it is installed".to_owned(),
            Self::Scratch => "and all else in the private scratch".to_owned(),
        })
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.example())?;
        self.extent()
            .map_or(Ok(()), |extent| write!(f, " ({extent})"))
    }
}

/// What `new` permits that `old` does not, and the reverse, as the disk stands.
pub fn compare(old: &GrantStack, new: &GrantStack) -> Comparison {
    let mut disk = Resolver::default();
    let [old, new] = [old.content(), new.content()].map(|stack| Side {
        stack,
        flat: Projection::as_written(stack, &mut disk),
    });
    let cells = Partition::between([&old.flat, &new.flat], &mut disk);
    Comparison {
        gained: Excess {
            more: &new,
            less: &old,
            cells: &cells,
        }
        .all(&mut disk),
        lost: Excess {
            more: &old,
            less: &new,
            cells: &cells,
        }
        .all(&mut disk),
    }
}

struct Side<'a> {
    stack: &'a Layers,
    flat: Projection,
}

impl Side<'_> {
    fn permits(&self, access: Access, real: &Path) -> bool {
        let listed = |access| self.flat.allows(access, real);
        let allowed = match access {
            Access::Run => {
                listed(access) && (listed(Access::Read) || floor::permits(Access::Read, real))
            }
            _ => listed(access) || floor::permits(access, real),
        };
        allowed && !self.flat.excludes(access, real)
    }

    fn permits_verb(&self, verb: Verb) -> bool {
        self.stack.policies().all(|policy| policy.lists_verb(verb))
    }

    /// Whether the program `name` could run if it were installed at `path`.
    fn would_run(&self, name: &str, path: &Path) -> bool {
        let covers = |entry: &Entry| match entry.reach() {
            Reach::Named { name: allowed, .. } => allowed == name,
            _ => entry
                .frozen()
                .iter()
                .any(|frozen| within(frozen.real(), path)),
        };
        let mut policies = self.stack.policies();
        !self.flat.excludes(Access::Run, path)
            && policies.all(|policy| {
                policy.omits(List::AllowExec) || policy.members(List::AllowExec).any(covers)
            })
    }
}

struct Partition {
    /// Each path that is mentioned, and whether anything can lie beneath it.
    boundaries: Vec<(PathBuf, bool)>,
    /// A name that neither stack mentions.
    fresh: String,
}

impl Partition {
    fn between(sides: [&Projection; 2], disk: &mut Resolver) -> Self {
        let mut paths: BTreeSet<_> = floor::special_paths().chain([PathBuf::from("/")]).collect();
        for side in sides {
            let allowed = Access::VARIANTS
                .iter()
                .flat_map(|access| side.allowances(*access));
            let excluded = side.exclusions().iter().map(|exclusion| exclusion.real());
            paths.extend(
                allowed
                    .map(|allowed| allowed.path())
                    .chain(excluded)
                    .map(Path::to_owned),
            );
        }
        let names = sides
            .iter()
            .flat_map(|side| side.denied_names())
            .map(OsStr::new);
        let taken: HashSet<_> = names
            .chain(paths.iter().flatten())
            .map(OsStr::to_ascii_lowercase)
            .collect();
        let mut fresh = "example".to_owned();
        while taken.contains(OsStr::new(&fresh)) {
            fresh.push('_');
        }
        let with_kind = |path: PathBuf| {
            let holds = matches!(disk.resolve(&path).node, Node::Directory | Node::Missing);
            (path, holds)
        };
        Self {
            boundaries: paths.into_iter().map(with_kind).collect(),
            fresh,
        }
    }
}

/// A stack that runs whatever it reads runs each of the floor's dozens of files. One line says so.
fn fold_floor(found: &mut Vec<Difference>) {
    let on_floor = |difference: &Difference| match difference {
        Difference::Request(Request::Run(path))
        | Difference::Tree {
            example: Request::Run(path),
            ..
        } if floor::permits(Access::Read, path) => Some(path.clone()),
        _ => None,
    };
    let minor = |difference: &Difference| {
        on_floor(difference).filter(|path| !within(Path::new("/usr"), path))
    };
    let whole = |difference: &Difference| matches!(difference, Difference::Tree { root, example: Request::Run(_) } if root == "/usr");
    if found.iter().any(whole)
        && let Some(first) = found.iter().find_map(minor)
    {
        found.retain(|difference| minor(difference).is_none());
        found.push(Difference::Floor(Request::Run(first)));
    }
}

/// What one side permits beyond the other.
struct Excess<'a> {
    more: &'a Side<'a>,
    less: &'a Side<'a>,
    cells: &'a Partition,
}

impl Excess<'_> {
    fn all(&self, disk: &mut Resolver) -> Vec<Difference> {
        let Self { more, less, cells } = self;
        let mut found = Vec::new();
        for &access in Access::VARIANTS {
            let boundaries = cells.boundaries.iter();
            found.extend(
                boundaries.filter_map(|(path, holds)| self.starting_at(access, path, *holds)),
            );
        }
        fold_floor(&mut found);
        found.extend(self.denied_names());
        found.extend(
            self.uninstalled(disk)
                .into_iter()
                .map(Difference::Uninstalled),
        );
        if more.flat.scratch_runs() && !less.flat.scratch_runs() {
            found.push(Difference::Scratch);
        }
        if more.flat.network() > less.flat.network() {
            found.push(Difference::Request(Request::Net));
        }
        let verbs = Verb::VARIANTS
            .iter()
            .filter(|verb| more.permits_verb(**verb) && !less.permits_verb(**verb));
        found.extend(verbs.map(|verb| Difference::Request(Request::Verb(*verb))));
        found
    }

    fn differs(&self, access: Access, real: &Path) -> bool {
        self.more.permits(access, real) && !self.less.permits(access, real)
    }

    /// The difference at `path`, unless it merely continues one from the directory around it.
    fn starting_at(&self, access: Access, path: &Path, holds: bool) -> Option<Difference> {
        let fresh = &self.cells.fresh;
        let inside = path.join(fresh);
        let (itself, beneath) = (
            self.differs(access, path),
            holds && self.differs(access, &inside),
        );
        if !(itself || beneath)
            || path
                .parent()
                .is_some_and(|parent| self.differs(access, &parent.join(fresh)))
        {
            return None;
        }
        let example = access.of(if itself && !(beneath && access == Access::Run) {
            path
        } else {
            &inside
        });
        Some(match beneath {
            true => Difference::Tree {
                root: path.to_owned(),
                example,
            },
            false => Difference::Request(example),
        })
    }

    /// A denied name cuts across every cell, so it matters wherever both sides run other programs.
    fn denied_names(&self) -> Vec<Difference> {
        let directories = self.cells.boundaries.iter().filter(|(_, holds)| *holds);
        let mut cells = directories.map(|(directory, _)| directory.join(&self.cells.fresh));
        let shared = cells.find(|cell| {
            [self.more, self.less]
                .iter()
                .all(|side| side.permits(Access::Run, cell))
        });
        let differing = |name: &String| {
            let path = shared.as_ref()?.join(name);
            let example = self
                .differs(Access::Run, &path)
                .then_some(Request::Run(path))?;
            Some(Difference::Name {
                name: name.clone(),
                example,
            })
        };
        self.less
            .flat
            .denied_names()
            .iter()
            .filter_map(differing)
            .collect()
    }

    /// A name that finds nothing here may find a program on the machine that the profile is for.
    fn uninstalled(&self, disk: &mut Resolver) -> BTreeSet<String> {
        let mut found = BTreeSet::new();
        for entry in self.more.stack.members(List::AllowExec) {
            let Reach::Named { name, search } = entry.reach() else {
                continue;
            };
            if entry.look_up(disk).is_some() {
                continue;
            }
            let directories = search.iter().map(|directory| disk.resolve(directory));
            let mut paths = directories
                .filter(|found| found.node == Node::Directory)
                .map(|found| found.real.join(name));
            if paths
                .any(|path| !self.less.would_run(name, &path) && self.more.would_run(name, &path))
            {
                found.insert(name.clone());
            }
        }
        found
    }
}
