//! Saying why a request is refused, and what would permit it.

use std::fmt;
use std::path::{Path, PathBuf};

use super::axes::Clause;
use super::evidence::{Citation, Evidence, Lack, Objection};
use crate::advice::{Addition, Advice, Slot};
use crate::entry::{List, Target};
use crate::layers::{Layer, Layers};
use crate::network::Endpoint;
use crate::origin::Origin;
use crate::path::Resolver;
use crate::place::{Anchor, Place};
use crate::request::Request;
use crate::secrets::{Secret, SecretUse};
use crate::text::{escaped, word};
use crate::verb::VerbAxis;

/// A request that a stack does not permit. It displays as the request on one line, then each
/// layer in the way with the smallest change to it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Refusal(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    request: Request,
    spelled: Option<PathBuf>,
    script: Option<PathBuf>,
    obstacles: Vec<Obstacle>,
}

/// One thing that stands in a request's way.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Obstacle {
    /// The layer, or the fragment that added the exclusion.
    pub origin: Origin,
    /// The exclusion as a profile spells it. `None` when an allowance is missing.
    pub exclusion: Option<String>,
    pub remedy: Remedy,
    pub note: Option<String>,
}

/// The smallest change that removes an obstacle.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Remedy {
    /// Add `entry` to the layer, such as ``fs: [read: [`cwd src]]``, or make `addition` if it takes them.
    Add {
        entry: String,
        addition: Option<Addition>,
    },
    /// Remove the exclusion from its profile.
    Remove,
    /// Stop passing the flag that is the obstacle's origin.
    DropFlag,
}

impl Refusal {
    pub(super) fn new(
        request: Request,
        evidence: Evidence<'_>,
        stack: &Layers,
        disk: &mut Resolver,
    ) -> Self {
        // No allowance helps while an exclusion stands, so none is suggested.
        let found: Vec<_> = match evidence.support {
            Err(lacks) if evidence.against.is_empty() => lacks
                .into_iter()
                .filter_map(|lack| lacking(lack, &request, stack, disk))
                .collect(),
            _ => evidence
                .against
                .into_iter()
                .map(|it| objecting(it, &request))
                .collect(),
        };
        let mut obstacles = Vec::new();
        for obstacle in found {
            if !obstacles.contains(&obstacle) {
                obstacles.push(obstacle);
            }
        }
        Self(Box::new(Details {
            request,
            spelled: None,
            script: None,
            obstacles,
        }))
    }

    pub(super) fn spelled(mut self, spelled: &Path) -> Self {
        let differs = self
            .0
            .request
            .access()
            .is_some_and(|(_, real)| real != spelled);
        self.0.spelled = differs.then(|| spelled.to_owned());
        self
    }

    pub(super) fn for_script(mut self, script: &Path) -> Self {
        self.0.script = Some(script.to_owned());
        self
    }

    /// What was refused, with its path resolved.
    pub fn request(&self) -> &Request {
        &self.0.request
    }

    /// Never empty. Either all are exclusions, or none is.
    #[doc(hidden)]
    pub fn obstacles(&self) -> &[Obstacle] {
        &self.0.obstacles
    }

    #[doc(hidden)]
    pub fn is_exclusion(&self) -> bool {
        self.obstacles()
            .iter()
            .any(|obstacle| obstacle.exclusion.is_some())
    }

    /// The addition that would be enough to permit it.
    #[doc(hidden)]
    pub fn sole_addition(&self) -> Option<&Addition> {
        match self.obstacles() {
            [
                Obstacle {
                    remedy: Remedy::Add { addition, .. },
                    ..
                },
            ] => addition.as_ref(),
            _ => None,
        }
    }

    /// The first line of its display.
    #[doc(hidden)]
    pub fn headline(&self) -> String {
        let Details {
            request,
            spelled,
            script,
            ..
        } = &*self.0;
        let spelled = spelled
            .iter()
            .map(|spelled| format!(" (reached as {})", escaped(spelled)));
        let script = script
            .iter()
            .map(|script| format!(", the interpreter of {}", escaped(script)));
        format!(
            "refused: {request}{}",
            spelled.chain(script).collect::<String>()
        )
    }
}

