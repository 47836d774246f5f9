//! Following the descendants of some processes, cheaply enough to do it many times a second.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::DirEntryExt;
use std::time::{Duration, Instant};

use rustix::process::Pid;

use crate::table::{ProcessInfo, parse_pid};

/// Some containers fake the newest id, so no listing is relied on for longer than this.
const LISTING_LIFE: Duration = Duration::from_millis(100);

/// Remembers who descends from the roots and who does not, so that only new processes are looked
/// up. The roots must adopt orphans: then no process ever changes sides.
#[derive(Default)]
pub struct Census {
    known: HashMap<Pid, Known>,
    last: Option<Listing>,
}

struct Listing {
    time: Instant,
    newest_id: Option<Pid>,
    members: Vec<Pid>,
}

struct Known {
    inode: u64,
    is_member: bool,
}

/// An entry of `/proc`. An id that is used again has another inode.
type Entry = (Pid, u64);

impl Census {
    /// The descendants of `roots`, some of which may have ended.
    pub fn take(&mut self, roots: impl FnOnce() -> Vec<Pid>) -> &[Pid] {
        let (time, newest_id) = (Instant::now(), newest_id());
        let is_current =
            |last: &Listing| last.newest_id == newest_id && time < last.time + LISTING_LIFE;
        let listing = self
            .last
            .take()
            .filter(is_current)
            .unwrap_or_else(|| Listing {
                time,
                newest_id,
                members: self.list(roots),
            });
        &self.last.insert(listing).members
    }

    /// `roots` is asked afterwards, so that it names every root whose children were listed.
    fn list(&mut self, roots: impl FnOnce() -> Vec<Pid>) -> Vec<Pid> {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        let listed: Vec<_> = entries
            .filter_map(|entry| Some((parse_pid(entry.file_name().to_str()?)?, entry.ino())))
            .collect();
        self.update(&listed, &roots(), |pid| {
            ProcessInfo::find(pid).map(|process| process.parent)
        })
    }

    /// `parent_of` gives `None` for a process that has gone.
    fn update(
        &mut self,
        listed: &[Entry],
        roots: &[Pid],
        parent_of: impl Fn(Pid) -> Option<Option<Pid>>,
    ) -> Vec<Pid> {
        let mut before = std::mem::replace(&mut self.known, HashMap::with_capacity(listed.len()));
        let mut new = Vec::new();
        for &(pid, inode) in listed {
            match before.remove(&pid).filter(|known| known.inode == inode) {
                Some(known) => drop(self.known.insert(pid, known)),
                None => new.extend(parent_of(pid).map(|parent| ((pid, inode), parent))),
            }
        }
        // A child can be listed before its parent. One whose parent has gone waits for next time.
        loop {
            let unplaced = new.len();
            new.retain(|&(entry, parent)| !self.place(entry, parent, roots));
            if new.len() == unplaced {
                break;
            }
        }
        let is_member = |pid: &Pid| self.known.get(pid).is_some_and(|known| known.is_member);
        listed
            .iter()
            .map(|&(pid, _)| pid)
            .filter(is_member)
            .collect()
    }

    /// Returns whether its side could be told.
    fn place(&mut self, (pid, inode): Entry, parent: Option<Pid>, roots: &[Pid]) -> bool {
        let side = match parent {
            None => Some(false),
            Some(parent) if roots.contains(&parent) => Some(true),
            Some(parent) => self.known.get(&parent).map(|known| known.is_member),
        };
        side.map(|is_member| self.known.insert(pid, Known { inode, is_member }))
            .is_some()
    }
}

/// The id that the kernel gave out last. While that stays the same, no process is new.
fn newest_id() -> Option<Pid> {
    let load = fs::read_to_string("/proc/loadavg").ok()?;
    parse_pid(load.split_whitespace().last()?)
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    const ROOT: i32 = 10;

    /// Each row is an id, an inode and a parent. Gives the members, and who was looked up.
    fn update(census: &mut Census, table: &[(i32, u64, i32)]) -> (Vec<i32>, Vec<i32>) {
        let pid = |id| Pid::from_raw(id).unwrap();
        let listed: Vec<_> = table.iter().map(|row| (pid(row.0), row.1)).collect();
        let asked = RefCell::new(Vec::new());
        let members = census.update(&listed, &[pid(ROOT)], |child| {
            asked.borrow_mut().push(child.as_raw_pid());
            let row = table.iter().find(|row| pid(row.0) == child)?;
            Some(Pid::from_raw(row.2))
        });
        let members = members.iter().map(|member| member.as_raw_pid());
        (members.collect(), asked.into_inner())
    }

    #[test]
    fn members_are_the_descendants_in_any_order_and_not_the_root() {
        let table = [
            (1, 1, 0),
            (3, 1, 5),
            (5, 1, 11),
            (7, 1, 1),
            (ROOT, 1, 1),
            (11, 1, ROOT),
        ];
        assert_eq!(update(&mut Census::default(), &table).0, [3, 5, 11]);
    }

    #[test]
    fn only_new_processes_are_looked_up() {
        let mut census = Census::default();
        update(&mut census, &[(1, 1, 0), (ROOT, 1, 1), (11, 1, ROOT)]);
        let later = [(1, 1, 0), (ROOT, 1, 1), (11, 1, ROOT), (12, 1, 11)];
        assert_eq!(update(&mut census, &later), (vec![11, 12], vec![12]));
    }

    #[test]
    fn an_id_that_is_used_again_is_judged_again() {
        let mut census = Census::default();
        update(&mut census, &[(1, 1, 0), (7, 1, 1), (11, 1, ROOT)]);
        let later = [(1, 1, 0), (7, 2, ROOT), (11, 2, 1)];
        assert_eq!(update(&mut census, &later).0, [7]);
    }

    #[test]
    fn a_process_whose_parent_has_just_gone_is_placed_once_it_is_adopted() {
        let mut census = Census::default();
        assert_eq!(update(&mut census, &[(12, 1, 11)]).0, []);
        assert_eq!(update(&mut census, &[(12, 1, ROOT)]).0, [12]);
    }
}
