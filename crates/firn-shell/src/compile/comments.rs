//! The comments that become the `--help` of a script that calls `options`.

use firn_lang::Source;
use firn_lang::ast::{Expr, ExprKind, Field};

use crate::value::Value;

/// What is written beside each of `defaults`, and under `''` the comment that opens the file.
pub(super) fn for_help(source: &Source, opening: Value, defaults: &Expr) -> Value {
    let fields = match &defaults.kind {
        ExprKind::Record { fields, .. } => &fields[..],
        _ => &[],
    };
    let beside = (fields.iter()).map(|field| (field.name.clone(), beside(source, field).into()));
    Value::table(beside.chain([("".into(), opening)]))
}

/// The comment that follows the field on its line, or else those on the lines above it.
fn beside(source: &Source, field: &Field) -> String {
    let text = source.text();
    let after = text[field.value.span.range().end..].trim_start_matches([',', ' ', '\t']);
    if let Some(comment) = after.strip_prefix('#') {
        return comment.lines().next().unwrap_or_default().trim().to_owned();
    }
    let before = text[..field.name_span.range().start].trim_end_matches([' ', '\t']);
    match before.ends_with('\n') {
        true => source.comment_above(field.name_span).join(" "),
        false => String::new(),
    }
}
