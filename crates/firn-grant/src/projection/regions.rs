//! Folding a stack's layers into one set of paths for each access.

use std::mem::take;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::entry::{Entry, List, Reach};
use crate::floor::FLOOR;
use crate::layers::Layers;
use crate::path::{Allowance, Region, Resolver};
use crate::policy::Policy;
use crate::request::Access;

/// The paths that have evidence for them in every layer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Regions {
    read: Region,
    write: Region,
    run: Region,
}

impl Regions {
    pub(super) fn of_stack(stack: &Layers, disk: &mut Resolver) -> Self {
        let all = Region::everything;
        let mut regions = Self {
            read: all(),
            write: all(),
            run: all(),
        };
        let scratch = stack.session_scratch().map(Allowance::tree);
        // What some layer so far names in `exec`. A layer reads it if all so far let it run.
        let mut named = Region::default();
        for policy in stack.policies() {
            let programs = programs(policy, scratch.as_ref(), disk);
            if !policy.allows_everything(List::AllowExec) {
                regions.run = regions
                    .run
                    .intersection(&programs.iter().cloned().collect());
            }
            named = named.with(programs);
            if !policy.allows_everything(List::Write) {
                let written = || places(policy, List::Write).chain(scratch.clone());
                let read = places(policy, List::Read).chain(written());
                let read = read.chain(FLOOR.files.allowances().iter().cloned());
                regions.read = regions
                    .read
                    .intersection(&named.intersection(&regions.run).with(read));
                regions.write = regions.write.intersection(&written().collect());
            }
        }
        regions
    }

    pub(super) fn of(&self, access: Access) -> &Region {
        match access {
            Access::Read => &self.read,
            Access::Write => &self.write,
            Access::Run => &self.run,
        }
    }

    pub(super) fn permit(&self, access: Access, real: &Path) -> bool {
        self.of(access).covers(real) && (access != Access::Run || self.read.covers(real))
    }

    /// A single file is a program, and its name may have been led elsewhere since the launch. So it
    /// is added only if it was chosen to run then.
    pub(super) fn add_all(&mut self, other: &Self) {
        let run = Some(&self.run).filter(|it| **it != Region::everything());
        let is_sound = |it: &&Allowance| it.is_tree() || run.is_some_and(|run| run.includes(it));
        let pairs = [
            (&mut self.read, &other.read),
            (&mut self.write, &other.write),
        ];
        for (ours, theirs) in pairs {
            *ours = take(ours).with(theirs.allowances().iter().filter(is_sound).cloned());
        }
    }

    /// Programs add to what is read, and nothing adds to what is written.
    pub(super) fn narrow_to(&mut self, other: &Self) {
        self.run = self.run.intersection(&other.run);
        self.read = self.read.intersection(&other.read);
    }

    pub(super) fn add_directory(&mut self, real: &Path) {
        for region in [&mut self.read, &mut self.write] {
            *region = take(region).with([Allowance::tree(real)]);
        }
    }

    pub(super) fn add_file(&mut self, real: &Path) {
        self.read = take(&mut self.read).with([Allowance::file(real)]);
    }

    pub(super) fn add_program(&mut self, real: &Path) {
        for region in [&mut self.read, &mut self.run] {
            if !region.covers(real) {
                *region = take(region).with([Allowance::file(real)]);
            }
        }
    }
}

fn places(policy: &Policy, list: List) -> impl Iterator<Item = Allowance> {
    let paths = policy.members(list).flat_map(Entry::frozen);
    paths.map(|path| Allowance::tree(path.real()))
}

/// What a layer's `allow` names. `/` means every program, and names no place.
fn programs(policy: &Policy, scratch: Option<&Allowance>, disk: &mut Resolver) -> Vec<Allowance> {
    let mut programs = Vec::new();
    for entry in policy.members(List::AllowExec) {
        match entry.reach() {
            Reach::Trees(trees) => {
                let trees = trees.iter().filter(|tree| !tree.is_root());
                programs.extend(trees.map(|tree| Allowance::tree(tree.real())));
            }
            Reach::Program(program) => programs.push(Allowance::file(program.real())),
            Reach::Named { .. } => programs.extend(
                entry
                    .look_up(disk)
                    .map(|found| Allowance::file(&found.real)),
            ),
            Reach::Scratch => programs.extend(scratch.cloned()),
            Reach::Under(_) | Reach::Project { .. } => {}
        }
    }
    programs
}
