//! Making two types equal.

use super::{ALLOCATION, FlatRow, Node, RowKind, TooLarge, Ty, Types, Variable};
use crate::ast::Name;

/// Why two types cannot be made equal.
#[derive(Debug)]
pub(crate) enum Clash {
    /// The innermost parts that differ.
    Different {
        expected: Ty,
        found: Ty,
    },
    /// The `closed` row lacks a label that the other has.
    Lacks {
        closed: Ty,
        label: Name,
        closed_is_expected: bool,
    },
    Infinite,
    TooLarge(TooLarge),
}

impl Clash {
    pub(crate) fn is_too_large(&self) -> bool {
        matches!(self, Self::TooLarge(_))
    }
}

impl From<TooLarge> for Clash {
    fn from(what: TooLarge) -> Self {
        Self::TooLarge(what)
    }
}

impl Types {
    pub(crate) fn unify(&mut self, expected: Ty, found: Ty) -> Result<(), Clash> {
        self.unify_at(expected, found, 0)
    }

    /// Unifies all of `types` if that is possible, and otherwise changes nothing.
    pub(crate) fn try_unify_all(&mut self, types: &[Ty]) -> bool {
        self.trail = Some(Vec::new());
        let agree = types
            .windows(2)
            .all(|pair| self.unify(pair[0], pair[1]).is_ok());
        let trail = self.trail.take().filter(|_| !agree);
        for (ty, entry) in trail.into_iter().flatten().rev() {
            *self.entry_mut(ty) = entry;
        }
        agree
    }

    fn unify_at(&mut self, expected: Ty, found: Ty, depth: usize) -> Result<(), Clash> {
        self.spend(1, depth)?;
        let (expected, found) = (self.compress(expected), self.compress(found));
        if expected == found {
            return Ok(());
        }
        let different = Clash::Different { expected, found };
        let (left, right) = (self.node(expected).clone(), self.node(found).clone());
        if left.class().meet(right.class()).is_none() {
            return Err(different);
        }
        match (left, right) {
            // The newer variable points to the older, which keeps chains of links short.
            (Node::Variable(variable), Node::Variable(_)) if expected.0 > found.0 => {
                return self.bind(expected, variable, found);
            }
            (_, Node::Variable(variable)) => return self.bind(found, variable, expected),
            (Node::Variable(variable), _) => return self.bind(expected, variable, found),
            (Node::String, Node::String) => return Ok(()),
            (Node::Int, Node::Int) | (Node::Float, Node::Float) => {}
            (Node::Collection { key: a, element: b }, Node::Collection { key: c, element: d }) => {
                self.unify_at(a, c, depth + 1).map_err(|_| different)?;
                self.unify_at(b, d, depth + 1)?;
            }
            (Node::Function(a, b), Node::Function(c, d)) => {
                self.unify_at(c, a, depth + 1)?;
                self.unify_at(b, d, depth + 1)?;
            }
            (Node::Block(a), Node::Block(b)) | (Node::Handle(a), Node::Handle(b)) => {
                self.unify_at(a, b, depth + 1)?
            }
            (Node::Row(a), Node::Row(b)) if a.kind == b.kind => {
                self.unify_rows(a.kind, expected, found, depth + 1)?
            }
            _ => return Err(different),
        }
        self.merge(expected, found);
        Ok(())
    }

    /// Makes equal types one node, so that they are never compared again.
    fn merge(&mut self, a: Ty, b: Ty) {
        let (a, b) = (self.resolve(a), self.resolve(b));
        if a != b {
            let (older, newer) = if a.0 < b.0 { (a, b) } else { (b, a) };
            let level = self.entry(a).level.min(self.entry(b).level);
            self.entry_mut(older).level = level;
            self.entry_mut(newer).node = Node::Link(older);
        }
    }

    fn unify_rows(
        &mut self,
        kind: RowKind,
        expected: Ty,
        found: Ty,
        depth: usize,
    ) -> Result<(), Clash> {
        let (left, right) = (self.flatten(expected), self.flatten(found));
        self.spend(ALLOCATION * (left.fields.len() + right.fields.len()), depth)?;
        let (only_left, only_right) = (left.without(&right), right.without(&left));
        let lacks = |closed, extra: &[(Name, Ty)], closed_is_expected| match extra.first() {
            Some((label, _)) => Err(Clash::Lacks {
                closed,
                label: label.clone(),
                closed_is_expected,
            }),
            None => Ok(()),
        };
        if left.rest.is_none() {
            lacks(expected, &only_right, true)?;
        }
        if right.rest.is_none() {
            lacks(found, &only_left, false)?;
        }
        if left.rest != right.rest {
            let rest = left.rest.and(right.rest).map(|_| self.fresh());
            self.extend(kind, left.rest, only_right, rest, depth)?;
            self.extend(kind, right.rest, only_left, rest, depth)?;
        }
        for (label, a) in &left.fields {
            if let Some(b) = right.get(label) {
                self.unify_at(*a, b, depth)?;
            }
        }
        Ok(())
    }

