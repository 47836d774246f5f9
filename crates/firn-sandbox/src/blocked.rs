//! The refusals that are worth telling a person: those that a change to the policy would lift, and
//! that a program does not simply do without.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use firn_grant::internal::enforcer::{Access, Allowance, Network, Projection, floor, within};
use firn_grant::{GrantStack, Refusal, Request};

use crate::decision::{Attempt, Decision, FileKind, FileUse, Location, Permission, Rule, Verdict};
use crate::host_servers::lies_outside;

/// What a program was kept from.
#[derive(Clone, Copy, Debug)]
pub enum Blocked<'a> {
    File {
        access: Access,
        real: &'a Path,
        spelled: Option<&'a Path>,
    },
    Network(SocketAddr),
}

impl<'a> Blocked<'a> {
    /// `projection` is the one that the program runs under.
    pub fn by(decision: &'a Decision, projection: &Projection) -> Option<Self> {
        match (&decision.request, &decision.verdict) {
            (Attempt::File(usage, location), Verdict::Refused(rule)) => {
                Self::file(usage, location, rule)
                    .filter(|_| !is_done_without(usage, location, projection))
                    .filter(|_| {
                        !(is_firn(decision.program.as_deref())
                            && is_part_of_freezing(usage, location, projection))
                    })
            }
            (
                Attempt::Connect(address),
                Verdict::Refused(_) | Verdict::Permitted(Permission::OwnLoopback),
            ) => lies_outside(*address).then_some(Self::Network(*address)),
            _ => None,
        }
    }

    fn file(usage: &FileUse, location: &'a Location, rule: &'a Rule) -> Option<Self> {
        let (real, spelled) = (&*location.real, location.spelled.as_deref());
        let (access, real, spelled) = match (rule, usage, location.found) {
            // `mv` then copies, and each name that it makes is judged.
            (Rule::LeadsToExclusion(_), FileUse::Receive(_), _) => return None,
            (Rule::LeadsToExclusion(exclusion) | Rule::RunsLater(exclusion), ..) => {
                (Access::Write, &**exclusion, None)
            }
            (Rule::Unlisted, ..) if floor::is_provided_by_sandbox(real) => return None,
            (
                Rule::Unlisted | Rule::Excluded(..) | Rule::Matches(..) | Rule::DeniedName,
                usage,
                found,
            ) => {
                match (usage, found) {
                    (FileUse::Run, Some(FileKind::Directory | FileKind::Special)) => return None,
                    // A shell looks for a program before it runs it, and running brings reading.
                    (FileUse::Look, Some(FileKind::Program)) => (Access::Run, real, spelled),
                    // An allowance would follow a link, so changing one is its directory's business.
                    (_, Some(FileKind::Link))
                        if *rule == Rule::Unlisted && usage.access() == Access::Write =>
                    {
                        (usage.access(), real.parent()?, None)
                    }
                    _ => (usage.access(), real, spelled),
                }
            }
            _ => return None,
        };
        Some(Self::File {
            access,
            real,
            spelled,
        })
    }

    /// Names the layers of `stack` that are in the way, and what would permit it. No entry helps
    /// what the proxy cannot carry.
    pub fn cite(self, stack: &GrantStack) -> Option<Refusal> {
        match self {
            Self::File {
                access,
                real,
                spelled,
            } => stack.cite(access, real, spelled.unwrap_or(real)),
            Self::Network(address) => {
                let is_name_lookup = address.port() == 53;
                let is_local = address.ip().is_loopback() && !is_name_lookup;
                let request = match stack.network() {
                    Network::Managed if is_local => Request::Connect(address.into()),
                    _ => Request::Net,
                };
                stack.judge(request).err()
            }
        }
    }
}

fn is_done_without(usage: &FileUse, location: &Location, projection: &Projection) -> bool {
    match usage {
        // A program that cannot link mostly copies.
        FileUse::Link => true,
        FileUse::Look => is_quota(location),
        FileUse::Read => is_quota(location) || holds_database(&location.real, projection),
        _ => false,
    }
}

fn is_firn(program: Option<&Path>) -> bool {
    static FIRN: LazyLock<Option<PathBuf>> = LazyLock::new(|| std::env::current_exe().ok());
    program.is_some() && program == FIRN.as_deref()
}

/// A firn inside the sandbox looks at its own directories, and at the way to each place that its
/// policy names. It does without them. Its policy mostly names the same places as this one.
fn is_part_of_freezing(usage: &FileUse, location: &Location, projection: &Projection) -> bool {
    let allowed = projection
        .allowances(Access::Read)
        .iter()
        .map(Allowance::path);
    let excluded = projection.exclusions().iter().map(|it| it.real());
    let is_probed = |place: &Path| {
        within(&location.real, place) || (place.ends_with("firn") && within(place, &location.real))
    };
    // A system's place that is absent, such as `/run/current-system`, is in no projection.
    let is_topmost = location.found == Some(FileKind::Directory)
        && location.real.parent() == Some(Path::new("/"));
    matches!(usage, FileUse::Look | FileUse::List)
        && location.found != Some(FileKind::Program)
        && (is_topmost || allowed.chain(excluded).any(is_probed))
}

/// Rust, Node, Go and Java ask about memory and processors as they start.
fn is_quota(Location { real, found, .. }: &Location) -> bool {
    let name = real.file_name().unwrap_or_default().to_string_lossy();
    let is_limit = ["cpu", "memory.", "cgroup.controllers"].map(|stem| name.starts_with(stem));
    real == "/sys/kernel/mm/hugepages"
        || (within(Path::new("/sys/fs/cgroup"), real)
            && (is_limit.contains(&true) || *found == Some(FileKind::Directory)))
}

/// SQLite opens a database's directory to sync it.
fn holds_database(directory: &Path, projection: &Projection) -> bool {
    let places = projection.allowances(Access::Write).iter();
    places
        .map(Allowance::path)
        .any(|place| place.parent() == Some(directory) && place.is_file())
}
