//! Blocks and functions as values.

use std::sync::Arc;

use firn_lang::{Arity, Builtin, Shape};

use crate::compile::code::{Code, Group};
use crate::value::{Nested, Value};

pub(crate) enum Function {
    Closure(Closure),
    Native(Native),
    /// A function with its first arguments.
    Partial(Arc<Function>, Nested<Vec<Value>>),
}

pub(crate) struct Closure {
    group: Group,
    pub(crate) member: usize,
    pub(crate) captures: Nested<Vec<Value>>,
}

/// A builtin, as one place in a script uses it.
pub(crate) struct Native {
    pub(crate) builtin: Builtin,
    pub(crate) parameters: usize,
    /// Its one argument is the list of the arguments that were written.
    pub(crate) takes_list: bool,
    pub(crate) shape: Option<Shape>,
}

impl Closure {
    pub(crate) fn new(group: Group, member: usize, captures: Vec<Value>) -> Self {
        Self {
            group,
            member,
            captures: Nested(captures),
        }
    }

    pub(crate) fn code(&self) -> &Code {
        &self.group[self.member]
    }

    /// Made afresh at each use, so that a group never points at itself.
    pub(crate) fn sibling(&self, member: usize) -> Self {
        Self::new(self.group.clone(), member, self.captures.to_vec())
    }
}

impl Native {
    pub(crate) fn new(builtin: Builtin) -> Self {
        let parameters = match builtin.arity() {
            Arity::Fixed(count) => count,
            Arity::Optional | Arity::Variadic => 1,
        };
        Self {
            builtin,
            parameters,
            takes_list: false,
            shape: None,
        }
    }
}
