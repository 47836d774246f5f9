use std::fmt::Write;
use std::path::Path;

use strum::VariantArray;

use super::fixture::{LATEST, envelope, plan_of, supervised};
use super::layout::Supervised;
use super::*;

/// Between them, these ask for each guarantee alone, and for none.
const GRANTS: [&str; 17] = [
    "",
    "offline",
    "managed",
    "read /p",
    "write /p",
    "write /p, deny /p/.env",
    "write /p, readonly /p/.git",
    "read /p, deny /p/.env",
    "run /q",
    "run /, ban /q/tool",
    "run /, ban-name tool",
    "write /p, run /p/bin",
    "write /q, run /q",
    "write /q, run /q, absent /q",
    "write /p, deny-matching /p *.pem",
    "read /p, deny-matching /p *.pem",
    "write /p, readonly-matching / *.sh",
];

fn hosts() -> impl Iterator<Item = Host> {
    let tiers = (1..=LATEST).flat_map(|abi| [envelope(abi), supervised(abi)]);
    tiers.flat_map(|host| {
        [false, true].map(|exposed_stream| Host {
            exposed_stream,
            ..host.clone()
        })
    })
}

fn flags(plan: &Plan) -> String {
    let flags = [
        ("supervisor", plan.has_supervisor()),
        ("performs", plan.performs()),
        ("connects", plan.guards_connections()),
        ("local-sockets", plan.guards_local_sockets()),
        ("keeps-sockets", plan.keeps_sockets()),
    ];
    let set = flags.iter().filter(|flag| flag.1).map(|flag| flag.0.into());
    let made = Accommodation::VARIANTS
        .iter()
        .filter(|a| plan.accommodates(**a));
    let words: Vec<String> = set.chain(made.map(|a| format!("{a:?}"))).collect();
    words.join(" ")
}

/// The built-in bases have snapshots of their own, in `firn-host`.
#[test]
fn each_kind_of_rule_gets_its_mechanisms() {
    let hosts = [
        ("envelope", envelope(LATEST)),
        ("envelope, ABI 1", envelope(1)),
        ("supervised", supervised(LATEST)),
        (
            "Docker, ABI 4",
            Host {
                lends_descriptors: false,
                ..supervised(4)
            },
        ),
    ];
    let mut text = String::new();
    for (name, host) in hosts {
        let unrestricted = plan_of("", host.clone());
        for grant in GRANTS {
            let plan = plan_of(grant, host.clone());
            writeln!(text, "{name}: `{grant}`\n  {}", flags(&plan)).unwrap();
            for &guarantee in Guarantee::VARIANTS {
                let mechanisms = plan.mechanisms(guarantee);
                if mechanisms != unrestricted.mechanisms(guarantee)
                    || (grant.is_empty() && !mechanisms.is_empty())
                {
                    writeln!(text, "  {guarantee:?}: {}", mechanisms.join(", ")).unwrap();
                }
            }
        }
    }
    insta::assert_snapshot!(text);
}

#[test]
fn whatever_a_policy_asks_for_is_held_on_every_host() {
    use Guarantee::*;
    for (grant, host) in GRANTS
        .iter()
        .flat_map(|g| hosts().map(move |host| (*g, host)))
    {
        let (plan, says) = (plan_of(grant, host), |word| grant.contains(word));
        for &guarantee in Guarantee::VARIANTS {
            let is_asked = match guarantee {
                Reads | Writes | Metadata | NamedSockets => says("read") || says("write"),
                DeniedFiles => says("deny"),
                ExcludedNames => says("deny") || says("readonly"),
                Triggers => says("triggers"),
                Programs => says("run"),
                Network => says("offline") || says("managed"),
                AbstractSockets | Signals | Tuning => true,
            };
            let is_held = !plan.mechanisms(guarantee).is_empty();
            assert!(is_held || !is_asked, "{guarantee:?} under `{grant}`");
        }
    }
}

#[test]
fn no_write_near_an_exclusion_is_left_to_the_kernel() {
    for host in hosts() {
        let plan = plan_of("write /p, write /q, readonly /p/a/b", host);
        assert!(!plan.hands_back_writes_at("/p/a/b".as_ref()));
        assert!(!plan.hands_back_writes_at("/p/other".as_ref()));
    }
}

