//! What firn withholds from a command is not in the memory of the processes that keep it.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::process::Stdio;

use crate::fixture::{FIRN, Fixture, eventually};

const IN_A_VARIABLE: &str = "dummy-secret-in-a-variable";
const IN_A_FILE: &str = "dummy-secret-in-a-file";
const GRANT: &str = "[fs: [write: [`cwd .]]]";
const WAITER: &str = "echo >up; read line";

pub(super) fn holds(process: u32, text: &str) -> bool {
    let file = |name| format!("/proc/{process}/{name}");
    let memory = File::open(file("mem")).unwrap();
    let maps = fs::read_to_string(file("maps")).unwrap();
    let writable = maps.lines().filter(|line| line.contains(" rw"));
    let regions = writable.map(|line| {
        let mut bounds = line.split(['-', ' ']).map(|at| u64::from_str_radix(at, 16));
        let [start, end] = [(); 2].map(|()| bounds.next().unwrap().unwrap());
        let mut region = vec![0; (end - start) as usize];
        // A thread's stack may have gone meanwhile.
        let _ = memory.read_exact_at(&mut region, start);
        region
    });
    let mut regions = regions.chain([fs::read(file("environ")).unwrap()]);
    regions.any(|region| memchr::memmem::find(&region, text.as_bytes()).is_some())
}

pub(super) fn descendants(parent: u32) -> Vec<u32> {
    let threads = fs::read_dir(format!("/proc/{parent}/task")).unwrap();
    let lists = threads.flat_map(|thread| fs::read_to_string(thread?.path().join("children")));
    let children: String = lists.collect();
    let children = children
        .split_whitespace()
        .map(|child| child.parse().unwrap());
    children
        .flat_map(|child| [child].into_iter().chain(descendants(child)))
        .collect()
}

/// The descendants that run firn's binary.
fn helpers(parent: u32) -> Vec<u32> {
    let (mut all, firn) = (descendants(parent), fs::canonicalize(FIRN).unwrap());
    all.retain(|it| fs::read_link(format!("/proc/{it}/exe")).is_ok_and(|exe| exe == firn));
    all
}

/// Without `--enforcer`, this is the envelope wherever there can be one.
fn assert_kept_out(fixture: &Fixture, subcommand: &[&str], rest: &[&str]) {
    for tier in [&[][..], &["--enforcer", "supervised"]] {
        let mut command = fixture.command(FIRN);
        command.args(subcommand).args(tier).args(rest);
        command.env("DUMMY_TOKEN", IN_A_VARIABLE);
        let mut firn = command.stdin(Stdio::piped()).spawn().unwrap();
        eventually("the command", || fixture.exists("up"));

        assert!(holds(firn.id(), IN_A_VARIABLE) && holds(firn.id(), IN_A_FILE));
        let helpers = helpers(firn.id());
        assert!(helpers.len() > usize::from(!tier.is_empty()), "{helpers:?}");
        for helper in helpers {
            let project = fixture.project.to_str().unwrap();
            assert!(holds(helper, project), "the scan is blind");
            assert!(!holds(helper, IN_A_VARIABLE), "{tier:?}");
            assert!(!holds(helper, IN_A_FILE), "{tier:?}");
        }
        firn.wait().unwrap();
        fs::remove_file(fixture.project.join("up")).unwrap();
    }
}

#[test]
fn the_keeper_of_run_holds_none() {
    let fixture = Fixture::new();
    // Repeated, so that a copy outlasts the reuse of the memory that it was read into.
    let comment = IN_A_FILE.repeat(4000);
    let base = fixture.profile("base", &format!("{GRANT} # {comment}"));
    assert_kept_out(&fixture, &["run"], &["--base", &base, "sh", "-c", WAITER]);
}

#[test]
fn the_keeper_of_a_scripts_grant_holds_none() {
    let fixture = Fixture::new();
    let script = format!(
        "let token = '{IN_A_FILE}'\ngrant {GRANT} {{ try {{ sh -c '{WAITER}' }} {{ |_| return $token }} }}"
    );
    let script = fixture.write("../script.ral", script);
    assert_kept_out(&fixture, &[], &["--base", "reasonable", &script]);
}

#[test]
fn a_variable_in_read_only_memory_does_not_stop_a_launch() {
    let fixture = Fixture::new();
    let source = r#"int putenv(char *);
        __attribute__((constructor)) static void start(void) { putenv("TOOL_ACTIVE=1"); }"#;
    fixture.write("tool.c", source);
    fixture.sh("cc -shared -fPIC -o tool.so tool.c").succeeds();
    for tier in ["", "--enforcer=supervised"] {
        let launch = format!("LD_PRELOAD=$PWD/tool.so $FIRN run {tier} printenv TOOL_ACTIVE");
        fixture.sh(&launch).succeeds().prints("1\n");
    }
}
