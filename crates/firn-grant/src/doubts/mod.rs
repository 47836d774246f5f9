//! Noticing rules that load and do nothing, or not what their author meant.
//!
//! Nothing here changes a verdict. Only what a user wrote is looked at, since a built-in profile
//! names many things that most machines lack.

mod effort;
mod home;
mod names;
mod patterns;
mod places;
mod secrets;
mod spelling;

use std::path::PathBuf;

use foldhash::HashMap;
use strum::VariantArray;

use self::effort::Effort;
use crate::capabilities::Capabilities;
use crate::entry::{Entry, List, Target};
use crate::freeze::FreezeCtx;
use crate::judge::Judge;
use crate::layers::Layer;
use crate::origin::Origin;
use crate::policy::Policy;
use crate::stack::GrantStack;
use crate::warning::Warning;

/// How much of a record its user wrote.
#[derive(Clone, Copy)]
pub enum Authorship<'a> {
    /// It stands for one flag.
    Flag,
    Whole,
    /// The entries whose words are in this source text. The rest were computed, or spliced in.
    Text(&'a str),
    BuiltIn,
}

/// The most bytes that are searched for the words of one record.
const MOST_SEARCHED: usize = 1 << 30;

impl Authorship<'_> {
    /// Where a search for each entry would take too long, all are taken to be the user's.
    fn affordable_for(self, part: &Capabilities) -> Self {
        let places = List::VARIANTS.iter().filter_map(|list| part.list(*list));
        let hosts = part.connect.as_ref().map_or(0, |table| table.allow.len());
        let variables = (part.env.as_ref()).map_or(0, |table| table.allow.len() + table.deny.len());
        let secrets = part.secrets.as_ref().map_or(0, Vec::len);
        let entries = places.map(<[Entry]>::len).sum::<usize>() + hosts + variables + secrets;
        match self {
            Self::Text(source) if source.len().saturating_mul(entries) > MOST_SEARCHED => {
                Self::Whole
            }
            _ => self,
        }
    }

    fn wrote(self, word: &str) -> bool {
        match self {
            Self::Flag | Self::Whole => true,
            Self::Text(source) => source.contains(word),
            Self::BuiltIn => false,
        }
    }

    fn wrote_entry(self, entry: &Entry) -> bool {
        match entry.target() {
            Target::Place(place) | Target::Dir(place) => self.wrote(&place.path),
            Target::Name(name) => self.wrote(name),
            Target::Matching { .. } => !matches!(self, Self::BuiltIn | Self::Text("")),
            Target::Triggers(_) => false,
            Target::Selector(selector) => self.wrote(selector.into()),
        }
    }
}

/// Looks over the records of a stack, from one look at the disk.
pub struct Doubter<'a> {
    stack: &'a GrantStack,
    ctx: &'a FreezeCtx,
    judge: Judge<'a>,
    /// The layers that confine the author, who is told nothing of what they hide.
    author: Judge<'a>,
    listings: HashMap<PathBuf, Vec<String>>,
    effort: Effort,
}

#[doc(hidden)]
impl GrantStack {
    /// [`Self::push`] for a policy of one record, which also gives the doubts about it.
    pub fn push_doubting(
        &self,
        policy: Policy,
        origin: Origin,
        ctx: &FreezeCtx,
        authorship: Authorship<'_>,
    ) -> (Self, Vec<Warning>) {
        let stack = self.push(policy, origin);
        let mut doubter = Doubter::new(&stack, self, ctx);
        let newest = stack.layers().last().into_iter();
        let doubts = newest
            .flat_map(|layer| doubter.about(layer, &[authorship]))
            .flatten()
            .collect();
        (stack, doubts)
    }
}

/// One record of a layer.
#[derive(Clone, Copy)]
struct Record<'a> {
    layer: &'a Layer,
    part: &'a Capabilities,
    is_fragment: bool,
    authorship: Authorship<'a>,
}