#[test]
fn writes_are_handed_back_only_where_the_kernel_refuses_enough() {
    for host in hosts() {
        let sees_truncation = host.abi.0 >= 3 || !host.exposed_stream;
        let (is_envelope, abi) = (matches!(host.tier, Tier::Envelope(_)), host.abi.0);
        let is_exposed = host.exposed_stream;
        let plan = plan_of("write /p, write /q, deny /p/.env", host);
        let expected = is_envelope && sees_truncation;
        assert_eq!(plan.may_hand_back_writes(), expected);
        assert_eq!(plan.hands_back_writes_at("/usr/x".as_ref()), expected);
        assert_eq!(
            plan.hands_back_writes_at("/q/x".as_ref()),
            expected && abi >= 2
        );
        assert_eq!(
            plan.supervises(Guarantee::Metadata),
            !is_envelope || is_exposed
        );
    }
    let exposed = Host {
        exposed_stream: true,
        ..envelope(2)
    };
    assert!(plan_of("read /p", exposed).supervises(Guarantee::Writes));
    assert!(plan_of("offline", supervised(2)).hands_back_writes_at("/p".as_ref()));
}

#[test]
fn no_change_in_a_recorded_directory_is_handed_back() {
    for (host, tree) in hosts().flat_map(|it| ["/p", "/p/in", "/"].map(|tree| (it.clone(), tree))) {
        let recorded = vec![tree.into()];
        let plan = plan_of("write /p, write /q", Host { recorded, ..host });
        assert!(!plan.hands_back_writes_at("/p/in/file".as_ref()));
        assert!(plan.supervises(Guarantee::Writes) && plan.supervises(Guarantee::Metadata));
        assert!(plan.changes_in_turn() && plan.records("/p/in/file".as_ref()));
        assert_eq!(plan.records("/q/file".as_ref()), tree == "/");
        assert!(!plan.records(&plan.scratch().unwrap().join("file")));
        // Where Landlock cannot refuse a truncation, a rewritten path could lead there.
        let is_elsewhere = plan.has_namespaces() && plan.abi().truncates() && tree != "/";
        assert_eq!(plan.hands_back_writes_at("/q/file".as_ref()), is_elsewhere);
    }
}

#[test]
fn a_place_is_supervised_for_a_reason() {
    use Supervised::*;
    let latest = |grant, place| (grant, LATEST, place);
    for ((grant, abi, place), expected) in [
        (latest("write /p", "/p"), None),
        (latest("write /p", "/tmp"), None),
        (latest("write /p, deny /p/.env", "/p"), Some(HoldsExclusion)),
        (latest("write /p, run /, ban /p/tool", "/p"), None),
        (latest("read /p, deny /p/.env", "/p"), None),
        (latest("write /p/target", "/p/target"), Some(Replaceable)),
        (
            latest("write /q/log, file /q/log", "/q/log"),
            Some(Replaceable),
        ),
        (latest("write /q, absent /q", "/q"), Some(Absent)),
        (latest("read /q, absent /q", "/q"), None),
        (latest("read /tmp/p", "/tmp"), Some(SheltersAllowance)),
        (latest("read /p, session /tmp/s", "/tmp"), None),
        (
            latest("read /p, session /tmp/s, absent /tmp/s", "/tmp/s"),
            None,
        ),
        (
            latest("read /tmp/p, session /tmp/s, absent /tmp/s", "/tmp/s"),
            Some(Absent),
        ),
        (
            latest("read /p, session /q/s, absent /q/s", "/q/s"),
            Some(Absent),
        ),
        (
            latest("write /tmp/q, absent /tmp/q", "/tmp/q"),
            Some(Absent),
        ),
        (("write /p", 1, "/p"), Some(NoRenames)),
        (("offline", 1, "/"), Some(NoRenames)),
        (("read /p", 1, "/p"), None),
    ] {
        let plan = plan_of(grant, envelope(abi));
        let (path, mount) = plan.layout().unwrap().enclosing(place.as_ref());
        assert_eq!(
            (path, mount.supervised),
            (Path::new(place), expected),
            "{grant}"
        );
    }
}

#[test]
fn each_path_shows_what_the_policy_gives_it() {
    let [read, write] = [false, true].map(|writable| Source::Host { writable });
    for (grant, path, expected) in [
        ("read /p, write /p/out", "/p/in", read),
        ("read /p, write /p/out", "/p/out/a", write),
        ("read /p", "/q", Source::Skeleton),
        ("read /p, deny /p", "/p", Source::Skeleton),
        ("read /p, read /proc/sys", "/proc/sys", Source::Processes),
        ("offline", "/q", write),
        ("offline", "/proc/1", Source::Processes),
        ("read /p", "/tmp/a", Source::Scratch),
        ("read /tmp", "/tmp/a", read),
        ("read /p", "/dev/shm/a", Source::Scratch),
        ("write /dev/shm", "/dev/shm/a", write),
        ("read /p", "/dev/null", Source::Device),
        ("read /p", "/dev/pts/1", Source::Terminals),
        ("read /p", "/dev/console", Source::Skeleton),
        ("read /", "/dev/sda", Source::Skeleton),
        ("read /dev", "/dev/null", read),
        ("write /", "/dev/null", write),
    ] {
        let plan = plan_of(grant, envelope(LATEST));
        assert_eq!(
            plan.layout().unwrap().source_at(path),
            expected,
            "{path} under `{grant}`"
        );
    }
}

