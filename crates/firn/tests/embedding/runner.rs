//! Starting each case as a host program of its own.

use std::fs;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use libtest_mimic::{Arguments, Trial};

use crate::cases;
use crate::world::{SECRET, World};

/// The first argument of a process that is one case. The case's name and its tier follow.
pub(crate) const AS_HOST: &str = "--as-host";
const PROBE: &str = "probe";
const TIERS: [&str; 2] = ["envelope", "supervised"];

pub(crate) fn main() {
    match &Vec::from_iter(std::env::args())[1..] {
        [flag, name, tier] if flag == AS_HOST => be_host(name, &World::new(tier)),
        _ => run_all(),
    }
}

fn be_host(name: &str, world: &World) {
    if name == PROBE {
        return drop(world.printed(&world.policy(), "true"));
    }
    let (_, case) = (cases::all()
        .into_iter()
        .chain(cases::nesting::inner_parts()))
    .find(|(known, _)| known == name)
    .unwrap();
    case(world);
}

fn run_all() {
    // Not under /tmp, which a sandbox replaces. An ordinary user may be unable to reach `target`.
    let bin = tempfile::tempdir_in("/var/tmp").unwrap();
    let host = bin.path().join("host");
    fs::copy(std::env::current_exe().unwrap(), &host).unwrap();
    succeed(Command::new("chmod").args(["-R", "a+rx"]).arg(bin.path()));

    let is_root = rustix::process::geteuid().is_root();
    let users = [("self", false), ("user", true)];
    let mut trials = Vec::new();
    for (user, drops_root) in users.into_iter().filter(|(_, drops)| is_root || !drops) {
        for tier in TIERS {
            let probe = start(&host, PROBE, tier, drops_root);
            let lacks_tier = String::from_utf8_lossy(&probe.stderr).contains("user namespaces");
            for (name, _) in cases::all() {
                let host = host.clone();
                let trial = Trial::test(format!("{name}::{tier}::{user}"), move || {
                    let outcome = start(&host, &name, tier, drops_root);
                    let printed = [outcome.stdout, outcome.stderr].concat();
                    let printed = String::from_utf8_lossy(&printed);
                    match outcome.status.success() && printed.is_empty() {
                        true => Ok(()),
                        false => Err(format!("{}\n{printed}", outcome.status).into()),
                    }
                });
                trials.push(trial.with_ignored_flag(lacks_tier && tier == TIERS[0]));
            }
        }
    }
    let conclusion = libtest_mimic::run(&Arguments::from_args(), trials);
    drop(bin);
    conclusion.exit();
}

fn start(host: &Path, name: &str, tier: &str, drops_root: bool) -> Output {
    let scratch = tempfile::tempdir_in("/var/tmp").unwrap();
    let root = scratch.path().canonicalize().unwrap();
    for directory in ["home", "project", "other", "outside", "tmp"] {
        fs::create_dir(root.join(directory)).unwrap();
    }
    fs::write(root.join("outside/secret"), SECRET).unwrap();
    let mut command = Command::new("timeout");
    command.args(["--kill-after=5", "300"]);
    if drops_root {
        succeed(Command::new("chown").args(["-R", "1:1"]).arg(&root));
        command.args("setpriv --reuid 1 --regid 1 --clear-groups".split(' '));
    }
    let bin = host.parent().unwrap().display();
    (command.arg(host).args([AS_HOST, name, tier]))
        .current_dir(root.join("project"))
        .stdin(Stdio::null())
        .env_clear()
        .env("HOME", root.join("home"))
        .env("PATH", format!("{bin}:/usr/local/bin:/usr/bin:/bin"))
        .env("PWD", root.join("project"))
        .env("TMPDIR", root.join("tmp"))
        .env("SSL_CERT_FILE", root.join("outside/authority.pem"))
        .env("PLAIN", "from the host")
        .env("HOST_TOKEN", crate::service::HOST_TOKEN)
        .output()
        .unwrap()
}

fn succeed(command: &mut Command) {
    assert!(command.status().unwrap().success(), "{command:?}");
}
