//! What the word under a cursor is: its type, its documentation, and what a place freezes to.

use firn_grant::internal::authoring::{Anchor, List, Selector};
use firn_grant::internal::messages::escaped;
use firn_grant::{Data, FreezeCtx, Policy};
use firn_lang::Builtin;
use firn_lang::spot::{Spot, Wanted, Word, WordKind, literal_text};
use lsp_types::{Hover, HoverContents};

use crate::markup::Markup;
use crate::markup::Paragraph::{self, Prose, Verbatim};
use crate::subject::Subject;
use crate::workspace::View;

pub(crate) fn at(view: View<'_>, offset: usize, markup: Markup) -> Option<Hover> {
    let spot = Some(view.spot(offset)).filter(|spot| !spot.range.is_empty())?;
    let paragraphs = of_module(view, offset)
        .or_else(|| of_binding(view, &view.subject(&spot)?))
        .or_else(|| of_word(view, &spot))
        .or_else(|| of_payload(view, &spot))?;
    Some(Hover {
        contents: HoverContents::Markup(markup.render(paragraphs)),
        range: Some(view.lines().range(spot.range)),
    })
}

fn of_module(view: View<'_>, offset: usize) -> Option<Vec<Paragraph>> {
    let module = (view.analysis.findings.names).module_at(view.document.source(), offset)?;
    Some(vec![
        Verbatim(module.name().to_owned()),
        Verbatim(module.opening_comment()),
    ])
}

fn of_binding<'a>(view: View<'a>, subject: &Subject<'a>) -> Option<Vec<Paragraph>> {
    let ty = (view.analysis.findings.names).type_of(subject.binding, &subject.keys)?;
    let name = subject
        .keys
        .last()
        .copied()
        .unwrap_or(&subject.binding.name);
    let comment = view.origin(subject).map(|origin| origin.comment());
    Some(vec![
        Verbatim(format!("{name}: {ty}")),
        Verbatim(comment.unwrap_or_default()),
    ])
}

fn of_word(view: View<'_>, spot: &Spot<'_>) -> Option<Vec<Paragraph>> {
    let name = view.word(spot);
    let word = match &spot.wanted {
        Wanted::Variable => Builtin::named(name).map(Word::from),
        Wanted::UnmarkedTag(_) => None,
        wanted => wanted.words().into_iter().find(|word| word.name == name),
    }
    .filter(|word| word.kind != WordKind::Key || spot.after == ":")?;
    let heading = match word.kind {
        WordKind::Builtin(builtin) => format!("{name}: {}", builtin.signature()),
        WordKind::Tag | WordKind::UnmarkedTag => format!("`{name}"),
        WordKind::Key | WordKind::Keyword => name.to_owned(),
    };
    let mut paragraphs = vec![Verbatim(heading), Prose(word.help)];
    if word.kind == WordKind::Tag {
        paragraphs.extend(
            frozen(&view.analysis.ctx, name, literal_text(spot.after))
                .into_iter()
                .flatten(),
        );
    }
    Some(paragraphs)
}

fn of_payload(view: View<'_>, spot: &Spot<'_>) -> Option<Vec<Paragraph>> {
    let payload = literal_text(&view.document.source().text()[spot.range.clone()])?;
    frozen(
        &view.analysis.ctx,
        spot.before.strip_prefix('`')?,
        Some(payload),
    )
}

/// The real paths that a place, a selector or a program's name stands for. Without a `payload`
/// that is written out, a place can only show where it starts.
fn frozen(ctx: &FreezeCtx, tag: &str, payload: Option<&str>) -> Option<Vec<Paragraph>> {
    const FREEZES: &str = "Here it freezes to these real paths";
    let (list, entry, lead) = match (tag.parse::<Anchor>(), payload) {
        (Ok(_), Some(path)) => (
            List::Read,
            Data::tagged(tag, path),
            "Here it freezes to this real path",
        ),
        (Ok(Anchor::Absolute), None) => return None,
        (Ok(_), None) => (
            List::Read,
            Data::tagged(tag, "."),
            "Here it starts from this directory",
        ),
        (_, Some(name)) if tag == "name" => (
            List::AllowExec,
            Data::tagged(tag, name),
            "Here it finds this program",
        ),
        _ => {
            let selector = tag
                .parse::<Selector>()
                .ok()
                .filter(|it| *it != Selector::Scratch);
            (
                List::AllowExec,
                selector.map(|_| Data::tagged("dir", Data::tag(tag)))?,
                FREEZES,
            )
        }
    };
    let record = Data::record([(
        list.table(),
        Data::record([(list.key(), Data::list([entry]))]),
    )]);
    let policy = match Policy::decode(&record, ctx) {
        Ok((policy, _)) => policy,
        Err(error) => {
            return Some(vec![
                Prose("Here it cannot be frozen"),
                Verbatim(error.to_string()),
            ]);
        }
    };
    let paths = policy
        .entries(list)
        .flat_map(|(entry, _)| entry.real_paths());
    let paths: Vec<_> = paths.map(escaped).collect();
    Some(match paths.is_empty() {
        true => vec![Prose("Here it names nothing")],
        false => vec![Prose(lead), Verbatim(paths.join("\n"))],
    })
}
