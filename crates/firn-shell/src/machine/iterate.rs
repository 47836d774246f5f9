//! `map`, `filter`, `fold` and their kin: one call at a time, with the state on the heap.

use super::{Machine, Pending, Step, Want};
use crate::error::Result;
use crate::meter::Meter;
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
    /// The function makes the result from all of them, and from the items.
    Combined(
        Vec<Value>,
        fn(&[Value], &[Value], &mut Meter) -> Result<Value>,
    ),
    /// The first to be this Bool is the result.
    Until(bool),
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
            Gather::Results(results) | Gather::Combined(results, _) => results.push(value),
            Gather::Passing(kept) if value.as_bool()? => {
                kept.push(iteration.items[iteration.next].clone())
            }
            Gather::Until(decisive) if value.as_bool()? == *decisive => {
                return Ok(Step::Done(value));
            }
            Gather::Passing(_) | Gather::Until(_) => {}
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
                Gather::Combined(all, combine) => combine(&all, &iteration.items, &mut self.meter)?,
                Gather::Until(decisive) => Value::Bool(!decisive),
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
