//! Nothing inside a sandbox can list, read, stop or answer a run.

use std::process::Stdio;

use firn_live::Subject;

use super::runs::{Started, directory, entries, served};
use crate::fixture::{FIRN, Fixture, eventually};
use crate::network::TIERS;
use crate::outcome::Outcome;

const UNRESTRICTED_FILES: [&str; 2] = ["--base=dangerous", "--offline"];
const ALLOW: &str = r#"{"Answer":["Allow",{"Net":"mock.test"}]}"#;

/// Each sandbox, and whether it can reach a run's socket for certain.
fn sandboxes(fixture: &Fixture) -> Vec<(Vec<&str>, bool)> {
    let home = ["--write", fixture.home.to_str().unwrap()];
    let firn = ["--allow-exec", FIRN];
    let both = |tier| {
        let open = [&[tier][..], &UNRESTRICTED_FILES].concat();
        [(open, true), ([&[tier][..], &home, &firn].concat(), false)]
    };
    TIERS.into_iter().flat_map(both).collect()
}

/// The command by which a client of the test's own gives `order` to the only run.
fn client(fixture: &Fixture, pid: u32, order: &str) -> String {
    fixture.write("client.py", include_str!("client.py"));
    let [entry] = &entries(fixture)[..] else {
        panic!("there is not just one run");
    };
    format!("python3 client.py {} {pid} '{order}'", entry.display())
}

#[test]
fn a_client_in_a_sandbox_is_told_nothing_and_answers_nothing() {
    let fixture = Fixture::new();
    let (_run, notebook) = served(&fixture, "abc");
    let client = client(&fixture, std::process::id(), ALLOW);
    fixture.sh(&client).succeeds().says("it is allowed");
    for (policy, reaches_socket) in sandboxes(&fixture) {
        let outcome = fixture.inside(&policy, &client);
        let heard = outcome.succeeds().stdout.trim_end();
        let is_turned_away = heard == "no token\nreplies:";
        let is_kept_away = heard == "no connection" && !reaches_socket;
        assert!(is_turned_away || is_kept_away, "{outcome}");
    }
    let only = [("allowed", Subject::Net("mock.test".into()))];
    assert_eq!(notebook.answers(), only);
}

#[test]
fn nor_does_its_own_run_hear_it() {
    for tier in TIERS {
        let fixture = Fixture::new();
        let mut firn = fixture.command(FIRN);
        let script = "read -r _; . ./attempt >heard";
        let mut run = Started::by(firn.args(["run", tier]).args(UNRESTRICTED_FILES), script);
        let client = client(&fixture, run.pid(), r#""Describe""#);
        fixture.sh(&client).succeeds().says(&run.id);
        fixture.write("attempt", client);
        assert!(run.is_live());
        run.finish();
        assert_eq!(fixture.read("heard").trim_end(), "no token\nreplies:");
    }
}

/// firn opens a script's redirects itself, and is in no sandbox.
#[test]
fn a_confined_script_cannot_have_firn_open_its_token_or_its_memory() {
    let fixture = Fixture::new();
    let tries = ["< plain", "< token", ">> token", "< memory"];
    let tries = tries.map(|it| format!("sh -c 'echo opened >&2' {it} ? echo refused"));
    let script = format!("sh -c '>started; cat'\n{}", tries.join("\n"));
    let mut firn = fixture.command(FIRN);
    firn.args(UNRESTRICTED_FILES).args(["-c", &script]);
    firn.stdout(Stdio::piped()).stderr(Stdio::piped());
    let run = firn.stdin(Stdio::piped()).spawn().unwrap();
    eventually("the script", || fixture.exists("started"));
    let links = format!(
        "set -e; $FIRN log; cd /proc/{0}/fd; token=$(find . -lname '/memfd:firn-proof*'); cd -
        ln -s /proc/{0}/fd/$token token; ln -s /proc/{0}/mem memory; : >plain
        : <memory; test $(wc -c <token) = 32",
        run.id()
    );
    fixture.sh(&links).succeeds();
    let outcome = Outcome::new(&firn, &run.wait_with_output().unwrap());
    outcome.prints(&"refused\n".repeat(3));
    assert_eq!(outcome.stderr.matches("opened\n").count(), 1, "{outcome}");
}

#[test]
fn firns_commands_say_that_they_are_inside_a_sandbox() {
    let fixture = Fixture::new();
    let mut run = Started::new(&fixture, &[]);
    let mut stopped = Started::new(&fixture, &[]);
    stopped.suspend();
    fixture.firn(&["ps"]).says(&run.id).says(&stopped.id);
    let stop = format!("stop --run {}", run.id);
    for (policy, _) in sandboxes(&fixture) {
        for command in ["ps", "log", "watch", "allow read /", &stop] {
            let outcome = fixture.inside(&policy, &format!("{FIRN} {command}"));
            outcome.exits(2).says("inside a sandbox").prints("");
        }
        let script = format!("unset FIRN_RUN; {FIRN} ps --json; {FIRN} {stop}");
        let outcome = fixture.inside(&policy, &script);
        assert!(!outcome.fails().stdout.contains("pid"), "{outcome}");
    }
    assert!(run.is_live() && stopped.is_live());
    fixture.firn(&["ps"]).says(&run.id).says(&stopped.id);
    assert_eq!(entries(&fixture).len(), 2);
}

#[test]
fn a_sandbox_that_holds_connections_open_keeps_nobody_out() {
    let fixture = Fixture::new();
    let (_run, notebook) = served(&fixture, "abc");
    let crowd = "import glob, socket, sys
crowd = [socket.socket(socket.AF_UNIX) for _ in range(300)]
for it in crowd:
    it.connect(glob.glob(sys.argv[1] + '/abc@*')[0])
    it.recv(1)
open('crowded', 'w')
sys.stdin.read()";
    fixture.write("crowd.py", crowd);
    let crowd = format!("python3 crowd.py {}", directory(&fixture).display());
    let mut firn = fixture.command(FIRN);
    let _crowd = Started::by(firn.arg("run").args(UNRESTRICTED_FILES), &crowd);
    eventually("the crowd", || fixture.exists("crowded"));
    fixture.sh("$FIRN allow --run abc read /").succeeds();
    assert_eq!(notebook.answers().len(), 1);
}
