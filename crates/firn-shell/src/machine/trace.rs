//! Telling what a script is about to do, for `--trace`.

use firn_grant::internal::messages::{escaped, shell_word};

use super::{Machine, World};
use crate::error::Result;
use crate::value::Value;

/// A built-in profile, written out, would fill the screen.
const LONGEST_RECORD: usize = 200;

impl Machine<'_> {
    /// `form` is firn's own text, which the `words` follow.
    pub(crate) fn trace<'v>(
        &mut self,
        form: &str,
        words: impl IntoIterator<Item = &'v Value>,
    ) -> Result<()> {
        let World::Shell(context) = &self.world else {
            return Ok(());
        };
        let Some(tracer) = &context.shared.tracer else {
            return Ok(());
        };
        let source = &self.site.source;
        let mut shown = vec![format!(
            "+ {}:{}:",
            escaped(source.name()),
            source.line(self.site.span)
        )];
        shown.extend((!form.is_empty()).then(|| form.to_owned()));
        let hide = |text: &str| tracer.without_secrets(text);
        for word in words {
            shown.push(match word.as_word() {
                Ok(text) => shell_word(hide(&text)),
                Err(_) => shortened(word.to_edited_text(&|it| hide(it).into(), &mut self.meter)?),
            });
        }
        (tracer.show)(&shown.join(" "));
        Ok(())
    }
}

fn shortened(mut text: String) -> String {
    if text.len() > LONGEST_RECORD {
        text.truncate(text.floor_char_boundary(LONGEST_RECORD));
        text.push('…');
    }
    text
}
