//! An error or a warning as data, and its rendering for a person.

use std::fmt;
use std::sync::Arc;

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Renderer, Snippet};
use firn_grant::internal::schema::Complaint;

use crate::{Source, Span};

/// How many bytes of a long line are shown on each side of an error's start.
const CONTEXT: usize = 120;
/// How many bytes are kept from each end of a long message.
const MESSAGE_END: usize = 1000;
/// The same before it is shown, since a hundred reports could each quote most of their source.
const STORED_END: usize = 8 * MESSAGE_END;

/// What is wrong, where, and what to write instead.
#[derive(Clone, Debug)]
pub struct Diagnostic(Box<Parts>);

#[derive(Clone, Debug, Default)]
struct Parts {
    message: String,
    location: Option<(Arc<Source>, Span)>,
    notes: Vec<String>,
    helps: Vec<String>,
    incomplete: bool,
    severity: Severity,
    /// The other errors of the same check.
    later: Vec<Diagnostic>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Severity {
    Warning,
    #[default]
    Error,
    /// Checking cannot go on.
    Fatal,
}

pub(crate) type Result<T, E = Diagnostic> = std::result::Result<T, E>;

impl Diagnostic {
    pub fn new(message: impl Into<String>) -> Self {
        Self(Box::new(Parts {
            message: shortened(message.into(), STORED_END),
            ..Parts::default()
        }))
    }

    /// Something that is most likely a mistake, and stops nothing.
    pub fn warning(message: impl Into<String>) -> Self {
        let mut warning = Self::new(message);
        warning.0.severity = Severity::Warning;
        warning
    }

    pub(crate) fn fatal(message: impl Into<String>) -> Self {
        let mut error = Self::new(message);
        error.0.severity = Severity::Fatal;
        error
    }

    /// The first of `errors`, which carries the others.
    pub(crate) fn first_of(errors: Vec<Self>) -> Option<Self> {
        let mut errors = errors.into_iter();
        let mut first = errors.next()?;
        first.0.later.extend(errors);
        Some(first)
    }

    /// This one, and the other errors of the same check.
    pub fn all(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(&self.0.later)
    }

    #[must_use]
    pub fn without_later(mut self) -> Self {
        self.0.later.clear();
        self
    }

    pub fn is_warning(&self) -> bool {
        self.0.severity == Severity::Warning
    }

    pub(crate) fn is_fatal(&self) -> bool {
        self.0.severity == Severity::Fatal
    }

    #[must_use]
    pub fn at(mut self, source: &Arc<Source>, span: Span) -> Self {
        self.0.location = Some((Arc::clone(source), span));
        self
    }

    /// Adds a reason.
    #[must_use]
    pub fn note(mut self, text: impl Into<String>) -> Self {
        self.0.notes.push(shortened(text.into(), STORED_END));
        self
    }

    /// Adds a remedy.
    #[must_use]
    pub fn help(mut self, text: impl Into<String>) -> Self {
        self.0.helps.push(shortened(text.into(), STORED_END));
        self
    }

    pub(crate) fn maybe_help(self, text: Option<impl Into<String>>) -> Self {
        text.into_iter().fold(self, Self::help)
    }

    pub(crate) fn incomplete(mut self, incomplete: bool) -> Self {
        self.0.incomplete = incomplete;
        self
    }

    /// The message alone. It may quote control characters; [`render`](Self::render) never does.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn location(&self) -> Option<(&Arc<Source>, Span)> {
        self.0
            .location
            .as_ref()
            .map(|(source, span)| (source, *span))
    }

    pub fn notes(&self) -> &[String] {
        &self.0.notes
    }

    pub fn helps(&self) -> &[String] {
        &self.0.helps
    }

    /// Whether the source merely ended too soon, so that more lines could mend it.
    pub fn is_incomplete(&self) -> bool {
        self.0.incomplete
    }

    /// The message, the reasons and the remedies, for a reader who sees the source already.
    pub fn plain_text(&self) -> String {
        let notes = self
            .0
            .notes
            .iter()
            .map(|it| format!("\nnote: {}", brief(it)));
        let helps = self
            .0
            .helps
            .iter()
            .map(|it| format!("\nhelp: {}", brief(it)));
        brief(&self.0.message) + &notes.chain(helps).collect::<String>()
    }

