//! One case's files, and the launches that it makes among them.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use firn_grant::{Fragment, GrantStack};
use firn_sandbox::internal::Residents;
use firn_sandbox::{Command, LaunchError};

use super::setting::SETTINGS;
use super::tree::{self, Snapshot};
use super::{Action, Probe, Setting, grant};

pub(super) const DIRECTORY: &str = "FIRN_TEST_DIRECTORY";
pub(super) const SETTING: &str = "FIRN_TEST_SETTING";

/// Workers and probes start in `ws`. Nothing here is a real secret.
const FURNITURE: &str = "ws/file, ws/spare, ws/dir/inner, ws/empty/, home/.ssh/key, home/notes, out/secret, out/dir/inner, out/empty/, bin/";

pub(crate) struct Lab {
    pub setting: Setting,
    /// What the paths of grants and of [`Self::make`] start from.
    pub tree: PathBuf,
    pub program: PathBuf,
    pub residents: Residents,
}

impl Lab {
    /// The lab that the environment names, so a probe can have it too.
    pub(crate) fn inherited() -> Self {
        let directory = PathBuf::from(env::var_os(DIRECTORY).unwrap());
        let setting = env::var(SETTING).unwrap();
        Self {
            setting: *SETTINGS.iter().find(|each| each.name == setting).unwrap(),
            tree: directory.join("tree"),
            program: directory.with_file_name("probe"),
            residents: Residents::default(),
        }
    }

    /// Starts from a fresh tree.
    pub(crate) fn furnish(&self) {
        if self.tree.exists() {
            tree::remove(&self.tree);
        }
        fs::create_dir_all(env::temp_dir()).unwrap();
        self.make(FURNITURE);
        env::set_current_dir(self.tree.join("ws")).unwrap();
    }

    pub(crate) fn make(&self, entries: &str) {
        tree::make(&self.tree, entries);
    }

    pub(crate) fn absolute(&self, path: &str) -> String {
        format!("{}/{path}", self.tree.display())
    }

    /// Prints a measurement.
    pub(crate) fn report(&self, figures: &str) {
        println!("{}: {figures}", self.setting.name);
    }

    pub(crate) fn snapshot(&self) -> Snapshot {
        Snapshot::of(&self.tree)
    }

    pub(crate) fn stack(&self, grant: &str) -> GrantStack {
        grant::stack(&grant::parse(grant), &self.tree, &self.program)
    }

    /// One layer's rules, as an addition to another.
    pub(crate) fn fragment(&self, grant: &str) -> Fragment {
        let rules = grant::parse(grant).remove(0);
        grant::fragment(&grant::context(&self.tree), &rules, &self.tree)
    }

    /// A launch in this lab's setting.
    pub(crate) fn command(&self, stack: &GrantStack, program: &Path) -> Command {
        let mut command = Command::new(stack.admit(program, &self.tree, None).unwrap());
        if self.setting.lack.is_none() {
            command.enforcer(self.setting.tier);
        }
        if self.setting.reuses {
            command.reuse(&self.residents);
        }
        command
    }

    /// Makes a probe of a command for [`Self::program`]. It has not been heard from yet.
    pub(crate) fn spawn(
        mut command: Command,
        adjust: impl FnOnce(&mut Command),
    ) -> Result<Probe, LaunchError> {
        let (near, far) = Probe::sockets();
        command
            .arg("--probe")
            .stdin(far.try_clone().unwrap())
            .stdout(far);
        adjust(&mut command);
        Ok(Probe::new(command.spawn()?, near))
    }

    #[track_caller]
    pub(crate) fn try_launch(
        &self,
        stack: &GrantStack,
        adjust: impl FnOnce(&mut Command),
    ) -> Result<Probe, LaunchError> {
        let mut probe = Self::spawn(self.command(stack, &self.program), adjust)?;
        assert!(
            probe.answers(),
            "the probe did not start: {:?}",
            probe.child.wait()
        );
        Ok(probe)
    }

    #[track_caller]
    pub(crate) fn try_start(
        &self,
        grant: &str,
        adjust: impl FnOnce(&mut Command),
    ) -> Result<Probe, LaunchError> {
        self.try_launch(&self.stack(grant), adjust)
    }

    /// A confined probe that is known to have started.
    #[track_caller]
    pub(crate) fn start(&self, grant: &str) -> Probe {
        self.try_start(grant, |_| {}).unwrap()
    }

    #[track_caller]
    pub(crate) fn bare(&self) -> Probe {
        self.start("")
    }

    /// Each action succeeds, in order.
    #[track_caller]
    pub(crate) fn permits(&self, grant: &str, subject: &str, actions: &[Action]) {
        let mut probe = self.start(grant);
        let failed = actions.iter().filter_map(|action| {
            let error = probe
                .with(subject.into(), action.attempt)
                .err()
                .filter(|error| !is_unsupported(action, error))?;
            Some(format!("{}: {error}", action.text))
        });
        let failed: Vec<_> = failed.collect();
        assert!(
            failed.is_empty(),
            "under `{grant}`, on `{subject}`:\n{}",
            failed.join("\n")
        );
    }

    /// Each action succeeds on the tree as it is now.
    #[track_caller]
    pub(crate) fn permits_each(&self, grant: &str, subject: &str, actions: &[Action]) {
        let before = self.snapshot();
        let mut probe = self.start(grant);
        for action in actions {
            if let Err(error) = probe.with(subject.into(), action.attempt) {
                assert!(
                    is_unsupported(action, &error),
                    "under `{grant}`, on `{subject}`: {}: {error}",
                    action.text
                );
            }
            before.restore();
        }
    }

    /// On each subject each action fails and changes nothing, though it works unconfined.
    #[track_caller]
    pub(crate) fn refuses(&self, grant: &str, subjects: &[&str], actions: &[Action]) {
        self.refuses_in(self.start(grant), grant, subjects, actions);
    }

    /// As [`Self::refuses`], for a probe that is running.
    #[track_caller]
    pub(crate) fn refuses_in(
        &self,
        mut probe: Probe,
        label: &str,
        subjects: &[&str],
        actions: &[Action],
    ) {
        let attempts = || {
            subjects
                .iter()
                .flat_map(|subject| actions.iter().map(move |action| (*subject, action)))
        };
        let before = self.snapshot();
        let passed = attempts()
            .filter(|(subject, action)| probe.with((*subject).into(), action.attempt).is_ok());
        let mut faults: Vec<_> = passed
            .map(|(subject, action)| format!("let through, on `{subject}`: {}", action.text))
            .collect();
        probe.end();
        faults.extend(before.differences(&self.snapshot()));
        assert!(faults.is_empty(), "under `{label}`:\n{}", faults.join("\n"));

        let mut bare = self.bare();
        for (subject, action) in attempts() {
            if let Err(error) = bare.with(subject.into(), action.attempt) {
                assert!(
                    is_unsupported(action, &error),
                    "fails unconfined too, on `{subject}`: {}: {error}",
                    action.text
                );
            }
            before.restore();
        }
    }
}

/// Older kernels and some file systems lack the calls that an action marks as optional.
fn is_unsupported(action: &Action, error: &io::Error) -> bool {
    let lacking = [
        libc::ENOSYS,
        libc::EOPNOTSUPP,
        libc::ENOTTY,
        libc::EAFNOSUPPORT,
        libc::EPROTONOSUPPORT,
        libc::EADDRNOTAVAIL,
    ];
    action.text.starts_with("optional")
        && error
            .raw_os_error()
            .is_some_and(|errno| lacking.contains(&errno))
}
