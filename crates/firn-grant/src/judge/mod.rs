//! Judging one request against every layer.

mod axes;
mod evidence;
mod gather;
mod patterns;
mod permit;
mod refusal;
#[cfg(unix)]
mod whole_trees;

use std::path::{self, Path};

pub(crate) use axes::Clause;
pub(crate) use permit::Permit;
pub use refusal::{Obstacle, Refusal, Remedy};

use self::evidence::{Citation, Evidence, Objection};
use self::patterns::LivePattern;
use self::permit::Permitted;
use crate::entry::{Entry, List};
use crate::exclusion::Exclusion;
use crate::floor::FLOOR;
use crate::interpreter::{Interpreter, interpreters};
use crate::layers::Layers;
use crate::path::{Link, Resolver, Walk};
use crate::request::{Access, Request};
use strum::VariantArray;

/// Judges requests from one look at the disk. It resolves each exclusion once, so it serves one
/// operation and is dropped.
pub(crate) struct Judge<'a> {
    stack: &'a Layers,
    pub disk: Resolver,
    /// The exclusions of each kind, once asked for.
    live: [Option<Vec<(Citation<'a>, Exclusion)>>; 3],
    patterns: Option<Vec<LivePattern<'a>>>,
}

impl<'a> Judge<'a> {
    pub(crate) fn new(stack: &'a Layers) -> Self {
        Self {
            stack,
            disk: Resolver::default(),
            live: Default::default(),
            patterns: None,
        }
    }

    pub(crate) fn judge(&mut self, request: &Request) -> Result<Permitted<'a>, Refusal> {
        let Some((access, path)) = request.access() else {
            let evidence = match request {
                Request::Verb(verb) => self.on_verb(*verb),
                Request::Connect(destination) => self.on_destination(destination),
                Request::Publish(port) => self.on_publishing(*port),
                Request::Variable(name) => self.on_variable(name),
                Request::Use(amount) => self.on_use(*amount),
                Request::Secret(usage) => self.on_secret(usage),
                _ => self.on_network(),
            };
            return self.decide(request.clone(), evidence);
        };
        let spelled = path::absolute(path).unwrap_or_else(|_| Path::new("/").join(path));
        let walk = self.disk.resolve(&spelled);
        let permitted = self.judge_walk(access, &spelled, &walk)?;
        if access == Access::Run {
            self.judge_interpreters(&walk)?;
        }
        Ok(permitted)
    }

    pub(crate) fn explain(&mut self, request: &Request) -> Result<Permit, Refusal> {
        self.judge(request)
            .map(|permitted| Permit::new(permitted, self.stack))
    }

    pub(crate) fn cite(&mut self, access: Access, real: &Path, spelled: &Path) -> Option<Refusal> {
        let mut evidence = self.on_object(access, real, spelled);
        if evidence.permits() {
            let patterns = self.matching_in_sandbox(access, real).into_iter();
            evidence.against.extend(patterns.map(Objection::Entry));
        }
        let refusal = self.decide(access.of(real), evidence).err()?;
        // A spelling that differs only by `..` tells the reader nothing.
        let is_through_link = !self.disk.resolve(spelled).hops.is_empty();
        Some(refusal.spelled(if is_through_link { spelled } else { real }))
    }

    /// Judges the object that `spelled` led to.
    pub(crate) fn judge_walk(
        &mut self,
        access: Access,
        spelled: &Path,
        walk: &Walk,
    ) -> Result<Permitted<'a>, Refusal> {
        let evidence = self.on_object(access, &walk.real, spelled);
        let verdict = self.decide(access.of(&walk.real), evidence);
        verdict.map_err(|refusal| {
            if walk.hops.is_empty() {
                refusal
            } else {
                refusal.spelled(spelled)
            }
        })
    }

    /// As [`Self::judge_walk`], for an asker who is confined: the refusal is the one that would be
    /// given were there no link in a place that the asker cannot read.
    pub(crate) fn judge_hiding_links(
        &mut self,
        access: Access,
        spelled: &Path,
        walk: &Walk,
    ) -> Result<(), Refusal> {
        let Err(refusal) = self.judge_walk(access, spelled, walk) else {
            return Ok(());
        };
        let Some(hidden) = walk.hops.iter().position(|hop| !self.can_see(&hop.link)) else {
            return Err(refusal);
        };
        let mut stopped = walk.clone();
        stopped.real = stopped
            .hops
            .drain(hidden..)
            .next()
            .map_or(stopped.real, |hop| hop.unfollowed);
        Err(self
            .judge_walk(access, spelled, &stopped)
            .err()
            .unwrap_or(refusal))
    }

    fn can_see(&mut self, link: &Link) -> bool {
        let entries = List::VARIANTS
            .iter()
            .flat_map(|list| self.stack.members(*list));
        let granted = entries
            .flat_map(Entry::frozen)
            .flat_map(|path| path.links());
        granted.chain(&FLOOR.links).any(|known| known == link) || self.can_read(&link.path)
    }

    /// The first exclusion that speaks against it, as its origin and its entry.
    pub(crate) fn first_exclusion(&mut self, access: Access, real: &Path) -> Option<String> {
        // No pointer may be written under that name, but a git directory there may be.
        let inside = real.join("index");
        let real = if real.ends_with(".git") {
            &inside
        } else {
            real
        };
        match self.exclusions(access, real, real).against.first()? {
            Objection::Entry(Citation {
                list,
                entry,
                origin,
            }) => Some(format!(
                "{origin} has {}",
                list.holding(entry.as_against(Some(real)))
            )),
            Objection::Offline(_) | Objection::Clause(..) => None,
        }
    }

    pub(crate) fn can_read(&mut self, real: &Path) -> bool {
        self.on_object(Access::Read, real, real).permits()
    }

    /// Judges what an allowed program's `#!` line would start.
    pub(crate) fn judge_interpreters(
        &mut self,
        script: &Walk,
    ) -> Result<Vec<Interpreter>, Refusal> {
        let chain = interpreters(script, &mut self.disk);
        for Interpreter {
            spelled,
            walk,
            exempt,
        } in &chain
        {
            let evidence = match exempt {
                true => self.exclusions(Access::Run, &walk.real, spelled),
                false => self.on_object(Access::Run, &walk.real, spelled),
            };
            let verdict = self.decide(Request::Run(walk.real.clone()), evidence);
            verdict.map_err(|refusal| refusal.spelled(spelled).for_script(&script.real))?;
        }
        Ok(chain)
    }

    /// Judges the bundled tool `name`, which is the program at `binary`.
    pub(crate) fn judge_tool(&mut self, name: &str, binary: &Path) -> Result<(), Refusal> {
        let evidence = self.on_tool(name, binary);
        self.decide(Request::Run(name.into()), evidence).map(drop)
    }

    /// The one step from evidence to a verdict.
    fn decide(
        &mut self,
        request: Request,
        evidence: Evidence<'a>,
    ) -> Result<Permitted<'a>, Refusal> {
        if !evidence.permits() {
            return Err(Refusal::new(request, evidence, self.stack, &mut self.disk));
        }
        Ok(Permitted {
            request,
            grounds: evidence.support.unwrap_or_default(),
        })
    }
}
