//! Which mechanisms hold each guarantee.

use firn_grant::internal::enforcer::{Access, Excluded, Network as Reach, Projection, within};
use strum::{EnumCount, VariantArray};

use super::host::{Attendance, Host};
use super::layout::Layout;
use super::programs;
use super::sight::Sight;
use crate::running::{excludes_programs, runs_everywhere};

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumCount, VariantArray, strum::IntoStaticStr)]
pub(in crate::linux) enum Guarantee {
    #[strum(to_string = "Reads stay within allowances")]
    Reads,
    #[strum(to_string = "Writes stay within allowances")]
    Writes,
    #[strum(to_string = "Modes and times need write access")]
    Metadata,
    #[strum(to_string = "Denied files cannot be read")]
    DeniedFiles,
    #[strum(to_string = "Excluded names cannot be made")]
    ExcludedNames,
    #[strum(to_string = "Nothing is planted to run later")]
    Triggers,
    #[strum(to_string = "Only allowed programs run")]
    Programs,
    #[strum(to_string = "Offline and Managed networks")]
    Network,
    #[strum(to_string = "Named sockets need write access")]
    NamedSockets,
    #[strum(to_string = "Abstract sockets stay inside")]
    AbstractSockets,
    #[strum(to_string = "Signals stay inside")]
    Signals,
    #[strum(to_string = "Limits and priorities stay inside")]
    Tuning,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, VariantArray, strum::IntoStaticStr)]
pub(in crate::linux) enum Mechanism {
    /// Only allowances are mounted, and only places to write are writable.
    #[strum(to_string = "mounts")]
    Mounts,
    /// A blank, read-only or `noexec` mount over an excluded object.
    #[strum(to_string = "masks")]
    Masks,
    #[strum(to_string = "a network namespace")]
    NetworkNamespace,
    #[strum(to_string = "a process namespace")]
    ProcessNamespace,
    Landlock,
    /// The filter refuses the call by itself.
    #[strum(to_string = "seccomp")]
    Seccomp,
    #[strum(to_string = "the supervisor")]
    Supervisor,
}

/// A set of mechanisms for each guarantee. It is empty where the policy asks for nothing.
#[derive(Clone, Copy)]
pub(in crate::linux) struct Holders([u8; Guarantee::COUNT]);

