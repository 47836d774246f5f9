//! The names of keys.

use firn_grant::internal::messages::escaped;
use rustyline::{KeyCode, KeyEvent, Modifiers};

/// `ctrl-t`, `alt-x` or `f5`.
pub(super) fn parse(name: &str) -> Result<KeyEvent, String> {
    let only = |text: &str| text.parse::<char>().ok();
    let lower = name.to_ascii_lowercase();
    let key = match lower.split_once('-') {
        Some(("ctrl", "c" | "h" | "i" | "j" | "m")) => {
            return Err(format!(
                "{lower} cannot be bound: it is the terminal's interrupt, backspace, tab or enter"
            ));
        }
        Some(("ctrl", letter)) => only(letter)
            .filter(char::is_ascii_lowercase)
            .map(KeyEvent::ctrl),
        Some(("alt", _)) => only(&name["alt-".len()..])
            .filter(char::is_ascii_graphic)
            .map(KeyEvent::alt),
        _ => {
            let number = lower
                .strip_prefix('f')
                .and_then(|number| number.parse().ok());
            number
                .filter(|number| (1..=12).contains(number))
                .map(|number| KeyEvent(KeyCode::F(number), Modifiers::NONE))
        }
    };
    key.ok_or_else(|| {
        format!(
            "`{}` is not a key: write one such as ctrl-t, alt-x or f5",
            escaped(name)
        )
    })
}
