//! Trusting a project's profile, and ceasing to.

use std::collections::HashSet;
use std::path::{self, Path, PathBuf};

use firn_grant::FreezeCtx;
use firn_grant::internal::authoring::{Difference, gains, project_root};

use super::store::{Entry, Shown};
use super::{Evaluator, Store, TrustError, base};
use crate::advice::Advice;
use crate::stacking::Freezer;
use crate::{ComposeError, Remark};

pub const USUAL_NAME: &str = "firn.ral";

/// Each launch reads what was shown in this many directories at most.
const MOST_DIRECTORIES: usize = 16;

/// What the user has trusted, and must be shown.
pub struct Granted {
    pub root: PathBuf,
    pub file: PathBuf,
    pub over_default: Vec<Difference>,
    /// Over the profile that was trusted before.
    pub over_earlier: Vec<Difference>,
    pub remarks: Vec<Remark>,
}

/// With no `file`, it is the one that is trusted here already, or the usual one.
pub fn grant(file: Option<&Path>, ctx: &FreezeCtx) -> Result<Granted, ComposeError> {
    let store = Store::of(ctx).ok_or(TrustError::NoStore)?;
    let own_root = project_root(ctx);
    let is_own_project = file.is_some() || own_root.join(USUAL_NAME).exists();
    let around = store.root_around(ctx.cwd())?.filter(|_| !is_own_project);
    let root = around.map_or(own_root, Path::to_owned);
    if ctx.clone().with_cwd(&root).cwd_holds_home() {
        return Err(TrustError::NoProject(root).into());
    }
    let earlier = store.read(&root).ok();
    let usual = earlier.as_ref().map(|entry| entry.file.clone());
    let file = match file {
        Some(file) => path::absolute(file).map_err(ComposeError::WorkingDirectory)?,
        None => usual
            .filter(|it| it.exists())
            .unwrap_or(root.join(USUAL_NAME)),
    };
    // A pipe could not be read again.
    if !file.is_file() {
        return Err(TrustError::NoProfile(file).into());
    }

    let here = Evaluator::at(ctx.cwd(), &root, ctx);
    let (record, sources) = here
        .reader()
        .with_sources(Advice::TrustedProfile.text(), &file)?;
    let mut freezer = Freezer::new(&here.ctx);
    let now = freezer.alone(&record)?;
    let before = earlier.as_ref().map(|entry| here.sources(&entry.sources));
    let over_earlier = before
        .and_then(Result::ok)
        .map(|it| gains(&base(&it), &now, &[]));

    let mut entry = Entry::new(root.clone(), file.clone(), sources);
    let (mut over_default, mut told) = (Vec::new(), HashSet::new());
    let elsewhere = (ctx.cwd() != root).then(|| Evaluator::at(&root, &root, ctx));
    for place in elsewhere.iter().chain([&here]) {
        let shown = Shown {
            directory: place.ctx.cwd().into(),
            profile: place.sources(&entry.sources)?,
            default: place.default()?,
        };
        for gain in gains(&base(&shown.default), &base(&shown.profile), &[]) {
            if told.insert(gain.to_string()) {
                over_default.push(gain);
            }
        }
        entry.shown.push(shown);
    }
    // What the same profile gains in other directories was shown too.
    let same = earlier.filter(|earlier| earlier.sources == entry.sources);
    let others = same.into_iter().flat_map(|earlier| earlier.shown);
    let others = others.filter(|it| it.directory != root && it.directory != ctx.cwd());
    entry.shown.extend(others);
    entry.shown.truncate(MOST_DIRECTORIES);
    store.write(&entry)?;
    Ok(Granted {
        root,
        file,
        over_default,
        over_earlier: over_earlier.unwrap_or_default(),
        remarks: freezer.remarks,
    })
}

/// Gives the root of the project that is no longer trusted, if one was.
pub fn forget(ctx: &FreezeCtx) -> Result<Option<PathBuf>, ComposeError> {
    let store = Store::of(ctx).ok_or(TrustError::NoStore)?;
    let root = store.root_around(ctx.cwd())?;
    root.map(|root| store.remove(root)).transpose()?;
    Ok(root.map(Path::to_owned))
}
