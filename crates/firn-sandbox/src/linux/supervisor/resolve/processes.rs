//! Whose a process is, and whose a file in `/proc` is.

use std::path::Path;

use firn_grant::internal::enforcer::floor;
use firn_process::ProcessInfo;
use rustix::fs::{PROC_SUPER_MAGIC, fstatfs};

use super::resolver::Resolver;
use crate::linux::decide::{Kin, Lookup, Place, Zone};
use crate::linux::supervisor::handle::Handle;
use crate::linux::syscalls::Open;

impl Resolver<'_> {
    pub(super) fn note_zone_in_proc(&self, lookup: &mut Lookup<Handle>) {
        if let Ok(place) = &mut lookup.inside {
            let reading = Open::new(libc::O_RDONLY as u64, 0);
            place.zone = self.zone_in_proc(place, &reading).unwrap_or(place.zone);
        }
    }

    /// Finding a process's ancestors is slow, so it is left to the kernel wherever the open is.
    pub(super) fn zone_in_proc(&self, place: &Place<Handle>, how: &Open) -> Option<Zone> {
        let path = &place.path;
        if let Some(process) = floor::process_at(path).map(u32::cast_signed) {
            let is_public = self.plan.opens_for_commands() && !how.writes() && is_for_ps(path);
            // The filter is half of the mark that a process is undumpable.
            let is_guarded = is_memory(path) || (how.writes() && path.ends_with("coredump_filter"));
            let is_own = self.plan.hands_back_opens_at(path)
                || (is_public && self.caller.is_family(process))
                || (self.walk().may_look_into(process)
                    && !(is_guarded && self.records.undumpable.hides(process, self.caller)));
            return Some(match is_own {
                true => Zone::OwnProcess,
                false if self.caller.is_family(process) => Zone::OtherProcess,
                false => Zone::Outsider,
            });
        }
        let is_private = floor::has_name_of_a_process_secret(path)
            && !path.starts_with(floor::PROCESSES)
            && fstatfs(&place.handle.anchor).is_ok_and(|on| on.f_type == PROC_SUPER_MAGIC);
        is_private.then_some(Zone::OtherProcess)
    }

    pub(super) fn kin(&self, id: i32) -> Kin {
        match id {
            _ if self.caller.is_family(id) => Kin::Own,
            ..=0 => Kin::Invalid,
            _ => ProcessInfo::of(id).map_or(Kin::Nobody, |_| Kin::Outsider),
        }
    }
}

/// Whether it is a part of a process's directory that `ps` reads, which the kernel shows to all.
fn is_for_ps(path: &Path) -> bool {
    const PUBLIC: [&str; 6] = ["cmdline", "comm", "stat", "statm", "status", "task"];
    let is_public = |name: &str| PUBLIC.contains(&name) || name.parse::<u32>().is_ok();
    let mut names = path.iter().skip(2);
    names.all(|name| name.to_str().is_some_and(is_public))
}

/// Whether it is a part of a process's directory that shows what is in its memory, or where.
fn is_memory(path: &Path) -> bool {
    const PRIVATE: [&str; 9] = [
        "auxv",
        "environ",
        "maps",
        "mem",
        "numa_maps",
        "pagemap",
        "smaps",
        "stack",
        "syscall",
    ];
    PRIVATE.iter().any(|name| path.ends_with(name))
}
