//! Finding a profile by its name.

use std::path::{Path, PathBuf};

use firn_grant::FreezeCtx;
use firn_grant::internal::authoring::Anchor;
use firn_grant::internal::messages::{escaped, nearest, shell_word};

use crate::advice::Advice;
use crate::builtin::{BASES, FRAGMENTS, YIELDING_FRAGMENTS};

#[derive(Clone, Copy)]
pub(super) enum Role {
    Base,
    Fragment,
}

impl Role {
    fn built_in(self) -> impl Iterator<Item = &'static (&'static str, &'static str)> {
        let tables: &[_] = match self {
            Self::Base => &[BASES],
            Self::Fragment => &[FRAGMENTS, YIELDING_FRAGMENTS],
        };
        tables.iter().copied().flatten()
    }

    fn source(self, name: &str) -> Option<&'static str> {
        let mut profiles = self.built_in();
        profiles.find_map(|&(known, text)| (known == name).then_some(text))
    }
}

pub(super) enum Found {
    BuiltIn(&'static str),
    File(PathBuf),
}

pub fn configuration_directory(ctx: &FreezeCtx) -> Option<PathBuf> {
    Some(ctx.xdg(Anchor::XdgConfig)?.join("firn"))
}

/// The error says what the user may have meant.
pub(super) fn find(role: Role, name: &str, ctx: &FreezeCtx) -> Result<Found, String> {
    let built_in = role.source(name).map(Found::BuiltIn);
    let yields = YIELDING_FRAGMENTS.iter().any(|(known, _)| *known == name);
    if !yields && let Some(found) = built_in {
        return Ok(found);
    }
    let file = configuration_directory(ctx).map(|dir| dir.join(format!("{name}.ral")));
    match file {
        Some(file) if file.symlink_metadata().is_ok() => Ok(Found::File(file)),
        _ => built_in.ok_or_else(|| advice(role, name, file.as_deref(), ctx)),
    }
}

fn advice(role: Role, name: &str, file: Option<&Path>, ctx: &FreezeCtx) -> String {
    if Role::Base.source(name).is_some() {
        return format!(
            "that is a base, not a fragment; pass {} {name}",
            Advice::Base
        );
    }
    if Role::Fragment.source(name).is_some() {
        return format!(
            "that is a fragment, not a base; {} {name} adds it to one",
            Advice::Extend
        );
    }
    let names: Vec<_> = role.built_in().map(|(name, _)| *name).collect();
    let local = [format!("./{name}"), format!("./{name}.ral")];
    let local = local.iter().find(|file| ctx.cwd().join(file).is_file());
    let help = match (local, nearest(name, names.iter().copied())) {
        (Some(file), _) => format!("for the file here, write {}", shell_word(file)),
        (None, Some(meant)) => format!("did you mean `{meant}`?"),
        (None, None) => format!("the built-in ones are {}", names.join(", ")),
    };
    let absent = file.map(|file| format!(", and there is no {}", escaped(file)));
    format!(
        "no such profile is built in{}\n  help: {help}",
        absent.unwrap_or_default()
    )
}
