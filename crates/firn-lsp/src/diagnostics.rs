//! A document's errors and warnings, as the protocol has them.

use firn_lang::{Diagnostic, Purpose};
use lsp_types::DiagnosticSeverity;
use serde_json::{Value, json};

use crate::positions::Lines;
use crate::profile::Evaluator;
use crate::workspace::View;

/// The parameters of `publishDiagnostics`.
pub(crate) fn of(view: View<'_>, evaluator: &Evaluator, with_related: bool) -> Value {
    let (findings, lines) = (&view.analysis.findings, view.lines());
    let can_load = view.analysis.purpose == Purpose::Profile && findings.errors.is_empty();
    let of_loading = if can_load {
        evaluator.load(view)
    } else {
        Vec::new()
    };
    let reports = (findings.errors.iter().chain(&findings.warnings))
        .chain(of_loading.iter().flat_map(Diagnostic::all));
    let diagnostics: Vec<_> = reports
        .filter_map(|it| convert(view, &lines, it, with_related))
        .collect();
    let mut params = json!({"uri": view.document.uri, "diagnostics": diagnostics});
    if let Some(version) = view.document.version {
        params["version"] = version.into();
    }
    params
}

/// A module's error is shown at the `use` that brings it in. Its warnings wait until it is open.
fn convert(
    view: View<'_>,
    lines: &Lines<'_>,
    report: &Diagnostic,
    with_related: bool,
) -> Option<Value> {
    let mut related = Vec::new();
    let mut message = report.plain_text();
    let span = match report.location() {
        None => None,
        Some((source, span)) if source.name() == view.document.source().name() => Some(span),
        Some(_) if report.is_warning() => return None,
        Some((module, span)) => {
            let location = view.workspace.location(module, span.range());
            related.extend(location.map(|it| json!({"location": it, "message": "it is here"})));
            message = format!("{}:{}: {message}", module.name(), module.line(span));
            view.analysis.findings.use_of(module.name())
        }
    };
    let severity = match report.is_warning() {
        true => DiagnosticSeverity::WARNING,
        false => DiagnosticSeverity::ERROR,
    };
    let mut diagnostic = json!({
        "range": lines.range(span.unwrap_or_default().range()),
        "severity": severity,
        "source": "firn",
        "message": message,
    });
    if with_related {
        diagnostic["relatedInformation"] = related.into();
    }
    Some(diagnostic)
}
