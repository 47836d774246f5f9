//! The layout of a running envelope after an approval.

use std::path::Path;

use firn_grant::internal::enforcer::{Access, Projection};

use super::{Layout, READ_ONLY, Source, Supervised, WRITABLE};
use crate::linux::plan::{Cover, Disk};

impl Layout {
    /// Adds what `projection` has besides. Mounts stay where they can, as commands may stand in them.
    pub(in crate::linux::plan) fn widen(
        &mut self,
        projection: &Projection,
        disk: &Disk,
        covers: &[Cover],
    ) {
        let before = self.clone();
        self.add_allowances(projection);
        let is_under_host = |path: &Path| {
            let mut above = path.ancestors().map(|it| self.enclosing(it));
            above
                .any(|(top, it)| matches!(it.source, Source::Host { .. }) && top.parent().is_some())
        };
        let stand_ins = before
            .mounts()
            .filter(|(path, _)| before.is_beside_files(path) || before.is_cover(path));
        let needless: Vec<_> = stand_ins
            .map(|(path, _)| path)
            .filter(|it| is_under_host(it))
            .collect();
        for path in needless {
            self.beside_files.remove(path);
            if self.source_at(path).is_staged() {
                self.others.remove(path);
            }
        }
        self.add_covers(covers);
        self.add_room_beside_files(projection, disk);
        for (path, mount) in self.others.iter_mut() {
            if mount.source == READ_ONLY && projection.permits(Access::Write, path) {
                mount.source = WRITABLE;
            }
            match before.enclosing(path) {
                (top, old) if top == path && old.source == mount.source => *mount = old.clone(),
                _ => {
                    mount.supervised = mount.source.is_writable().then_some(Supervised::Approved);
                    mount.awaited = mount.source == WRITABLE && disk.absent.contains(path);
                }
            }
        }
    }
}
