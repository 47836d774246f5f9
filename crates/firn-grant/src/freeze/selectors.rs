//! Expanding a selector to the directories that exist on this host.

use std::env;
use std::path::PathBuf;

use super::{FreezeCtx, Freezer};
use crate::entry::{List, Target};
use crate::path::{FrozenPath, Node};
use crate::place::Anchor;
use crate::selector::{Install, Selector};
use crate::text::escaped;
use crate::warning::Warning;

impl FreezeCtx {
    /// The directories that a selector allows here.
    #[doc(hidden)]
    pub fn selected(&self, selector: Selector) -> Vec<FrozenPath> {
        Freezer::new(self).selector(List::AllowExec, selector)
    }
}

impl Freezer<'_> {
    pub(super) fn selector(&mut self, list: List, selector: Selector) -> Vec<FrozenPath> {
        let mut kept = Vec::new();
        for candidate in self.candidates(selector) {
            let (real, reason) = match FrozenPath::from_surface(&candidate, &mut self.disk) {
                Ok((path, Node::Directory)) => {
                    if list.excludes() || !self.ctx.holds_home(path.real(), &mut self.disk) {
                        kept.extend(Some(path).filter(|path| !kept.contains(path)));
                        continue;
                    }
                    (path.real().to_owned(), "which would open all of home")
                }
                Ok(_) => continue,
                Err(real) => (real, "which is not Unicode"),
            };
            let text = format!(
                "{} drops {}, {reason}",
                Target::Selector(selector),
                escaped(real)
            );
            self.warnings.push(Warning::routine(text));
        }
        kept
    }

    fn candidates(&mut self, selector: Selector) -> Vec<PathBuf> {
        if selector == Selector::Path {
            return self.ctx.search_path();
        }
        let mut candidates = Vec::new();
        for install in selector.installs() {
            for root in self.roots(install) {
                if self.disk.resolve(&root).node == Node::Directory {
                    candidates.extend(install.programs.iter().map(|part| root.join(part)));
                }
            }
        }
        candidates
    }

    fn roots(&self, install: &Install) -> Vec<PathBuf> {
        let moved = install.variable.and_then(|name| self.ctx.var(name));
        let moved = moved.into_iter().flat_map(env::split_paths);
        let moved: Vec<_> = moved.filter(|root| root.is_absolute()).collect();
        if !moved.is_empty() {
            return moved;
        }
        let expand = |default: &&str| match default.split_once('/') {
            Some(("~", rest)) => Some(self.ctx.home()?.join(rest)),
            Some(("$DATA", rest)) => Some(self.ctx.xdg(Anchor::XdgData)?.join(rest)),
            _ => Some(PathBuf::from(default)).filter(|root| root.is_absolute()),
        };
        install.defaults.iter().filter_map(expand).collect()
    }
}
