//! What firn's parent sees of a run, and what `--explain` says is dropped or killed.

use crate::fixture::{FIRN, Fixture, Run};

const TIERS: [&str; 2] = ["--enforcer=envelope", "--enforcer=supervised"];

/// As a container's first process does, it adopts orphans. It prints what `wait4` says of its child.
const PARENT: &str = r#"
import ctypes, json, os, sys
assert ctypes.CDLL(None).prctl(36, 1, 0, 0, 0) == 0
_, status, used = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
orphans = 0
try:
    while os.wait(): orphans += 1
except ChildProcessError:
    print(json.dumps(dict(status=os.waitstatus_to_exitcode(status), orphans=orphans, seconds=used.ru_utime, kilobytes=used.ru_maxrss)))
"#;

fn under_parent(fixture: &Fixture, args: &[&str]) -> serde_json::Value {
    let mut parent = fixture.command("python3");
    parent
        .args(["-c", PARENT, FIRN])
        .args(args)
        .outcome()
        .json()
}

#[test]
fn what_a_command_uses_reaches_firns_parent() {
    let work = "$text = q(x) x ($ARGV[0] << 20); 1 until (times)[0] >= 0.5";
    let script = format!("perl -e '{work}' 100");
    for tier in TIERS {
        for args in [
            &["run", tier, "perl", "-e", work, "100"][..],
            &[tier, "--base=reasonable", "-c", &script],
        ] {
            let seen = under_parent(&Fixture::new(), args);
            assert!(
                seen["seconds"].as_f64().unwrap() >= 0.45,
                "{args:?}: {seen}"
            );
            assert!(
                seen["kilobytes"].as_u64().unwrap() >= 100 << 10,
                "{args:?}: {seen}"
            );
        }
    }
}

#[test]
fn no_orphan_is_left_however_a_run_ends() {
    let fixture = Fixture::new();
    for tier in TIERS {
        for (args, status) in [
            (&["run", tier, "true"][..], 0),
            (&["run", tier, "sh", "-c", "sleep 100 & exit 3"], 3),
            (
                &[
                    "run",
                    tier,
                    "--explain",
                    "--timeout=100",
                    "--allow-host=a.test",
                    "true",
                ],
                0,
            ),
            (&["run", tier, "--base=dangerous", "true"], 0),
            (&["run", tier, "no-such-program"], 127),
            (&["run", tier, "--base=no-such-base", "true"], 125),
            (
                &[
                    tier,
                    "--base=reasonable",
                    "-c",
                    "sh -c :; grant [net: `offline] { sh -c : }",
                ],
                0,
            ),
            (&[tier, "--base=reasonable", "-c", "sh -c :; exit 4"], 4),
            (&["learn", tier, "-o/dev/null", "true"], 0),
        ] {
            let seen = under_parent(&fixture, args);
            assert_eq!([&seen["status"], &seen["orphans"]], [status, 0], "{args:?}");
        }
    }
}

#[test]
fn an_empty_tmpdir_means_none() {
    for tier in TIERS {
        let script =
            format!("TMPDIR= $FIRN run {tier} sh -c 'f=$(mktemp) && echo a >$f && cat $f'");
        Fixture::new().sh(&script).succeeds().prints("a\n");
    }
    Fixture::new().sh("TMPDIR= $FIRN doctor").succeeds();
}

#[test]
fn the_library_path_passes_where_it_is_kept() {
    let fixture = Fixture::new();
    fixture.write("f.c", "int f(void) { return 5; }");
    fixture.write("m.c", "int f(void); int main(void) { return f(); }");
    fixture
        .sh("mkdir lib && cc -shared -fPIC f.c -o lib/libf.so && cc m.c -Llib -lf -o m")
        .succeeds();
    let firn = |args: &str| fixture.sh(&format!("LD_LIBRARY_PATH=$PWD/lib $FIRN {args}"));
    let keep = "--keep-env LD_LIBRARY_PATH";
    for tier in TIERS {
        firn(&format!("run {tier} {keep} ./m")).exits(5).is_quiet();
        firn(&format!("run {tier} --explain ./m"))
            .exits(127)
            .says(keep);
        firn(&format!("run {tier} {keep} --drop-env 'LD_*' ./m")).exits(127);
        let script = |flags, grant| {
            format!("{tier} --base reasonable {flags} -c 'grant [{grant}] {{ ./m }}'")
        };
        firn(&script(keep, "net: `offline")).exits(5);
        firn(&script(keep, "secrets: []")).exits(127);
        firn(&script("", "secrets: [`plain LD_LIBRARY_PATH]")).exits(127);
    }
    firn("why env LD_LIBRARY_PATH").exits(1).says(keep);
    firn(&format!("why {keep} env LD_LIBRARY_PATH")).succeeds();
}

#[test]
fn each_dropped_variable_is_named_with_its_remedy() {
    let fixture = Fixture::new();
    let launch = "A_TOKEN=dummy PLAIN=dummy LD_AUDIT= $FIRN run --drop-env PLAIN";
    let outcome = fixture.sh(&format!("{launch} --explain true"));
    outcome.succeeds().lacks("dummy");
    outcome.says("env A_TOKEN\n  pass: --keep-env A_TOKEN\n");
    outcome.says("env PLAIN\n  `firn why env NAME`");
    outcome.says("env LD_AUDIT=… CMD");
    fixture.sh(&format!("{launch} true")).succeeds().is_quiet();
}

#[test]
fn a_process_that_is_left_running_is_named() {
    let leave = "sleep 100 & until grep -q sleep /proc/$!/comm; do :; done";
    for tier in TIERS {
        let fixture = Fixture::new();
        let script = format!("sh -c '{leave}'");
        for outcome in [
            fixture.inside(&[tier, "--explain"], leave),
            fixture.firn(&[tier, "--explain", "--base=reasonable", "-c", &script]),
        ] {
            outcome
                .succeeds()
                .says("killed:\nsleep\n")
                .says("wait for it");
        }
        fixture
            .inside(&[tier, "--explain"], "sleep 0 & wait")
            .is_quiet();
    }
}

#[test]
fn the_end_of_a_run_hangs_up_no_stopped_process_of_a_service() {
    let fixture = Fixture::new();
    for tier in TIERS {
        let runs = format!("for n in 1 2 3; do $FIRN run {tier} true; done");
        let service = format!(
            "sleep 60 & kill -STOP $!; {runs}; kill -TERM $!; kill -CONT $!; wait $!; echo $?"
        );
        let outcome = fixture.sh(&format!("setsid --wait sh -c '{service}'"));
        outcome.succeeds().prints("143\n");
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_32_bit_program_is_named() {
    let fixture = Fixture::new();
    let source = r#"void _start(void) { __asm__ volatile("int $0x80" : : "a"(1), "b"(7)); }"#;
    fixture.write("old.c", source);
    fixture
        .sh("cc -m32 -nostdlib -static -o old old.c")
        .succeeds();
    // Some kernels run none.
    if fixture.sh("./old").status == Some(7) {
        for tier in TIERS {
            let outcome = fixture.inside(&[tier, "--explain"], "./old; echo $?");
            outcome
                .prints("159\n")
                .says("killed:\nold\n  a 32-bit program");
        }
    }
}
