//! Frees a value of any depth in bounded stack.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::ops::{Deref, DerefMut};

const DEEPEST_DIRECT_DROP: usize = 64;

thread_local! {
    static DEPTH: Cell<usize> = const { Cell::new(0) };
    static POSTPONED: RefCell<Vec<Box<dyn Any>>> = const { RefCell::new(Vec::new()) };
}

/// Holds values inside another value. Past a certain depth, dropping it is left to the outermost drop.
#[derive(Clone, Default)]
pub(crate) struct Nested<T: Default + 'static>(pub(crate) T);

impl<T: Default> Drop for Nested<T> {
    fn drop(&mut self) {
        let contents = std::mem::take(&mut self.0);
        let depth = DEPTH.get();
        if depth >= DEEPEST_DIRECT_DROP {
            return POSTPONED.with_borrow_mut(|postponed| postponed.push(Box::new(contents)));
        }
        DEPTH.set(depth + 1);
        drop(contents);
        while depth == 0
            && let Some(postponed) = POSTPONED.with_borrow_mut(Vec::pop)
        {
            drop(postponed);
        }
        DEPTH.set(depth);
    }
}

impl<T: Default> Deref for Nested<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: Default> DerefMut for Nested<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}