impl Record<'_> {
    fn is_flag(&self) -> bool {
        matches!(self.authorship, Authorship::Flag)
    }

    /// How a sentence about an entry starts. A flag has one entry, and is named before that.
    fn subject(&self, entry: impl ToString) -> String {
        match self.authorship {
            Authorship::Flag => "it".to_owned(),
            _ => entry.to_string(),
        }
    }
}

impl<'a> Doubter<'a> {
    /// The records' layers were pushed on `beneath`, and frozen in `ctx`, to make `stack`.
    pub fn new(stack: &'a GrantStack, beneath: &'a GrantStack, ctx: &'a FreezeCtx) -> Self {
        Self {
            stack,
            ctx,
            judge: Judge::new(stack.content()),
            author: Judge::new(beneath.content()),
            listings: HashMap::default(),
            effort: Effort::default(),
        }
    }

    /// `authors` has one for the layer's base and one for each fragment, and so has the answer.
    pub fn about(&mut self, layer: &Layer, authors: &[Authorship<'_>]) -> Vec<Vec<Warning>> {
        let parts = layer.policy.parts().zip(authors).enumerate();
        let records = parts.map(|(position, ((part, _), &authorship))| Record {
            layer,
            part,
            is_fragment: position > 0,
            authorship: authorship.affordable_for(part),
        });
        records.map(|record| self.record(record)).collect()
    }

    fn record(&mut self, record: Record<'_>) -> Vec<Warning> {
        let mut warnings = Vec::new();
        for &list in List::VARIANTS {
            for entry in record.part.list(list).unwrap_or_default() {
                let is_users = record.authorship.wrote_entry(entry);
                let doubts = match entry.pattern() {
                    _ if !is_users => Vec::new(),
                    Some(_) => self.about_patterns(record, list, entry),
                    None => Vec::from_iter(self.about_entry(record, list, entry)),
                };
                let shadow = (is_users || record.is_fragment).then(|| self.shadow(list, entry));
                let doubts = doubts.into_iter().chain(shadow.flatten());
                let written = || record.subject(list.holding(entry.as_against(None)));
                warnings.extend(doubts.map(|it| Warning::new(format!("{} {it}", written()))));
            }
        }
        warnings.extend(Self::about_open_axes(record));
        warnings.extend(self.about_hosts(record).into_iter().map(Warning::new));
        warnings.extend(self.about_variables(record).into_iter().map(Warning::new));
        warnings.extend(
            self.about_lent_secrets(record)
                .into_iter()
                .map(Warning::new),
        );
        warnings
    }

    /// Allowing more where all is allowed does no harm, so only a summary says so.
    fn about_open_axes(record: Record<'_>) -> impl Iterator<Item = Warning> {
        let Record { layer, part, .. } = record;
        let adds_to = |list| part.list(list).is_some_and(|entries| !entries.is_empty());
        let adds_variables = part.env.as_ref().is_some_and(|it| !it.allow.is_empty());
        let idle = [
            (
                "fs",
                layer.policy.omits(List::Read) && (adds_to(List::Read) || adds_to(List::Write)),
            ),
            (
                "exec",
                layer.policy.omits(List::AllowExec) && adds_to(List::AllowExec),
            ),
            ("env", !layer.policy.writes_env() && adds_variables),
        ];
        let idle = idle.into_iter().filter(|(_, is_idle)| *is_idle);
        let idle = idle.map(|(axis, _)| {
            let text = format!("the base omits {axis}, so all is allowed there, and not only this");
            match axis {
                "env" => Warning::new(text),
                _ => Warning::routine(text),
            }
        });
        let passes_all =
            part.secrets.is_some() && !record.is_flag() && !layer.policy.lists_secrets();
        let text =
            "the base restricts nothing, so every credential passes; write secrets in the base";
        idle.chain(passes_all.then(|| Warning::new(text.to_owned())))
    }
}
