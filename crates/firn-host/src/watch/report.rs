//! Refusals as a person reads them: by directory, with each remedy said once.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;

use firn_grant::Refusal;
use firn_grant::internal::authoring::Remedy;
use firn_grant::internal::enforcer::{Access, within};
use firn_grant::internal::messages::escaped;

use super::Refused;
use crate::Denial;
use crate::advice::Advice;

const MOST_GROUPS: usize = 30;
const MOST_NAMES: usize = 6;
/// From this many refusals in one directory, the remedy names the directory.
const SEVERAL: usize = 3;

/// Distinct refusals, oldest first. It displays as whole lines.
#[derive(Clone, Debug, Default)]
pub struct Report {
    pub refused: Vec<Refused>,
    /// How many more there were than it holds.
    pub omitted: usize,
}

/// Refusals that are told together.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Kind<'a> {
    /// `None` for the network and the verbs.
    place: Option<(&'a Path, Access)>,
    /// Empty for missing allowances of paths, whose remedies differ only in the path.
    reasons: Vec<String>,
}

impl Report {
    pub fn is_empty(&self) -> bool {
        self.refused.is_empty()
    }

    /// Leaves out reading where writing, which brings it, is lacking too.
    pub(crate) fn essential(&self) -> impl Iterator<Item = &Refused> {
        let paths = self.refused.iter().filter_map(path_of);
        let written = paths.filter_map(|(access, path)| (access == Access::Write).then_some(path));
        let written: BTreeSet<_> = written.collect();
        self.refused.iter().filter(move |refused| {
            !matches!(path_of(refused), Some((Access::Read, path)) if written.contains(path))
        })
    }

    fn groups(&self) -> BTreeMap<Kind<'_>, Vec<&Refused>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for refused in self.essential() {
            let place = path_of(refused).map(|(access, p)| (p.parent().unwrap_or(p), access));
            let reasons = match &refused.denial {
                Denial::Grant(refusal) if place.is_some() && !refusal.is_exclusion() => Vec::new(),
                denial => denial.reasons(),
            };
            groups
                .entry(Kind { place, reasons })
                .or_default()
                .push(refused);
        }
        groups
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let groups = self.groups();
        let mut heading = None;
        for (kind, members) in groups.iter().take(MOST_GROUPS) {
            let directory = kind.place.map(|(directory, _)| directory);
            if let Some(directory) = directory.filter(|_| directory != heading) {
                writeln!(f, "in {}", escaped(directory))?;
            }
            heading = directory;
            write_group(f, kind, members)?;
        }
        let untold = groups.values().skip(MOST_GROUPS).map(Vec::len);
        match self.omitted + untold.sum::<usize>() {
            0 => Ok(()),
            more => writeln!(f, "and {more} more; {} records them all", Advice::Audit),
        }
    }
}

fn write_group(f: &mut fmt::Formatter, kind: &Kind, members: &[&Refused]) -> fmt::Result {
    let names: BTreeSet<_> = members.iter().map(|refused| name_of(refused)).collect();
    let programs = members
        .iter()
        .filter_map(|r| r.program.as_ref()?.file_name());
    let programs: BTreeSet<_> = programs.map(escaped).collect();
    let (indent, access) = match kind.place {
        Some((_, access)) => ("  ", format!("{access} ")),
        None => ("", String::new()),
    };
    write!(f, "{indent}{access}{}", first_few(&names))?;
    if !programs.is_empty() {
        write!(f, "  (by {})", first_few(&programs))?;
    }
    // A temporary file has another name next time.
    let is_temporary = kind.place == Some((Path::new("/tmp"), Access::Write));
    let together = kind
        .place
        .filter(|_| kind.reasons.is_empty() && (names.len() >= SEVERAL || is_temporary))
        .and_then(|(directory, access)| for_directory(directory, access, members));
    let reasons = match &together {
        _ if !kind.reasons.is_empty() => kind.reasons.clone(),
        Some(refusal) => additions([refusal]),
        None => additions(members.iter().filter_map(|refused| match &refused.denial {
            Denial::Grant(refusal) => Some(refusal),
            Denial::Proxy(_) | Denial::Unproxied(_) => None,
        })),
    };
    for reason in reasons {
        write!(f, "\n{indent}  {reason}")?;
    }
    writeln!(f)
}

/// Each layer that lacks allowances, then the flags and the entries that supply them.
fn additions<'a>(refusals: impl IntoIterator<Item = &'a Refusal>) -> Vec<String> {
    let mut layers = BTreeMap::<_, BTreeSet<_>>::new();
    for obstacle in refusals.into_iter().flat_map(Refusal::obstacles) {
        if let Remedy::Add { entry, addition } = &obstacle.remedy {
            let remedies = layers.entry(obstacle.origin.to_string()).or_default();
            remedies.insert((addition.as_ref().map(ToString::to_string), entry));
        }
    }
    let mut lines = Vec::new();
    for (layer, remedies) in &layers {
        lines.push(format!("{layer} does not allow it"));
        let shown = || remedies.iter().take(MOST_NAMES);
        let flags: Vec<_> = shown().filter_map(|(flag, _)| flag.as_deref()).collect();
        lines.extend((!flags.is_empty()).then(|| format!("pass:   {}", flags.join(" "))));
        let label = if flags.is_empty() { "add:" } else { "or add:" };
        lines.extend(shown().map(|(_, entry)| format!("{label} {entry}")));
    }
    lines
}

/// The remedy for a whole directory, unless that would open home or every program there.
fn for_directory(directory: &Path, access: Access, members: &[&Refused]) -> Option<Refusal> {
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
    let holds_home = directory.parent().is_none() || home.is_some_and(|h| within(directory, &h));
    if holds_home || access == Access::Run {
        return None;
    }
    let stack = members.first()?.stack.as_ref()?;
    stack.judge(access.of(directory)).err()
}

fn path_of(refused: &Refused) -> Option<(Access, &Path)> {
    match &refused.denial {
        Denial::Grant(refusal) => refusal.request().access(),
        Denial::Proxy(_) | Denial::Unproxied(_) => None,
    }
}

fn name_of(refused: &Refused) -> String {
    match path_of(refused) {
        Some((_, path)) => escaped(path.file_name().unwrap_or(".".as_ref())),
        None => refused.request(),
    }
}

fn first_few(names: &BTreeSet<String>) -> String {
    let shown: Vec<_> = names.iter().take(MOST_NAMES).map(String::as_str).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
