//! Types, as a graph in one arena.
//!
//! Every node has a level: for a variable, the depth of the `let` that may generalise it; for
//! anything else, at least the highest level beneath it. A walk skips the nodes whose level shows
//! that it has no business there, so checking does not slow down as bindings pile up.

mod class;
mod demand;
mod display;
mod scheme;
mod shape;
mod signature;
mod unify;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub(crate) use class::Class;
pub(crate) use demand::Demand;
pub(crate) use scheme::Generalise;
pub(crate) use unify::Clash;

use crate::MAX_NESTING;
use crate::ast::Name;

/// The deepest type: room for a literal that nests to the limit, inside a function that does.
pub(crate) const MAX_DEPTH: usize = 2 * MAX_NESTING;
/// The level of a variable that has been generalised.
const GENERIC: u32 = u32::MAX;
/// What making a node or a field costs, in steps: memory is scarcer than time.
const ALLOCATION: usize = 8;
/// The limits of a check before it has seen any code.
const FIRST_STEPS: usize = 10_000_000;
const FIRST_SIZE: usize = 100_000;
/// The steps of one whole check, however long its source is.
const ALL_STEPS: usize = 50_000_000;
/// Comparing this much of a label is a step.
const LABEL_BYTES_PER_STEP: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Ty(u32);

impl Ty {
    pub(crate) const UNIT: Self = Self(0);
    pub(crate) const BOOL: Self = Self(1);
    pub(crate) const INT: Self = Self(2);
    pub(crate) const FLOAT: Self = Self(3);
    pub(crate) const STRING: Self = Self(4);
    /// The String of a writer. It unifies with String, and only tells arms that disagree apart.
    pub(crate) const OUTPUT: Self = Self(5);
    pub(crate) const BYTES: Self = Self(6);
}

