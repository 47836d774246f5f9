//! What `matching` entries have to say about a request.

use std::path::{Path, PathBuf};

use super::Judge;
use super::evidence::Citation;
use super::gather::all_citations;
use crate::exclusion::{Excluded, ExcludedName, Exclusion};
use crate::path::Node;
use crate::pattern::Names;
use crate::request::Access;

/// An entry, and where its `under` leads now.
pub(super) struct LivePattern<'a> {
    cited: Citation<'a>,
    under: Exclusion,
    names: &'a Names,
}

impl<'a> Judge<'a> {
    /// The entries that match the object at `real`, or a link on the way there from `spelled`.
    pub(super) fn matching(
        &mut self,
        access: Access,
        real: &Path,
        spelled: &Path,
    ) -> Vec<Citation<'a>> {
        if self.live_patterns().is_empty() {
            return Vec::new();
        }
        let mut objects = vec![(real.to_owned(), self.disk.is_directory(real))];
        if spelled != real && spelled.is_absolute() {
            let links = self.disk.resolve(spelled).hops.into_iter();
            let links = links.map(|hop| hop.link.path);
            objects.extend(links.take_while(|link| link != real).map(|it| (it, false)));
        }
        self.matching_any(access, &objects)
    }

    /// The entries for which a sandbox refuses what this stack otherwise permits: to make a
    /// directory that would match, or to move the one that patterns lie under.
    pub(super) fn matching_in_sandbox(&mut self, access: Access, real: &Path) -> Vec<Citation<'a>> {
        if self.disk.resolve(real).node == Node::Missing {
            let matched = self.matching_any(access, &[(real.to_owned(), true)]);
            if !matched.is_empty() {
                return matched;
            }
        }
        let patterns = self.live_patterns().iter();
        let here = patterns.filter(|it| access == Access::Write && it.under.real() == real);
        here.map(|pattern| pattern.cited).collect()
    }

    /// Whether any could match something beneath the directory `real`.
    #[cfg(unix)]
    pub(super) fn patterns_may_deny_in(&mut self, real: &Path) -> bool {
        let mut trees = self.live_patterns().iter().map(|it| &it.under);
        trees.any(|it| it.kind() == Excluded::Deny && (it.covers(real) || it.depends_on(real)))
    }

    fn matching_any(&mut self, access: Access, objects: &[(PathBuf, bool)]) -> Vec<Citation<'a>> {
        let matches = |LivePattern { under, names, .. }: &&LivePattern<'_>| {
            let excludes = |(path, is_directory): &(PathBuf, bool)| {
                let relative = under.remainder(path);
                relative.is_some_and(|it| names.excludes(it, *is_directory, under.folds_names()))
            };
            Excluded::against(access).contains(&under.kind()) && objects.iter().any(excludes)
        };
        let patterns = self.live_patterns().iter();
        patterns.filter(matches).map(|it| it.cited).collect()
    }

    fn live_patterns(&mut self) -> &[LivePattern<'a>] {
        let (stack, disk) = (self.stack, &mut self.disk);
        self.patterns.get_or_insert_with(|| {
            let kinds = [Excluded::Deny, Excluded::Readonly].into_iter();
            let entries =
                kinds.flat_map(|kind| all_citations(stack, kind.list()).map(move |it| (kind, it)));
            let live = |(kind, cited): (_, Citation<'a>)| {
                let (under, names) = cited.entry.pattern()?;
                let under = ExcludedName::at(kind, under.surface()).resolve_directory(disk);
                Some(LivePattern {
                    cited,
                    under,
                    names,
                })
            };
            entries.filter_map(live).collect()
        })
    }
}
