//! The comments that become the `--help` of a script that calls `options`.

use firn_lang::Source;
use firn_lang::ast::{Expr, ExprKind, Field};

use crate::value::Value;

/// What is written beside each of `defaults`, and under `''` the comment that opens the file.
pub(super) fn for_help(source: &Source, defaults: &Expr) -> Value {
    let fields = match &defaults.kind {
        ExprKind::Record { fields, .. } => &fields[..],
        _ => &[],
    };
    let text = source.text();
    let beside = (fields.iter()).map(|field| (field.name.clone(), beside(text, field).into()));
    Value::table(beside.chain([("".into(), opening(text).into())]))
}

fn opening(text: &str) -> String {
    let lines = text.lines().skip(text.starts_with("#!").into());
    let comments = lines.skip_while(|line| line.is_empty()).map_while(comment);
    comments.collect::<Vec<_>>().join("\n")
}

/// The comment that follows the field on its line, or else those on the lines above it.
fn beside(text: &str, field: &Field) -> String {
    let after = text[field.value.span.range().end..].trim_start_matches([',', ' ', '\t']);
    if let Some(comment) = comment(after) {
        return comment.lines().next().unwrap_or_default().to_owned();
    }
    let before = text[..field.name_span.range().start].trim_end_matches([' ', '\t']);
    let lines = before.strip_suffix('\n').unwrap_or_default().rsplit('\n');
    let mut above: Vec<_> = lines.map_while(|line| comment(line.trim())).collect();
    above.reverse();
    above.join(" ")
}

fn comment(text: &str) -> Option<&str> {
    let words = text.strip_prefix('#')?;
    Some(words.strip_prefix(' ').unwrap_or(words))
}