#[derive(Clone, Debug)]
pub(crate) enum Node {
    Link(Ty),
    Variable(Variable),
    Unit,
    Bool,
    Int,
    Float,
    String,
    Bytes,
    /// A list if the key is Int, a map if it is String.
    Collection {
        key: Ty,
        element: Ty,
    },
    Block(Ty),
    Function(Ty, Ty),
    Handle(Ty),
    Row(Row),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Variable {
    pub(crate) class: Class,
    /// It stands for part of some decoded data.
    pub(crate) data: bool,
    /// A numeral that it comes to stand for is used as a number.
    numeric: bool,
}

impl Variable {
    fn of(class: Class) -> Self {
        Self {
            class,
            data: false,
            numeric: class.meet(Class::SCALAR) != Some(Class::SCALAR),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RowKind {
    Record,
    Variant,
}

/// A record or variant. No operation adds or removes a label, so rows that share a `rest` have
/// the same labels before it, and no label occurs twice.
#[derive(Clone, Debug)]
pub(crate) struct Row {
    pub(crate) kind: RowKind,
    /// Sorted by label.
    pub(crate) fields: Arc<[(Name, Ty)]>,
    /// A variable, or the row that it has become. `None` closes the row.
    pub(crate) rest: Option<Ty>,
}

/// A row with its whole chain of rests gathered.
pub(crate) struct FlatRow {
    pub(crate) fields: Vec<(Name, Ty)>,
    pub(crate) rest: Option<Ty>,
}

#[derive(Clone)]
struct Entry {
    node: Node,
    level: u32,
    /// How many nodes it would have as a tree, when that was last counted.
    size: u32,
    /// How deep that tree would be.
    height: u32,
}

/// What has outgrown its limit.
#[derive(Clone, Copy, Debug)]
pub(crate) enum TooLarge {
    OneType,
    WholeCheck,
}

pub(crate) struct Types {
    entries: Vec<Entry>,
    level: u32,
    /// What a trial has overwritten.
    trail: Option<Vec<(Ty, Entry)>>,
    steps_left: usize,
    max_size: usize,
    /// Since the check began. Only looking at a type takes steps too.
    steps_taken: AtomicUsize,
    demands: demand::Demands,
}

impl Default for Types {
    fn default() -> Self {
        let atoms = [
            Node::Unit,
            Node::Bool,
            Node::Int,
            Node::Float,
            Node::String,
            Node::String,
            Node::Bytes,
        ];
        let entries = atoms
            .map(|node| Entry {
                node,
                level: 0,
                size: 1,
                height: 1,
            })
            .into();
        Self {
            entries,
            level: 1,
            trail: None,
            steps_left: 0,
            max_size: 0,
            steps_taken: AtomicUsize::new(0),
            demands: demand::Demands::default(),
        }
    }
}

impl Node {
    pub(crate) fn class(&self) -> Class {
        match self {
            Self::Variable(variable) => variable.class,
            Self::Bool => Class::BOOL,
            Self::Int => Class::INT,
            Self::Float => Class::FLOAT,
            Self::String => Class::STRING,
            Self::Bytes => Class::BYTES,
            Self::Collection { .. } => Class::COLLECTION,
            _ => Class::OTHER,
        }
    }

    fn children(&self) -> impl Iterator<Item = Ty> {
        let (fields, others): (&[_], _) = match *self {
            Self::Collection { key: a, element: b } | Self::Function(a, b) => {
                (&[], [Some(a), Some(b)])
            }
            Self::Block(a) | Self::Handle(a) => (&[], [Some(a), None]),
            Self::Row(ref row) => (&row.fields, [row.rest, None]),
            _ => (&[], [None, None]),
        };
        fields
            .iter()
            .map(|(_, ty)| *ty)
            .chain(others.into_iter().flatten())
    }
}

impl Row {
    fn get(&self, label: &str) -> Option<Ty> {
        let index = self
            .fields
            .binary_search_by(|(name, _)| (**name).cmp(label))
            .ok()?;
        Some(self.fields[index].1)
    }
}

impl Types {
    /// Starts a check with fresh limits, at the top level.
    pub(crate) fn begin(&mut self) {
        (self.level, self.steps_left, self.max_size) = (1, FIRST_STEPS, FIRST_SIZE);
        self.steps_taken.store(0, Relaxed);
    }

    /// Raises the limits by what one more piece of syntax can fairly need. Few unused steps are
    /// kept, so a type that runs away late in a long source is refused nearly as soon.
    pub(crate) fn allow_for_piece(&mut self) -> Result<(), TooLarge> {
        self.max_size += 3;
        self.steps_left = (self.steps_left + 1000).min(FIRST_STEPS + 4 * self.max_size);
        self.check_steps()
    }

    /// Counts work that cannot stop midway. The next piece of syntax then finds the limit passed.
    pub(crate) fn count_steps(&self, steps: usize) {
        // Only one thread checks, so this need not be one operation.
        let taken = self.steps_taken.load(Relaxed);
        self.steps_taken.store(taken.saturating_add(steps), Relaxed);
    }

    fn check_steps(&self) -> Result<(), TooLarge> {
        match self.steps_taken.load(Relaxed) > ALL_STEPS {
            true => Err(TooLarge::WholeCheck),
            false => Ok(()),
        }
    }

    fn spend(&mut self, steps: usize, depth: usize) -> Result<(), TooLarge> {
        self.steps_left = self.steps_left.saturating_sub(steps);
        if self.steps_left == 0 || depth > MAX_DEPTH {
            return Err(TooLarge::OneType);
        }
        self.count_steps(steps);
        self.check_steps()
    }

    fn entry(&self, ty: Ty) -> &Entry {
        &self.entries[ty.0 as usize]
    }

    fn entry_mut(&mut self, ty: Ty) -> &mut Entry {
        let entry = &mut self.entries[ty.0 as usize];
        if let Some(trail) = &mut self.trail {
            trail.push((ty, entry.clone()));
        }
        entry
    }

    /// What `ty` has been unified with.
    pub(crate) fn resolve(&self, mut ty: Ty) -> Ty {
        while let Node::Link(next) = self.entry(ty).node {
            self.count_steps(1);
            ty = next;
        }
        ty
    }

    /// As [`resolve`](Self::resolve), and shortens the way for the next time.
    fn compress(&mut self, mut ty: Ty) -> Ty {
        let root = self.resolve(ty);
        while let Node::Link(next) = self.entry(ty).node
            && next != root
        {
            self.entry_mut(ty).node = Node::Link(root);
            ty = next;
        }
        root
    }

    /// Never a link.
    pub(crate) fn node(&self, ty: Ty) -> &Node {
        &self.entry(self.resolve(ty)).node
    }

    /// The level, size and height that `node` has from its children.
    fn measure(&self, node: &Node) -> (u32, u32, u32) {
        node.children()
            .fold((0, 1, 1), |(level, size, height), child| {
                let child = self.entry(self.resolve(child));
                (
                    child.level.max(level),
                    child.size.saturating_add(size),
                    height.max(child.height + 1),
                )
            })
    }

    pub(crate) fn add(&mut self, node: Node) -> Ty {
        self.count_steps(ALLOCATION);
        let (level, size, height) = match node {
            Node::Variable(_) => (self.level, 1, 1),
            _ => self.measure(&node),
        };
        self.entries.push(Entry {
            node,
            level,
            size,
            height,
        });
        Ty(self.entries.len() as u32 - 1)
    }

    pub(crate) fn fresh(&mut self) -> Ty {
        self.of_class(Class::ANY)
    }

    pub(crate) fn of_class(&mut self, class: Class) -> Ty {
        self.add(Node::Variable(Variable::of(class)))
    }

    pub(crate) fn list(&mut self, element: Ty) -> Ty {
        self.add(Node::Collection {
            key: Ty::INT,
            element,
        })
    }

    pub(crate) fn map(&mut self, element: Ty) -> Ty {
        self.add(Node::Collection {
            key: Ty::STRING,
            element,
        })
    }

    pub(crate) fn row(
        &mut self,
        kind: RowKind,
        mut fields: Vec<(Name, Ty)>,
        rest: Option<Ty>,
    ) -> Ty {
        fields.sort_by(|a, b| a.0.cmp(&b.0));
        self.add(Node::Row(Row {
            kind,
            fields: fields.into(),
            rest,
        }))
    }

    pub(crate) fn open_row(&mut self, kind: RowKind, fields: Vec<(Name, Ty)>) -> Ty {
        let rest = self.fresh();
        self.row(kind, fields, Some(rest))
    }

    /// The rows that `ty` is made of, if it is a record or a variant.
    fn chain(&self, ty: Ty) -> impl Iterator<Item = &Row> {
        let row = |ty| match self.node(ty) {
            Node::Row(row) => Some(row),
            _ => None,
        };
        std::iter::successors(row(ty), move |previous| row(previous.rest?))
    }

    pub(crate) fn row_kind(&self, ty: Ty) -> Option<RowKind> {
        self.chain(ty).next().map(|row| row.kind)
    }

    /// The type at `label`, if `ty` is known to be such a row and to have it.
    pub(crate) fn label(&self, ty: Ty, kind: RowKind, label: &str) -> Option<Ty> {
        self.chain(ty)
            .take_while(|row| row.kind == kind)
            .find_map(|row| row.get(label))
    }

    /// Whether `ty` is known to be a variant that has this tag or is open to it.
    pub(crate) fn admits_tag(&self, ty: Ty, tag: &str) -> bool {
        let is_open = || {
            self.chain(ty)
                .last()
                .is_some_and(|row| row.kind == RowKind::Variant && row.rest.is_some())
        };
        self.label(ty, RowKind::Variant, tag).is_some() || is_open()
    }

    pub(crate) fn flatten(&self, ty: Ty) -> FlatRow {
        let mut flat = FlatRow {
            fields: Vec::new(),
            rest: None,
        };
        for row in self.chain(ty) {
            flat.fields.extend(row.fields.iter().cloned());
            flat.rest = row.rest.map(|rest| self.resolve(rest));
        }
        let steps = |(label, _): &(Name, Ty)| 2 + label.len() / LABEL_BYTES_PER_STEP;
        self.count_steps(flat.fields.iter().map(steps).sum());
        flat.fields.sort_by(|a, b| a.0.cmp(&b.0));
        flat
    }

    /// The element type, if `ty` is known to be a list (`key` is Int) or a map (String).
    pub(crate) fn element(&self, ty: Ty, key: Ty) -> Option<Ty> {
        match *self.node(ty) {
            Node::Collection {
                key: actual,
                element,
            } if self.node(actual).class() == self.node(key).class() => Some(element),
            _ => None,
        }
    }

    /// Whether `ty` is decoded data, or a list of it, of which nothing more is required yet.
    pub(crate) fn is_data(&self, ty: Ty) -> bool {
        let ty = self.element(ty, Ty::INT).unwrap_or(ty);
        matches!(self.node(ty), Node::Variable(Variable { data: true, .. }))
    }
}