    /// Fills the open end of a row with `fields`, followed by `rest`.
    fn extend(
        &mut self,
        kind: RowKind,
        end: Option<Ty>,
        fields: Vec<(Name, Ty)>,
        rest: Option<Ty>,
        depth: usize,
    ) -> Result<(), Clash> {
        let Some(end) = end else { return Ok(()) };
        let filling = match rest {
            Some(rest) if fields.is_empty() => rest,
            _ => self.row(kind, fields, rest),
        };
        self.unify_at(end, filling, depth)
    }

    fn bind(&mut self, ty: Ty, variable: Variable, to: Ty) -> Result<(), Clash> {
        self.adopt(ty, variable.data, to, 0)?;
        if let Node::Variable(other) = &mut self.entry_mut(to).node {
            other.class = other.class.meet(variable.class).unwrap_or(other.class);
            other.numeric |= variable.numeric;
        }
        self.entry_mut(ty).node = Node::Link(to);
        if variable.numeric {
            self.use_as_number(to);
        }
        Ok(())
    }

    /// Each numeral has an Int or a Float of its own, which merges with the common one when it
    /// meets something that only a number can do.
    pub(crate) fn use_as_number(&mut self, ty: Ty) {
        match self.node(ty) {
            Node::Int => self.merge(Ty::INT, ty),
            Node::Float => self.merge(Ty::FLOAT, ty),
            _ => {}
        }
    }

    pub(crate) fn is_used_as_number(&self, ty: Ty) -> bool {
        matches!(self.resolve(ty), Ty::INT | Ty::FLOAT)
    }

    /// Checks that `variable` does not occur in `ty`, and hands its level and its mark of data to
    /// the variables that do.
    fn adopt(&mut self, variable: Ty, data: bool, ty: Ty, depth: usize) -> Result<(), Clash> {
        let level = self.entry(variable).level;
        let ty = self.compress(ty);
        if ty == variable {
            return Err(Clash::Infinite);
        }
        if self.entry(ty).level < level {
            return Ok(());
        }
        self.spend(1, depth)?;
        self.flatten_in_place(ty)?;
        let node = self.node(ty).clone();
        for child in node.children() {
            self.adopt(variable, data, child, depth + 1)?;
        }
        let (below, ..) = self.measure(&node);
        let entry = self.entry_mut(ty);
        match &mut entry.node {
            Node::Variable(other) => (entry.level, other.data) = (level, other.data || data),
            _ => entry.level = below,
        }
        Ok(())
    }

    /// A row that grew one label at a time is a long chain, which must not count as depth.
    pub(super) fn flatten_in_place(&mut self, ty: Ty) -> Result<(), TooLarge> {
        if self.chain(ty).nth(1).is_some() {
            let flat = self.flatten(ty);
            self.spend(flat.fields.len(), 0)?;
            if let Node::Row(row) = &mut self.entry_mut(ty).node {
                (row.fields, row.rest) = (flat.fields.into(), flat.rest);
            }
        }
        Ok(())
    }

    /// The type at `label` of a row, which gains that label if it is open and lacks it.
    pub(crate) fn require_label(
        &mut self,
        ty: Ty,
        kind: RowKind,
        label: &Name,
    ) -> Result<Ty, Clash> {
        if let Some(known) = self.label(ty, kind, label) {
            return Ok(known);
        }
        let field = self.fresh();
        let wanted = self.open_row(kind, vec![(label.clone(), field)]);
        let last = self
            .chain(ty)
            .enumerate()
            .last()
            .filter(|(_, row)| row.kind == kind);
        match last.and_then(|(links, row)| Some((links, row.rest?))) {
            Some((links, end)) => {
                self.unify(wanted, end)?;
                if links > 64 {
                    self.flatten_in_place(self.resolve(ty))?;
                }
            }
            None => self.unify(wanted, ty)?,
        }
        Ok(field)
    }
}

impl FlatRow {
    pub(crate) fn get(&self, label: &str) -> Option<Ty> {
        let index = self
            .fields
            .binary_search_by(|(name, _)| (**name).cmp(label))
            .ok()?;
        Some(self.fields[index].1)
    }

    fn without(&self, other: &Self) -> Vec<(Name, Ty)> {
        self.fields
            .iter()
            .filter(|(label, _)| other.get(label).is_none())
            .cloned()
            .collect()
    }
}
