//! An engine behind a real sshd, and in a real guest.

use std::net::TcpListener;
use std::os::fd::OwnedFd;
use std::process::Command;
use std::thread;

use crate::engine::{STUBBORN, start};
use crate::fixture::{FIRN, Fixture, Run, SECRET, eventually};
use crate::manual::repository;
use crate::terminal::reader_is_gone;

/// As root, sshd wants a directory that only its service makes. It gets a private one.
const SSHD: &str = r#"[ "$(id -u)" != 0 ] || exec unshare --mount sh -c \
    'mount -t tmpfs run /run && mkdir /run/sshd && exec "$@"' sh "$@"; exec "$@""#;

/// Starts an sshd on loopback with the host key `../NAME`, which lets `../user.pub` in.
pub(crate) fn start_sshd(fixture: &Fixture, name: &str, more: &str) -> u16 {
    let (root, home) = (fixture.root.display(), fixture.home.display());
    let settings = format!(
        "HostKey {root}/{name}\nAuthorizedKeysFile {root}/user.pub\nStrictModes no\nUsePAM no\n\
         PasswordAuthentication no\nPermitUserRC no\nLogLevel ERROR\nSetEnv HOME={home}\n{more}"
    );
    let settings = fixture.write(format!("../{name}_config"), settings);
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for client in listener.incoming().flatten().map(OwnedFd::from) {
            let mut sshd = Command::new("sh");
            sshd.args([
                "-c",
                SSHD,
                "sh",
                "/usr/sbin/sshd",
                "-i",
                "-e",
                "-f",
                &settings,
            ]);
            sshd.stdin(client.try_clone().unwrap()).stdout(client);
            let mut sshd = sshd.spawn().unwrap();
            thread::spawn(move || sshd.wait());
        }
    });
    port
}

/// Starts an sshd that knows one new key, and gives the `--engine` that logs in.
fn over_ssh(fixture: &Fixture) -> String {
    let keys = "for key in host user; do ssh-keygen -q -t ed25519 -N '' -f ../$key; done";
    fixture.sh(keys).succeeds();
    let (root, port) = (fixture.root.display(), start_sshd(fixture, "host", ""));
    let known = format!("[127.0.0.1]:{port} {}", fixture.read("../host.pub"));
    fixture.write("../known_hosts", known);
    format!(
        "--engine=ssh -T -F none -i {root}/user -p {port} -o BatchMode=yes -o IdentitiesOnly=yes \
         -o UserKnownHostsFile={root}/known_hosts 127.0.0.1 'cd {root}/project && {FIRN} engine'"
    )
}

#[test]
fn a_run_over_ssh_is_confined_there() {
    let fixture = Fixture::new();
    let ssh = over_ssh(&fixture);
    let script = "echo ${SSH_CONNECTION%% *} >made; cat ../outside/secret; exit 7";
    let open = fixture.inside(&[&ssh, "--base=dangerous"], script);
    open.exits(7).prints(SECRET);
    fixture.sh("rm made").succeeds();
    fixture.inside(&[&ssh], script).exits(7).lacks(SECRET);
    assert_eq!(fixture.read("made"), "127.0.0.1\n");
    fixture.write("flag", ssh);
    let copy =
        r#"head -c 5000000 /dev/urandom >data; $FIRN run "$(cat flag)" cat <data | cmp - data"#;
    fixture.sh(copy).succeeds();
}

#[test]
fn a_forced_command_ties_a_key_to_a_ceiling() {
    let fixture = Fixture::new();
    let ssh = over_ssh(&fixture);
    let (project, key) = (fixture.project.display(), fixture.read("../user.pub"));
    let forced = format!("cd {project} && {FIRN} engine --base confined");
    fixture.write(
        "../user.pub",
        format!("restrict,command=\"{forced}\" {key}"),
    );
    let outcome = fixture.inside(&[&ssh, "--base=dangerous"], "cat ../outside/secret");
    outcome.exits(1).lacks(SECRET);
}

#[test]
fn a_lost_ssh_connection_ends_the_remote_processes() {
    let fixture = Fixture::new();
    let mut firn = start(&fixture, &[&over_ssh(&fixture)], STUBBORN);
    assert!(!reader_is_gone(&fixture));
    firn.kill().and_then(|()| firn.wait()).unwrap();
    eventually("the job's end", || reader_is_gone(&fixture));
}

#[test]
#[ignore = "boots a kernel under qemu; see scripts/guest/run --help"]
fn a_guest_enforces_the_grant_on_a_shared_folder() {
    let fixture = Fixture::new();
    fixture.write(".env", SECRET);
    fixture.write("notes", "shared\n");
    let guest = repository().join("scripts/guest/run");
    // The kernel is fetched once, into the real cache.
    let home = std::env::var("HOME").unwrap();
    let engine = format!("HOME={home} {} --share . {FIRN} engine", guest.display());
    let script = "uname -r; cat notes - >made; cat .env; echo x >.env; touch /root/x || exit 7";
    let mut firn = fixture.command(FIRN);
    firn.env("FIRN_ENGINE_WAIT", "900");
    firn.envs(std::env::vars().filter(|(name, _)| name.to_lowercase().ends_with("_proxy")));
    firn.args([
        "run",
        "--base=confined",
        "--engine",
        &engine,
        "sh",
        "-c",
        script,
    ]);
    let outcome = firn.outcome_with_input("typed\n");
    assert!(outcome.stdout.starts_with("6.12."), "{outcome}");
    outcome.exits(7).lacks(SECRET).says(".env");
    assert_eq!(fixture.read("made"), "shared\ntyped\n");
    assert_eq!(fixture.read(".env"), SECRET);
}
