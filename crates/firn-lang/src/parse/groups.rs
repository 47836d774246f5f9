//! Sorts a run of named blocks so that each may call any other, and only those that call each
//! other are typed together.

use std::ops::Range;

use foldhash::HashMap;

use crate::Span;
use crate::ast::{Function, Name, Statement};

/// A use of a name, as a head or a variable.
pub(super) struct Mention {
    pub(super) name: Name,
    /// Whether it meant a binding or builtin where it stood. If so, it never refers ahead.
    pub(super) known: bool,
}

pub(super) struct Definition {
    pub(super) function: Function,
    pub(super) mentions: Range<usize>,
}

/// Appends the statements for `run`. Gives the names that are ambiguous.
pub(super) fn group(
    run: Vec<Definition>,
    mentions: &[Mention],
    statements: &mut Vec<Statement>,
) -> Vec<Span> {
    let mut ambiguous = Vec::new();
    let mut first_named = HashMap::default();
    for (index, definition) in run.iter().enumerate() {
        first_named
            .entry(definition.function.name.clone())
            .or_insert(index);
    }
    let mut cluster = Vec::new();
    let mut reach = 0;
    for (index, definition) in run.into_iter().enumerate() {
        let unknown = mentions[definition.mentions.clone()]
            .iter()
            .filter(|mention| !mention.known);
        let callees = unknown.filter_map(|mention| first_named.get(&mention.name).copied());
        reach = callees.fold(reach, usize::max);
        cluster.push(definition);
        if index >= reach {
            ambiguous.extend(sort(std::mem::take(&mut cluster), mentions, statements));
        }
    }
    ambiguous
}

fn sort(
    cluster: Vec<Definition>,
    mentions: &[Mention],
    statements: &mut Vec<Statement>,
) -> Vec<Span> {
    let mut ambiguous = Vec::new();
    let mut named = HashMap::default();
    for (index, Definition { function, .. }) in cluster.iter().enumerate() {
        if named.insert(&function.name, index).is_some() {
            ambiguous.push(function.name_span);
        }
    }
    let callees = |definition: &Definition| {
        let own = mentions[definition.mentions.clone()].iter();
        own.filter_map(|mention| named.get(&mention.name).copied())
            .collect()
    };
    let calls: Vec<Vec<usize>> = cluster.iter().map(callees).collect();
    let mut functions: Vec<_> = cluster
        .into_iter()
        .map(|definition| Some(definition.function))
        .collect();
    for mut component in components(&calls) {
        component.sort_unstable();
        let members = component
            .into_iter()
            .filter_map(|index| functions[index].take());
        statements.push(Statement::Functions(members.collect()));
    }
    ambiguous
}

/// The strongly connected components, callees first, by Kosaraju's two searches.
fn components(calls: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let mut callers = vec![Vec::new(); calls.len()];
    for (caller, callees) in calls.iter().enumerate() {
        for &callee in callees {
            callers[callee].push(caller);
        }
    }
    let mut seen = vec![false; calls.len()];
    let finished: Vec<_> = (0..calls.len())
        .rev()
        .flat_map(|root| post_order(&callers, root, &mut seen))
        .collect();
    seen.fill(false);
    let searches = finished
        .into_iter()
        .rev()
        .map(|root| post_order(calls, root, &mut seen));
    searches.filter(|component| !component.is_empty()).collect()
}

fn post_order(edges: &[Vec<usize>], root: usize, seen: &mut [bool]) -> Vec<usize> {
    let mut finished = Vec::new();
    let mut path = Vec::new();
    if !std::mem::replace(&mut seen[root], true) {
        path.push((root, edges[root].iter()));
    }
    while let Some((node, onward)) = path.last_mut() {
        if let Some(&next) = onward.find(|&&next| !seen[next]) {
            seen[next] = true;
            path.push((next, edges[next].iter()));
        } else {
            finished.push(*node);
            path.pop();
        }
    }
    finished
}
