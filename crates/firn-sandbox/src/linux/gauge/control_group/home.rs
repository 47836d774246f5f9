//! Where this user may make control groups.

use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use rustix::fs::{Access, access, getxattr};
use rustix::process::geteuid;

use super::directory::{Directory, remove_abandoned};

const MOUNT: &str = "/sys/fs/cgroup";

/// The settings of firn's own group that go on binding what is moved out of it.
const KEPT: [&str; 9] = [
    "cpu.max",
    "cpu.weight",
    "cpuset.cpus",
    "cpuset.mems",
    "io.max",
    "memory.high",
    "memory.max",
    "memory.swap.max",
    "pids.max",
];

/// A new group with the limits that this process has. It lies in the process's own group if that
/// can have limited groups, which only the topmost can, and otherwise beside it.
pub(super) fn make() -> io::Result<Directory> {
    let own = own_group(&fs::read_to_string("/proc/self/cgroup")?).ok_or(ErrorKind::NotFound)?;
    if has_controllers(&own) {
        return make_in(&own);
    }
    let parent = own.parent().filter(|parent| parent.starts_with(MOUNT));
    let parent = parent.filter(|parent| has_controllers(parent) && is_delegated(parent));
    let home = make_in(parent.ok_or(ErrorKind::NotFound)?)?;
    for file in KEPT {
        let settings = match fs::read_to_string(own.join(file)) {
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            settings => settings?,
        };
        settings.lines().try_for_each(|line| home.set(file, line))?;
    }
    Ok(home)
}

fn make_in(parent: &Path) -> io::Result<Directory> {
    // Moving a process takes this, in the group that holds both its old one and its new one.
    access(parent.join("cgroup.procs"), Access::WRITE_OK)?;
    remove_abandoned(parent);
    Directory::make_in(parent)
}

/// `None` also for a group outside this process's namespace, whose name starts with `..`.
fn own_group(memberships: &str) -> Option<PathBuf> {
    let name = Path::new(memberships.lines().find_map(|it| it.strip_prefix("0::/"))?);
    let mut parts = name.components();
    parts
        .all(|part| matches!(part, Component::Normal(_)))
        .then(|| Path::new(MOUNT).join(name))
}

fn has_controllers(group: &Path) -> bool {
    fs::read_to_string(group.join("cgroup.subtree_control")).is_ok_and(|enabled| {
        let has = |wanted| enabled.split_whitespace().any(|name| name == wanted);
        has("memory") && has("pids")
    })
}

/// Root owns every group, so for root only systemd's mark tells which are not systemd's own.
fn is_delegated(group: &Path) -> bool {
    let is_marked = |group: &Path| {
        let mut value = [0];
        ["user.delegate", "trusted.delegate"]
            .into_iter()
            .any(|mark| getxattr(group, mark, &mut value).is_ok() && value == *b"1")
    };
    match geteuid() {
        user if user.is_root() => group.ancestors().any(is_marked),
        user => group.metadata().is_ok_and(|it| it.uid() == user.as_raw()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_own_group_is_the_one_of_version_2() {
        let found = own_group("4:memory:/old\n0::/user.slice/a.scope\n");
        assert_eq!(found, Some("/sys/fs/cgroup/user.slice/a.scope".into()));
        assert_eq!(own_group("0::/\n"), Some(MOUNT.into()));
        assert_eq!(own_group("4:memory:/old\n"), None);
        assert_eq!(own_group("0::/../elsewhere\n"), None);
    }
}
