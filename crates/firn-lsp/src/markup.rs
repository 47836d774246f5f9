//! The text of a hover. Whatever a user wrote is fenced, so that it can be no link, image or HTML.

use lsp_types::{MarkupContent, MarkupKind};

#[derive(Clone, Copy)]
pub(crate) enum Markup {
    Markdown,
    Plain,
}

pub(crate) enum Paragraph {
    /// A sentence of firn's own.
    Prose(&'static str),
    Verbatim(String),
}

impl Markup {
    pub(crate) fn chosen_from<'a>(mut offered: impl Iterator<Item = &'a str>) -> Self {
        match offered.find(|format| ["markdown", "plaintext"].contains(format)) {
            Some("markdown") => Self::Markdown,
            _ => Self::Plain,
        }
    }

    pub(crate) fn render(self, paragraphs: Vec<Paragraph>) -> MarkupContent {
        let rendered = paragraphs
            .into_iter()
            .filter_map(|paragraph| match (paragraph, self) {
                (Paragraph::Verbatim(text), _) if text.is_empty() => None,
                (Paragraph::Verbatim(text), Self::Plain) => Some(firn_lang::printable(&text)),
                (Paragraph::Verbatim(text), Self::Markdown) => {
                    Some(fenced(&firn_lang::printable(&text)))
                }
                (Paragraph::Prose(text), Self::Plain) => Some(format!("{text}.")),
                (Paragraph::Prose(text), Self::Markdown) => Some(format!("{}.", escaped(text))),
            });
        MarkupContent {
            kind: match self {
                Self::Markdown => MarkupKind::Markdown,
                Self::Plain => MarkupKind::PlainText,
            },
            value: rendered.collect::<Vec<_>>().join("\n\n"),
        }
    }
}

fn fenced(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max();
    let fence = "`".repeat(longest.unwrap_or(0).max(2) + 1);
    format!("{fence}text\n{text}\n{fence}")
}

fn escaped(prose: &str) -> String {
    let escape = |c| "\\`*[<".contains(c).then_some('\\').into_iter().chain([c]);
    prose.chars().flat_map(escape).collect()
}