    /// The report of [all](Self::all), each starting with `error:` or `warning:`, without a final newline.
    pub fn render(&self, colour: bool) -> String {
        let reports: Vec<_> = self.all().map(|it| it.render_alone(colour)).collect();
        reports.join("\n\n")
    }

    fn render_alone(&self, colour: bool) -> String {
        let level = match self.0.severity {
            Severity::Warning => Level::WARNING,
            Severity::Error | Severity::Fatal => Level::ERROR,
        };
        let group = Group::with_title(level.primary_title(brief(&self.0.message)));
        let quotation = self.location().map(|(source, span)| quote(source, span));
        let group = group.elements(quotation.as_ref().map(|quoted| quoted.snippet.clone()));
        let notes = self
            .0
            .notes
            .iter()
            .map(|text| Level::NOTE.message(brief(text)));
        let helps = self
            .0
            .helps
            .iter()
            .map(|text| Level::HELP.message(brief(text)));
        let renderer = if colour {
            Renderer::styled()
        } else {
            Renderer::plain()
        };
        let report = renderer
            .term_width(8 * CONTEXT)
            .render(&[group.elements(notes.chain(helps))]);
        match quotation {
            Some(quoted) => report.replacen(&quoted.shown_place, &quoted.true_place, 1),
            None => report,
        }
    }
}

struct Quotation {
    snippet: Snippet<'static, Annotation<'static>>,
    /// The renderer counts columns in what it is shown, which may be only part of the line.
    shown_place: String,
    true_place: String,
}

/// The line on which `span` starts; of a long line, only the part around it.
fn quote(source: &Source, span: Span) -> Quotation {
    let text = source.text();
    let start = text.floor_char_boundary(span.start as usize);
    let line_start = text[..start].rfind('\n').map_or(0, |at| at + 1);
    let line_end = text[start..].find('\n').map_or(text.len(), |at| start + at);
    let from = text
        .ceil_char_boundary(start.saturating_sub(CONTEXT))
        .max(line_start);
    let to = text.floor_char_boundary(start + CONTEXT).min(line_end);
    let end = text.floor_char_boundary(span.end as usize).clamp(start, to);

    let mut shown = String::from(if from > line_start { "…" } else { "" });
    shown += &printable(&text[from..start]);
    let marked_from = shown.len();
    shown += &printable(&text[start..end]);
    let marked = marked_from..shown.len();
    shown += &printable(&text[end..to]);
    shown += if to < line_end { "…" } else { "" };

    let line = source.line(span);
    let place = |before: &str| format!(":{line}:{}\n", before.chars().count() + 1);
    let (shown_place, true_place) = (
        place(&shown[..marked.start]),
        place(&text[line_start..start]),
    );
    let snippet = Snippet::source(shown)
        .path(brief(source.name()).replace('\n', "␊"))
        .line_start(line)
        .annotation(AnnotationKind::Primary.span(marked));
    Quotation {
        snippet,
        shown_place,
        true_place,
    }
}

fn brief(text: &str) -> String {
    printable(&shortened(text.to_owned(), MESSAGE_END))
}

fn shortened(text: String, end: usize) -> String {
    if text.len() <= 2 * end {
        return text;
    }
    let head = &text[..text.floor_char_boundary(end)];
    let tail = &text[text.ceil_char_boundary(text.len() - end)..];
    format!("{head}…{tail}")
}

/// Replaces each character that could drive a terminal or reorder text by one that shows.
pub fn printable(text: &str) -> String {
    const CONTROL_PICTURES: u32 = 0x2400;
    let show = |c| match c {
        '\n' | '\t' => c,
        '\0'..='\x1f' => char::from_u32(CONTROL_PICTURES + u32::from(c)).unwrap_or('�'),
        '\x7f'..='\u{9f}' | '\u{61c}' | '\u{200e}' | '\u{200f}' => '�',
        '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => '�',
        _ => c,
    };
    text.chars().map(show).collect()
}

impl From<Complaint> for Diagnostic {
    fn from(complaint: Complaint) -> Self {
        Self::new(complaint.message).help(complaint.hint)
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}

impl std::error::Error for Diagnostic {}
