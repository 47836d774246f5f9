//! The floor: what stays usable under any `fs` table, because no program starts without it.
//!
//! The exported functions take a real, absolute path, look at no disk, and leave exclusions to
//! their caller.

mod around_home;
mod resolved;
mod table;

use std::path::{Path, PathBuf};
use std::process;

pub(crate) use around_home::{around_home, may_hold_home};
pub(crate) use resolved::FLOOR;
pub use table::{
    CONSOLE, CONTROLLING_TERMINAL, DEVICE_LINKS, DEVICES, FILES, MACHINE_FIGURES, PRIVILEGED,
    PROCESS_SECRETS, PROCESSES, SHARED_MEMORY, TERMINAL_MAKERS, TERMINALS,
};

use crate::path::{standard_stream, within};
use crate::request::Access;

/// Whether it is a device that anyone may read and write, or a terminal maker.
pub fn is_device(real: &Path) -> bool {
    is_among(real, &DEVICES) || is_terminal_maker(real)
}

pub fn is_terminal_maker(real: &Path) -> bool {
    is_among(real, &TERMINAL_MAKERS)
}

/// Whether it lies in what a sandbox provides whatever the policy says, so that no entry would
/// change the answer there. The path may also be as a program spelled it.
pub fn is_provided_by_sandbox(path: &Path) -> bool {
    [PROCESSES, TERMINALS, SHARED_MEMORY, CONSOLE]
        .into_iter()
        .chain(DEVICES)
        .chain(DEVICE_LINKS.map(|(link, _)| link))
        .any(|provided| within(provided.as_ref(), path))
}

/// The process whose directory in `/proc` holds it.
pub fn process_at(real: &Path) -> Option<u32> {
    // Every supervised open asks, and this says no sooner than the components do.
    within(PROCESSES.as_ref(), real).then_some(())?;
    let directory = real.strip_prefix(PROCESSES).ok()?.iter().next()?;
    directory.to_str()?.parse().ok()
}

/// Whether it is some process's memory or variables.
pub(crate) fn is_process_secret(real: &Path) -> bool {
    process_at(real).is_some() && has_name_of_a_process_secret(real)
}

/// Whether it would be, in any mount of `/proc`.
pub fn has_name_of_a_process_secret(real: &Path) -> bool {
    let mut names = real.as_os_str().as_encoded_bytes().rsplit(|it| *it == b'/');
    let is_secret = |last: &[u8]| PROCESS_SECRETS.iter().any(|name| name.as_bytes() == last);
    names.next().is_some_and(is_secret)
}

/// Whether a confined program may use this part of `/proc`. This process stands for the program.
pub fn program_may_use_proc(access: Access, real: &Path) -> bool {
    match process_at(real) {
        Some(process) => access != Access::Run && process == process::id(),
        None => {
            access == Access::Read
                && within(PROCESSES.as_ref(), real)
                && !is_among(real, &PRIVILEGED)
        }
    }
}

/// Whether the floor lets firn itself read or write the object at `real`, for a script.
pub(crate) fn permits(access: Access, real: &Path) -> bool {
    let readable = || FLOOR.files.covers(real) || script_may_read_proc(real);
    is_device(real) || standard_stream(real).is_some() || (access == Access::Read && readable())
}

fn script_may_read_proc(real: &Path) -> bool {
    match process_at(real) {
        Some(process) => process == process::id() && !is_process_secret(real),
        None => is_among(real, &MACHINE_FIGURES),
    }
}

/// Where the guard's answer changes, apart from the floor's files and firn's own process.
pub(crate) fn special_paths() -> impl Iterator<Item = PathBuf> {
    let devices = DEVICES.into_iter().chain(TERMINAL_MAKERS);
    devices.chain(MACHINE_FIGURES).map(PathBuf::from)
}

fn is_among(real: &Path, paths: &[&str]) -> bool {
    paths.iter().any(|path| real.as_os_str() == *path)
}
