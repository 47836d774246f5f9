//! Comparing two stacks over every possible request.

mod network;
mod paths;
mod patterns;
mod secrets;
mod triggers;
mod variables;

use std::fmt;
use std::path::PathBuf;

use strum::VariantArray;

use self::paths::{Excess, Partition};
use crate::layers::Layers;
use crate::limits::Limit;
use crate::path::Resolver;
use crate::projection::Projection;
use crate::request::Request;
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
    /// `example`, and the other requests that `extent` describes.
    Wider { example: Request, extent: String },
}

impl Difference {
    /// A request that shows it, as `firn why` takes one.
    pub fn example(&self) -> String {
        match self {
            Self::Request(example)
            | Self::Floor(example)
            | Self::Tree { example, .. }
            | Self::Wider { example, .. }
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
            Self::Wider { extent, .. } => extent.clone(),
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
    let [old, new] = [old, new].map(|stack| Side::of(stack, &mut disk));
    let cells = Partition::between(&[&old, &new], &mut disk);
    Comparison {
        gained: excess(&new, &old, &[], &cells, &mut disk),
        lost: excess(&old, &new, &[], &cells, &mut disk),
    }
}

/// Gains that are no news: whatever `permitted` permits, unless `except` does too.
pub struct Acknowledged<'a> {
    pub permitted: &'a GrantStack,
    pub except: Option<&'a GrantStack>,
}

/// What `new` permits that `old` does not, less what is acknowledged.
pub fn gains(old: &GrantStack, new: &GrantStack, known: &[Acknowledged<'_>]) -> Vec<Difference> {
    let mut disk = Resolver::default();
    let mut side = |stack| Side::of(stack, &mut disk);
    let (old, new) = (side(old), side(new));
    let known: Vec<Known<'_>> = (known.iter())
        .map(|it| (side(it.permitted), it.except.map(&mut side)))
        .collect();
    let others = known.iter().flat_map(|(a, b)| [Some(a), b.as_ref()]);
    let all: Vec<_> = [&old, &new].into_iter().chain(others.flatten()).collect();
    let cells = Partition::between(&all, &mut disk);
    excess(&new, &old, &known, &cells, &mut disk)
}

struct Side<'a> {
    stack: &'a Layers,
    flat: Projection,
}

/// The two sides of an [`Acknowledged`].
type Known<'a> = (Side<'a>, Option<Side<'a>>);

impl<'a> Side<'a> {
    fn of(stack: &'a GrantStack, disk: &mut Resolver) -> Self {
        let stack = stack.content();
        let flat = Projection::as_written(stack, disk);
        Self { stack, flat }
    }

    fn permits_verb(&self, verb: Verb) -> bool {
        self.stack.policies().all(|policy| policy.lists_verb(verb))
    }
}

fn excess(
    more: &Side<'_>,
    less: &Side<'_>,
    known: &[Known<'_>],
    cells: &Partition,
    disk: &mut Resolver,
) -> Vec<Difference> {
    let mut found = Excess::new(more, less, known, cells).all();
    let mut others = apart_from_paths(more, less, disk);
    for (permitted, except) in known {
        if let Some(except) = except.as_ref().filter(|_| !others.is_empty()) {
            let shown = apart_from_paths(permitted, except, disk);
            others.retain(|difference| !shown.contains(difference));
        }
    }
    found.extend(others);
    found
}

fn apart_from_paths(more: &Side<'_>, less: &Side<'_>, disk: &mut Resolver) -> Vec<Difference> {
    let mut found = patterns::gained(&more.flat, &less.flat);
    found.extend(triggers::gained(more, less));
    let uninstalled = paths::uninstalled(more, less, disk).into_iter();
    found.extend(uninstalled.map(Difference::Uninstalled));
    if more.flat.scratch_runs() && !less.flat.scratch_runs() {
        found.push(Difference::Scratch);
    }
    found.extend(network::gained(more, less));
    let verbs = Verb::VARIANTS.iter().copied();
    let verbs = verbs.filter(|verb| more.permits_verb(*verb) && !less.permits_verb(*verb));
    found.extend(verbs.map(|verb| Difference::Request(Request::Verb(verb))));
    found.extend(variables::gained(more, less));
    found.extend(secrets::gained(more, less));
    found.extend(less.flat.limits().each().filter_map(|limit| {
        let theirs = more.flat.limits().each().find(|it| it.key() == limit.key());
        let amount = theirs.unwrap_or(doubled(limit));
        (amount > limit).then(|| Difference::Wider {
            example: Request::Use(amount),
            extent: match theirs {
                Some(_) => format!("past {limit}"),
                None => format!("or any amount past {limit}"),
            },
        })
    }));
    found
}

fn doubled(limit: Limit) -> Limit {
    match limit {
        Limit::Time(time) => Limit::Time(time.saturating_mul(2)),
        Limit::Memory(bytes) => Limit::Memory(bytes.saturating_mul(2)),
        Limit::Processes(count) => Limit::Processes(count.saturating_mul(2)),
    }
}
