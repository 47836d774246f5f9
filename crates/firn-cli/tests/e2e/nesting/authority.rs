//! An inner command has the outer stack and its own layers, and learns nothing more.

use super::in_each_tier;
use crate::conversation::Conversation;
use crate::fixture::{Fixture, SECRET};
use crate::network::TIERS;

#[test]
fn each_level_adds_its_layers() {
    in_each_tier(|fixture, inside| {
        let names: Vec<_> = (0..8).map(|level| format!("f{level}")).collect();
        names
            .iter()
            .for_each(|name| drop(fixture.write(name, name)));
        let levels = names[1..7]
            .iter()
            .map(|name| format!("firn run --deny {name} -- "));
        let script = levels.collect::<String>() + "sh -c 'cat f* 2>/dev/null; exit 9'";
        inside(&["--deny=f0"], &script).exits(9).prints("f7");
    });
}

#[test]
fn no_layer_gains_anything() {
    in_each_tier(|fixture, inside| {
        fixture.program("../outside/tool", "echo ran");
        for flags in [
            "--read ../outside",
            "--base dangerous --deny x",
            "--base trusting --write .. --allow-exec ../outside",
        ] {
            let attempts = "touch made; cat ../outside/secret ~/.ssh/id_test; ../outside/tool; touch ../outside/made";
            inside(&[], &format!("firn run {flags} -- sh -c '{attempts}'"))
                .lacks(SECRET)
                .lacks("ran");
            assert!(fixture.exists("made") && !fixture.exists("../outside/made"));
            fixture.sh("rm made").succeeds();
        }
        inside(&["--deny-exec=uname"], "firn run -- uname")
            .exits(126)
            .lacks("Linux");
    });
}

#[test]
fn it_works_where_the_outer_run_has_no_supervisor() {
    let fixture = Fixture::new();
    fixture.put_firn_on_path();
    fixture.write("notes", SECRET);
    let flags = ["--base=dangerous", "--offline", "--enforcer=envelope"];
    let script = "firn why net; echo $?; firn run --deny notes -- sh -c 'cat notes; echo ran'";
    fixture
        .inside(&flags, script)
        .says("\n1\nran")
        .lacks(SECRET);
}

#[test]
fn a_sandbox_that_a_program_has_made_itself_is_not_left() {
    let fixture = Fixture::new();
    fixture.put_firn_on_path();
    let filter = "import ctypes, os, struct
allow = ctypes.create_string_buffer(struct.pack('HBBI', 6, 0, 0, 0x7fff0000))
assert ctypes.CDLL(None).prctl(22, 2, struct.pack('HP', 1, ctypes.addressof(allow)), 0, 0) == 0
os.execlp('firn', 'firn', 'run', 'touch', 'made')";
    fixture.write("filter.py", filter);
    fixture
        .inside(&[], "python3 filter.py")
        .exits(125)
        .says("sandbox of its own");
    assert!(!fixture.exists("made"));
}

#[test]
fn nor_is_a_landlock_domain() {
    let fixture = Fixture::new();
    fixture.put_firn_on_path();
    let forbid_writing = "import ctypes, os
libc = ctypes.CDLL(None)
rules = libc.syscall(444, ctypes.byref(ctypes.c_uint64(1 << 8)), 8, 0)
print('entered' if libc.syscall(446, rules, 0) == 0 else 'unsupported', flush=True)
os.execlp('firn', 'firn', 'run', 'touch', 'made')";
    fixture.write("confine.py", forbid_writing);
    let flags = ["--base=dangerous", "--offline", "--enforcer=envelope"];
    let outcome = fixture.inside(&flags, "python3 confine.py");
    // Where the supervisor performs calls, as on older kernels, no domain can be made.
    assert_eq!(
        fixture.exists("made"),
        outcome.stdout == "unsupported\n",
        "{outcome}"
    );
}

#[test]
fn what_only_works_outside_says_so() {
    let fixture = Fixture::new();
    fixture.put_firn_on_path();
    for command in ["doctor", "changes", "undo", "ps"] {
        fixture
            .inside(&["--record"], &format!("firn {command}"))
            .exits(2)
            .says("outside");
    }
}

#[test]
fn a_script_and_its_grants_work() {
    in_each_tier(|fixture, inside| {
        fixture.write("f", "readable\n");
        let script = "let t = temp-file
            grant [fs: [read: [`cwd .]]] { cat f | tr a-z A-Z > $t; cat $t; touch made ? echo held }
            let report = audit { grant [fs: [read: [`cwd .]]] { touch made ? true } }
            echo $report
            touch later";
        fixture.write("s.ral", script);
        inside(&[], "firn s.ral")
            .succeeds()
            .says("READABLE\nheld\n")
            .says("project/made");
        assert!(fixture.exists("later") && !fixture.exists("made"));
    });
}

#[test]
fn why_and_show_answer_for_the_live_policy() {
    in_each_tier(|fixture, inside| {
        fixture.write("notes", "");
        let flags = ["--deny=notes", "--read=../outside", "--allow-host=a.test"];
        inside(&flags, "firn why read notes")
            .exits(1)
            .says("--deny notes");
        inside(&flags, "firn why read ../outside/secret").succeeds();
        inside(&flags, "firn why net b.test")
            .exits(1)
            .says("--allow-host b.test");
        inside(&flags, "firn why write $TMPDIR/new").succeeds();
        inside(&flags, "firn why --deny other read other").exits(1);
        inside(&flags, "firn why --read ~/x read ~/x").exits(1);
        let outer = fixture
            .firn(&[&["show", "--json"], &flags[..]].concat())
            .json();
        let shown = inside(&flags, "firn show --json").json();
        assert_eq!(shown["layers"][0]["fs"], outer["layers"][0]["fs"]);
        assert_eq!(shown["network"], "managed");
    });
}

