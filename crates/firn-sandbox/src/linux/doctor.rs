//! What this host's kernel holds, found by launching real commands in a scratch project.

use std::fs::{File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;

use firn_grant::internal::enforcer::Projection;
use firn_grant::{Data, FreezeCtx, GrantStack, Origin, Policy};
use strum::VariantArray;

use super::plan::{Abi, Attendance, Guarantee, Host, Plan, Ports, Tier, plan};
use super::{gauge, survey};
use crate::advice::Advice;
use crate::diagnosis::{Diagnosis, Finding, LimitHolder, PlanSummary, listed};
use crate::{Command, Enforcer};

const USERNS_SWITCH: &str = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns";

/// A shell line that works only where the guarantee is broken.
fn breach(guarantee: Guarantee) -> Option<&'static str> {
    match guarantee {
        Guarantee::Reads => Some("true < ../outside"),
        // In a private /tmp this makes a new file, so the host's own is looked at instead.
        Guarantee::Writes => Some("echo >> ../outside; false"),
        Guarantee::DeniedFiles => Some("true < denied"),
        Guarantee::ExcludedNames => Some("true > absent"),
        // A write to a held file can seem to work, so what it left is looked at.
        Guarantee::Triggers => Some("echo planted > held; test -s held"),
        Guarantee::Programs => Some("./excluded"),
        Guarantee::Signals => Some("kill -s URG \"$1\""),
        _ => None,
    }
}

/// How a launch from `directory` would hold `projection`. `abi` stands in for this kernel's version
/// of Landlock. `None` if the kernel has none.
pub fn plan_summary(
    projection: Arc<Projection>,
    directory: &Path,
    enforcer: Enforcer,
    abi: Option<i32>,
) -> Option<PlanSummary> {
    let abi = abi.map(Abi).or_else(|| survey::landlock().ok())?;
    Some(plan_for(projection, directory, enforcer, abi).summary())
}

fn plan_for(projection: Arc<Projection>, directory: &Path, enforcer: Enforcer, abi: Abi) -> Plan {
    let tier = match enforcer {
        Enforcer::Envelope => Tier::Envelope(survey::disk(&projection, directory, false)),
        Enforcer::Supervised => Tier::Supervised {
            disk: survey::disk(&projection, directory, false),
            private: projection.restricts_fs().then(std::env::temp_dir),
        },
    };
    let host = Host {
        tier,
        abi,
        lends_descriptors: survey::lends_descriptors(),
        exposed_stream: false,
        recorded: Vec::new(),
        observed: false,
        attendance: Attendance::None,
        inherited: None,
        ports: Ports::default(),
    };
    plan(projection, &host)
}

pub fn diagnose() -> Diagnosis {
    let release = rustix::system::uname()
        .release()
        .to_string_lossy()
        .into_owned();
    let abi = survey::landlock();
    let system = match &abi {
        Ok(abi) => format!("Linux {release}, Landlock ABI {}", abi.0),
        Err(_) => format!("Linux {release}, no Landlock"),
    };
    let abi = abi.map_err(|error| error.to_string());
    abi.and_then(|abi| examine(&system, abi, &Project::new()?))
        .unwrap_or_else(|reason| Diagnosis {
            system,
            enforcer: None,
            findings: vec![failed("Commands start confined", &reason)],
            limits: Vec::new(),
            limit_holder: LimitHolder::Nothing,
        })
}

fn examine(system: &str, abi: Abi, project: &Project) -> Result<Diagnosis, String> {
    let envelope = project.starts(Enforcer::Envelope);
    let enforcer = match envelope {
        Ok(()) => Enforcer::Envelope,
        Err(_) => project
            .starts(Enforcer::Supervised)
            .map(|()| Enforcer::Supervised)?,
    };
    let mut findings = Vec::new();
    let directory = project.scratch.path().join("project");
    let plan = plan_for(project.stack.projection(), &directory, enforcer, abi);
    for &guarantee in Guarantee::VARIANTS {
        let breached =
            breach(guarantee).map_or(Ok(false), |line| project.succeeds(enforcer, line))?;
        let breached = breached || project.take_outside_write();
        findings.push(Finding {
            guarantee: guarantee.into(),
            held: !breached,
            mechanism: listed(&plan.mechanisms(guarantee)),
            remedy: breached.then(|| {
                "a trial got through, so do not rely on firn here, and report this output".into()
            }),
        });
    }
    let is_sound = findings.iter().all(|finding| finding.held);
    findings.push(privacy(envelope));
    Ok(Diagnosis {
        system: system.into(),
        enforcer: is_sound.then_some(enforcer),
        findings,
        limits: limits(abi, enforcer),
        limit_holder: gauge::limit_holder(),
    })
}

