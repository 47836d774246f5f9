//! Runs each case in each of its settings, in a process and a directory of its own.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::sync::Arc;
use std::{env, io};

use libtest_mimic::{Arguments, Failed, Trial};
use rustix::process::{
    Signal, geteuid, set_child_subreaper, set_parent_process_death_signal, setsid,
};

use super::setting::{Reach, SETTINGS};
use super::{Case, Lab, Setting, host, lab};

/// Not `nobody`, whom every unmapped owner looks like inside a user namespace.
const ORDINARY: u32 = 4321;

/// A user to become, or `None` to stay the same.
type User = Option<u32>;

pub(super) fn run(cases: &[Case]) -> ExitCode {
    // Not under /tmp, which an envelope replaces, nor the checkout, which a user may not reach.
    let base = tempfile::Builder::new()
        .prefix("firn-test-")
        .permissions(Permissions::from_mode(0o755))
        .tempdir_in("/var/tmp")
        .unwrap();
    let place: Arc<Path> = base.path().canonicalize().unwrap().into();
    fs::copy(env::current_exe().unwrap(), place.join("probe")).unwrap();
    for path in [&*place, &place.join("probe")] {
        fs::set_permissions(path, Permissions::from_mode(0o755)).unwrap();
    }
    let users: &[_] = if geteuid().is_root() {
        &[("root", None), ("user", Some(ORDINARY))]
    } else {
        &[("user", None)]
    };
    let mut trials = Vec::new();
    for &(who, user) in users {
        let has_namespaces = as_user(&place, user)
            .arg("--try-namespaces")
            .status()
            .unwrap()
            .success();
        for &setting in SETTINGS
            .iter()
            .filter(|setting| setting.abi() <= host::landlock_abi())
        {
            let usual = setting.reach == Reach::BothUsers
                || (setting.reach == Reach::OrdinaryUser && who == "user");
            for &case in cases.iter().filter(|case| (case.applies)(&setting)) {
                let name = format!(
                    "{}::{}::{who}",
                    case.name.trim_start_matches("enforcement::cases::"),
                    setting.name
                );
                let place = Arc::clone(&place);
                let trial = Trial::test(name, move || try_case(&place, &case, &setting, user));
                trials.push(
                    trial.with_ignored_flag(!usual || (setting.in_envelope() && !has_namespaces)),
                );
            }
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn as_user(base: &Path, user: User) -> Command {
    let mut command = Command::new(base.join("probe"));
    if let Some(id) = user {
        command.uid(id).gid(id);
    }
    command.current_dir(base).stdin(Stdio::null());
    command
}

fn try_case(base: &Path, case: &Case, setting: &Setting, user: User) -> Result<(), Failed> {
    let directory = tempfile::tempdir_in(base)?.keep();
    let log = directory.join("log");
    let errors = File::options().append(true).create(true).open(&log)?;
    chown(&directory, user, user)?;
    chown(&log, user, user)?;
    let ours =
        env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"FIRN_TEST_"));
    let status = as_user(base, user)
        .args(["--worker", case.name])
        .env_clear()
        .envs(ours)
        .env(lab::DIRECTORY, &directory)
        .env(lab::SETTING, setting.name)
        .env("TMPDIR", directory.join("tmp"))
        .stderr(errors)
        .status()?;
    let said = io::read_to_string(File::open(log)?)?;
    // A sandbox that the case dropped may still be removing its own scratch.
    firn_sandbox::internal::remove_scratch(&directory);
    if status.success() {
        Ok(())
    } else {
        Err(format!("{status}\n{said}").into())
    }
}

pub(super) fn work(case: &Case) {
    // What a case signals, and whatever it leaves behind, stays within its own family.
    setsid().unwrap();
    set_child_subreaper(Some(rustix::process::getpid())).unwrap();
    set_parent_process_death_signal(Some(Signal::KILL)).unwrap();
    rustix::process::umask(0o022.into());
    let lab = Lab::inherited();
    lab.furnish();
    if let Some(abi) = lab.setting.claimed_abi {
        host::claim_abi(abi, || assert!(lab.try_start("offline", |_| {}).is_err()));
    }
    lab.setting.lack.into_iter().for_each(host::simulate);
    (case.run)(&lab);
}
