//! What the profile holds beyond the guard's verdicts.

use std::path::Path;

use firn_grant::{Data, GrantStack};

use super::evaluator::Object::{Address, Datagram, File, Link, Other};
use super::{World, evaluator, place, setting, triggers};
use crate::seatbelt::{RESOLVER, profile, spellings};

fn fs(lists: &[(&str, &[&str])]) -> Data {
    let list = |paths: &[&str]| Data::list(paths.iter().copied().map(place));
    let table = lists.iter().map(|(key, paths)| (*key, list(paths)));
    Data::record([("fs", Data::record(table))])
}

fn exec(key: &str, target: Data) -> Data {
    let everything = ("allow", Data::list([Data::tagged("dir", place("/"))]));
    Data::record([(
        "exec",
        Data::record([everything, (key, Data::list([target]))]),
    )])
}

#[test]
fn no_name_reaches_the_text() {
    let world = World::new(&[]);
    let text = |name: &str| {
        let inner = format!("{name}/{name}");
        let records = [
            fs(&[("write", &[name]), ("deny", &[&inner])]),
            exec("deny", Data::tagged("name", name)),
        ];
        profile(&world.stack(&records).projection(), &setting()).text
    };
    assert_eq!(text("x\"))\n(allow default);"), text("x"));
}

#[test]
fn an_absent_exclusion_cannot_be_made_under_another_spelling() {
    let world = World::new(&[]);
    let readonly = [".mcp.json", ".vscode/tasks.json", "post-fix", "caf\u{e9}"];
    let seatbelt = evaluator(&world.stack(&[fs(&[("write", &["."]), ("readonly", &readonly)])]));
    let makes = |name| seatbelt.permits("file-write-create", File(&world.at(name)));
    for name in [
        ".MCP.json",
        ".mcp.j\u{17f}on",
        ".VSCode",
        ".vscode/TAS\u{212a}S.json",
        "po\u{fb06}-\u{fb01}x/in",
        "CAFE\u{301}",
        "CAF\u{c9}",
    ] {
        assert!(!makes(name), "{name}");
    }
    for name in [
        "xmcp.json",
        ".mcp.json5",
        "sub/.mcp.json",
        ".vscode/other",
        "pos-fix",
        "cafe",
    ] {
        assert!(makes(name), "{name}");
    }
}

#[test]
fn a_held_name_with_a_wildcard_holds_in_any_case_and_its_way_stays_in_place() {
    let world = World::new(&[]);
    let held = triggers("top", &["mise.*.toml", ".config/mise/*.toml"]);
    let lists = [("write", place(".")), ("readonly", held)];
    let lists = lists.map(|(key, entry)| (key, Data::list([entry])));
    let seatbelt = evaluator(&world.stack(&[Data::record([("fs", Data::record(lists))])]));
    let makes = |name| seatbelt.permits("file-write-create", File(&world.at(name)));
    for name in [
        "top/mise.dev.toml",
        "top/MISE.a\nb.TOML",
        "top/.config/mise/a.toml/inside",
        "top/.Config/mise",
        "top/.config",
        "top",
        ".",
    ] {
        assert!(!makes(name), "{name}");
    }
    for name in [
        "top/mise.toml",
        "top/mise.a/b.toml",
        "top/.config/other",
        "mise.dev.toml",
    ] {
        assert!(makes(name), "{name}");
    }
}

#[test]
fn a_denied_name_holds_in_any_case_and_in_the_scratch() {
    let world = World::new(&[]);
    let records = [
        fs(&[("read", &["/"])]),
        exec("deny", Data::tagged("name", "ssh")),
    ];
    let seatbelt = evaluator(&world.stack(&records));
    let runs = |name| {
        seatbelt.permits(
            "process-exec",
            File(&setting().launch_directory.scratch().join(name)),
        )
    };
    assert_eq!(
        ["ssh", "SSH", "\u{df}h", "sh", "sshd", "xssh"].map(runs),
        [false, false, false, true, true, true]
    );
}

#[test]
fn a_run_of_ligatures_keeps_its_pattern_small() {
    assert!(spellings::folded(&"s".repeat(255)).len() < 100);
}

#[test]
fn the_way_to_an_exclusion_stays_in_place() {
    let world = World::new(&["real/tool"]);
    world.link("link", "real");
    let seatbelt = evaluator(&world.stack(&[fs(&[("write", &["."]), ("deny", &["link/key"])])]));
    assert!(!seatbelt.permits("file-write-unlink", Link(&world.at("link"))));
    assert!(!seatbelt.permits("file-write-unlink", File(&world.at("real"))));
    assert!(!seatbelt.permits("file-clone", File(&world.at("real"))));
    assert!(!seatbelt.permits("file-clone", File(&world.at("real/key"))));
    assert!(seatbelt.permits("file-clone", File(&world.at("real/tool"))));
    assert!(seatbelt.permits("file-write-unlink", File(&world.at("real/tool"))));
}

