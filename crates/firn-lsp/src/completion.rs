//! What may be written at a cursor. The client filters it by what has been typed.

use std::collections::HashSet;

use firn_lang::Builtin;
use firn_lang::spot::{Spot, Wanted, Word, WordKind};
use lsp_types::{CompletionItem, CompletionItemKind, Documentation, TextEdit};

use crate::workspace::View;

pub(crate) fn at(view: View<'_>, offset: usize) -> Vec<CompletionItem> {
    let spot = view.spot(offset);
    let range = view.lines().range(spot.range.start..offset);
    // A completion may replace text within one line only.
    if offset < spot.range.start || range.start.line != range.end.line {
        return Vec::new();
    }
    let (mut items, words) = match &spot.wanted {
        Wanted::Command => (bindings(view, &spot), spot.wanted.words()),
        Wanted::Variable => (
            bindings(view, &spot),
            Builtin::ALL.iter().map(|&it| it.into()).collect(),
        ),
        Wanted::Member(path) => (fields(view, path, offset), Vec::new()),
        wanted => (Vec::new(), wanted.words()),
    };
    // Those that begin with `_` belong to the line editor, and wait until that is typed.
    let words = words
        .iter()
        .filter(|it| !it.name.starts_with('_') || spot.typed.starts_with('_'));
    items.extend(words.map(of_word));
    let mut seen = HashSet::new();
    items.retain(|item| seen.insert(item.label.clone()));
    for (rank, item) in items.iter_mut().enumerate() {
        let text = item
            .insert_text
            .take()
            .unwrap_or_else(|| item.label.clone());
        item.text_edit = Some(TextEdit::new(range, text).into());
        item.sort_text = Some(format!("{rank:07}"));
    }
    items
}

fn item(label: &str, kind: CompletionItemKind, ty: Option<String>) -> CompletionItem {
    CompletionItem {
        label: label.to_owned(),
        kind: Some(kind),
        detail: ty,
        ..CompletionItem::default()
    }
}

/// The checker knows their types. The scanner also knows those in a statement that does not parse.
fn bindings(view: View<'_>, spot: &Spot<'_>) -> Vec<CompletionItem> {
    let names = &view.analysis.findings.names;
    let checked = names.visible(view.document.source(), spot.range.start);
    let checked = checked
        .into_iter()
        .map(|it| (&*it.name, names.type_of(it, &[])));
    let scanned = spot.bound.iter().rev().map(|name| (*name, None));
    let variable = |(name, ty)| item(name, CompletionItemKind::VARIABLE, ty);
    checked.chain(scanned).map(variable).collect()
}

fn fields<'a>(view: View<'a>, path: &[&'a str], offset: usize) -> Vec<CompletionItem> {
    let names = &view.analysis.findings.names;
    let subject = view.subject_of(path, offset);
    let fields = subject
        .iter()
        .flat_map(|it| names.fields(it.binding, &it.keys));
    let field =
        |(name, ty): (firn_lang::ast::Name, _)| item(&name, CompletionItemKind::FIELD, Some(ty));
    fields.map(field).collect()
}

fn of_word(word: &Word) -> CompletionItem {
    let (kind, ty) = match word.kind {
        WordKind::Keyword => (CompletionItemKind::KEYWORD, None),
        WordKind::Builtin(builtin) => (
            CompletionItemKind::FUNCTION,
            Some(builtin.signature().to_owned()),
        ),
        WordKind::Key => (CompletionItemKind::PROPERTY, None),
        // Not every client knows the kinds after `REFERENCE`, such as `ENUM_MEMBER`.
        WordKind::Tag | WordKind::UnmarkedTag => (CompletionItemKind::ENUM, None),
    };
    CompletionItem {
        documentation: Some(Documentation::String(word.help.to_owned())),
        insert_text: Some(word.replacement()),
        ..item(word.name, kind, ty)
    }
}
