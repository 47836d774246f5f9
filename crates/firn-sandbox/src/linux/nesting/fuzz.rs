//! What must hold of a request from inside, whatever its bytes. `fuzz/` drives this. Nothing starts.

#![allow(clippy::unwrap_used, reason = "a panic is how a finding is reported")]

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use firn_grant::GrantStack;
use firn_grant::internal::authoring::compare;
use firn_grant::internal::enforcer::{Access, Network, Projection, SentStack};

use super::protocol::{Launch, Visit};
use crate::attendant::{Petition, Wish};
use crate::linux::plan::{
    Abi, Attendance, Cover, Host, Inherited, Plan, Ports, SharedScratch, Source, TMP, Tier, plan,
};
use crate::linux::survey;
use crate::linux::syscalls::Filter;

/// One request of each kind, as a firn under `layers` would send it. The launch is the first.
pub fn requests(layers: &GrantStack, program: &Path, directory: &Path) -> Vec<Vec<u8>> {
    let launch = Launch {
        layers: SentStack::of(layers),
        program: program.into(),
        name: "tool".into(),
        arguments: vec!["--token=value".into()],
        environment: vec![("TOKEN".into(), "value".into())],
        directory: directory.into(),
        umask: 0o022,
        pipes: vec![62, 63],
        budgets: vec![(1, layers.limits())],
        wants_namespaces: None,
        is_observed: true,
        is_detached: false,
    };
    let petition = Petition {
        wish: Wish::Read(program.into()),
        reason: Some("why not".into()),
        wait: Duration::from_secs(1),
    };
    let launch = Visit::Launch(Box::new(launch));
    let visits = [
        launch,
        Visit::Ask(petition),
        Visit::Describe,
        Visit::Announce,
    ];
    Vec::from(visits.map(|it| postcard::to_stdvec(&it).unwrap()))
}

/// Takes `bytes` as from a sandbox under `outer` that was launched in `directory`. Gives the stack
/// that the command would run under, or else what its sender would be told.
pub fn examine(bytes: &[u8], outer: &GrantStack, directory: &Path) -> Result<GrantStack, String> {
    let Ok(Visit::Launch(launch)) = postcard::from_bytes(bytes) else {
        return Err("it is no launch".into());
    };
    launch.check()?;
    let mut environment = BTreeMap::from_iter(launch.environment);
    let known = outer.layers().len();
    let value_of = |name: &str| environment.get(&OsString::from(name)).cloned();
    let sealed = launch.layers.narrowing(outer).sealing(known, value_of);
    let (stack, _) = sealed.map_err(|error| error.to_string())?;
    stack.hide_values(known, &mut environment);
    let gained = compare(outer, &stack).gained;
    assert!(gained.is_empty(), "the layers gained {gained:?}");

    let around = outer.projection();
    let admitted = stack.admit_inside(&around, launch.program.into(), launch.name);
    let inner = admitted.projection();
    assert_no_more_files(inner, &around);
    assert_no_more_of_the_rest(inner, &around, environment.keys());
    for host in hosts(inner, &around, directory, launch.is_observed) {
        let plan = plan(Arc::clone(inner), &host);
        assert_no_more_mounts(&plan, &around);
        Filter::new(&plan);
    }
    Ok(stack)
}

/// Verdicts change only at the paths that a projection names, so those and their children suffice.
fn assert_no_more_files(inner: &Projection, outer: &Projection) {
    const ALL: [Access; 3] = [Access::Read, Access::Write, Access::Run];
    let named = [inner, outer].into_iter().flat_map(|it| {
        let allowances = ALL.iter().flat_map(|access| it.allowances(*access));
        (allowances.map(|it| it.path())).chain(it.followed().map(|it| it.real()))
    });
    for path in named.flat_map(|it| [it.into(), it.join("child"), it.join("child.pem")]) {
        for (access, is_directory) in ALL.into_iter().flat_map(|it| [(it, false), (it, true)]) {
            let permits = |it: &Projection| it.permits_object(access, &path, is_directory);
            assert!(!permits(inner) || permits(outer), "{access:?} {path:?}");
        }
    }
    for link in inner.links() {
        let is_shown = outer.permits(Access::Read, &link.path) || outer.links().contains(link);
        assert!(is_shown, "{link:?}");
    }
    assert!(inner.restricts_fs() || !outer.restricts_fs());
    assert!(!inner.scratch_runs() || outer.scratch_runs());
    assert_eq!(inner.session_scratch(), outer.session_scratch());
    let mut projects = outer.projects().iter();
    assert!(projects.all(|it| inner.projects().contains(it)));
}

