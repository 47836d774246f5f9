//! Follows a function's need for a grant out to its callers.
//!
//! No row can say "a grant", since its keys are optional. So a type that `grant` takes is
//! remembered, and if a binding makes it generic, each use of that binding owes the check anew.

use foldhash::HashSet;

use super::{GENERIC, Ty, Types};

#[derive(Default)]
pub(super) struct Demands {
    /// Those that no binding has made generic yet, each with the level that it was met at.
    open: Vec<(Ty, u32)>,
    generic: HashSet<Ty>,
    /// The copies that were made of generic ones since the checker last asked.
    copied: Vec<Ty>,
}

impl Types {
    pub(crate) fn demand_grant(&mut self, ty: Ty) {
        self.demands.open.push((ty, self.level));
    }

    /// The types that must be grants because of the bindings just instantiated.
    pub(crate) fn take_copied_demands(&mut self) -> Vec<Ty> {
        std::mem::take(&mut self.demands.copied)
    }

    /// Settles those met in the `let` that has just been generalised.
    pub(crate) fn generalise_demands(&mut self) {
        let inside = |(_, level): &&(Ty, u32)| *level > self.level;
        let count = self.demands.open.iter().rev().take_while(inside).count();
        let first = self.demands.open.len() - count;
        for (ty, _) in self.demands.open.split_off(first) {
            let ty = self.resolve(ty);
            match self.entry(ty).level {
                GENERIC => drop(self.demands.generic.insert(ty)),
                _ => self.demand_grant(ty),
            }
        }
    }

    pub(super) fn copy_demand(&mut self, original: Ty, copy: Ty) {
        if self.demands.generic.contains(&original) {
            self.demand_grant(copy);
            self.demands.copied.push(copy);
        }
    }
}
