//! Making a projection from a stack's layers.

use std::collections::{BTreeSet, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::regions::Regions;
use super::{Allowed, Exclusions, Projection};
use crate::entry::{Entry, List, Reach};
use crate::exclusion::{Excluded, ExcludedName};
use crate::floor::FLOOR;
use crate::interpreter::interpreters;
use crate::layers::Layers;
use crate::network::Destinations;
use crate::path::{Allowance, Link, Region, Resolver, Walk};
use crate::pattern::{PatternSet, PatternTrees};
use crate::policy::Policy;
use crate::request::Access;
use crate::triggers::Project;

/// How many names in allowed directories are looked at in search of scripts.
const MAX_SCANNED: usize = 2048;

impl Projection {
    /// What the stack says, plus the loader and the interpreters that need no allowance.
    pub(crate) fn of(stack: &Layers, disk: &mut Resolver) -> Self {
        let mut projection = Self::as_written(stack, disk);
        if *projection.allowed.regions.of(Access::Run) != Region::everything() {
            let interpreters = projection.exempt_interpreters(disk);
            let allowed = Arc::make_mut(&mut projection.allowed);
            FLOOR
                .loaders
                .iter()
                .for_each(|loader| allowed.regions.add_program(loader));
            interpreters
                .iter()
                .for_each(|interpreter| allowed.add_program(interpreter));
        }
        projection
    }

    pub(crate) fn would_reach(stack: &Layers, directory: &Path) -> bool {
        let mut disk = Resolver::default();
        let (regions, walk) = (Regions::of_stack(stack, &mut disk), disk.resolve(directory));
        let (read, write) = (regions.of(Access::Read), regions.of(Access::Write));
        read.covers(&walk.real)
            || read.reaches_into(&walk.real)
            || walk.route().iter().any(|name| write.covers(name))
    }

    /// Exactly what the stack says.
    pub(crate) fn as_written(stack: &Layers, disk: &mut Resolver) -> Self {
        let regions = Regions::of_stack(stack, disk);
        let followed = [Excluded::Deny, Excluded::Readonly, Excluded::Run]
            .into_iter()
            .flat_map(|kind| {
                stack
                    .members(kind.list())
                    .flat_map(move |entry| ExcludedName::of(kind, entry, stack))
            });
        let agent = stack
            .withheld_agent()
            .filter(|it| regions.permit(Access::Write, &disk.real(it)));
        let followed = followed.chain(agent.map(|it| ExcludedName::at(Excluded::Deny, it)));
        let denied_names: BTreeSet<_> = stack
            .members(List::DenyExec)
            .filter_map(Entry::name)
            .collect();
        let (projects, earlier_projects) = projects(stack);
        let allowed = Allowed {
            restrictive: stack.is_restrictive(),
            restricts_fs: stack.restricts_fs(),
            network: stack.network(),
            destinations: Destinations::of(stack.policies()),
            variables: stack.variables(),
            lends: stack.lends(),
            loan: None,
            hides_variables: stack.hides_variables(),
            limits: stack.limits(),
            links: if stack.restricts_fs() {
                links(stack, regions.of(Access::Read), disk)
            } else {
                Vec::new()
            },
            regions,
            followed: followed.collect(),
            moved: Vec::new(),
            projects,
            earlier_projects,
            denied_names: denied_names.into_iter().map(str::to_owned).collect(),
            scratch_runs: stack.policies().all(runs_scratch),
            session_scratch: stack.session_scratch().map(Arc::from),
        };
        let exclusions = Exclusions::resolve(&allowed.followed, disk);
        Self {
            allowed: Arc::new(allowed),
            exclusions,
            patterns: PatternTrees::resolve(PatternSet::all_of(stack).iter(), disk).into(),
        }
    }

    /// The interpreters of the allowed scripts that root owns, as far as root owns those too.
    fn exempt_interpreters(&self, disk: &mut Resolver) -> Vec<Walk> {
        let run = self.allowed.regions.of(Access::Run);
        // Root's interpreters live in /usr/bin, so where that is allowed no tree needs searching.
        let search_trees = !run.includes(&Allowance::tree(Path::new("/usr/bin")));
        let (trees, files): (Vec<_>, Vec<_>) = run
            .allowances()
            .iter()
            .partition(|allowed| allowed.is_tree());
        let trees = trees
            .into_iter()
            .filter(|_| search_trees)
            .map(|tree| tree.path().to_owned());
        let files = files.into_iter().map(|file| file.path().to_owned());
        let mut exempt = Vec::new();
        for path in files.chain(files_in(trees.collect())) {
            let script = disk.resolve(&path);
            if script.is_program()
                && script.is_root_owned()
                && self.permits(Access::Run, &script.real)
            {
                let chain = interpreters(&script, disk).into_iter();
                let chain = chain
                    .take_while(|next| next.exempt && !self.excludes(Access::Run, &next.walk.real));
                exempt.extend(chain.map(|next| next.walk));
            }
        }
        exempt.sort_by(|a, b| a.links().cmp(b.links()).then(a.real.cmp(&b.real)));
        exempt.dedup_by(|a, b| a.real == b.real && a.links().eq(b.links()));
        exempt
    }
}

/// The regular files in some trees, shallowest first.
fn files_in(mut directories: VecDeque<PathBuf>) -> Vec<PathBuf> {
    let mut files = Vec::new();
    let mut budget = MAX_SCANNED;
    while let Some(directory) = directories.pop_front().filter(|_| budget > 0) {
        for entry in fs::read_dir(directory)
            .into_iter()
            .flatten()
            .flatten()
            .take(budget)
        {
            budget -= 1;
            match entry.file_type() {
                Ok(kind) if kind.is_dir() => directories.push_back(entry.path()),
                Ok(kind) if kind.is_file() => files.push(entry.path()),
                _ => {}
            }
        }
    }
    files
}

/// Each once, with how many there were before each layer that added more.
fn projects(stack: &Layers) -> (Vec<Arc<Project>>, Vec<usize>) {
    let (mut all, mut earlier) = (Vec::new(), Vec::new());
    for policy in stack.policies() {
        let before = all.len();
        for (_, project) in policy.members(List::Readonly).filter_map(Entry::project) {
            if !all.contains(project) {
                all.push(Arc::clone(project));
            }
        }
        earlier.extend((0 < before && before < all.len()).then_some(before));
    }
    (all, earlier)
}

fn runs_scratch(policy: &Policy) -> bool {
    let names_scratch = |list| {
        policy
            .members(list)
            .any(|entry| *entry.reach() == Reach::Scratch)
    };
    let allowed = policy.allows_everything(List::AllowExec) || names_scratch(List::AllowExec);
    allowed
        && !names_scratch(List::DenyExec)
        && !policy.members(List::DenyExec).any(Entry::is_everything)
}

/// The links that lead to something readable.
fn links(stack: &Layers, read: &Region, disk: &mut Resolver) -> Vec<Link> {
    let shown = |real: &Path| read.covers(real) || read.reaches_into(real);
    let mut links = FLOOR.links.clone();
    links.extend(stack.scratch.iter().flat_map(Walk::links).cloned());
    for entry in [List::Read, List::Write, List::AllowExec]
        .into_iter()
        .flat_map(|list| stack.members(list))
    {
        let frozen = entry
            .frozen()
            .iter()
            .filter(|path| !path.links().is_empty() && shown(path.real()));
        links.extend(frozen.flat_map(|path| path.links()).cloned());
        if let Some(found) = entry.look_up(disk).filter(|found| shown(&found.real)) {
            links.extend(found.links().cloned());
        }
    }
    links.sort();
    links.dedup_by(|a, b| a.path == b.path);
    links
}
