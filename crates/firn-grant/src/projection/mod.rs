//! A stack flattened into what a kernel can be told: no layers, only real paths.

mod exclusions;
mod flatten;
mod live;
mod regions;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use self::exclusions::{Exclusions, Sorted};
use self::regions::Regions;

use crate::exclusion::{Excluded, ExcludedName, Exclusion, is_named};
use crate::limits::Limits;
use crate::network::{Destinations, Network};
use crate::path::{Allowance, Link, Resolver, Walk, within};
use crate::pattern::{PatternTree, PatternTrees};
use crate::request::Access;
use crate::triggers::Project;
use crate::variables::Variables;

/// What a child may do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Projection {
    allowed: Arc<Allowed>,
    exclusions: Exclusions,
    patterns: Patterns,
}

/// The part that does not change with the disk.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Allowed {
    restrictive: bool,
    restricts_fs: bool,
    network: Network,
    destinations: Destinations,
    variables: Variables,
    hides_variables: bool,
    lends: bool,
    #[serde(with = "crate::path::lossless")]
    loan: Option<Arc<Path>>,
    limits: Limits,
    regions: Regions,
    #[serde(with = "crate::path::lossless")]
    links: Vec<Link>,
    followed: Vec<ExcludedName>,
    /// In an inner sandbox, where the host had moved what the outer one denies.
    moved: Vec<ExcludedName>,
    projects: Vec<Arc<Project>>,
    /// How many there were before each layer that added more.
    earlier_projects: Vec<usize>,
    denied_names: Vec<String>,
    scratch_runs: bool,
    #[serde(with = "crate::path::lossless")]
    session_scratch: Option<Arc<Path>>,
}

/// The `matching` entries, as the disk stands.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Patterns {
    trees: PatternTrees,
    /// Their directories again, for finding those that a name leads to.
    directories: Sorted,
}

impl From<PatternTrees> for Patterns {
    fn from(trees: PatternTrees) -> Self {
        let directories = trees.all().iter().map(|tree| tree.under().clone());
        Self {
            directories: directories.collect(),
            trees,
        }
    }
}

impl Projection {
    pub fn is_restrictive(&self) -> bool {
        self.allowed.restrictive
    }

    pub fn restricts_fs(&self) -> bool {
        self.allowed.restricts_fs
    }

    pub fn network(&self) -> Network {
        self.allowed.network
    }

    pub fn destinations(&self) -> &Destinations {
        &self.allowed.destinations
    }

    pub fn variables(&self) -> &Variables {
        &self.allowed.variables
    }

    /// Whether a record withholds variables, which other processes must then not give away.
    pub fn hides_variables(&self) -> bool {
        self.allowed.hides_variables
    }

    /// Whether its programs use a credential that firn must hold for them.
    pub fn lends_credentials(&self) -> bool {
        self.allowed.lends
    }

    /// The same, with the real directory through which a sandbox uses such credentials.
    #[must_use]
    pub fn with_loan(&self, directory: &Path) -> Self {
        let mut lent = self.clone();
        let allowed = Arc::make_mut(&mut lent.allowed);
        allowed.regions.add_directory(directory);
        allowed.loan = Some(directory.into());
        lent
    }

    pub fn loan(&self) -> Option<&Path> {
        self.allowed.loan.as_deref()
    }

    pub fn limits(&self) -> Limits {
        self.allowed.limits
    }

    /// Sorted, none inside another, and `[/]` for an open axis. They may not exist.
    pub fn allowances(&self, access: Access) -> &[Allowance] {
        self.allowed.regions.of(access).allowances()
    }

    /// Where programs may run: running needs reading too.
    pub fn runnable(&self) -> Vec<Allowance> {
        let [run, read] = [Access::Run, Access::Read].map(|access| self.allowed.regions.of(access));
        run.intersection(read).allowances().to_vec()
    }

    /// The links through which the allowances and the floor are spelled, sorted.
    pub fn links(&self) -> &[Link] {
        &self.allowed.links
    }

    /// In path order, so an exclusion comes before those beneath it.
    pub fn exclusions(&self) -> &[Exclusion] {
        &self.exclusions.all.items
    }

    /// Each exclusion, then each directory with patterns: all that follows its name.
    pub fn followed(&self) -> impl Iterator<Item = &Exclusion> {
        self.exclusions()
            .iter()
            .chain(&self.patterns.directories.items)
    }

    /// The directories with patterns in them, in path order.
    pub fn pattern_trees(&self) -> &[PatternTree] {
        self.patterns.trees.all()
    }

    /// Those whose files are judged by what they mean.
    pub fn projects(&self) -> &[Arc<Project>] {
        &self.allowed.projects
    }

    /// Those that it had before each layer that added more. A pointer may lead into any project, so
    /// each of these lists must agree to a change on its own, or the layer would have widened it.
    pub fn earlier_projects(&self) -> impl Iterator<Item = &[Arc<Project>]> {
        let counts = self.allowed.earlier_projects.iter();
        counts.map(|count| &self.projects()[..*count])
    }

    /// No program with one of these names may run, wherever it is. Sorted.
    pub fn denied_names(&self) -> &[String] {
        &self.allowed.denied_names
    }

