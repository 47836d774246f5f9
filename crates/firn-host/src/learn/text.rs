//! A learned profile as source text.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fmt;

use firn_grant::Request;
use firn_grant::internal::authoring::{List, Remedy, VerbAxis};
use firn_grant::internal::messages::escaped;
use firn_grant::internal::network::Endpoint;
use strum::VariantArray;

use super::draft::{Draft, Line};
use super::traffic::NetworkNeeds;
use crate::Ceiling;
use crate::Denial;
use crate::advice::Advice;
use crate::watch::{Refused, Report};

const MOST_REFUSALS: usize = 20;

/// The run that a profile is learned from.
pub struct Lesson<'a> {
    pub ceiling: &'a Ceiling,
    pub program: &'a OsStr,
    pub status: u8,
    pub refused: &'a Report,
}

pub(super) struct Text<'a>(pub(super) &'a Draft, pub(super) &'a Lesson<'a>);

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self(draft, lesson) = self;
        self.preface(f)?;
        if let Some(base) = &draft.base {
            writeln!(f, "let base = use 'firn:{base}'\n")?;
        }
        writeln!(f, "return [")?;
        self.table(f, &[List::AllowExec, List::DenyExec])?;
        self.table(f, &[List::Read, List::Write, List::Readonly, List::Deny])?;
        self.network(f)?;
        self.variables_and_limits(f)?;
        for axis in VerbAxis::VARIANTS {
            let is_permitted = |verb| lesson.ceiling.stack.judge(Request::Verb(verb)).is_ok();
            if !axis.verbs().all(is_permitted) {
                writeln!(f, "    {axis}: [],")?;
            }
        }
        writeln!(f, "]")?;
        self.refusals(f)
    }
}

impl Text<'_> {
    fn preface(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self(_, lesson) = self;
        // Its arguments may hold secrets.
        let program = std::path::Path::new(lesson.program).file_name();
        let program = escaped(program.unwrap_or(lesson.program));
        writeln!(
            f,
            "# What one run of {program} needed. Review it, then: {}",
            Advice::RunWithProfile
        )?;
        if lesson.status != 0 {
            let status = lesson.status;
            writeln!(
                f,
                "# That run failed with status {status}, so a run that passes may need more."
            )?;
        }
        writeln!(f)
    }

    fn network(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (allow, publish) = match &self.0.network {
            NetworkNeeds::Offline => return writeln!(f, "    net: `offline,"),
            NetworkNeeds::Managed { allow, publish } => (allow, publish),
            NetworkNeeds::Open(reached) => {
                writeln!(
                    f,
                    "    # The network is left open, as `connect` could not hold all that the command did there."
                )?;
                let mut reached = reached.iter().take(MOST_REFUSALS);
                return reached.try_for_each(|it| writeln!(f, "    # It reached {it}"));
            }
        };
        writeln!(f, "    connect: [")?;
        let line = |entry: &Endpoint| Line {
            entry: entry.to_string(),
            comment: None,
        };
        match Vec::from_iter(allow.iter().map(line)) {
            lines if lines.is_empty() => writeln!(f, "        allow: [],")?,
            lines => write_list(f, "allow", &lines)?,
        }
        if !publish.is_empty() {
            writeln!(f, "        publish: {},", bracketed(publish))?;
        }
        writeln!(f, "    ],")
    }

    /// No call shows which variables a program reads, so these are the ceiling's.
    fn variables_and_limits(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let ceiling = self.1.ceiling;
        let policies = || ceiling.requested_layers().map(|layer| &layer.policy);
        let tables = || policies().flat_map(|it| it.environments().map(|(table, _)| table));
        let denied = BTreeSet::from_iter(tables().flat_map(|table| &table.deny));
        let narrowest = policies().filter(|policy| policy.writes_env()).last();
        let allowed =
            narrowest.map(|it| bracketed(it.environments().flat_map(|(it, _)| &it.allow)));
        if allowed.is_some() || !denied.is_empty() {
            let (allowed, denied) = (allowed.unwrap_or("['*']".into()), bracketed(denied));
            writeln!(f, "    env: [allow: {allowed}, deny: {denied}],")?;
        }
        let rules = ceiling.stack.variables();
        let secrets = policies().flat_map(|policy| policy.secrets().map(|(it, _)| it));
        let secrets = secrets.filter(|secret| match (secret.variable(), secret.login()) {
            (Some(name), _) if secret.is_lent() => rules.seals_inside(0, name),
            (Some(name), _) => rules.passes(name.as_ref()),
            (None, login) => {
                login.is_some_and(|it| ceiling.stack.judge(Request::Secret(it)).is_ok())
            }
        });
        let secrets = BTreeSet::from_iter(secrets.map(ToString::to_string));
        if !secrets.is_empty() {
            writeln!(f, "    secrets: {},", bracketed(secrets))?;
        }
        match ceiling.stack.limits() {
            limits if limits.is_unlimited() => Ok(()),
            limits => writeln!(f, "    limits: {},", limits.to_data()),
        }
    }

    /// The first list is written even when empty: that is how a table says "nothing".
    fn table(&self, f: &mut fmt::Formatter, lists: &[List]) -> fmt::Result {
        for (position, list) in lists.iter().enumerate() {
            let lines = self.0.lists.get(list);
            if position == 0 {
                writeln!(f, "    {}: [", list.table())?;
            }
            match lines {
                Some(lines) => write_list(f, list.key(), lines)?,
                None if position == 0 => writeln!(f, "        {}: [],", list.key())?,
                None => {}
            }
        }
        writeln!(f, "    ],")
    }

    fn refusals(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let report = self.1.refused;
        let lines: BTreeSet<_> = report.essential().map(|r| self.refusal(r)).collect();
        if !lines.is_empty() {
            writeln!(
                f,
                "\n# The policy refused these, so they are not granted above:"
            )?;
        }
        for line in lines.iter().take(MOST_REFUSALS) {
            writeln!(f, "#     {line}")?;
        }
        match lines.len().saturating_sub(MOST_REFUSALS) + report.omitted {
            0 => Ok(()),
            more => writeln!(f, "#     and {more} more"),
        }
    }

    /// As the entry that would permit it, where there is one.
    fn refusal(&self, refused: &Refused) -> String {
        let Denial::Grant(refusal) = &refused.denial else {
            return refused.request();
        };
        let request = match refusal.request().access() {
            Some((access, path)) => format!("{access} {}", self.1.ceiling.ctx.spell(path)),
            None => refused.request(),
        };
        match refusal
            .obstacles()
            .first()
            .map(|o| (&o.remedy, &o.exclusion))
        {
            Some((Remedy::Add { entry, .. }, _)) => entry.clone(),
            Some((_, Some(exclusion))) => format!("{request}, excluded by {exclusion}"),
            _ => request,
        }
    }
}

fn bracketed(items: impl IntoIterator<Item = impl ToString>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    format!("[{}]", items.join(", "))
}

fn write_list(f: &mut fmt::Formatter, key: &str, lines: &[Line]) -> fmt::Result {
    writeln!(f, "        {key}: [")?;
    for Line { entry, comment } in lines {
        let comment = comment.map(|comment| format!("  # {comment}"));
        writeln!(f, "            {entry},{}", comment.unwrap_or_default())?;
    }
    writeln!(f, "        ],")
}
