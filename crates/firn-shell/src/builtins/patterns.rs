//! Regular expressions.

use std::cell::RefCell;
use std::rc::Rc;

use firn_grant::internal::word;
use firn_lang::Builtin as B;
use regex_lite::{Regex, RegexBuilder};

use super::misdirected;
use super::scalars::pieces;
use crate::error::{Error, Result};
use crate::meter::Meter;
use crate::value::Value;

/// The size of a compiled expression bounds the time that each character takes.
const COMPILED_BYTES: usize = 256 << 10;
const STEPS_PER_CHARACTER: usize = 16;
const KEPT: usize = 16;

thread_local! {
    /// A loop uses the same few expressions again and again.
    static RECENT: RefCell<Vec<Rc<Regex>>> = const { RefCell::new(Vec::new()) };
}

pub(super) fn call(builtin: B, args: &[Value], meter: &mut Meter) -> Result<Value> {
    let args = args.iter().map(Value::as_str).collect::<Result<Vec<_>>>()?;
    meter.charge(args.iter().map(|arg| arg.len() * STEPS_PER_CHARACTER).sum())?;
    match (builtin, &args[..]) {
        (B::ReMatch, [pattern, text]) => Ok(compiled(pattern)?.is_match(text).into()),
        (B::ReSplit, [pattern, text]) => pieces(compiled(pattern)?.split(text), meter),
        (B::ReReplace, [pattern, template, text]) => {
            replace(&*compiled(pattern)?, template, text, meter)
        }
        _ => misdirected(builtin),
    }
}

fn compiled(pattern: &str) -> Result<Rc<Regex>> {
    RECENT.with_borrow_mut(|recent| {
        if let Some(regex) = recent.iter().find(|regex| regex.as_str() == pattern) {
            return Ok(regex.clone());
        }
        let regex = RegexBuilder::new(pattern)
            .size_limit(COMPILED_BYTES)
            .build()
            .map_err(|error| {
                Error::new(format!(
                    "{} is not a regular expression: {error}",
                    word(pattern)
                ))
            })?;
        recent.truncate(KEPT - 1);
        recent.insert(0, Rc::new(regex));
        Ok(recent[0].clone())
    })
}

fn replace(regex: &Regex, template: &str, text: &str, meter: &mut Meter) -> Result<Value> {
    require_groups(regex, template)?;
    let references = template.matches('$').count();
    let (mut result, mut copied) = (String::new(), 0);
    for captures in regex.captures_iter(text) {
        let Some(whole) = captures.get(0) else {
            continue;
        };
        meter.charge_growth(result.len(), template.len() + references * whole.len())?;
        result.push_str(&text[copied..whole.start()]);
        captures.expand(template, &mut result);
        copied = whole.end();
    }
    Ok((result + &text[copied..]).into())
}

/// The library takes `$1x` for a group named `1x`, and a missing group for an empty one.
fn require_groups(regex: &Regex, template: &str) -> Result<()> {
    let exists = |group: &str| match group.parse::<usize>() {
        Ok(number) => number < regex.captures_len(),
        Err(_) => regex.capture_names().any(|name| name == Some(group)),
    };
    let reference = compiled(r"\$(?:\$|\{([^}]*)\}|(\w+))")?;
    let mut groups = (reference.captures_iter(template))
        .filter_map(|it| Some(it.get(1).or(it.get(2))?.as_str()));
    match groups.find(|group| !exists(group)) {
        Some(group) => Err(Error::new(format!(
            "the regular expression has no group {}",
            word(group)
        ))
        .with_help("write ${1}x where text follows a group, and $$ for a dollar sign")),
        None => Ok(()),
    }
}
