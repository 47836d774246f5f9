//! A learned profile as source text.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fmt;

use firn_grant::Request;
use firn_grant::internal::authoring::{List, Remedy, VerbAxis};
use firn_grant::internal::messages::escaped;
use strum::VariantArray;

use super::draft::{Draft, Line};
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
        if let Some(base) = lesson.ceiling.built_in_base().filter(|_| draft.uses_base) {
            writeln!(f, "let base = use 'firn:{base}'\n")?;
        }
        writeln!(f, "return [")?;
        self.table(f, &[List::AllowExec, List::DenyExec])?;
        self.table(f, &[List::Read, List::Write, List::Readonly, List::Deny])?;
        if !draft.online {
            writeln!(f, "    net: `offline,")?;
        }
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
        let Self(draft, lesson) = self;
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
        for name in lesson.ceiling.environment.kept() {
            writeln!(
                f,
                "# It ran with {} {}",
                Advice::KeepVariable,
                escaped(name)
            )?;
        }
        if !draft.destinations.is_empty() {
            writeln!(f, "# It reached only these, which flags can keep it to:")?;
        }
        for destination in &draft.destinations {
            let rule = firn_proxy::Advice::Host(destination.to_string());
            writeln!(f, "#     {rule}")?;
        }
        writeln!(f)
    }

    /// The first list is written even when empty: that is how a table says "nothing".
    fn table(&self, f: &mut fmt::Formatter, lists: &[List]) -> fmt::Result {
        for (position, list) in lists.iter().enumerate() {
            let lines = self.0.lists.get(list);
            if position == 0 {
                writeln!(f, "    {}: [", list.table())?;
            }
            match lines {
                Some(lines) => write_list(f, *list, lines)?,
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
                "\n# The ceiling refused these, so they are not granted above:"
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

fn write_list(f: &mut fmt::Formatter, list: List, lines: &[Line]) -> fmt::Result {
    writeln!(f, "        {}: [", list.key())?;
    for Line { entry, comment } in lines {
        let comment = comment.map(|comment| format!("  # {comment}"));
        writeln!(f, "            {entry},{}", comment.unwrap_or_default())?;
    }
    writeln!(f, "        ],")
}
