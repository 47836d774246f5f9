//! Holding a deserialized policy to what decoding can produce.
//!
//! The sender's disk and environment are not here to ask, so what depends on them is taken on
//! trust: where an anchor or a selector stood, and which links there were.

use std::path::Path;

use serde::{Deserialize, Deserializer, de};
use strum::VariantArray;

use crate::capabilities::Capabilities;
use crate::complaint::Complaint;
use crate::entry::{Entry, List, Reach, Target};
use crate::floor::may_hold_home;
use crate::limits::{Limit, Limits};
use crate::path::{FrozenPath, fold, within};
use crate::payload::{self, Platform};
use crate::place::{Anchor, Place};
use crate::schema::{Scalar, Vocabulary};
use crate::selector::Selector;
use crate::text::escaped;
use crate::verb::VerbAxis;

pub(crate) fn checked<'de, D: Deserializer<'de>>(wire: D) -> Result<Capabilities, D::Error> {
    let capabilities = Capabilities::deserialize(wire)?;
    check_verbs(&capabilities).map_err(de::Error::custom)?;
    check_secrets_and_limits(&capabilities).map_err(de::Error::custom)?;
    for &list in List::VARIANTS {
        for entry in capabilities.list(list).unwrap_or_default() {
            check_entry(list, entry).map_err(|complaint| {
                de::Error::custom(format!("{}: {complaint}", list.holding(entry.target())))
            })?;
        }
    }
    Ok(capabilities)
}

fn check_verbs(capabilities: &Capabilities) -> Result<(), Complaint> {
    for (axis, vocabulary) in [
        (VerbAxis::Editor, Vocabulary::EditorVerb),
        (VerbAxis::Shell, Vocabulary::ShellVerb),
    ] {
        let mut verbs = capabilities.verbs(axis).into_iter().flatten();
        if let Some(stray) = verbs.find(|verb| VerbAxis::of(**verb) != axis) {
            return Err(vocabulary.unknown_tag(stray.into()));
        }
    }
    Ok(())
}

fn check_secrets_and_limits(capabilities: &Capabilities) -> Result<(), Complaint> {
    let mut secrets = capabilities.secrets.iter().flatten();
    secrets.try_for_each(|secret| secret.clone().checked().map(drop))?;
    check_limits(capabilities.limits)
}

pub(crate) fn check_limits(limits: Limits) -> Result<(), Complaint> {
    limits.each().try_for_each(|limit| {
        let kind = match limit {
            Limit::Time(_) => Scalar::Seconds,
            Limit::Memory(_) => Scalar::Size,
            Limit::Processes(_) => Scalar::Count,
        };
        kind.check(&limit.value())
    })
}

fn check_entry(list: List, entry: &Entry) -> Result<(), Complaint> {
    let mut paths = entry
        .frozen()
        .iter()
        .chain(entry.pattern().map(|(under, _)| under))
        .chain(entry.project().map(|(under, _)| under));
    if let Some(path) = paths.find(|path| !path.follows_its_links()) {
        let (surface, real) = (escaped(path.surface()), escaped(path.real()));
        return Err(altered(format!(
            "its links do not lead from {surface} to {real}"
        )));
    }
    let lists_programs = matches!(list, List::AllowExec | List::DenyExec);
    match (entry.target(), entry.reach()) {
        (Target::Name(_), _) if !lists_programs => Err(Vocabulary::Place.unknown_tag("name")),
        (Target::Dir(_) | Target::Selector(_), _) if !lists_programs => {
            Err(Vocabulary::Place.unknown_tag("dir"))
        }
        (Target::Matching { .. }, _) if !matches!(list, List::Deny | List::Readonly) => {
            Err(Vocabulary::Place.unknown_tag("matching"))
        }
        (Target::Matching { under, .. }, Reach::Under(path)) => {
            check_place(list, under, Some(path))
        }
        (Target::Matching { under, .. }, Reach::Trees(trees)) if trees.is_empty() => {
            check_place(list, under, None)
        }
        (Target::Triggers(_), _) if list != List::Readonly => {
            Err(Vocabulary::Place.unknown_tag("triggers"))
        }
        (Target::Triggers(triggers), Reach::Project { under, project, .. })
            if project.is_of(under.real(), triggers) =>
        {
            check_place(list, &triggers.under, Some(under))
        }
        (Target::Triggers(triggers), Reach::Trees(trees)) if trees.is_empty() => {
            check_place(list, &triggers.under, None)
        }
        (Target::Name(written), Reach::Named { name, search }) if written == name => {
            payload::bare_name(name)?;
            match search.iter().find(|directory| !directory.is_absolute()) {
                Some(relative) => Err(altered(format!(
                    "it is looked for in the relative path {}",
                    escaped(relative)
                ))),
                None => Ok(()),
            }
        }
        (Target::Selector(Selector::Scratch), Reach::Scratch) => Ok(()),
        (Target::Selector(selector), Reach::Trees(_)) if *selector != Selector::Scratch => {
            match entry.is_everything() && !list.excludes() {
                true => Err(altered("it would open all of home")),
                false => Ok(()),
            }
        }
        (Target::Place(place) | Target::Dir(place), Reach::Trees(trees))
            if matches!(list, List::Read | List::AllowExec) && are_parts_of(place, trees) =>
        {
            Ok(())
        }
        (Target::Place(place), Reach::Program(path)) if lists_programs => {
            check_place(list, place, Some(path))
        }
        (Target::Place(place), Reach::Trees(trees)) if trees.is_empty() => {
            check_place(list, place, None)
        }
        (Target::Place(place), Reach::Trees(trees)) if trees.len() == 1 && !lists_programs => {
            check_place(list, place, trees.first())
        }
        (Target::Dir(place), Reach::Trees(trees)) if trees.len() <= 1 => {
            check_place(list, place, trees.first())
        }
        _ => Err(altered("such an entry does not freeze to that")),
    }
}

/// Whether they are what is left of a system directory without the home in it.
fn are_parts_of(place: &Place, trees: &[FrozenPath]) -> bool {
    let whole = Path::new(&place.path);
    let is_part = |tree: &FrozenPath| tree.surface() != whole && within(whole, tree.real());
    place.anchor == Anchor::Absolute && may_hold_home(whole) && trees.iter().all(is_part)
}

fn check_place(list: List, place: &Place, frozen: Option<&FrozenPath>) -> Result<(), Complaint> {
    let surface = frozen.map(FrozenPath::surface);
    let fits = if place.anchor == Anchor::Absolute {
        let spelled = payload::absolute(&place.path, Platform::HOST)?;
        spelled.map(|path| fold(path.as_ref())).as_deref() == surface
    } else {
        payload::subpath(place.anchor, &place.path)?;
        match surface {
            Some(surface) => surface.ends_with(fold(Path::new(&place.path))),
            // A built-in base drops an XDG allowance that leaves home.
            None => place.anchor.xdg().is_some() && !list.excludes(),
        }
    };
    match (fits, surface) {
        (true, _) => Ok(()),
        (false, Some(surface)) => Err(altered(format!("it does not name {}", escaped(surface)))),
        (false, None) => Err(altered("it has lost its path")),
    }
}

fn altered(message: impl Into<String>) -> Complaint {
    Complaint::new(
        message,
        "decode the record again, and serialize the policy unchanged",
    )
}