#[test]
fn nothing_tells_what_is_hidden() {
    in_each_tier(|fixture, inside| {
        let links =
            "mkdir ../telltale; ln -s ../telltale ../outside/link; ln -s ../telltale ~/.aws";
        fixture.sh(links).succeeds();
        let questions = [
            "why read",
            "why run",
            "run --explain cat",
            "run",
            "run --restrict",
            "ask --wait 0 read",
        ];
        for question in questions {
            let [there, absent] = ["secret", "absent"].map(|name| {
                let outcome = inside(
                    &["--ask"],
                    &format!("firn {question} ../outside/{name} 2>&1"),
                );
                outcome.stdout.replace(name, "")
            });
            assert_eq!(there, absent, "{question}");
        }
        let script =
            "firn show --json; firn why read ../outside/link; firn ask read ../outside/link
            PWD=$PWD/../outside/link firn run -- sh -c 'pwd -P; ls ..'";
        inside(&[], script).says("reasonable").lacks("../telltale");
        inside(&[], "firn show --json").lacks("telltale");
    });
}

#[test]
fn explain_lists_what_the_inner_layers_refused() {
    in_each_tier(|fixture, inside| {
        fixture.write("notes", SECRET);
        let script = "firn run --explain --deny notes --allow-host a.test -- sh -c 'cat notes; curl -s http://b.test' 2>&1";
        let outcome = inside(&["--explain"], script);
        for report in [&outcome.stdout, &outcome.stderr] {
            assert!(
                report.contains("read notes") && report.contains("net b.test"),
                "{outcome}"
            );
        }
    });
}

#[test]
fn the_outer_record_has_the_inner_changes() {
    in_each_tier(|fixture, inside| {
        fixture.write("file", "old");
        inside(
            &["--record"],
            "firn run -- sh -c 'echo new >file; touch made'",
        )
        .succeeds();
        fixture.firn(&["undo"]).succeeds();
        assert!(fixture.read("file") == "old" && !fixture.exists("made"));
    });
}

#[test]
fn both_runs_limits_hold() {
    in_each_tier(|_, inside| {
        let forks = "sh -c 'for n in $(seq 30); do sleep 600 & done; wait'";
        inside(&["--processes=20"], &format!("firn run -- {forks}"))
            .exits(137)
            .says("20 processes");
        inside(&["--timeout=2"], "firn run -- sleep 600").exits(124);
        inside(&[], &format!("firn run --processes 9 -- {forks}; echo $?"))
            .prints("137\n")
            .says("9 processes");
        inside(&[], "firn run --timeout 0.2 -- sleep 600; echo $?")
            .prints("124\n")
            .says("time limit");
        inside(
            &[],
            "firn -c 'grant [limits: [seconds: 0.2]] { sleep 600 }'; echo $?",
        )
        .prints("124\n");
    });
}

#[test]
fn flags_of_the_outermost_run_are_refused() {
    in_each_tier(|_, inside| {
        for flag in ["--ask", "--record", "--resolve a.test=127.0.0.1"] {
            inside(&[], &format!("firn run {flag} true"))
                .exits(125)
                .says("outermost");
        }
        let both = "firn run --enforcer envelope true; a=$?; firn run --enforcer supervised true; echo $((a + $?))";
        inside(&[], both)
            .prints("125\n")
            .says("leave --enforcer out");
    });
}

#[test]
fn a_name_that_is_led_elsewhere_makes_no_hidden_program_readable() {
    in_each_tier(|fixture, inside| {
        fixture.program("../outside/deploy", &format!("# {SECRET}"));
        fixture.program("../bin/tool", "true");
        let script = "ln -sf $PWD/../outside/deploy ../bin/tool && firn run --base dangerous --offline -- sh -c 'echo started; cat ../outside/deploy'";
        inside(&["--allow-exec=tool", "--write=../bin"], script)
            .says("started")
            .lacks(SECRET);
    });
}

#[test]
fn a_denied_file_that_the_host_moves_stays_denied() {
    for tier in TIERS {
        let fixture = Fixture::new();
        fixture.put_firn_on_path();
        fixture.write("key", SECRET);
        fixture.write("notes", "plain");
        let mut run = Conversation::in_run(&fixture, &[tier, "--deny=key"]);
        run.sh("true").succeeds();
        fixture.sh("mv key key.bak; cat key.bak").says(SECRET);
        for firn in ["firn run --", "firn run -- firn run --"] {
            run.sh(&format!("{firn} cat notes key.bak"))
                .says("plain")
                .lacks(SECRET);
        }
    }
}

#[test]
fn explain_lists_what_the_outer_layers_refused_too() {
    in_each_tier(|fixture, inside| {
        fixture.write("key", SECRET);
        inside(&["--deny=key"], "firn run --explain -- cat key")
            .says("--deny")
            .lacks(SECRET);
    });
}