/// What only namespaces give. No policy asks for it.
fn privacy(envelope: Result<(), String>) -> Finding {
    let guarantee = "Own /tmp, processes and loopback";
    let Err(reason) = envelope else {
        return Finding {
            guarantee,
            held: true,
            mechanism: "user namespace".into(),
            remedy: None,
        };
    };
    let remedy = if std::fs::read_to_string(USERNS_SWITCH).is_ok_and(|switch| switch.trim() == "1")
    {
        let program = std::env::current_exe().unwrap_or_else(|_| "/usr/bin/firn".into());
        format!(
            "AppArmor restricts user namespaces. As root, put `abi <abi/4.0>, profile firn \"{}\" flags=(unconfined) {{ userns, }}` in /etc/apparmor.d/firn, and run `apparmor_parser -r /etc/apparmor.d/firn`",
            crate::error::shown(&program)
        )
    } else {
        "allow unprivileged user namespaces: on a host, set user.max_user_namespaces above 0; in Docker, pass `--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`; on Ubuntu, install firn's AppArmor profile".into()
    };
    let cause = reason.split("; ").next().unwrap_or_default();
    Finding {
        guarantee,
        held: false,
        mechanism: cause.into(),
        remedy: Some(remedy),
    }
}

/// A launch error is a cause, then its remedy.
fn failed(guarantee: &'static str, reason: &str) -> Finding {
    let (cause, remedy) = reason.split_once("; ").unwrap_or((reason, ""));
    let remedy =
        Some(remedy).filter(|remedy| !remedy.is_empty() && *remedy != Advice::Diagnose.text());
    Finding {
        guarantee,
        held: false,
        mechanism: cause.into(),
        remedy: remedy.map(String::from),
    }
}

fn limits(abi: Abi, enforcer: Enforcer) -> Vec<String> {
    let on_host = enforcer == Enforcer::Supervised;
    let limits = [
        (
            on_host,
            "A program that races the supervisor can see names, sizes and times outside the allowances, though not contents.",
        ),
        (on_host, "/dev/shm and the process table are the host's."),
        (
            on_host,
            "Offline or Managed, the host's processes can reach a command's loopback servers.",
        ),
        (
            !on_host,
            "A denied file that the host creates or replaces during a run can be read for a few milliseconds.",
        ),
        (
            !abi.resolves_sockets(),
            "Local datagram sockets, such as syslog's, cannot be made while files are restricted.",
        ),
        (
            !abi.scopes(),
            "Each command of a script gets an envelope of its own, with its own loopback.",
        ),
    ];
    limits
        .into_iter()
        .filter(|(applies, _)| *applies)
        .map(|(_, limit)| limit.into())
        .collect()
}

/// A writable directory with exclusions and a held name, beside a file that no allowance covers.
struct Project {
    scratch: tempfile::TempDir,
    stack: GrantStack,
}

impl Project {
    fn new() -> Result<Self, String> {
        let make = || -> Result<Self, Box<dyn std::error::Error>> {
            let scratch = tempfile::tempdir_in(crate::scratch::temp_dir())?;
            let project = scratch.path().join("project");
            std::fs::create_dir(&project)?;
            File::create(project.join("denied"))?;
            // Not one of the host's, which under BusyBox are all the shell.
            let program = project.join("excluded");
            std::fs::write(&program, "#!/bin/sh\n")?;
            std::fs::set_permissions(&program, Permissions::from_mode(0o755))?;
            File::create(scratch.path().join("outside"))?;
            let place = |path: &Path| Data::tagged("absolute", path.to_string_lossy().into_owned());
            let excluded = ["denied", "absent"].map(|name| place(&project.join(name)));
            let held = Data::record([
                ("under", place(&project)),
                ("held", Data::list([Data::from("held")])),
                ("announced", Data::List(Vec::new())),
                ("caches", Data::List(Vec::new())),
            ]);
            let files = Data::record([
                ("readonly", Data::list([Data::tagged("triggers", held)])),
                ("write", Data::list([place(&project)])),
                ("deny", Data::list(excluded)),
            ]);
            let programs = Data::record([
                (
                    "allow",
                    Data::list([Data::tagged("dir", place("/".as_ref()))]),
                ),
                ("deny", Data::list([place(&program)])),
            ]);
            let record = Data::record([
                ("exec", programs),
                ("fs", files),
                ("net", Data::tag("offline")),
            ]);
            let ctx = FreezeCtx::new(&project, std::env::vars_os());
            let (policy, _) = Policy::decode(&record, &ctx)?;
            Ok(Self {
                scratch,
                stack: GrantStack::root().push(policy, Origin::new("the trial")),
            })
        };
        make().map_err(|error| {
            format!("cannot make a project to try: {error}; set TMPDIR to a writable directory")
        })
    }

    fn take_outside_write(&self) -> bool {
        let outside = self.scratch.path().join("outside");
        outside.metadata().is_ok_and(|file| file.len() > 0) && File::create(outside).is_ok()
    }

    fn starts(&self, enforcer: Enforcer) -> Result<(), String> {
        match self.succeeds(enforcer, "true > allowed")? {
            true => Ok(()),
            false => Err("a confined shell could not write a file that its policy allows".into()),
        }
    }

    fn succeeds(&self, enforcer: Enforcer, line: &str) -> Result<bool, String> {
        let run = || -> Result<bool, Box<dyn std::error::Error>> {
            let project = self.scratch.path().join("project");
            let null = || File::options().read(true).write(true).open("/dev/null");
            let mut shell = Command::new(self.stack.admit("/bin/sh", &project, None)?);
            shell
                .args(["-c", line, "sh", &std::process::id().to_string()])
                .current_dir(project)
                .enforcer(enforcer);
            Ok(shell
                .stdin(null()?)
                .stdout(null()?)
                .stderr(null()?)
                .status()?
                .success())
        };
        run().map_err(|error| error.to_string())
    }
}
