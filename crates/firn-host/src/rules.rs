//! The rules that the host adds to what profiles say.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use firn_grant::internal::authoring::{Anchor, Layer, List, Place};
use firn_grant::{Data, FreezeCtx, GrantStack, Origin, Policy};

use crate::ComposeError;
use crate::advice::Advice;
use crate::runs::private_directories;
use crate::trust::Store;
use crate::unfrozen::{Author, Record, UnfrozenPolicy, configuration_directory};

/// Refuses a stack whose layer at `base` makes home writable only because firn was started there.
pub(crate) fn keep_home_unwritable(
    stack: &GrantStack,
    base: usize,
    ctx: &FreezeCtx,
) -> Result<(), ComposeError> {
    match stack.takes_home_for_the_project(base, ctx) {
        true => Err(ComposeError::HomeIsNoProject(ctx.cwd().into())),
        false => Ok(()),
    }
}

/// Adds the layer that keeps a program from changing what the next run will obey, and from the
/// records of runs.
pub(crate) fn protect_the_rules(
    stack: GrantStack,
    unfrozen: &UnfrozenPolicy,
    ctx: &FreezeCtx,
) -> Result<GrantStack, ComposeError> {
    let mut files: BTreeSet<PathBuf> = unfrozen.audit.iter().cloned().collect();
    let guards_files = stack.restricts_fs() || unfrozen.is_recorded;
    if guards_files {
        files.extend(unfrozen.protected.iter().cloned());
        files.extend(configuration_directory(ctx));
        files.insert(std::env::current_exe().map_err(ComposeError::OwnBinary)?);
    }
    let store = Store::of(ctx).map(|store| store.directory().to_owned());
    let store = store.filter(|it| !guards_files && it.to_str().is_some());
    let mut records =
        private_directories(ctx, |it| unfrozen.takes_approvals || stack.may_reach(it));
    // No run is recorded in a directory that cannot be denied.
    records.retain(|it| unfrozen.is_recorded || it.to_str().is_some());
    if files.is_empty() {
        // A script's grant, or a call's, may yet restrict files.
        let has_work = store.is_some() || !records.is_empty();
        let reserve = has_work.then(|| own_layer(store.into_iter().collect(), &records, ctx).ok());
        return Ok(match reserve.flatten() {
            reserve @ Some(_) => stack.with_reserve(reserve),
            None => stack,
        });
    }
    files.extend(store);
    let Layer { policy, origin } = own_layer(files, &records, ctx)?;
    Ok(stack.push(policy, origin))
}

fn own_layer(
    files: BTreeSet<PathBuf>,
    records: &[PathBuf],
    ctx: &FreezeCtx,
) -> Result<Layer, ComposeError> {
    let readonly = files.iter().map(|file| absolute(file));
    let deny = records.iter().map(|directory| absolute(directory));
    let deny = deny.collect::<Result<Vec<_>, _>>()?;
    let note = "firn lets no program change the profiles in use, its configuration, its binary or its reports";
    let on_records = "firn keeps old copies of your files there, and the way to your other runs";
    let origin = Origin::new("firn's own layer")
        .with_note_on(&deny, on_records)
        .with_note(note);
    let table = Data::record([
        ("write", Data::list([absolute(Path::new("/"))?])),
        ("readonly", Data::List(readonly.collect::<Result<_, _>>()?)),
        ("deny", Data::List(deny)),
    ]);
    match Policy::decode(&Data::record([("fs", table)]), ctx) {
        Ok((policy, _)) => Ok(Layer { policy, origin }),
        Err(error) => Err(ComposeError::Freeze { origin, error }),
    }
}

fn absolute(path: &Path) -> Result<Data, ComposeError> {
    let text = path.to_str();
    let text = text.ok_or_else(|| ComposeError::Unprotectable(path.into()))?;
    Ok(Place::new(Anchor::Absolute, text).to_data())
}

/// A base's origin. Nobody can remove an entry from a built-in one, so its refusals say what else
/// to do.
pub(crate) fn annotated(base: &Record) -> Origin {
    let Author::BuiltIn(_) = base.author else {
        return base.origin();
    };
    let triggers: Vec<_> = (List::Readonly.written_in(&base.data).iter())
        .filter(is_the_projects)
        .cloned()
        .collect();
    let on_triggers = format!(
        "it decides what runs later, outside, so only harmless changes pass; for others, use {} trusting",
        Advice::Base
    );
    base.origin()
        .with_note_on(&triggers, on_triggers)
        .with_note("to permit it, use a base of your own that leaves that entry out")
}

fn is_the_projects(place: &&Data) -> bool {
    matches!(place, Data::Tag(anchor, _) if anchor != "home" && !anchor.starts_with("xdg-"))
}
