//! Where each name is bound, and to what type: the part of a check that an editor asks about.

use std::ops::Range;
use std::sync::Arc;

use crate::ast::Name;
use crate::types::{RowKind, Ty, Types};
use crate::{Source, Span};

/// The bindings of a source and of its modules.
#[derive(Default)]
pub struct Names {
    /// In the order in which they were made.
    pub(crate) bindings: Vec<Binding>,
    pub(crate) uses: Vec<Use>,
    pub(crate) types: Types,
}

pub struct Binding {
    pub name: Name,
    pub source: Arc<Source>,
    pub span: Span,
    pub(crate) ty: Ty,
    /// Where its name means it.
    pub(crate) scope: Range<u32>,
    /// The block that it is bound in. `None` at the top level.
    pub(crate) block: Option<Span>,
    pub(crate) value: Value,
}

/// What is known of a binding's value without running anything.
#[derive(Clone)]
pub(crate) enum Value {
    Unknown,
    /// A named block, whose neighbours may call it before it is written.
    Function(Span),
    Module(Arc<Source>),
    Member(Arc<Source>, Name),
}

pub(crate) struct Use {
    pub(crate) importer: Arc<Source>,
    pub(crate) path: Span,
    pub(crate) module: Arc<Source>,
}

fn holds(span: Span, offset: usize) -> bool {
    (span.start as usize..=span.end as usize).contains(&offset)
}

impl Names {
    /// Newest first.
    fn of<'n>(&'n self, source: &Source) -> impl Iterator<Item = &'n Binding> {
        let all = self.bindings.iter().rev();
        all.filter(|binding| binding.source.name() == source.name())
    }

    /// The bindings that can be named at `offset`. Of those with one name, the first is meant.
    pub fn visible<'n>(&'n self, source: &Source, offset: usize) -> Vec<&'n Binding> {
        let is_function = |it: &&Binding| matches!(it.value, Value::Function(_));
        let is_around =
            |it: &&Binding| matches!(it.value, Value::Function(at) if holds(at, offset));
        let callers: Vec<_> = self
            .of(source)
            .filter(is_around)
            .map(|it| it.block)
            .collect();
        let (offset, of_source) = (offset as u32, || self.of(source));
        let mut visible: Vec<_> = of_source()
            .filter(|it| it.scope.start <= offset && offset <= it.scope.end)
            .collect();
        visible.sort_by_key(|it| std::cmp::Reverse(it.scope.start));
        let mut ahead: Vec<_> = (of_source().filter(is_function))
            .filter(|it| offset < it.scope.start && callers.contains(&it.block))
            .collect();
        ahead.sort_by_key(|it| it.scope.start);
        visible.append(&mut ahead);
        visible
    }

    /// The binding that is made at `offset`.
    pub fn made_at(&self, source: &Source, offset: usize) -> Option<&Binding> {
        self.of(source).find(|binding| holds(binding.span, offset))
    }

    /// The module whose path is written at `offset`.
    pub fn module_at(&self, source: &Source, offset: usize) -> Option<&Arc<Source>> {
        let is_there = |it: &&Use| it.importer.name() == source.name() && holds(it.path, offset);
        self.uses.iter().find(is_there).map(|it| &it.module)
    }

    fn export(&self, module: &Source, name: &str) -> Option<&Binding> {
        (self.of(module)).find(|binding| binding.block.is_none() && *binding.name == *name)
    }

    /// The binding of a module that `binding` was taken from by a pattern, or else itself.
    pub fn origin<'n>(&'n self, mut binding: &'n Binding) -> &'n Binding {
        while let Value::Member(module, name) = &binding.value
            && let Some(export) = self.export(module, name)
        {
            binding = export;
        }
        binding
    }

    /// The binding of a module that `keys` lead to.
    pub fn member<'n>(&'n self, binding: &'n Binding, keys: &[&str]) -> Option<&'n Binding> {
        keys.iter()
            .try_fold(binding, |binding, key| match &self.origin(binding).value {
                Value::Module(module) => self.export(module, key),
                _ => None,
            })
    }

    fn type_at(&self, binding: &Binding, keys: &[&str]) -> Option<Ty> {
        let field = |ty, key: &&str| self.types.label(ty, RowKind::Record, key);
        keys.iter().try_fold(binding.ty, field)
    }

    /// The type of the field that `keys` lead to, or without keys of the binding, as text.
    pub fn type_of(&self, binding: &Binding, keys: &[&str]) -> Option<String> {
        self.type_at(binding, keys).map(|ty| self.types.show(ty))
    }

    /// The name and type of each field of the record that `keys` lead to.
    pub fn fields(&self, binding: &Binding, keys: &[&str]) -> Vec<(Name, String)> {
        let is_record = |ty: &Ty| self.types.row_kind(*ty) == Some(RowKind::Record);
        let record = self.type_at(binding, keys).filter(is_record);
        let fields = record
            .into_iter()
            .flat_map(|ty| self.types.flatten(ty).fields);
        fields
            .map(|(name, ty)| (name, self.types.show(ty)))
            .collect()
    }
}

impl Binding {
    /// The comment on the lines directly above its `let`, without the `#`.
    pub fn comment(&self) -> String {
        let before = self.source.slice(Span::new(0, self.span.start as usize));
        match before.rsplit('\n').next().map(str::trim) {
            Some("let") => self.source.comment_above(self.span).join("\n"),
            _ => String::new(),
        }
    }
}
