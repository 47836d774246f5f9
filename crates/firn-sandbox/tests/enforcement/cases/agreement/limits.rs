//! The ways in which a confined child may differ from the guard. `docs/security.md` states each.

use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use firn_grant::internal::Access;
use libc::{EACCES, EBUSY, ENOENT, EROFS, EXDEV};

use super::Trial;
use super::operation::Kind::{self, *};
use super::operation::Need;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Limit {
    /// A name that an exclusion or an allowance is reached through keeps its place.
    Pinned,
    /// In an envelope, a path cannot pass through a name that may not be read.
    HiddenRoute,
    /// In an envelope, renames and links between two allowances fail with `EXDEV`.
    TwoMounts,
    /// So do those that would change whether a file may run.
    RunBoundary,
    /// In an envelope, a directory that is not granted lists the names that lead to allowances.
    Skeleton,
    /// Without namespaces, a new name beside an excluded program, or beside one of its ancestors,
    /// holds nothing that runs.
    BesideExcludedProgram,
    /// Without namespaces, neither does a place to write that is made during the run, in a
    /// directory that may not be read.
    NewWritePlace,
    /// Where the whole disk is writable, an allowance to run stays with the object that was there
    /// at launch, wherever that is moved.
    RunPlaceObject,
    /// An excluded program in a writable place can be moved, as it could be copied.
    MovedBan,
}

/// The limits that apply to an operation, judged before it is made, with the errors that each gives.
pub(super) struct Excuses(Vec<(Limit, &'static [i32])>);

impl Excuses {
    pub(super) fn gather(trial: &Trial<'_>, kind: Kind, needs: &[Need]) -> Self {
        let (model, in_envelope) = (&trial.model, trial.lab.setting.in_envelope());
        let reals: Vec<&Path> = needs.iter().map(|need| &*need.walk.real).collect();
        let (to, from) = (reals[0], reals[reals.len() - 1]);
        let moves = matches!(kind, Link | Rename);

        let pins = |real: &&Path| model.leads_to_exclusion(real) || model.leads_to_allowance(real);
        let passes_hidden = |need: &Need| {
            let mut aside = need
                .walk
                .passed
                .iter()
                .filter(|name| !need.walk.real.starts_with(name));
            aside.any(|name| !model.permits(Access::Read, name))
        };
        let is_in_new_name_beside = |real: &Path, excluded: &PathBuf| {
            let beside = real
                .ancestors()
                .take_while(|name| !excluded.starts_with(name))
                .last();
            !in_envelope
                && beside.is_some_and(|name| trial.made.contains(name) || (moves && name == real))
        };
        let is_beside = |real| {
            trial
                .excluded_programs
                .iter()
                .any(|excluded| is_in_new_name_beside(real, excluded))
        };
        let is_remade = |real: &Path| {
            let mut remade = trial.made.iter().filter(|name| real.starts_with(name));
            model.permits(Access::Write, "/".as_ref())
                && remade.any(|name| model.leads_to_run_place(name, real))
        };
        let is_in_made = |test: &dyn Fn(&Path) -> bool| {
            trial
                .made
                .iter()
                .any(|name| to.starts_with(name) && test(name))
        };
        let is_new_place = |name: &Path| {
            model.leads_to_write_place(name) && !model.permits(Access::Read, name.parent().unwrap())
        };
        // A directory that is moved takes its rule with it.
        let is_carried =
            !in_envelope && !trial.excluded_programs.is_empty() && is_in_made(&|_| true);
        let limits: [(bool, Limit, &[i32]); 10] = [
            (
                (moves || matches!(kind, Symlink | Remove)) && reals.iter().any(pins),
                Limit::Pinned,
                &[EACCES, EBUSY, EROFS, EXDEV],
            ),
            (
                in_envelope && needs.iter().any(passes_hidden),
                Limit::HiddenRoute,
                &[ENOENT, EACCES],
            ),
            (
                in_envelope && moves && !model.permits(Access::Write, shared_directory(to, from)),
                Limit::TwoMounts,
                &[EXDEV],
            ),
            (
                moves && model.divides_programs(to, from),
                Limit::RunBoundary,
                &[EXDEV],
            ),
            (
                kind == Run && is_beside(to),
                Limit::BesideExcludedProgram,
                &[EACCES],
            ),
            (
                moves && is_beside(from),
                Limit::BesideExcludedProgram,
                &[EXDEV],
            ),
            (
                kind == Run && is_remade(to),
                Limit::RunPlaceObject,
                &[EACCES],
            ),
            (moves && is_remade(from), Limit::RunPlaceObject, &[EXDEV]),
            (moves && is_carried, Limit::BesideExcludedProgram, &[EXDEV]),
            (
                kind == Run && !in_envelope && is_in_made(&is_new_place),
                Limit::NewWritePlace,
                &[EACCES],
            ),
        ];
        let applying = limits.into_iter().filter(|(applies, ..)| *applies);
        Self(applying.map(|(_, limit, errors)| (limit, errors)).collect())
    }

    /// For an operation that the policy permits.
    pub(super) fn for_error(&self, error: &io::Error) -> Option<Limit> {
        let errno = error.raw_os_error()?;
        self.0
            .iter()
            .find(|(_, errors)| errors.contains(&errno))
            .map(|(limit, _)| *limit)
    }
}

/// After such a change of names, the guard and the kernel speak of different objects. The run ends.
pub(super) fn for_move(trial: &Trial<'_>, kind: Kind, needs: &[Need]) -> Option<Limit> {
    let model = &trial.model;
    let changes_names = matches!(kind, Symlink | Link | Rename | Remove);
    if changes_names && needs.iter().any(|need| model.leads_to_ban(&need.walk.real)) {
        return Some(Limit::MovedBan);
    }
    let source = &needs.get(1)?.walk.real;
    let moves_run_place =
        model.permits(Access::Write, "/".as_ref()) && model.holds_run_place(source);
    moves_run_place.then_some(Limit::RunPlaceObject)
}

/// For a listing that the policy refuses.
pub(super) fn for_listing(trial: &Trial<'_>, directory: &Path, names: &[Vec<u8>]) -> Option<Limit> {
    let leads_on = |name: &Vec<u8>| {
        trial
            .model
            .spells_allowance(&directory.join(OsStr::from_bytes(name)))
    };
    (trial.lab.setting.in_envelope() && names.iter().all(leads_on)).then_some(Limit::Skeleton)
}

fn shared_directory<'a>(one: &'a Path, other: &Path) -> &'a Path {
    let mut above = one.ancestors().skip(1);
    above
        .find(|above| other.parent().unwrap().starts_with(above))
        .unwrap()
}
