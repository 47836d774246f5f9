//! `par`: a function on several elements at once.

use std::num::NonZero;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{self, Scope};

use rustix::process::Signal;

use super::parallel::Fork;
use super::{Gather, Machine, Step, Want, World};
use crate::context::SpareThreads;
use crate::error::Result;
use crate::value::Value;
use crate::{locked, new_thread};

/// Elements often wait for a disk or a network, so `par` uses more threads than a small machine has.
const FEWEST_PARALLEL: usize = 8;

struct Elements<'a> {
    fork: Fork,
    function: &'a Value,
    items: &'a [Value],
    want: Want,
    spare: &'a SpareThreads,
    next: AtomicUsize,
    results: Mutex<Result<Vec<Value>>>,
}

impl Machine<'_> {
    /// The first failure stops the elements that are still running.
    pub(crate) fn par(&mut self, function: &Value, items: &Value, want: Want) -> Result<Step> {
        if matches!(self.world, World::Profile(_)) {
            return self.iterate(function, items, Gather::Results(Vec::new()), want);
        }
        let items = items.as_list()?;
        let mut fork = self.fork("use `par`")?;
        fork.cancel = fork.cancel.child();
        let spare = fork.context.spare_threads.clone().unwrap_or_else(|| {
            let processors = thread::available_parallelism().map_or(1, NonZero::get);
            SpareThreads::for_jobs(processors.max(FEWEST_PARALLEL))
        });
        let elements = Elements {
            fork,
            function,
            items,
            want,
            spare: &spare,
            next: AtomicUsize::new(0),
            results: Mutex::new(Ok(vec![Value::Unit; items.len()])),
        };
        thread::scope(|scope| elements.work(scope));
        self.meter.check()?;
        let results = std::mem::replace(&mut *locked(&elements.results), Ok(Vec::new()))?;
        Ok(Step::Done(Value::List(results.into())))
    }
}

impl Elements<'_> {
    /// Each element looks for a thread for the next, since another `par` may have given one back.
    fn work<'s>(&'s self, scope: &'s Scope<'s, '_>) {
        while let index = self.next.fetch_add(1, Ordering::Relaxed)
            && let Some(item) = self.items.get(index)
        {
            if index + 1 < self.items.len()
                && let Some(loan) = self.spare.take()
            {
                // With fewer threads than asked for, the work still gets done.
                let _ = new_thread().spawn_scoped(scope, move || {
                    self.work(scope);
                    drop(loan);
                });
            }
            let (function, item) = (self.function.clone(), Some(item.clone()));
            let result = self.fork.clone().call(function, item, self.want);
            match (&mut *locked(&self.results), result) {
                (Ok(results), Ok(value)) => {
                    results[index] = value;
                    continue;
                }
                (first @ Ok(_), Err(error)) => *first = Err(error),
                (Err(_), _) => {}
            }
            return self.fork.cancel.stop(Signal::TERM);
        }
    }
}
