//! Which binding a name means, and what each block must capture to reach it.

use firn_lang::ast::Name;
use foldhash::HashMap;
use indexmap::IndexSet;

use super::code::Op;

/// Where a block finds a value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Location {
    Slot(usize),
    Captured(usize),
    Sibling(usize),
}

impl Location {
    pub(super) fn load(self) -> Op {
        match self {
            Self::Slot(slot) => Op::Local(slot),
            Self::Captured(index) => Op::Captured(index),
            Self::Sibling(member) => Op::Sibling(member),
        }
    }
}

#[derive(Default)]
pub(super) struct Names {
    /// For each name its bindings, innermost last, each with the depth of its function.
    bindings: HashMap<Name, Vec<(usize, Location)>>,
    in_scope: Vec<Name>,
    functions: Vec<Function>,
}

struct Function {
    mark: usize,
    /// As the enclosing function finds them.
    captures: IndexSet<Location>,
}

impl Names {
    pub(super) fn enter_function(&mut self) {
        self.functions.push(Function {
            mark: self.mark(),
            captures: IndexSet::new(),
        });
    }

    pub(super) fn leave_function(&mut self) -> Vec<Location> {
        let Some(function) = self.functions.pop() else {
            return Vec::new();
        };
        self.forget_since(function.mark);
        function.captures.into_iter().collect()
    }

    pub(super) fn bind(&mut self, name: &Name, location: Location) {
        let bindings = self.bindings.entry(name.clone()).or_default();
        bindings.push((self.functions.len(), location));
        self.in_scope.push(name.clone());
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.bindings
            .get(name)
            .is_some_and(|bindings| !bindings.is_empty())
    }

    /// How many blocks lie between here and the binding. Each may have to capture it.
    pub(super) fn distance_to(&self, name: &str) -> usize {
        let binding = self.bindings.get(name).and_then(|all| all.last());
        binding.map_or(0, |(depth, _)| self.functions.len() - depth)
    }

    pub(super) fn find(&mut self, name: &str) -> Option<Location> {
        let &(depth, location) = self.bindings.get(name)?.last()?;
        let between = self.functions[depth..].iter_mut();
        Some(between.fold(location, |outer, function| {
            Location::Captured(function.captures.insert_full(outer).0)
        }))
    }

    pub(super) fn in_scope(&self) -> &[Name] {
        &self.in_scope
    }

    pub(super) fn mark(&self) -> usize {
        self.in_scope.len()
    }

    pub(super) fn forget_since(&mut self, mark: usize) {
        for name in self.in_scope.drain(mark..) {
            self.bindings.get_mut(&name).and_then(Vec::pop);
        }
    }
}
