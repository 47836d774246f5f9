//! Enforcement on macOS.
//!
//! The caller compiles a Seatbelt profile. The program's process applies it and probes it before
//! `exec`, and a *sweeper* ends whatever the program leaves behind.

mod confined;
mod doctor;
mod entry;
mod libsandbox;
mod marks;
mod sweeper;
mod tree;

use std::ffi::OsString;
use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Once};

use firn_grant::internal::enforcer::{Access, Network, Projection};
use firn_process::{Group, terminal};
use rustix::stdio::{stderr, stdin, stdout};
use tempfile::TempDir;

pub(crate) use self::confined::Confined;
use self::confined::Running;
pub use self::doctor::{diagnose, plan_summary};
use self::entry::Entry;
use self::libsandbox::Compiled;
pub use self::libsandbox::is_sandboxed;
use self::marks::MarkerFiles;
use self::sweeper::Sweeper;
pub(crate) use self::tree::{Gauge, Tree};
use crate::error::Cause;
use crate::gateway::{Gateway, GatewaySockets};
use crate::launch_spec::LaunchSpec;
use crate::seatbelt::refusals::{self, shortfall};
use crate::seatbelt::{self, LaunchDirectory, Setting};
use crate::{LaunchError, plain};

/// The user's own temporary directory has too long a path for the sockets made beneath it.
const TEMPORARY: &str = "/private/tmp";

/// A Seatbelt sandbox has no set-up that a later launch could share.
#[derive(Clone, Default)]
pub struct Residents {}

/// Seatbelt cannot widen a sandbox that is running.
#[derive(Default)]
pub struct Sandboxes {}

impl Sandboxes {
    pub fn can_be_given(_: &std::path::Path) -> bool {
        false
    }

    pub fn widen(&self) -> Result<(), String> {
        Err("only on Linux can a run be widened".into())
    }

    pub fn close(&self) {}
}

/// No sandbox here has a way to the firn outside.
pub fn is_inside_a_run() -> bool {
    false
}

pub(crate) fn spawn(spec: &mut LaunchSpec, _: Option<&Residents>) -> Result<Confined, LaunchError> {
    refusals::check(spec)?;
    if is_sandboxed() {
        refusals::cannot_hold(
            "a policy inside another sandbox",
            "macOS gives a process only one",
            "give these rules to the outer sandbox, or run this on Linux",
        )?;
    }
    if let Some(shortfall) = shortfall(spec.projection()) {
        warn_once(shortfall);
    }
    let projection = spec.projection().refreshed();
    if let Some(allowance) = redirected(&projection) {
        return Err(Cause::Redirected(allowance.into()).into());
    }
    let (directory, launch_directory, marks) =
        make_launch_directory().map_err(failed_to("make the private scratch"))?;
    let mut setting = Setting {
        launch_directory,
        terminals: terminals(spec),
        proxy_port: None,
    };
    let mut process = plain::prepare(spec);
    if projection.restricts_fs() {
        let scratch = setting.launch_directory.scratch();
        // Apple's stand-ins for git, cc and python3 cache their look-ups in this file.
        process
            .env("xcrun_db", scratch.join("xcrun_db"))
            .env("TMPDIR", scratch);
    }
    let proxy = match (projection.network(), spec.gateway.as_deref()) {
        (Network::Managed, None) => return Err(Cause::NoGateway.into()),
        (Network::Managed, Some(gateway)) => {
            Some(open_gateway(gateway, &mut setting, &mut process).map_err(Cause::Gateway)?)
        }
        _ => None,
    };
    let profile = Compiled::new(&seatbelt::profile(&projection, &setting))
        .map_err(failed_to("compile the Seatbelt profile"))?;

    let detached = spec.group == Group::Detached;
    let sweeper = Sweeper::start(&marks, directory.path(), detached)
        .map_err(failed_to("start the sandbox's sweeper"))?;
    let _removed_by_the_sweeper = directory.keep();
    let tree = Arc::new(Tree::new(marks.clone()));
    let entry = Entry {
        profile,
        marks,
        pipes: (spec.pipes().descriptors().iter())
            .map(AsRawFd::as_raw_fd)
            .collect(),
        closes_network: projection.network() != Network::Open,
    };
    // SAFETY: the hook takes no lock but the allocator's, which libSystem resets in a fork.
    unsafe { process.pre_exec(move || entry.enter()) };
    match process.spawn() {
        Ok(child) => {
            // Under a limit, what the program leaves may be owed its grace, so the sweeper waits.
            match &spec.budget {
                None => sweeper.tell(child.id()),
                Some(budget) if budget.enrol(&tree) => {}
                Some(_) => tree.kill(),
            }
            let running = Running {
                _sweeper: sweeper,
                _proxy: proxy,
            };
            Ok(Confined::new(
                plain::Process::new(&child),
                running,
                tree,
                detached,
            ))
        }
        Err(error) => {
            if spec.group == Group::Foreground {
                // The process took the terminal before it failed.
                let _ = terminal::take_back();
            }
            Err(entry::explain(&error).unwrap_or_else(|| plain::failure(spec, error)))
        }
    }
}

fn failed_to(step: &str) -> impl FnOnce(io::Error) -> Cause {
    let step = step.into();
    |error| Cause::Step { step, error }
}

/// A script may start many programs.
fn warn_once(shortfall: &str) {
    static WARNED: Once = Once::new();
    WARNED.call_once(|| _ = writeln!(io::stderr(), "firn: warning: {shortfall}"));
}

/// Rules match real paths, so a link that appears after this check leads nowhere new.
fn redirected(projection: &Projection) -> Option<&Path> {
    let allowances =
        [Access::Read, Access::Write, Access::Run].map(|access| projection.allowances(access));
    let mut paths = allowances
        .into_iter()
        .flatten()
        .map(|allowance| allowance.path());
    paths.find(|path| path.ancestors().any(Path::is_symlink))
}

fn make_launch_directory() -> io::Result<(TempDir, LaunchDirectory, MarkerFiles)> {
    let private = Permissions::from_mode(0o700);
    let directory = tempfile::Builder::new()
        .prefix("firn-")
        .permissions(private)
        .tempdir_in(TEMPORARY)?;
    let launch_directory = LaunchDirectory(directory.path().into());
    fs::create_dir(launch_directory.scratch())?;
    let marks = MarkerFiles::create(&launch_directory)?;
    Ok((directory, launch_directory, marks))
}

fn terminals(spec: &LaunchSpec) -> Vec<PathBuf> {
    let streams = spec.streams.iter().zip([stdin(), stdout(), stderr()]);
    let streams = streams.map(|(given, own)| given.as_ref().map_or(own, AsFd::as_fd));
    let names = streams.filter_map(|stream| rustix::termios::ttyname(stream, Vec::new()).ok());
    names
        .map(|name| OsString::from_vec(name.into_bytes()).into())
        .collect()
}

fn open_gateway(
    gateway: &dyn Gateway,
    setting: &mut Setting,
    process: &mut std::process::Command,
) -> io::Result<Box<dyn Send + Sync>> {
    let proxy = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let address = proxy.local_addr()?;
    setting.proxy_port = Some(address.port());
    process.envs(gateway.environment(address));
    let serving = gateway.serve(GatewaySockets {
        is_shared: false,
        proxy,
        pass: None,
        host_ports: Vec::new(),
        inside: None,
        resolver: None,
    })?;
    Ok(Box::new((serving, gateway.report_to(gateway))))
}
