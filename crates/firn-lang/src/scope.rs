//! Lexical scopes, with constant-time look-up however many names are bound.

use foldhash::HashMap;

use crate::ast::Name;

pub(crate) struct Scope<T> {
    bindings: Vec<Binding<T>>,
    innermost: HashMap<Name, usize>,
}

struct Binding<T> {
    name: Name,
    value: T,
    shadows: Option<usize>,
}

impl<T> Default for Scope<T> {
    fn default() -> Self {
        Self {
            bindings: Vec::new(),
            innermost: HashMap::default(),
        }
    }
}

impl<T: Copy> Scope<T> {
    pub(crate) fn bind(&mut self, name: &Name, value: T) {
        let shadows = self.innermost.insert(name.clone(), self.bindings.len());
        self.bindings.push(Binding {
            name: name.clone(),
            value,
            shadows,
        });
    }

    pub(crate) fn get(&self, name: &str) -> Option<T> {
        self.innermost
            .get(name)
            .map(|&index| self.bindings[index].value)
    }

    /// A point to [`leave`](Self::leave) to.
    pub(crate) fn mark(&self) -> usize {
        self.bindings.len()
    }

    /// Forgets every binding made since `mark`.
    pub(crate) fn leave(&mut self, mark: usize) {
        for binding in self.bindings.drain(mark..).rev() {
            match binding.shadows {
                Some(outer) => self.innermost.insert(binding.name, outer),
                None => self.innermost.remove(&binding.name),
            };
        }
    }

    /// The bindings made since `mark` that are not shadowed, oldest first.
    pub(crate) fn since(&self, mark: usize) -> impl Iterator<Item = (&Name, T)> {
        let later = self.bindings.iter().enumerate().skip(mark);
        later
            .filter(|(index, binding)| self.innermost.get(&binding.name) == Some(index))
            .map(|(_, binding)| (&binding.name, binding.value))
    }
}
