//! What firn did not say, because a program had the terminal in raw mode.

use std::collections::VecDeque;

const MOST_TEXTS: usize = 20;

/// The latest texts are kept, as the last word may be why the run ended.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct HeldBack {
    /// Oldest first, each with how often it came.
    pub texts: VecDeque<(String, usize)>,
    /// How many earlier ones there were.
    pub omitted: usize,
}

impl HeldBack {
    pub(crate) fn add(&mut self, text: &str) {
        if let Some((_, times)) = self.texts.iter_mut().find(|(known, _)| known == text) {
            *times += 1;
            return;
        }
        if self.texts.len() == MOST_TEXTS {
            self.omitted += self.texts.pop_front().map_or(0, |(_, times)| times);
        }
        self.texts.push_back((text.into(), 1));
    }
}
