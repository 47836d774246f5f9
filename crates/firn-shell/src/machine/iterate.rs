//! `map`, `filter`, `fold`, `each` and `sort-by`: one call at a time, with the state on the heap.

use super::{Machine, Pending, Step, Want};
use crate::builtins::sorted_by;
use crate::error::Result;
use crate::value::{List, Value};

pub(crate) struct Iteration {
    function: Value,
    items: List,
    next: usize,
    gather: Gather,
    want: Want,
}

/// What becomes of each call's value.
pub(crate) enum Gather {
    Nothing,
    Results(Vec<Value>),
    Passing(Vec<Value>),
    /// The items are sorted by these.
    Keys(Vec<Value>),
    /// It is the first argument of the next call.
    Accumulator(Value),
}

impl Machine<'_> {
    pub(crate) fn iterate(
        &mut self,
        function: &Value,
        items: &Value,
        gather: Gather,
        want: Want,
    ) -> Result<Step> {
        let (function, items) = (function.clone(), items.as_list()?.clone());
        self.advance(Box::new(Iteration {
            function,
            items,
            next: 0,
            gather,
            want,
        }))
    }

    pub(super) fn continue_iteration(
        &mut self,
        mut iteration: Box<Iteration>,
        value: Value,
    ) -> Result<Step> {
        match &mut iteration.gather {
            Gather::Nothing => {}
            Gather::Results(results) | Gather::Keys(results) => results.push(value),
            Gather::Passing(kept) if value.as_bool()? => {
                kept.push(iteration.items[iteration.next].clone())
            }
            Gather::Passing(_) => {}
            Gather::Accumulator(total) => *total = value,
        }
        iteration.next += 1;
        self.advance(iteration)
    }

    fn advance(&mut self, mut iteration: Box<Iteration>) -> Result<Step> {
        let Some(item) = iteration.items.get(iteration.next).cloned() else {
            return Ok(Step::Done(match iteration.gather {
                Gather::Nothing => Value::Unit,
                Gather::Results(items) | Gather::Passing(items) => Value::List(items.into()),
                Gather::Accumulator(total) => total,
                Gather::Keys(keys) => sorted_by(&keys, &iteration.items, &mut self.meter)?,
            }));
        };
        let total = match &mut iteration.gather {
            Gather::Accumulator(total) => Some(std::mem::take(total)),
            _ => None,
        };
        let (function, want) = (iteration.function.clone(), iteration.want);
        self.then(Pending::Iterate(iteration));
        Ok(self.calling(function, total.into_iter().chain([item]), want))
    }
}
