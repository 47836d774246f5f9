//! How a front end puts advice into its own words.

use std::sync::OnceLock;

/// The words for one crate's advice. They are plain until a front end chooses its own, such as the
/// flags of a command line.
///
/// The choice is for the whole process, because errors become text far from the front end: in a
/// script's values, a proxy's responses and an engine's replies.
pub struct Wording<Advice, Text = String> {
    plain: fn(&Advice) -> Text,
    chosen: OnceLock<fn(&Advice) -> Text>,
}

impl<Advice, Text> Wording<Advice, Text> {
    pub const fn new(plain: fn(&Advice) -> Text) -> Self {
        Self {
            plain,
            chosen: OnceLock::new(),
        }
    }

    /// The first choice stands.
    pub fn choose(&self, words: fn(&Advice) -> Text) {
        self.chosen.get_or_init(|| words);
    }

    pub fn of(&self, advice: &Advice) -> Text {
        self.chosen.get().unwrap_or(&self.plain)(advice)
    }
}
