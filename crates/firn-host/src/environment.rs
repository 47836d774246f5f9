//! The environment that a confined program starts with.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::os::unix::fs::FileTypeExt;
use std::path::PathBuf;

use firn_grant::Request;
use firn_grant::internal::authoring::Wildcard;
use firn_grant::internal::messages::escaped;
use firn_grant::internal::secrets::AGENT_VARIABLE;
use firn_sandbox::internal::fifos_named_by;
use firn_tools::OwnPlace;

use crate::{Ceiling, ComposeError, Remark};

impl Ceiling {
    /// Takes hold of the values that are sealed by the layers inside the first `outer`, whose own it
    /// has already. A launch needs this, and a question about the policy does not.
    pub fn seal(&mut self, outer: usize) -> Result<(), ComposeError> {
        self.seal_from(outer, |name| std::env::var_os(name))
    }

    /// The same, with the values that `variable` gives.
    pub fn seal_from(
        &mut self,
        outer: usize,
        variable: impl Fn(&str) -> Option<OsString>,
    ) -> Result<(), ComposeError> {
        let outside = |name: &str| {
            let seals = self.stack.seals().iter();
            let sealed = seals.rev().find(|seal| seal.name() == name);
            let value = sealed
                .map(|seal| seal.stand_in().into())
                .or_else(|| variable(name));
            value.filter(|_| self.stack.variables().reaches(name))
        };
        let (stack, warnings) = self.stack.sealing(outer, outside)?;
        self.stack = stack;
        let remark = |text| Remark {
            text,
            routine: false,
        };
        self.remarks
            .extend(warnings.iter().map(ToString::to_string).map(remark));
        Ok(())
    }

    /// This process's variables that are passed on, with stand-ins for the sealed ones.
    pub fn passed_variables(&self) -> impl Iterator<Item = (OsString, OsString)> + use<> {
        self.passed_among(std::env::vars_os().collect())
    }

    /// The same, of these variables and the ones that the ceiling has sealed.
    pub(crate) fn passed_among(
        &self,
        mut variables: BTreeMap<OsString, OsString>,
    ) -> impl Iterator<Item = (OsString, OsString)> + use<> {
        let seals = self.stack.seals().iter().filter(|seal| seal.depth() == 0);
        variables.extend(seals.map(|seal| (seal.name().into(), seal.expose().into())));
        self.stack.narrow_environment(0, &mut variables);
        variables.into_iter()
    }

    /// The variables of which programs get only a stand-in, whether or not they are set.
    pub fn sealed_variables(&self) -> BTreeSet<&str> {
        self.stack.names_sealed_inside(0)
    }

    /// The names of this process's variables that programs get nothing for.
    pub fn dropped_variables(&self) -> impl Iterator<Item = OsString> + use<> {
        let (rules, all) = (self.stack.variables(), std::env::vars_os());
        let has_own_agent = self.stack.credentials().needs_agent();
        all.map(|(name, _)| name)
            .filter(move |it| !(has_own_agent && it == AGENT_VARIABLE))
            .filter(move |it| !rules.reaches(&it.to_string_lossy()) || rules.keeps_from_loader(it))
    }

    /// The FIFOs that a passed variable names, and that only lack an allowance.
    pub(crate) fn wanted_fifos(&self) -> Vec<PathBuf> {
        let passes = |name: &str| self.stack.variables().passes(name.as_ref());
        let mut fifos = fifos_named_by(|name| std::env::var_os(name).filter(|_| passes(name)));
        fifos.retain(|path| {
            let verdict = || self.stack.judge(Request::Write(path.clone()));
            path.is_absolute()
                && path
                    .symlink_metadata()
                    .is_ok_and(|it| it.file_type().is_fifo())
                && verdict().is_err_and(|refusal| !refusal.is_exclusion())
        });
        fifos
    }

    /// The project's own place, with the variables that point tools at it.
    pub fn own_place(&self) -> Option<OwnPlace> {
        OwnPlace::under(&self.stack, &self.ctx)
    }

    /// One for each variable that a requested layer names, and that cannot be passed on.
    pub(crate) fn futile_variables(&self) -> impl Iterator<Item = String> {
        let layers = self
            .requested_layers()
            .filter(|_| self.stack.is_restrictive());
        let named = layers.flat_map(|layer| {
            let (policy, own) = (&layer.policy, &layer.origin);
            let secrets = policy
                .secrets()
                .filter_map(|(it, added)| Some((it.variable()?, added)));
            let allowed = policy.environments().flat_map(|(table, added)| {
                let names = table.allow.iter().map(Wildcard::as_str);
                names.map(move |name| (name, added))
            });
            let named = secrets.chain(allowed);
            named.map(move |(name, added)| (name, added.unwrap_or(own)))
        });
        let rules = self.stack.variables();
        let is_futile = move |name: &str| rules.keeps_from_loader(name.as_ref());
        let futile = named.filter(move |(name, _)| is_futile(name));
        futile.map(|(name, origin)| {
            let name = escaped(name);
            format!("{origin} has no effect on {name}, as it steers the loader; set it inside instead: env {name}=… CMD")
        })
    }
}