#[test]
fn only_a_read_only_mount_with_none_in_it_can_wait() {
    let plan = plan_of("read /p, write /p/out, read /q", envelope(LATEST));
    let layout = plan.layout().unwrap();
    for (path, expected) in [
        ("/q", true),
        ("/p", false),
        ("/p/out", false),
        ("/proc", false),
    ] {
        let (path, mount) = layout.enclosing(path.as_ref());
        assert_eq!(layout.can_wait(path, mount), expected, "{path:?}");
    }
    assert!(Source::Skeleton.is_staged() && Source::Scratch.is_staged());
    assert!(!Source::Device.is_staged());
}

#[test]
fn the_scratch_moves_out_of_the_way_of_allowances() {
    for (grant, expected) in [
        ("write /p", Some("/tmp")),
        ("write /tmp/p", Some("/dev/shm")),
        ("write /tmp/p, write /dev/shm", Some("/tmp")),
        ("write /tmp, write /dev/shm", None),
        ("offline", None),
    ] {
        let plan = plan_of(grant, envelope(LATEST));
        assert_eq!(plan.scratch(), expected.map(Path::new), "{grant}");
    }
}

#[test]
fn a_revised_plan_keeps_its_mechanisms() {
    let plan = plan_of(
        "write /p/target, write /q, absent /p/target",
        envelope(LATEST),
    );
    let awaits = |plan: &Plan, path: &str| plan.layout().unwrap().awaits(path.as_ref(), false);
    assert!(awaits(&plan, "/p/target") && !awaits(&plan, "/p") && !awaits(&plan, "/q"));
    assert!(plan.hands_back_writes_at("/q".as_ref()));

    let next = plan.with_layout(|layout| {
        layout.note_replaced("/q".as_ref());
        layout.note_absent(|place| place == "/q");
    });
    assert!(!awaits(&next, "/p/target") && awaits(&next, "/q"));
    assert!(!next.hands_back_writes_at("/q".as_ref()));
    assert_eq!(next.summary().holders, plan.summary().holders);

    let narrower = plan_of("write /q", envelope(LATEST)).projection;
    let last = next.with_projection(narrower);
    assert!(
        !last
            .projection()
            .permits(Access::Write, "/p/target".as_ref())
    );
    assert_eq!(last.summary(), next.summary());
}

#[test]
fn an_observer_needs_a_supervisor_and_changes_nothing_else() {
    for grant in GRANTS {
        let observed = Host {
            observed: true,
            ..envelope(LATEST)
        };
        let (plain, observed) = (plan_of(grant, envelope(LATEST)), plan_of(grant, observed));
        assert!(observed.is_observed() && observed.has_supervisor() && !plain.is_observed());
        assert_eq!(observed.summary(), plain.summary());
    }
}

#[test]
fn a_summary_says_where_writes_go() {
    use crate::diagnosis::HandBack;
    let summary = |grant, host| plan_of(grant, host).summary();
    let guarded = summary("write /p, write /q, deny /p/.env", envelope(LATEST));
    let places = vec![("/p".into(), "holds an exclusion")];
    assert_eq!(guarded.hand_back, HandBack::Except(places));
    let tools = guarded.accommodations.iter().map(|(tools, _)| *tools);
    assert!(tools.eq(["cargo", "git", "C's tmpfile", "ssh"]));
    assert_eq!(
        summary("write /p", envelope(LATEST)).hand_back,
        HandBack::Untrapped
    );
    assert_eq!(
        summary("write /p", supervised(LATEST)).hand_back,
        HandBack::Never
    );
    let exposed = Host {
        exposed_stream: true,
        ..envelope(2)
    };
    assert_eq!(summary("write /p", exposed).hand_back, HandBack::Never);
}

#[test]
fn nothing_that_could_reach_a_match_is_left_to_the_kernel() {
    for host in hosts() {
        let denying = plan_of("write /p, write /q, deny-matching /p/a *.pem", host.clone());
        assert!(!denying.may_hand_back_opens() && denying.supervises(Guarantee::Programs));
        let keeping = plan_of(
            "write /p/a, write /q, readonly-matching /p *.sh",
            host.clone(),
        );
        assert!(host.abi.truncates() || !keeping.may_hand_back_writes());
        for plan in [denying, keeping] {
            assert!(plan.supervises(Guarantee::Metadata));
            assert!(!plan.hands_back_writes_at("/p/a/new".as_ref()));
        }
    }
    let keeping = plan_of(
        "write /p, write /q, readonly-matching /p *.sh",
        envelope(LATEST),
    );
    assert!(
        keeping.hands_back_opens_at("/q/new".as_ref()) && !keeping.supervises(Guarantee::Reads)
    );
}
