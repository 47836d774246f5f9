//! A projection as a Seatbelt profile. Nothing here touches the disk or needs macOS.
//!
//! The last rule that matches wins, so allowances come first and exclusions after. But a rule for
//! one operation also beats a later one for its wildcard, so an exclusion names both.

mod profile;
pub(crate) mod refusals;
mod spellings;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use firn_grant::internal::enforcer::triggers::Project;
use firn_grant::internal::enforcer::{
    Access, Allowance, Excluded, Exclusion, Network, Projection, floor, within,
};

use self::profile::Filter;
pub(crate) use self::profile::Profile;

const READ: &str = "file-read* file-clone";
/// A local socket is reached by writing to it.
const WRITE: &str =
    "file-write* file-write-data file-link network-bind network-inbound network-outbound";
const RUN: &str = "process-exec*";
const MOVE: &str = "file-write-create file-write-unlink";

const RESOLVER: &str = "/private/var/run/mDNSResponder";

/// What one launch adds to its projection.
pub(crate) struct Setting {
    pub(crate) launch_directory: LaunchDirectory,
    /// The terminals that the standard streams are on.
    pub(crate) terminals: Vec<PathBuf>,
    /// Where firn's proxy listens, on a Managed network.
    pub(crate) proxy_port: Option<u16>,
}

/// The real path of a directory that one launch has to itself.
pub(crate) struct LaunchDirectory(pub(crate) PathBuf);

impl LaunchDirectory {
    pub(crate) fn scratch(&self) -> PathBuf {
        self.0.join("tmp")
    }

    /// A file that the launch may read.
    pub(crate) fn badge(&self) -> PathBuf {
        self.0.join("badge")
    }

    /// A file beside it that the launch may not. No other sandbox tells the two apart.
    pub(crate) fn canary(&self) -> PathBuf {
        self.0.join("canary")
    }
}

pub(crate) fn profile(projection: &Projection, setting: &Setting) -> Profile {
    let mut profile = Profile::default();
    profile.include(include_str!("system.sb"));
    let devices = floor::DEVICES.into_iter().map(PathBuf::from);
    let devices = devices.chain(setting.terminals.iter().cloned());
    profile.allow("file-read* file-write-data", devices.map(Filter::Name));
    profile.allowances(projection);
    profile.network(projection, setting);
    profile.exclusions(projection);
    profile.pins(projection);
    for project in projection.projects() {
        profile.held_wildcards(projection, project);
    }
    profile.launch_directory(projection, &setting.launch_directory);
    let named = |name: &String| Filter::Pattern(format!("/{}$", spellings::folded(name)));
    profile.deny(RUN, projection.denied_names().iter().map(named));
    // Following a link and resolving a path both read metadata, on the way to what is granted.
    profile.allow(
        "file-read-metadata file-test-existence",
        [Filter::Tree("/".into())],
    );
    profile
}

impl Profile {
    fn allowances(&mut self, projection: &Projection) {
        let filter = |allowance: &Allowance| match allowance.is_tree() {
            true => Filter::Tree(allowance.path().into()),
            false => Filter::Name(allowance.path().into()),
        };
        let writable = projection.allowances(Access::Write);
        self.allow(READ, projection.allowances(Access::Read).iter().map(filter));
        self.allow(WRITE, writable.iter().map(filter));
        self.allow(RUN, projection.runnable().iter().map(filter));
        // The next freeze would follow a link that took a place's name.
        let links = writable
            .iter()
            .map(|place| Filter::Link(place.path().into()));
        self.deny("file-write-create", links);
    }

    /// There is one loopback, so a Managed network is the proxy's port and the allowed ones.
    fn network(&mut self, projection: &Projection, setting: &Setting) {
        if projection.network() == Network::Open {
            return self.include(include_str!("online.sb"));
        }
        self.deny("network-outbound", [Filter::Name(RESOLVER.into())]);
        if projection.network() == Network::Managed {
            let ports = projection.destinations().host_ports().into_iter();
            let ports = ports.chain(setting.proxy_port);
            self.allow("network-outbound", ports.map(Filter::RemotePort));
        }
    }