fn objecting(objection: Objection<'_>, request: &Request) -> Obstacle {
    let (origin, exclusion, note) = match objection {
        Objection::Offline(origin) => (origin, "net: `offline".to_owned(), origin.note(None)),
        Objection::Clause(clause, origin) => (origin, clause.to_string(), None),
        Objection::Entry(Citation {
            list,
            entry,
            origin,
        }) => (
            origin,
            list.holding(entry.as_against(request.access().map(|(_, real)| real))),
            origin.note(Some(entry.target())),
        ),
    };
    Obstacle {
        origin: origin.of_exclusion(),
        exclusion: Some(exclusion),
        remedy: if origin.is_only_a_flag() {
            Remedy::DropFlag
        } else {
            Remedy::Remove
        },
        note: note.map(str::to_owned),
    }
}

fn lacking(lack: Lack, request: &Request, stack: &Layers, disk: &mut Resolver) -> Option<Obstacle> {
    let for_secret = |secret: Secret, is_flags_to_add: bool| {
        let addition = is_flags_to_add.then(|| Addition::of_secret(&secret));
        (Clause::Secret(&secret).to_string(), addition)
    };
    let obstacle = |origin, (entry, addition)| Obstacle {
        origin,
        exclusion: None,
        remedy: Remedy::Add { entry, addition },
        note: None,
    };
    if let (Lack::Login, Request::Secret(usage)) = (lack, request) {
        return Some(obstacle(
            Origin::new("the policy"),
            for_secret(usage.entry(), true),
        ));
    }
    let layer = stack.layers.get(lack.layer()?)?;
    let Layer { policy, origin } = &**layer;
    let remedy = match (lack, request) {
        (Lack::Verb { verb, .. }, _) => (format!("{}: [`{verb}]", VerbAxis::of(verb)), None),
        (Lack::Entry { list, .. }, _) => {
            let (_, real) = request.access()?;
            let target = target_for(list, real, layer, disk);
            let addition = origin.is_extensible().then(|| match &target {
                Target::Name(name) => Addition::new(Slot::List(list), name),
                _ => Addition::new(Slot::List(list), real),
            });
            (list.holding(target), addition)
        }
        (Lack::Connect { .. }, Request::Connect(destination)) => {
            let endpoint = Endpoint::opening(destination);
            let addition = origin.is_outermost().then(|| Addition::allowing(&endpoint));
            (Clause::Allowed(&endpoint).to_string(), addition)
        }
        (Lack::Connect { .. }, Request::Publish(port)) => {
            let addition = || Addition::new(Slot::PublishedPort, port.to_string());
            let addition = origin.is_outermost().then(addition);
            (Clause::Published(*port).to_string(), addition)
        }
        (Lack::Secret { .. }, Request::Variable(name)) => {
            for_secret(Secret::Plain(name.clone()), policy.guards_credentials())
        }
        (Lack::Secret { .. }, Request::Secret(usage)) => {
            for_secret(usage.entry(), origin.is_outermost())
        }
        (
            Lack::Variable { .. },
            Request::Variable(name) | Request::Secret(SecretUse::Sealed(name, _)),
        ) => (format!("env: [allow: [{}]]", word(name)), None),
        _ => return None,
    };
    Some(obstacle(origin.clone(), remedy))
}

/// How the layer's author would name `real` in `list`.
fn target_for(list: List, real: &Path, layer: &Layer, disk: &mut Resolver) -> Target {
    let ctx = layer.policy.ctx();
    if list == List::AllowExec
        && let Some(name) = real.file_name()
    {
        let on_path = ctx.and_then(|ctx| disk.search(&ctx.search_path(), name));
        let bundled = real.is_relative();
        if bundled || on_path.is_some_and(|(_, found)| found.real == real) {
            return Target::Name(name.to_string_lossy().into_owned());
        }
    }
    let absolute = || Place::new(Anchor::Absolute, real.to_string_lossy());
    Target::Place(ctx.map_or_else(absolute, |ctx| ctx.spell(real)))
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.headline())?;
        self.obstacles()
            .iter()
            .try_for_each(|obstacle| write!(f, "\n  {obstacle}"))
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.exclusion {
            Some(exclusion) => write!(
                f,
                "{} has {exclusion}, which no allowance lifts",
                self.origin
            )?,
            None => write!(f, "{} does not allow it", self.origin)?,
        }
        match &self.note {
            Some(note) => write!(f, "; {note}"),
            None => write!(f, "; to permit it, {}", self.remedy),
        }
    }
}

impl fmt::Display for Remedy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Add { entry, addition } => match addition.clone() {
                Some(addition) => {
                    let entry = entry.clone();
                    Advice::AddOrExtend { addition, entry }.fmt(f)
                }
                None => write!(f, "add {entry} there"),
            },
            Self::Remove => f.write_str("remove that entry"),
            Self::DropFlag => f.write_str("drop that flag"),
        }
    }
}
