//! Plans for tests, over paths that do not exist.

use std::path::PathBuf;

use firn_grant::{Data, FreezeCtx, GrantStack, Origin, Policy};

use super::{Abi, Attendance, Disk, Host, Plan, Ports, ProgramRule, ReadRules, Tier, plan};
use crate::linux::paths::Identity;

pub(in crate::linux) const LATEST: i32 = 9;
const PRIVATE: &str = "/own";

/// For a launch from `/p`.
fn from_project() -> Disk {
    Disk {
        working_directory: "/p".into(),
        ..Disk::default()
    }
}

pub(in crate::linux) fn envelope(abi: i32) -> Host {
    Host {
        tier: Tier::Envelope(from_project()),
        ..supervised(abi)
    }
}

pub(in crate::linux) fn supervised(abi: i32) -> Host {
    Host {
        tier: Tier::Supervised {
            disk: from_project(),
            private: Some(PRIVATE.into()),
        },
        abi: Abi(abi),
        lends_descriptors: true,
        exposed_stream: false,
        observed: false,
        attendance: Attendance::None,
        inherited: None,
        recorded: Vec::new(),
        ports: Ports::default(),
    }
}

/// `grant` is such as `write /p, deny /p/.env, run /usr, ban /usr/x, ban-name x, offline`. It may
/// also say `managed`, `run-scratch`, `deny-matching /p *.pem`, and that a place is `absent` or a `file`.
pub(in crate::linux) fn plan_of(grant: &str, mut host: Host) -> Plan {
    let rules: Vec<_> = grant
        .split_terminator(", ")
        .map(|rule| rule.split_once(' ').unwrap_or((rule, "")))
        .collect();
    let given = |verb| {
        rules
            .iter()
            .filter(move |rule| rule.0 == verb)
            .map(|rule| rule.1)
    };
    let has = |verb| given(verb).next().is_some();
    let places = |verb| given(verb).map(|path| Data::tagged("absolute", path));
    let trees = |verb| places(verb).map(|place| Data::tagged("dir", place));

    let mut axes = Vec::new();
    if has("read") || has("write") {
        let patterns =
            |list: &str| {
                let given = rules
                    .iter()
                    .filter(|rule| rule.0.strip_suffix("-matching") == Some(list));
                Vec::from_iter(given.filter_map(|rule| rule.1.split_once(' ')).map(
                    |(under, line)| {
                        let under = ("under", Data::tagged("absolute", under));
                        Data::tagged(
                            "matching",
                            Data::record([under, ("names", Data::list([line.into()]))]),
                        )
                    },
                ))
            };
        let lists = ["read", "write", "readonly", "deny"]
            .map(|l| (l, Data::list(places(l).chain(patterns(l)))));
        axes.push(("fs", Data::record(lists)));
    }
    if has("run") {
        let scratch = given("run-scratch").map(|_| Data::tagged("dir", Data::tag("scratch")));
        let names = given("ban-name").map(|name| Data::tagged("name", name));
        let allow = Data::list(trees("run").chain(scratch));
        let deny = Data::list(places("ban").chain(names));
        axes.push(("exec", Data::record([("allow", allow), ("deny", deny)])));
    }
    if has("offline") {
        axes.push(("net", Data::tag("offline")));
    }
    if has("managed") {
        axes.push(("connect", Data::record([("allow", Data::list([]))])));
    }
    let mut stack = GrantStack::root();
    if !axes.is_empty() {
        let context = FreezeCtx::new(PathBuf::from("/"), [("PATH", "/nowhere")]);
        let (policy, _) = Policy::decode(&Data::record(axes), &context).unwrap();
        stack = stack.push(policy, Origin::default());
    }

    if let Some(session) = given("session").next() {
        stack = stack.with_session_scratch(session.as_ref());
    }
    let (Tier::Envelope(disk) | Tier::Supervised { disk, .. }) = &mut host.tier;
    disk.absent = given("absent").map(PathBuf::from).collect();
    disk.files = given("file").map(PathBuf::from).collect();
    if let Tier::Supervised { private, .. } = &mut host.tier {
        private.take_if(|_| !stack.restricts_fs());
    }
    plan(stack.projection(), &host)
}

/// As after a launch that gave `programs` rules for running.
pub(in crate::linux) fn with_read_rules(plan: Plan, programs: &[&str]) -> Plan {
    let object = Identity {
        device: 1,
        inode: 0,
    };
    let rule = |path| ProgramRule {
        path: PathBuf::from(path),
        object,
        spare: None,
    };
    let mut rules = ReadRules::for_programs(programs.iter().map(rule).collect());
    for (tree, inode) in plan.trees_to_read(&rules).into_iter().zip(0..) {
        rules.add_tree(tree, Identity { device: 0, inode });
    }
    plan.with_read_rules(Some(rules.into()))
}
