//! Let-polymorphism: generalising a binding's type, and copying it for each use.

use foldhash::HashMap;

use super::{ALLOCATION, GENERIC, MAX_DEPTH, Node, Row, TooLarge, Ty, Types};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Generalise {
    /// For a block, which decodes its data afresh on each call.
    All,
    /// For a value, whose data has arrived once and must suit every use.
    ExceptData,
}

impl Types {
    /// Starts the right side of a `let`.
    pub(crate) fn enter(&mut self) {
        self.level += 1;
    }

    pub(crate) fn leave(&mut self) {
        self.level -= 1;
    }

    /// Makes generic the variables of `ty` that belong to the `let` just left.
    pub(crate) fn generalise(&mut self, ty: Ty, which: Generalise) -> Result<(), TooLarge> {
        self.generalise_at(ty, which, 0)?;
        let entry = self.entry(self.resolve(ty));
        if entry.size as usize > self.max_size || entry.height as usize > MAX_DEPTH {
            Err(TooLarge::OneType)
        } else {
            Ok(())
        }
    }

    /// Makes every variable of `ty` generic, when nothing more will be learnt about it.
    pub(crate) fn close(&mut self, ty: Ty) -> Result<(), TooLarge> {
        let level = std::mem::take(&mut self.level);
        let closed = self.generalise_at(ty, Generalise::All, 0);
        self.level = level;
        closed
    }

    fn generalise_at(&mut self, ty: Ty, which: Generalise, depth: usize) -> Result<(), TooLarge> {
        let ty = self.compress(ty);
        let level = self.entry(ty).level;
        // A scheme may keep data variables, which only `close` comes back for.
        if level <= self.level || (level == GENERIC && self.level > 0) {
            return Ok(());
        }
        self.spend(1, depth)?;
        self.flatten_in_place(ty)?;
        let node = self.node(ty).clone();
        for child in node.children() {
            self.generalise_at(child, which, depth + 1)?;
        }
        let (level, size, height) = match node {
            Node::Variable(variable) if variable.data && which == Generalise::ExceptData => {
                (self.level, 1, 1)
            }
            Node::Variable(_) => (GENERIC, 1, 1),
            _ => self.measure(&node),
        };
        let entry = self.entry_mut(ty);
        (entry.level, entry.size, entry.height) = (level, size, height);
        Ok(())
    }

    /// The scheme that suits every use.
    pub(crate) fn anything(&mut self) -> Ty {
        let ty = self.fresh();
        self.entry_mut(ty).level = GENERIC;
        ty
    }

    /// `ty` with fresh variables for its generic ones.
    pub(crate) fn instantiate(&mut self, ty: Ty) -> Result<Ty, TooLarge> {
        self.copy(ty, &mut HashMap::default(), 0)
    }

    fn copy(&mut self, ty: Ty, copies: &mut HashMap<Ty, Ty>, depth: usize) -> Result<Ty, TooLarge> {
        let ty = self.compress(ty);
        if self.entry(ty).level != GENERIC {
            return Ok(ty);
        }
        if let Some(&copy) = copies.get(&ty) {
            return Ok(copy);
        }
        let node = self.node(ty).clone();
        self.spend(ALLOCATION * (1 + node.children().count()), depth)?;
        let mut copy = |child| self.copy(child, copies, depth + 1);
        let node = match node {
            Node::Collection { key, element } => Node::Collection {
                key: copy(key)?,
                element: copy(element)?,
            },
            Node::Block(result) => Node::Block(copy(result)?),
            Node::Handle(result) => Node::Handle(copy(result)?),
            Node::Function(param, result) => Node::Function(copy(param)?, copy(result)?),
            Node::Row(Row { kind, fields, rest }) => {
                let mut copied = Vec::with_capacity(fields.len());
                for (label, field) in fields.iter() {
                    copied.push((label.clone(), copy(*field)?));
                }
                Node::Row(Row {
                    kind,
                    fields: copied.into(),
                    rest: rest.map(copy).transpose()?,
                })
            }
            leaf => leaf,
        };
        let copy = self.add(node);
        copies.insert(ty, copy);
        self.copy_demand(ty, copy);
        Ok(copy)
    }
}
