//! Evaluating, decoding and freezing a profile, as `firn check --profile` does.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::mpsc::channel;
use std::thread;
use std::time::Duration;

use firn_grant::internal::authoring::Authorship;
use firn_grant::{FreezeCtx, GrantStack, Origin, Policy};
use firn_lang::spot::{literal_text, tokens};
use firn_lang::{Diagnostic, MAX_REPORTS, Source, Span};
use firn_shell::{Here, Library, Loader, Profile, Script};

use crate::workspace::View;

/// Steps are limited too, but a look at a stuck file system takes none.
const PATIENCE: Duration = Duration::from_secs(2);
/// How many evaluations may be running that nobody waits for any more.
const MAX_STRAGGLERS: usize = 2;
/// As much as a main thread has, which the deepest source needs.
const STACK_BYTES: usize = 8 << 20;

#[derive(Default)]
pub(crate) struct Evaluator {
    /// Each running evaluation holds a clone.
    running: Arc<()>,
}

impl Evaluator {
    /// What goes wrong when the document is loaded, and its rules that do nothing.
    pub(crate) fn load(&self, view: View<'_>) -> Vec<Diagnostic> {
        let (sender, receiver) = channel();
        let (script, drafts) = (view.document.script.clone(), view.workspace.drafts());
        let (ctx, library) = (view.analysis.ctx.clone(), view.workspace.library);
        let may_start = Arc::strong_count(&self.running) <= MAX_STRAGGLERS;
        let running = Arc::clone(&self.running);
        let work = move || {
            let reports = load(&script, &drafts, ctx, library);
            drop(running);
            sender.send(reports)
        };
        let started = may_start.then(|| thread::Builder::new().stack_size(STACK_BYTES).spawn(work));
        let reports = started.and_then(|_| receiver.recv_timeout(PATIENCE).ok());
        reports.unwrap_or_else(|| {
            let warning = Diagnostic::warning(
                "this profile was not evaluated in time, so its places are unchecked",
            );
            vec![
                warning
                    .help("look for a long loop, or a place on a file system that does not answer"),
            ]
        })
    }
}

fn load(script: &Script, drafts: &[Script], ctx: FreezeCtx, library: Library) -> Vec<Diagnostic> {
    let loader = Loader {
        surroundings: &Here::at(&ctx),
        library,
    };
    let profile = match loader.among(script, drafts) {
        Ok(profile) => profile,
        Err(error) => return vec![error.to_diagnostic()],
    };
    let reports = freeze(&profile, ctx);
    let entries = Entries::of(script.source(), profile.line);
    let locate = |report: Diagnostic| {
        let span = entries.named_in(report.message());
        report.at(script.source(), span)
    };
    reports.into_iter().take(MAX_REPORTS).map(locate).collect()
}

fn freeze(profile: &Profile, ctx: FreezeCtx) -> Vec<Diagnostic> {
    let ctx = match profile.built_ins.is_empty() {
        true => ctx,
        false => ctx.for_built_in(),
    };
    let (policy, warnings) = match Policy::decode(&profile.data, &ctx) {
        Ok((policy, warnings)) if policy.is_restrictive() => {
            (policy.guarding_credentials(), warnings)
        }
        Ok(decoded) => decoded,
        Err(error) => return vec![Diagnostic::new(error.message()).help(error.hint())],
    };
    let written = profile.sources.text();
    let (_, doubts) = GrantStack::root().push_doubting(
        policy,
        Origin::default(),
        &ctx,
        Authorship::Text(&written),
    );
    let news = warnings.iter().chain(&doubts).filter(|it| !it.is_routine());
    news.map(|it| Diagnostic::warning(it.to_string())).collect()
}

/// Where each word of a profile is written. A message about an entry has no position, as the entry
/// may be computed, but it spells the entry as a profile would.
struct Entries<'a> {
    spans: HashMap<Mention<'a>, Span>,
    /// The start of the statement that gives the grant.
    whole: Span,
}

/// A word, with the nearest key and the tag before it. Either is empty if any will do.
type Mention<'a> = (&'a str, &'a str, &'a str);

impl<'a> Entries<'a> {
    fn of(source: &'a Source, line: usize) -> Self {
        let mut spans = HashMap::new();
        for ((key, tag, word), span) in mentions(source.text()) {
            spans.entry((key, tag, word)).or_insert(span);
            spans.entry(("", tag, word)).or_insert(span);
        }
        let mut all = tokens(source.text()).map(|(at, token)| Span::new(at, at + token.len()));
        let whole = all.find(|span| source.line(*span) >= line);
        Self {
            spans,
            whole: whole.unwrap_or_default(),
        }
    }

    fn named_in(&self, message: &str) -> Span {
        // The words after the entry's brackets are the message's own.
        let entry = message.find(']').map_or(message, |end| &message[..end]);
        let written = mentions(entry).find_map(|((key, tag, word), _)| {
            (self.spans.get(&(key, tag, word))).or(self.spans.get(&("", tag, word)))
        });
        written.copied().unwrap_or(self.whole)
    }
}

fn mentions(text: &str) -> impl Iterator<Item = (Mention<'_>, Span)> {
    let (mut key, mut tag) = ("", None);
    let mut tokens = tokens(text).peekable();
    std::iter::from_fn(move || {
        loop {
            let (at, token) = tokens.next()?;
            let (start, before) = tag.take().unwrap_or((at, ""));
            match literal_text(token) {
                _ if tokens.peek().is_some_and(|(_, next)| *next == ":") => key = token,
                Some(word) => {
                    return Some(((key, before, word), Span::new(start, at + token.len())));
                }
                None => tag = token.starts_with('`').then_some((at, token)),
            }
        }
    })
}
