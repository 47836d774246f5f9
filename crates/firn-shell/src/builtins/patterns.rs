//! Regular expressions.

use std::cell::RefCell;
use std::rc::Rc;

use firn_grant::internal::messages::word;
use firn_lang::Builtin as B;
use regex_lite::{Regex, RegexBuilder};

use super::scalars::pieces;
use crate::error::{Error, Result, misdirected};
use crate::meter::Meter;
use crate::value::Value;

/// The size of a compiled expression bounds the time that each character takes. The library
/// does not tell it, so an expression is tried in each of these.
const COMPILED_BYTES: [usize; 3] = [4 << 10, 32 << 10, 256 << 10];
const COMPILED_BYTES_PER_STEP: usize = 256;
/// Finding one match of many may look at the whole text again, but seldom does.
const DISCOUNT_PER_MATCH: usize = 16;
/// Compiling costs a step for this much of the result, and several for each byte of the text.
const BUILT_BYTES_PER_STEP: usize = 32;
const STEPS_PER_PARSED_BYTE: usize = 8;
const KEPT: usize = 16;

struct Expression {
    regex: Regex,
    steps_per_byte: usize,
}

thread_local! {
    /// A loop uses the same few expressions again and again.
    static RECENT: RefCell<Vec<Rc<Expression>>> = const { RefCell::new(Vec::new()) };
}

pub(super) fn call(builtin: B, args: &[Value], meter: &mut Meter) -> Result<Value> {
    let args = args.iter().map(Value::as_str).collect::<Result<Vec<_>>>()?;
    let [pattern, ref template @ .., text] = args[..] else {
        misdirected(builtin)
    };
    let expression = compiled(pattern, meter)?;
    let bytes: usize = args.iter().map(|arg| arg.len()).sum();
    let steps = bytes.saturating_mul(expression.steps_per_byte);
    meter.charge(steps)?;
    let (regex, steps_per_match) = (&expression.regex, steps / DISCOUNT_PER_MATCH);
    match (builtin, template) {
        (B::ReMatch, []) => Ok(regex.is_match(text).into()),
        (B::ReCaptures, []) => groups(regex, text, meter),
        (B::ReSplit, []) => pieces(regex.split(text), steps_per_match, meter),
        (B::ReReplace, [template]) => replace(regex, template, text, steps_per_match, meter),
        _ => misdirected(builtin),
    }
}

fn compiled(pattern: &str, meter: &mut Meter) -> Result<Rc<Expression>> {
    RECENT.with_borrow_mut(|recent| {
        if let Some(known) = recent.iter().find(|it| it.regex.as_str() == pattern) {
            return Ok(known.clone());
        }
        meter.charge(pattern.len() * STEPS_PER_PARSED_BYTE)?;
        let mut built = 0;
        let mut within = |bytes: usize| {
            built += bytes;
            let regex = RegexBuilder::new(pattern).size_limit(bytes).build();
            regex.map(|regex| Expression {
                regex,
                steps_per_byte: bytes / COMPILED_BYTES_PER_STEP,
            })
        };
        let [small, medium, large] = COMPILED_BYTES;
        let expression = within(small)
            .or_else(|_| within(medium))
            .or_else(|_| within(large));
        meter.charge(built / BUILT_BYTES_PER_STEP)?;
        let expression = expression.map_err(|error| {
            Error::new(format!(
                "{} is not a regular expression: {error}",
                word(pattern)
            ))
        })?;
        recent.truncate(KEPT - 1);
        recent.insert(0, Rc::new(expression));
        Ok(recent[0].clone())
    })
}

/// An expression without groups gives its whole match, so that an empty list always means none.
fn groups(regex: &Regex, text: &str, meter: &mut Meter) -> Result<Value> {
    let captures = regex.captures(text);
    let groups = captures
        .iter()
        .flat_map(|it| it.iter().skip((it.len() > 1).into()));
    let groups: Vec<_> = groups.map(|it| it.map_or("", |it| it.as_str())).collect();
    meter.charge_bytes(groups.iter().map(|it| it.len()).sum())?;
    pieces(groups.into_iter(), 1, meter)
}

fn replace(
    regex: &Regex,
    template: &str,
    text: &str,
    steps_per_match: usize,
    meter: &mut Meter,
) -> Result<Value> {
    require_groups(regex, template, meter)?;
    let references = template.matches('$').count();
    let (mut result, mut copied) = (String::new(), 0);
    for captures in regex.captures_iter(text) {
        let Some(whole) = captures.get(0) else {
            continue;
        };
        meter.charge(steps_per_match)?;
        meter.charge_growth(result.len(), template.len() + references * whole.len())?;
        result.push_str(&text[copied..whole.start()]);
        captures.expand(template, &mut result);
        copied = whole.end();
    }
    Ok((result + &text[copied..]).into())
}

/// The library takes `$1x` for a group named `1x`, and a missing group for an empty one.
fn require_groups(regex: &Regex, template: &str, meter: &mut Meter) -> Result<()> {
    let exists = |group: &str| match group.parse::<usize>() {
        Ok(number) => number < regex.captures_len(),
        Err(_) => regex.capture_names().any(|name| name == Some(group)),
    };
    let reference = compiled(r"\$(?:\$|\{([^}]*)\}|(\w+))", meter)?;
    let mut groups = (reference.regex.captures_iter(template))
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
