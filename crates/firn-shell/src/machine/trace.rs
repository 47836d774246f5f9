//! Telling what a script is about to do, for `--trace`.

use firn_grant::internal::messages::{escaped, shell_word};
use firn_grant::internal::secrets::looks_like_credential;

use super::{Machine, World};
use crate::error::Result;
use crate::value::Value;

/// A built-in profile, written out, would fill the screen.
const LONGEST_RECORD: usize = 200;
/// A shorter value is a switch, and hiding it would garble other words.
const SHORTEST_SECRET: usize = 6;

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
        let Some(hook) = &context.shared.trace else {
            return Ok(());
        };
        let secrets = context.env.iter().filter_map(|(name, value)| {
            let (name, value) = (name.to_str()?, value.to_str()?);
            (value.len() >= SHORTEST_SECRET && looks_like_credential(name)).then_some((name, value))
        });
        let mut secrets: Vec<_> = secrets.collect();
        // One may hold another.
        secrets.sort_by_key(|(_, value)| std::cmp::Reverse(value.len()));
        let (file, line) = (
            self.site.source.name(),
            self.site.source.line(self.site.span),
        );
        let mut shown = vec![format!("+ {}:{line}:", escaped(file))];
        shown.extend((!form.is_empty()).then(|| form.to_owned()));
        for word in words {
            let hide =
                |text: String, (name, value): &(_, _)| text.replace(value, &format!("<{name}>"));
            let text = secrets.iter().fold(word.to_text(&mut self.meter)?, hide);
            shown.push(match word {
                Value::Table(_) | Value::List(_) | Value::Tag(_) | Value::Unit => shortened(text),
                _ => shell_word(text),
            });
        }
        hook(&shown.join(" "));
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