fn assert_no_more_of_the_rest<'a>(
    inner: &Projection,
    outer: &Projection,
    variables: impl Iterator<Item = &'a OsString>,
) {
    let (ours, theirs) = (inner.destinations(), outer.destinations());
    match (outer.network(), inner.network()) {
        (Network::Open, _) | (_, Network::Offline) => {}
        (Network::Managed, Network::Managed) => {
            let reaches = |host| !ours.permits_some_port(host) || theirs.permits_some_port(host);
            assert!(ours.named_hosts().into_iter().all(reaches));
            let ports = theirs.host_ports();
            assert!(ours.host_ports().iter().all(|it| ports.contains(it)));
            let published = theirs.published();
            assert!(ours.published().iter().all(|it| published.contains(it)));
        }
        wider => unreachable!("the network went {wider:?}"),
    }
    assert_eq!(inner.limits().meet(outer.limits()), inner.limits());
    for name in variables {
        let passes = |it: &Projection| it.variables().passes(name);
        assert!(!passes(inner) || passes(outer), "{name:?}");
    }
}

fn assert_no_more_mounts(plan: &Plan, outer: &Projection) {
    for (path, mount) in plan.layout().into_iter().flat_map(|it| it.mounts()) {
        if let Source::Host { writable } = mount.source {
            let access = if writable {
                Access::Write
            } else {
                Access::Read
            };
            assert!(outer.allows(access, path), "{access:?} {path:?}");
        }
    }
}

/// Each tier, on the oldest Landlock in a run that may be widened, and on a new one.
fn hosts(inner: &Projection, outer: &Projection, directory: &Path, observed: bool) -> Vec<Host> {
    let disk = survey::disk(inner, directory, false);
    let places = outer.allowances(Access::Read).iter().map(|it| it.path());
    let covers = places.filter(|it| Cover::may_lie_at(it)).map(|path| Cover {
        path: path.into(),
        is_own: false,
    });
    let covers = Vec::from_iter(covers);
    let private = inner.restricts_fs().then(|| PathBuf::from("/own"));
    let directories = SharedScratch::Directories {
        tmpdir: "/outer/tmpdir".into(),
        tmp: Some("/outer/tmp".into()),
    };
    let tiers = [
        (
            Tier::Envelope(disk.clone()),
            SharedScratch::Mounts(vec![TMP.into()]),
        ),
        (Tier::Supervised { disk, private }, directories),
    ];
    let of_tier = |(tier, scratch): (Tier, SharedScratch)| {
        [(1, Attendance::Widening), (9, Attendance::Door)].map(|(abi, attendance)| Host {
            tier: tier.clone(),
            abi: Abi(abi),
            lends_descriptors: true,
            exposed_stream: false,
            observed,
            attendance,
            inherited: Some(Inherited {
                scratch: scratch.clone(),
                covers: covers.clone(),
                shares_loopback: inner.network() == outer.network(),
                umask: 0o022,
                most_processes: outer.limits().processes,
                has_holder: !outer.projects().is_empty(),
            }),
            recorded: Vec::new(),
            ports: Ports::default(),
        })
    };
    tiers.into_iter().flat_map(of_tier).collect()
}

#[test]
fn a_launch_is_planned_and_a_damaged_one_is_refused() {
    use firn_grant::{Data, FreezeCtx, Origin, Policy, Request};

    let directory = Path::new("/nowhere/project");
    let writing = |place: &str| {
        let places = Data::list([Data::tagged("absolute", place)]);
        let record = Data::record([("fs", Data::record([("write", places)]))]);
        let ctx = FreezeCtx::new(directory, [("HOME", "/nowhere")]);
        GrantStack::root().push(Policy::decode(&record, &ctx).unwrap().0, Origin::default())
    };
    let (outer, inner) = (writing("/nowhere/project"), writing("/nowhere"));
    let launch = |program: &str| requests(&inner, program.as_ref(), directory).remove(0);

    let stack = examine(&launch("/bin/sh"), &outer, directory).unwrap();
    assert_eq!(stack.layers().len(), 2);
    assert!(stack.judge(Request::Write(directory.into())).is_ok());
    assert!(stack.judge(Request::Write("/nowhere".into())).is_err());
    assert!(examine(&launch("relative"), &outer, directory).is_err());
    assert!(examine(&launch("/bin/sh")[..40], &outer, directory).is_err());
}