impl Holders {
    /// There is a `layout` exactly in the envelope.
    pub(super) fn choose(
        projection: &Projection,
        host: &Host,
        layout: Option<&Layout>,
        sight: &Sight,
    ) -> Self {
        use Guarantee::*;
        use Mechanism::*;

        let (abi, network) = (host.abi, projection.network());
        let (envelope, on_host) = (layout.is_some(), layout.is_none());
        let files = projection.restricts_fs();
        // Programs may run beside an excluded name, and running needs Landlock's right to read, so
        // where a file is denied by name no open goes back to the kernel.
        let by_name = excluded_by_name(projection).next().is_some();
        let denies_by_name = excluded_by_name(projection).any(|kind| kind == Excluded::Deny);
        // The first ABI forbids every rename between directories, so there the supervisor performs
        // writes even for a policy that restricts no file.
        let landlock_files = files || !abi.reparents();
        let triggers = changes_projects(projection);
        let recorded = !host.recorded.is_empty();
        // A place that is approved later has no rule, and its exclusions have no mounts at first.
        let widens = files && host.attendance == Attendance::Widening;
        let supervised_writes = layout.map_or(landlock_files, |layout| {
            layout.supervises_any() || lets_truncation_through(host) || by_name || triggers
        });
        let excludes = |kind| projection.exclusions().iter().any(|e| e.kind() == kind);
        let denies = excludes(Excluded::Deny);
        let protects = denies || by_name || excludes(Excluded::Readonly);
        let in_writable_tree =
            layout.is_none_or(|layout| layout.holding_exclusions(projection).next().is_some());
        let bans = excludes_programs(projection);
        let lists = !runs_everywhere(projection);
        let runs_widely = programs::need_wider_rules(projection, layout);
        let closed = network != Reach::Open;
        let own_network = envelope && closed;
        let alone = own_network && !host.inherited.as_ref().is_some_and(|it| it.shares_loopback);

        #[rustfmt::skip]
        let table = [
            (Reads,           Mounts,           envelope && files),
            (Reads,           Landlock,         landlock_files),
            (Reads,           Supervisor,       (on_host && landlock_files) || denies_by_name),
            (Writes,          Mounts,           envelope && files),
            (Writes,          Landlock,         landlock_files),
            (Writes,          Supervisor,       supervised_writes || recorded || widens),
            (Metadata,        Mounts,           envelope && files),
            (Metadata,        Supervisor,       files && (on_host || host.exposed_stream || by_name || recorded || widens || sight.has_doubles())),
            (DeniedFiles,     Masks,            denies && envelope),
            (DeniedFiles,     Supervisor,       (denies && on_host) || denies_by_name),
            (ExcludedNames,   Mounts,           protects && !in_writable_tree),
            (ExcludedNames,   Supervisor,       protects && in_writable_tree),
            (Triggers,        Supervisor,       triggers),
            (Programs,        Masks,            envelope && excludes(Excluded::Run)),
            (Programs,        Landlock,         lists || (on_host && (bans || landlock_files))),
            (Programs,        Supervisor,       runs_widely || bans || denies_by_name || (widens && lists) || (on_host && files)),
            (Network,         NetworkNamespace, own_network),
            (Network,         Seccomp,          closed),
            (Network,         Supervisor,       on_host && closed),
            (NamedSockets,    Landlock,         files && abi.resolves_sockets()),
            (NamedSockets,    Supervisor,       files && !abi.resolves_sockets()),
            (AbstractSockets, NetworkNamespace, alone),
            (AbstractSockets, Landlock,         abi.scopes()),
            (AbstractSockets, Supervisor,       !alone && !abi.scopes()),
            (Signals,         ProcessNamespace, envelope),
            (Signals,         Landlock,         abi.scopes()),
            (Signals,         Supervisor,       !abi.scopes()),
            (Tuning,          ProcessNamespace, envelope),
            (Tuning,          Supervisor,       on_host),
        ];
        let mut sets = [0; Guarantee::COUNT];
        for (guarantee, mechanism, holds) in table {
            sets[guarantee as usize] += u8::from(holds) << mechanism as u8;
        }
        Self(sets)
    }

    pub(super) fn include(self, guarantee: Guarantee, mechanism: Mechanism) -> bool {
        self.0[guarantee as usize] & (1 << mechanism as u8) != 0
    }
}

/// The kind of each exclusion of files that no mount or rule can hold. A pattern matches names that
/// nobody knows yet, and where a volume ignores case, a mount may cover only one spelling of a name.
pub(super) fn excluded_by_name(projection: &Projection) -> impl Iterator<Item = Excluded> {
    let patterns = projection.pattern_trees().iter().map(|it| it.under());
    let folding = projection.exclusions().iter().filter(|it| it.folds_names());
    let kinds = patterns.chain(folding).map(|it| it.kind());
    kinds.filter(|kind| *kind != Excluded::Run)
}

/// Whether a command may write anything in a project whose triggers are held.
pub(super) fn changes_projects(projection: &Projection) -> bool {
    let mut trees = projection.projects().iter().flat_map(|it| it.trees());
    trees.any(|tree| {
        let mut places = projection.allowances(Access::Write).iter();
        places.any(|place| within(tree, place.path()) || within(place.path(), tree))
    })
}

/// Whether an exposed stream could be truncated through its name in `/proc`, unseen by Landlock.
pub(super) fn lets_truncation_through(host: &Host) -> bool {
    host.exposed_stream && !host.abi.truncates()
}
