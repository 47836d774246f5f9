//! What an observed call on a path means for the host's disk.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use firn_grant::Request;
use firn_grant::internal::enforcer::{
    Access, Allowance, Excluded, Projection, interpreters_of, within,
};
use firn_sandbox::internal::Attempt;

const MOST_LINKS: usize = 40;

/// An attempt that would have reached an object, had there been no sandbox.
pub(crate) struct Touch<'a> {
    pub(crate) access: Access,
    pub(crate) spelled: &'a Path,
    pub(crate) real: PathBuf,
}

impl<'a> Touch<'a> {
    /// `None` for a probe of something that the host lacks, and for an attempt with no path.
    pub(crate) fn of(attempt: &'a Attempt) -> Option<Self> {
        let (access, spelled, real) = match attempt {
            Attempt::Read(path)
            | Attempt::List(path)
            | Attempt::Stat(path)
            | Attempt::Miss(path) => (Access::Read, path, object(path)),
            Attempt::Run(path) => (Access::Run, path, object(path)),
            Attempt::Socket(path) | Attempt::MayWrite(path) | Attempt::Cross(path) => {
                (Access::Write, path, object(path))
            }
            Attempt::Write(path) => (Access::Write, path, object(path).or_else(|| name(path))),
            Attempt::Create(path) => (Access::Write, path, new_file(path)),
            Attempt::Make(path) | Attempt::Remove(path) => (Access::Write, path, name(path)),
            Attempt::RunInScratch | Attempt::Connect(_) | Attempt::UsePort => return None,
        };
        Some(Self {
            access,
            spelled,
            real: real?,
        })
    }

    pub(crate) fn is_permitted(&self, projection: &Projection) -> bool {
        projection.permits(self.access, &self.real)
    }

    /// The request that the guard must refuse, if the sandbox may have made the attempt fail.
    pub(super) fn suspect(&self, attempt: &Attempt, projection: &Projection) -> Option<Request> {
        let real = &*self.real;
        let write_places = || {
            projection
                .allowances(Access::Write)
                .iter()
                .map(Allowance::path)
        };
        let leads_to_place = || write_places().any(|place| within(real, place));
        let holds_database = || write_places().any(|p| p.parent() == Some(real) && p.is_file());
        let path = match attempt {
            // The first two were not refused, and a program that cannot rename mostly copies.
            Attempt::Stat(_) | Attempt::MayWrite(_) | Attempt::Cross(_) => return None,
            Attempt::Run(_) if !real.is_file() => return None,
            Attempt::Run(_) if self.is_permitted(projection) => {
                let mut interpreters = interpreters_of(real).into_iter().filter_map(|p| object(&p));
                let lacking = interpreters.find(|real| !projection.permits(Access::Run, real));
                return lacking.map(Request::Run);
            }
            Attempt::Remove(_) if self.is_permitted(projection) => pinned_by(real, projection)?,
            _ if self.is_permitted(projection) => return None,
            Attempt::Read(_) | Attempt::Miss(_) if is_quota(real) => return None,
            // A shell looks for a program before it runs it, and running brings reading.
            Attempt::Miss(_) if is_program(real) => return Some(Request::Run(self.spelled.into())),
            // SQLite opens a database's directory to sync it, and does without.
            Attempt::Read(_) if holds_database() => return None,
            // A write place may be made with its missing parents.
            Attempt::Make(_) | Attempt::Miss(_) if leads_to_place() => return None,
            // The guard would follow a link, but making or removing one is its directory's business.
            Attempt::Make(_) | Attempt::Remove(_) if real.is_symlink() => real.parent()?,
            _ => self.spelled,
        };
        Some(self.access.of(path))
    }
}

/// The exclusion that keeps a link or a directory with contents in its place.
fn pinned_by<'a>(real: &Path, projection: &'a Projection) -> Option<&'a Path> {
    let exclusions = projection.exclusions().iter();
    let mut on_files = exclusions.filter(|exclusion| exclusion.kind() != Excluded::Run);
    let exclusion = on_files.find(|exclusion| exclusion.depends_on(real))?;
    let stays = real.is_symlink() || real.read_dir().ok()?.next().is_some();
    stays.then(|| exclusion.real())
}

/// Rust, Node, Go and Java ask about memory and processors as they start, and do without.
fn is_quota(real: &Path) -> bool {
    let name = real.file_name().unwrap_or_default().to_string_lossy();
    let is_limit = ["cpu", "memory.", "cgroup.controllers"].map(|stem| name.starts_with(stem));
    real == "/sys/kernel/mm/hugepages"
        || (within(Path::new("/sys/fs/cgroup"), real)
            && (is_limit.contains(&true) || real.is_dir()))
}

fn is_program(real: &Path) -> bool {
    real.metadata()
        .is_ok_and(|found| found.is_file() && found.mode() & 0o111 != 0)
}

fn object(path: &Path) -> Option<PathBuf> {
    path.canonicalize().ok()
}

/// Where opening it makes a file, which is at the far end of a dangling link.
fn new_file(path: &Path) -> Option<PathBuf> {
    name(&link_chain(path).find(|path| !path.is_symlink())?)
}

/// A spelling, then each that its links lead to: `python`, `python3`, `python3.11`.
pub(crate) fn link_chain(spelled: &Path) -> impl Iterator<Item = PathBuf> {
    let next = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    std::iter::successors(Some(spelled.to_owned()), next).take(MOST_LINKS)
}

/// The directory entry itself, which need not exist and may be a link.
fn name(path: &Path) -> Option<PathBuf> {
    Some(object(path.parent()?)?.join(path.file_name()?))
}
