//! How much a look at one stack may spend on guessing what its author meant.

/// In comparisons of letters, or the time of one. People's profiles use a hundredth of it.
const WHOLE: usize = 500_000_000;

/// Asking the disk about one name.
pub(super) const LOOK_UP: usize = 4_000;
/// Comparing one name with a directory's names, or with the environment's.
pub(super) const SEARCH: usize = 1_000_000;

#[derive(Default)]
pub(super) struct Effort {
    spent: usize,
}

impl Effort {
    /// `None` if that is more than is left, and the guess is then not made.
    pub(super) fn spend(&mut self, cost: usize) -> Option<()> {
        self.spent = self
            .spent
            .checked_add(cost)
            .filter(|total| *total <= WHOLE)?;
        Some(())
    }
}
