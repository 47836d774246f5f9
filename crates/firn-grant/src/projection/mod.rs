//! A stack flattened into what a kernel can be told: no layers, only real paths.

mod flatten;
mod regions;

use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use self::regions::Regions;

use crate::exclusion::{Excluded, ExcludedName, Exclusion, is_named};
use crate::network::Network;
use crate::path::{Allowance, Link, Region, Resolver, Walk, tree_order};
use crate::request::Access;

/// What a child may do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Projection {
    allowed: Arc<Allowed>,
    exclusions: Exclusions,
}

/// The part that does not change with the disk.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Allowed {
    restrictive: bool,
    restricts_fs: bool,
    network: Network,
    regions: Regions,
    #[serde(with = "crate::path::lossless")]
    links: Vec<Link>,
    followed: Vec<ExcludedName>,
    denied_names: Vec<String>,
    scratch_runs: bool,
    #[serde(with = "crate::path::lossless")]
    session_scratch: Option<Arc<Path>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Exclusions {
    /// In path order.
    all: Vec<Exclusion>,
    /// The same as sets, one for each kind, for searching.
    regions: [Region; 3],
    /// Whether any needs more than an exact comparison.
    folds: bool,
}

impl Exclusions {
    fn resolve(followed: &[ExcludedName], disk: &mut Resolver) -> Self {
        let mut all: Vec<_> = followed
            .iter()
            .filter_map(|name| name.resolve(disk))
            .collect();
        all.sort_by(|a, b| tree_order(a.real(), b.real()).then_with(|| a.cmp(b)));
        all.dedup();
        let regions = [Excluded::Deny, Excluded::Readonly, Excluded::Run].map(|kind| {
            let of_kind = all.iter().filter(|exclusion| exclusion.kind() == kind);
            of_kind
                .map(|exclusion| Allowance::tree(exclusion.real()))
                .collect()
        });
        Self {
            folds: all.iter().any(Exclusion::folds_names),
            all,
            regions,
        }
    }

    fn cover(&self, kind: Excluded, real: &Path) -> bool {
        let folded = |exclusion: &Exclusion| exclusion.kind() == kind && exclusion.covers(real);
        self.regions[kind as usize].covers(real) || (self.folds && self.all.iter().any(folded))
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
        &self.exclusions.all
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
        let exclusions = Exclusions::resolve(&self.allowed.followed, &mut Resolver::default());
        Self {
            allowed: self.allowed.clone(),
            exclusions,
        }
    }

    /// The verdict on a real, folded path, without the disk. Running needs reading too. The
    /// floor's devices, `/proc` and the private scratch are left to the sandbox.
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
        self.exclusions().iter().find(|exclusion| {
            Excluded::against(access).contains(&exclusion.kind()) && exclusion.covers(real)
        })
    }

    /// The first exclusion that has `real` as a strict ancestor, or on its route.
    pub fn exclusion_through(&self, real: &Path) -> Option<&Exclusion> {
        let mut exclusions = self.exclusions().iter();
        exclusions.find(|exclusion| exclusion.depends_on(real))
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
        self.links.extend(program.links().cloned());
        self.links.sort();
        self.links.dedup_by(|a, b| a.path == b.path);
    }
}
