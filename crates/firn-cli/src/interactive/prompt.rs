//! The prompt: where the shell is, what it may not do, and how the last line ended.

use std::path::Path;

use anstyle::Style;
use firn_grant::internal::authoring::VerbAxis;
use firn_grant::internal::enforcer::Network;
use firn_grant::internal::messages::escaped;
use firn_grant::{GrantStack, Request};
use firn_shell::Session;

use crate::output::{BAD, BOLD, CAUTION, DIM};

#[derive(Default)]
pub(super) struct Prompt {
    plain: String,
    styled: String,
}

impl Prompt {
    pub(super) fn new(session: &Session, status: u8) -> Self {
        let mut prompt = Self::default();
        prompt.push(BOLD, &directory(session));
        let narrowed = narrowed(session.stack());
        if !narrowed.is_empty() {
            prompt.push(CAUTION, &format!("[{}]", narrowed.join(" ")));
        }
        if session.stopped_jobs() > 0 {
            prompt.push(DIM, &format!("({})", jobs(session.stopped_jobs())));
        }
        if status != 0 {
            prompt.push(BAD, &status.to_string());
        }
        prompt.push(Style::new(), "❯");
        prompt
    }

    fn push(&mut self, style: Style, text: &str) {
        self.plain += &format!("{text} ");
        self.styled += &format!("{style}{text}{style:#} ");
    }
}

impl rustyline::Prompt for Prompt {
    fn raw(&self) -> &str {
        &self.plain
    }

    fn styled(&self) -> &str {
        &self.styled
    }
}

pub(super) fn jobs(count: usize) -> String {
    format!("{count} stopped job{}", if count == 1 { "" } else { "s" })
}

fn directory(session: &Session) -> String {
    let home = session
        .variable("HOME")
        .map(Path::new)
        .filter(|home| home.parent().is_some());
    match home.and_then(|home| session.cwd().strip_prefix(home).ok()) {
        Some(below) if below.as_os_str().is_empty() => "~".to_owned(),
        Some(below) => format!("~/{}", escaped(below)),
        None => escaped(session.cwd()),
    }
}

/// The axes on which the stack permits less than everything.
fn narrowed(stack: &GrantStack) -> Vec<&'static str> {
    let withholds = |axis: VerbAxis| {
        axis.verbs()
            .any(|verb| stack.judge(Request::Verb(verb)).is_err())
    };
    let axes = [
        (
            "exec",
            stack
                .layers()
                .iter()
                .any(|layer| layer.policy.restricts_exec()),
        ),
        ("fs", stack.restricts_fs()),
        ("offline", stack.network() == Network::Offline),
        ("net", stack.network() == Network::Managed),
        ("editor", withholds(VerbAxis::Editor)),
        ("shell", withholds(VerbAxis::Shell)),
    ];
    axes.into_iter()
        .filter_map(|(name, is_narrowed)| is_narrowed.then_some(name))
        .collect()
}