    fn exclusions(&mut self, projection: &Projection) {
        for (access, operations) in [
            (Access::Read, READ),
            (Access::Write, WRITE),
            (Access::Run, RUN),
        ] {
            let mut filters = BTreeSet::new();
            let against =
                |exclusion: &&Exclusion| Excluded::against(access).contains(&exclusion.kind());
            for real in projection
                .exclusions()
                .iter()
                .filter(against)
                .map(Exclusion::real)
            {
                // A subpath does not stop its own top from being created.
                filters.extend([Filter::Name(real.into()), Filter::Tree(real.into())]);
                let variants = respellings(projection, real);
                filters.extend(variants.map(|regex| Filter::Pattern(regex + "(/|$)")));
            }
            self.deny(operations, filters);
        }
    }

    /// Keeps in place the names that lead to an exclusion. Seatbelt cannot tell `mkdir` from moving
    /// a full directory in, so an absent one stays absent.
    fn pins(&mut self, projection: &Projection) {
        let (mut pinned, mut holding_secrets) = (BTreeSet::new(), BTreeSet::new());
        for exclusion in projection.exclusions() {
            let above = exclusion.real().ancestors().skip(1);
            let route = exclusion.route().iter().map(PathBuf::as_path);
            for name in above.clone().chain(route) {
                if projection.allows(Access::Write, name) {
                    pinned.insert(Filter::Name(name.into()));
                    let variants = respellings(projection, name);
                    pinned.extend(variants.map(|regex| Filter::Pattern(regex + "$")));
                }
            }
            if exclusion.kind() == Excluded::Deny {
                holding_secrets.extend(above.map(|name| Filter::Name(name.into())));
            }
        }
        self.deny(MOVE, pinned);
        // One call clones a directory with all that it holds.
        self.deny("file-clone", holding_secrets);
    }

    /// On macOS, a held name without a `*` is among the exclusions already.
    fn held_wildcards(&mut self, projection: &Projection, project: &Project) {
        let root = project.root();
        let start = spellings::exactly(root.to_string_lossy().trim_end_matches('/'));
        let (mut held, mut pinned) = (BTreeSet::new(), BTreeSet::new());
        for name in (project.held_names().iter()).filter(|name| name.as_path().is_none()) {
            let mut regex = format!("^{start}");
            for part in name.as_str().split('/') {
                pinned.insert(Filter::Pattern(format!("{regex}$")));
                let pieces: Vec<_> = part.split('*').map(spellings::folded).collect();
                regex += &format!("/{}", pieces.join("[^/]*"));
            }
            held.insert(Filter::Pattern(regex + "(/|$)"));
            let above = root.ancestors().skip(1);
            let above = above.filter(|name| projection.allows(Access::Write, name));
            pinned.extend(above.map(|name| Filter::Name(name.into())));
        }
        self.deny(WRITE, held);
        self.deny(MOVE, pinned);
    }

    fn launch_directory(&mut self, projection: &Projection, launch_directory: &LaunchDirectory) {
        for operations in [READ, WRITE, RUN] {
            self.deny(operations, [Filter::Tree(launch_directory.0.clone())]);
        }
        self.allow(READ, [Filter::Name(launch_directory.badge())]);
        let scratch = launch_directory.scratch();
        if projection.restricts_fs() {
            self.allow(READ, [Filter::Tree(scratch.clone())]);
            self.allow(WRITE, [Filter::Tree(scratch.clone())]);
            let runnable = projection
                .scratch_runs()
                .then(|| Filter::Tree(scratch.clone()));
            self.allow(RUN, runnable);
        }
        self.deny(
            MOVE,
            scratch.ancestors().map(|name| Filter::Name(name.into())),
        );
    }
}

/// The start of a regular expression for the spellings under which a program could create `real`.
fn respellings(projection: &Projection, real: &Path) -> Option<String> {
    let mut places = projection
        .allowances(Access::Write)
        .iter()
        .map(Allowance::path);
    let place = places.find(|place| within(place, real) && *place != real)?;
    let (place, rest) = (place.to_str()?, real.strip_prefix(place).ok()?.to_str()?);
    let place = spellings::exactly(place.trim_end_matches('/'));
    Some(format!("^{place}/{}", spellings::folded(rest)))
}