    /// Whether programs may run from the launch's private scratch.
    pub fn scratch_runs(&self) -> bool {
        self.allowed.scratch_runs
    }

    pub fn session_scratch(&self) -> Option<&Path> {
        self.allowed.session_scratch.as_deref()
    }

    /// The same allowances, with the exclusions resolved against the disk as it stands.
    #[must_use]
    pub fn refreshed(&self) -> Self {
        self.refreshed_denying(&[])
    }

    /// The same, with these real paths denied too, until the next refresh.
    #[must_use]
    pub fn refreshed_denying(&self, paths: &[PathBuf]) -> Self {
        let mut disk = Resolver::default();
        let more: Vec<_> = paths
            .iter()
            .map(|it| ExcludedName::at(Excluded::Deny, it))
            .collect();
        let names = self.allowed.followed.iter().chain(&self.allowed.moved);
        Self {
            allowed: self.allowed.clone(),
            exclusions: Exclusions::resolve(names.chain(&more), &mut disk),
            patterns: self.patterns.trees.refreshed(&mut disk).into(),
        }
    }

    /// The verdict on a real, folded path, without the disk. Running needs reading too. The
    /// floor's devices, `/proc` and the private scratch are left to the sandbox. Patterns need to
    /// know what is there, so they are left to [`Self::pattern_against`].
    pub fn permits(&self, access: Access, real: &Path) -> bool {
        self.allowed.regions.permit(access, real) && !self.excludes(access, real)
    }

    /// Whether one of [`Self::allowances`] covers `real`.
    pub fn allows(&self, access: Access, real: &Path) -> bool {
        self.allowed.regions.of(access).covers(real)
    }

    /// Whether there is evidence against it.
    pub fn excludes(&self, access: Access, real: &Path) -> bool {
        let mut names = self.denied_names().iter();
        Excluded::against(access)
            .iter()
            .any(|kind| self.exclusions.cover(*kind, real))
            || (access == Access::Run && names.any(|name| is_named(real, name)))
    }

    /// The first exclusion that speaks against it. A denied name may do so without one.
    pub fn exclusion_against(&self, access: Access, real: &Path) -> Option<&Exclusion> {
        (self.exclusions.all).first_covering(Excluded::against(access), real)
    }

    /// A tree whose patterns speak against it, or against a directory on the way to it.
    pub fn pattern_against(
        &self,
        access: Access,
        real: &Path,
        is_directory: bool,
    ) -> Option<&PatternTree> {
        (self.patterns.trees).excluding(Excluded::against(access), real, is_directory)
    }

    /// [`Self::permits`], with the patterns too.
    pub fn permits_object(&self, access: Access, real: &Path, is_directory: bool) -> bool {
        self.permits(access, real) && self.pattern_against(access, real, is_directory).is_none()
    }

    /// Whether moving a directory, which matches at neither path, could change what matches in it.
    pub fn patterns_tell_apart(&self, from: &Path, to: &Path) -> bool {
        self.patterns.trees.tell_apart(from, to)
    }

    /// The first exclusion that has `real` as a strict ancestor, or on its route. Failing that,
    /// the first directory with patterns that is `real` or is reached through it.
    pub fn exclusion_through(&self, real: &Path) -> Option<&Exclusion> {
        let under =
            || (self.patterns.directories).first_from(real, |it| it.is_reached_through(real));
        (self.exclusions.all)
            .first_from(real, |it| it.depends_on(real))
            .or_else(under)
    }

    /// Whether an exclusion or a directory with patterns was resolved while `real` was no link.
    pub fn expects_no_link_at(&self, real: &Path) -> bool {
        let sorted = [&self.exclusions.all, &self.patterns.directories];
        sorted.iter().any(|it| {
            it.first_from(real, |found| within(real, found.real()))
                .is_some()
        })
    }

    /// The places where a child can write a program and then run it.
    pub fn writable_and_runnable(&self) -> Vec<Allowance> {
        let regions = &self.allowed.regions;
        let both = regions
            .of(Access::Write)
            .intersection(regions.of(Access::Run));
        let both = both.allowances().iter().filter(|both| {
            let path = both.path();
            Some(path) != self.session_scratch()
                && !self.excludes(Access::Write, path)
                && !self.excludes(Access::Run, path)
        });
        both.cloned().collect()
    }

    /// This projection, or a wider one if it would not let an admitted program start: the program
    /// may be firn's own binary or an exempt interpreter, or be spelled through links of its own.
    pub(crate) fn starting(mut self: Arc<Self>, program: &Walk) -> Arc<Self> {
        let Allowed { regions, links, .. } = &*self.allowed;
        let shown = |link: &Link| {
            regions.of(Access::Read).covers(&link.path) || links.binary_search(link).is_ok()
        };
        if !regions.permit(Access::Run, &program.real) || !program.links().all(shown) {
            Arc::make_mut(&mut Arc::make_mut(&mut self).allowed).add_program(program);
        }
        self
    }
}

impl Allowed {
    fn add_program(&mut self, program: &Walk) {
        self.regions.add_program(&program.real);
        self.add_links(program.links());
    }

    fn add_links<'a>(&mut self, links: impl Iterator<Item = &'a Link>) {
        self.links.extend(links.cloned());
        self.links.sort();
        self.links.dedup_by(|a, b| a.path == b.path);
    }
}
