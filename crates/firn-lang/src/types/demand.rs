//! Follows a function's need for a grant out to its callers.
//!
//! No row can say "a grant", since its keys are optional. So a type that `grant` takes is
//! remembered, and if a binding makes it generic, each use of that binding owes the check anew.

use firn_grant::internal::schema::Field;
use foldhash::{HashMap, HashSet};

use super::{GENERIC, Ty, Types};

#[derive(Clone, Copy)]
pub(crate) enum Demand {
    Grant,
    /// What one key of a grant holds.
    Key(&'static Field),
}

#[derive(Default)]
pub(super) struct Demands {
    /// Those that no binding has made generic yet, each with the level that it was met at.
    open: Vec<(Ty, Demand, u32)>,
    generic: HashMap<Ty, Demand>,
    /// The copies that were made of generic ones since the checker last asked.
    copied: Vec<(Ty, Demand)>,
    /// The records of modules' bindings, which could be mistaken for grants.
    modules: HashSet<Ty>,
}

impl Types {
    pub(crate) fn demand(&mut self, ty: Ty, demand: Demand) {
        self.demands.open.push((ty, demand, self.level));
    }

    /// What is demanded because of the bindings just instantiated.
    pub(crate) fn take_copied_demands(&mut self) -> Vec<(Ty, Demand)> {
        std::mem::take(&mut self.demands.copied)
    }

    /// Settles those met in the `let` that has just been generalised.
    pub(crate) fn generalise_demands(&mut self) {
        let open = self.demands.open.iter().rev();
        let first = open.len() - open.take_while(|(.., level)| *level > self.level).count();
        for (ty, demand, _) in self.demands.open.split_off(first) {
            self.count_steps(1);
            let ty = self.resolve(ty);
            match self.entry(ty).level {
                GENERIC => drop(self.demands.generic.insert(ty, demand)),
                _ => self.demand(ty, demand),
            }
        }
    }

    pub(super) fn copy_demand(&mut self, original: Ty, copy: Ty) {
        if let Some(&demand) = self.demands.generic.get(&original) {
            self.demand(copy, demand);
            self.demands.copied.push((copy, demand));
        }
        if self.is_module(original) {
            self.mark_module(copy);
        }
    }

    pub(crate) fn mark_module(&mut self, record: Ty) {
        self.demands.modules.insert(record);
    }

    pub(crate) fn is_module(&self, ty: Ty) -> bool {
        self.demands.modules.contains(&self.resolve(ty))
    }
}