#[test]
fn a_write_place_can_be_made_but_not_as_a_link() {
    let world = World::new(&[]);
    let seatbelt = evaluator(&world.stack(&[fs(&[("write", &["out"])])]));
    assert!(seatbelt.permits("file-write-create", File(&world.at("out"))));
    assert!(seatbelt.permits("file-write-create", Link(&world.at("out/link"))));
    assert!(!seatbelt.permits("file-write-create", Link(&world.at("out"))));
}

#[test]
fn the_badge_and_the_canary_differ_under_any_grant() {
    let (world, launch_directory) = (World::new(&[]), setting().launch_directory);
    let all_denied = world.stack(&[fs(&[("deny", &["/"])])]);
    for stack in [GrantStack::root(), all_denied] {
        let seatbelt = evaluator(&stack);
        assert!(seatbelt.permits("file-read-data", File(&launch_directory.badge())));
        assert!(!seatbelt.permits("file-read-data", File(&launch_directory.canary())));
        assert!(!seatbelt.permits("file-write-data", File(&launch_directory.canary())));
        for path in launch_directory.badge().ancestors() {
            assert!(
                !seatbelt.permits("file-write-unlink", File(path)),
                "{path:?}"
            );
        }
    }
}

#[test]
fn the_scratch_runs_only_what_the_grant_lets() {
    let (world, built) = (
        World::new(&[]),
        setting().launch_directory.scratch().join("a.out"),
    );
    for (target, runs) in [(Data::tag("scratch"), true), (place("."), false)] {
        let records = [
            fs(&[("read", &[])]),
            exec("allow", Data::tagged("dir", target)),
        ];
        let seatbelt = evaluator(&world.stack(&records));
        assert!(seatbelt.permits("file-write-create", File(&built)));
        assert_eq!(seatbelt.permits("process-exec", File(&built)), runs);
    }
}

#[test]
fn the_floor_has_devices_and_its_own_terminal_unless_denied() {
    let world = World::new(&[]);
    let seatbelt = evaluator(&world.stack(&[fs(&[("deny", &["/dev/zero"])])]));
    let writes = |path| seatbelt.permits("file-write-data", File(Path::new(path)));
    assert_eq!(
        ["/dev/null", "/dev/ttys001", "/dev/ttys002", "/dev/zero"].map(writes),
        [true, true, false, false]
    );
}

#[test]
fn each_network_opens_its_own_doors() {
    let offline = World::new(&[]).stack(&[Data::record([("net", Data::tag("offline"))])]);
    let stacks = [
        offline,
        World::new(&[]).stack(&[Data::record([(
            "connect",
            Data::record([("allow", Data::list([]))]),
        )])]),
        GrantStack::root(),
    ];
    let networks = stacks.each_ref().map(evaluator);
    let (managed_too, only_open) = ([false, true, true], [false, false, true]);
    for (operation, object, expected) in [
        (
            "network-outbound",
            Address("remote", "localhost:3128"),
            managed_too,
        ),
        (
            "network-outbound",
            Datagram("remote", "localhost:3128"),
            only_open,
        ),
        (
            "network-bind",
            Address("local", "localhost:3128"),
            only_open,
        ),
        (
            "network-outbound",
            Address("remote", "localhost:5432"),
            only_open,
        ),
        (
            "network-outbound",
            Address("remote", "192.0.2.1:3128"),
            only_open,
        ),
        ("network-outbound", File(Path::new(RESOLVER)), only_open),
        (
            "mach-lookup",
            Other("global-name", "com.apple.trustd.agent"),
            only_open,
        ),
    ] {
        let verdicts = networks
            .each_ref()
            .map(|seatbelt| seatbelt.permits(operation, object));
        assert_eq!(verdicts, expected, "{operation} on {object:?}");
    }
}

#[test]
fn the_widest_grant_still_reaches_nothing_outside() {
    let seatbelt = evaluator(&GrantStack::root());
    for (operation, filter, inside, outside) in [
        ("signal", "target", "same-sandbox", "others"),
        ("process-info-pidinfo", "target", "same-sandbox", "others"),
        ("sysctl-read", "sysctl-name", "hw.ncpu", "kern.procargs2"),
        (
            "mach-lookup",
            "global-name",
            "com.apple.bsd.dirhelper",
            "com.apple.coreservices.launchservicesd",
        ),
        ("system-fcntl", "fcntl-command", "1", "80"),
    ] {
        assert!(
            seatbelt.permits(operation, Other(filter, inside)),
            "{inside}"
        );
        assert!(
            !seatbelt.permits(operation, Other(filter, outside)),
            "{outside}"
        );
    }
}
