//! A plain statement of where a path leads, which shares no code with firn's.

use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use super::Lab;

const MOST_LINKS: usize = 40;

/// No link is on the way to it. Asking again would be most of a random test's work.
static TREE: LazyLock<PathBuf> = LazyLock::new(|| Lab::inherited().tree);

pub(crate) struct Walk {
    /// Names that do not exist are kept as they are spelled.
    pub real: PathBuf,
    /// Every name on the way, by its real path.
    pub passed: Vec<PathBuf>,
    pub links: usize,
}

impl Walk {
    /// `follow` says whether a link in the last place is followed.
    pub(crate) fn of(absolute: &Path, follow: bool) -> Self {
        let mut walk = Self {
            real: PathBuf::new(),
            passed: Vec::new(),
            links: 0,
        };
        walk.along(absolute, follow);
        walk
    }

    pub(crate) fn loops(&self) -> bool {
        self.links > MOST_LINKS
    }

    fn along(&mut self, path: &Path, follow: bool) {
        let mut parts = path.components().peekable();
        while let Some(part) = parts.next() {
            match part {
                Component::CurDir => {}
                Component::ParentDir => _ = self.real.pop(),
                name => {
                    self.real.push(name);
                    self.passed.push(self.real.clone());
                    let follows = (follow || parts.peek().is_some()) && !self.loops();
                    if follows
                        && !TREE.starts_with(&self.real)
                        && let Ok(target) = self.real.read_link()
                    {
                        self.links += 1;
                        self.real.pop();
                        self.along(&target, true);
                    }
                }
            }
        }
    }
}
