//! A base that was started in home, and so would take all of it for the project.

use crate::entry::{Entry, List};
use crate::path::within;
use crate::place::Anchor;
use crate::{FreezeCtx, GrantStack, Request};

#[doc(hidden)]
impl GrantStack {
    /// Whether the layer at `base` makes home writable only because it was frozen there.
    pub fn takes_home_for_the_project(&self, base: usize, ctx: &FreezeCtx) -> bool {
        let Some(layer) = self.layers().get(base).filter(|_| ctx.cwd_holds_home()) else {
            return false;
        };
        let covers_cwd = |entry: &Entry| entry.frozen().iter().any(|p| within(p.real(), ctx.cwd()));
        let is_cwd =
            |entry: &Entry| (entry.target().place()).is_some_and(|p| p.anchor == Anchor::Cwd);
        let mut writes = layer.policy.entries(List::Write);
        let on_purpose = layer.policy.omits(List::Write)
            || writes
                .any(|(entry, added)| covers_cwd(entry) && (added.is_some() || !is_cwd(entry)));
        !on_purpose && self.judge(Request::Write(ctx.cwd().into())).is_ok()
    }
}
