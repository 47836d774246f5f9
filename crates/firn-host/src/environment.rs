//! The environment that a confined program starts with.

use std::ffi::OsString;

use firn_grant::internal::authoring::Wildcard;
use firn_grant::internal::messages::escaped;
use firn_sandbox::internal::steers_the_loader;

use crate::Ceiling;

impl Ceiling {
    /// This process's variables that are passed on.
    pub fn passed_variables(&self) -> impl Iterator<Item = (OsString, OsString)> + use<> {
        let rules = self.stack.variables();
        std::env::vars_os().filter(move |(name, _)| rules.passes(name))
    }

    /// The names of this process's variables that are not.
    pub fn dropped_variables(&self) -> impl Iterator<Item = OsString> + use<> {
        let (rules, all) = (self.stack.variables(), std::env::vars_os());
        all.map(|(name, _)| name)
            .filter(move |it| !rules.passes(it))
    }

    /// One for each variable that a requested layer names, and that cannot be passed on.
    pub(crate) fn futile_variables(&self) -> impl Iterator<Item = String> {
        let layers = self
            .requested_layers()
            .filter(|_| self.stack.is_restrictive());
        let named = layers.flat_map(|layer| {
            let (policy, own) = (&layer.policy, &layer.origin);
            let secrets = policy.secrets().map(|(it, added)| (it.variable(), added));
            let allowed = policy.environments().flat_map(|(table, added)| {
                let names = table.allow.iter().map(Wildcard::as_str);
                names.map(move |name| (name, added))
            });
            let named = secrets.chain(allowed);
            named.map(move |(name, added)| (name, added.unwrap_or(own)))
        });
        let futile = named.filter(|(name, _)| steers_the_loader(name.as_ref()));
        futile.map(|(name, origin)| {
            let name = escaped(name);
            format!("{origin} has no effect on {name}, as it steers the loader; set it inside instead: env {name}=… CMD")
        })
    }
}
