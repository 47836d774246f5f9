//! Telling whether a grant was made from a built-in base, however it was computed.

use std::path::Path;

use firn_grant::Data;
use firn_grant::internal::authoring::List;
use firn_grant::internal::messages::escaped;

use super::Machine;
use crate::error::{Error, Result};
use crate::locked;

impl Machine<'_> {
    /// It was if it keeps all the denials of one. A base also names the project that it was loaded
    /// in, so in another it would hold the wrong files.
    pub(super) fn is_from_a_base(&mut self, record: &Data) -> Result<bool> {
        let modules = locked(&self.modules).clone();
        let mut origins = Vec::new();
        for (key, bindings) in &modules {
            let (Some(directory), Some(base)) =
                (&key.directory, bindings.as_table()?.get("profile"))
            else {
                continue;
            };
            let base = base.to_data(&mut self.meter)?;
            let lost = |list| {
                let (all, kept) = (entries(&base, list), entries(record, list));
                all.iter().filter(|it| !kept.contains(it)).count()
            };
            if !entries(&base, List::Deny).is_empty() && lost(List::Deny) == 0 {
                let is_elsewhere = **directory != *self.surroundings().cwd();
                origins.push((
                    lost(List::Read) + lost(List::Readonly),
                    is_elsewhere,
                    directory,
                ));
            }
        }
        match origins.into_iter().min() {
            Some((_, true, directory)) => Err(loaded_elsewhere(directory)),
            closest => Ok(closest.is_some()),
        }
    }
}

fn entries(record: &Data, list: List) -> &[Data] {
    match record
        .field(list.table())
        .and_then(|it| it.field(list.key()))
    {
        Some(Data::List(entries)) => entries,
        _ => &[],
    }
}

fn loaded_elsewhere(directory: &Path) -> Error {
    let directory = escaped(directory);
    Error::new(format!(
        "this grant is from a built-in profile that was loaded for {directory}"
    ))
    .with_help("`use` the profile after changing directory, or change directory inside the grant")
}
