//! An immutable list whose tail is shared, so that `[first, ...rest]` copies nothing.

use std::ops::Deref;
use std::sync::Arc;

use super::Value;
use super::release::Nested;

#[derive(Clone, Default)]
pub(crate) struct List {
    items: Arc<Nested<Vec<Value>>>,
    start: usize,
}

impl List {
    pub(crate) fn skip(&self, count: usize) -> Self {
        let start = self.start + count.min(self.len());
        Self {
            items: self.items.clone(),
            start,
        }
    }

    /// The items, to add to. They are copied only if something else holds them.
    pub(crate) fn items_mut(&mut self) -> &mut Vec<Value> {
        if self.start > 0 {
            *self = self.iter().cloned().collect();
        }
        &mut Arc::make_mut(&mut self.items).0
    }

    pub(crate) fn is_shared(&self) -> bool {
        self.start > 0 || Arc::strong_count(&self.items) > 1
    }
}

impl Deref for List {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        &self.items[self.start..]
    }
}

impl From<Vec<Value>> for List {
    fn from(items: Vec<Value>) -> Self {
        Self {
            items: Arc::new(Nested(items)),
            start: 0,
        }
    }
}

impl FromIterator<Value> for List {
    fn from_iter<I: IntoIterator<Item = Value>>(items: I) -> Self {
        Vec::from_iter(items).into()
    }
}
