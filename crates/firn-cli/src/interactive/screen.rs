//! What the shell draws between one edit of a line and the next.

use std::io::{self, Write};

use firn_grant::internal::messages::{escaped, word};
use firn_shell::{Answer, Error};
use rustyline::Prompt as _;
use unicode_width::UnicodeWidthChar;

use super::prompt::Prompt;
use crate::output;

const TAB_STOP: usize = 8;
const LAYOUT: [char; 2] = ['\n', '\t'];

/// The width of the terminal, if its cursor can be moved.
fn columns() -> Option<usize> {
    let is_dumb = std::env::var_os("TERM").is_some_and(|term| term == "dumb");
    let size = rustix::termios::tcgetwinsize(io::stderr())
        .ok()
        .filter(|_| !is_dumb)?;
    Some(usize::from(size.ws_col)).filter(|&columns| columns > 0)
}

fn draw(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

/// Moves below output that lacks a final newline, which the prompt would overwrite. A row of
/// spaces wraps only if it starts past the first column.
pub(super) fn start_row() {
    if let Some(columns) = columns() {
        draw(&format!("{:columns$}\r\x1b[K", ""));
    }
}

/// Removes a line that the editor has just left, so that it seems to be redrawn in place.
pub(super) fn erase(prompt: &Prompt, text: &str) {
    if let Some(columns) = columns() {
        draw(&format!(
            "\x1b[{}A\r\x1b[J",
            rows(prompt.raw().chars().chain(text.chars()), columns)
        ));
    }
}

fn rows(text: impl Iterator<Item = char>, columns: usize) -> usize {
    let (rows, column) = text.fold((1, 0), |(rows, column), c| {
        let width = if c == '\t' {
            TAB_STOP - column % TAB_STOP
        } else {
            c.width().unwrap_or(0)
        };
        match c {
            '\n' => (rows + 1, 0),
            _ if column + width > columns => (rows + 1, width),
            _ => (rows, column + width),
        }
    });
    rows + usize::from(column == columns)
}

/// Shows a line that a block has entered, as if it had been typed.
pub(super) fn echo(prompt: &Prompt, text: &str) {
    start_row();
    output::tell(format_args!("{}{text}", prompt.styled()));
}

/// Text from a script, with nothing left in it that would drive the terminal or hide what follows.
pub(super) fn harmless(text: &str) -> String {
    let shown = |piece: &str| {
        let visible = piece.trim_end_matches(LAYOUT);
        escaped(visible) + &piece[visible.len()..]
    };
    text.split_inclusive(LAYOUT).map(shown).collect()
}

/// Shows a line's value. Unlike what a program writes, it is only ever text.
pub(super) fn show(answer: &Answer) {
    let shown = harmless(&answer.to_string());
    start_row();
    if let Err(error) = output::print(format_args!(
        "{}\n",
        shown.strip_suffix('\n').unwrap_or(&shown)
    )) {
        output::error(error);
    }
}

pub(super) fn complain(error: &Error) {
    start_row();
    // A program has said what it had to, and the line that ran it is just above.
    match error.is_of_program() {
        true => output::error(error.message()),
        false => output::tell(error.render(output::messages_are_coloured())),
    }
}

/// Points out a word of a failed line that another shell would have expanded.
pub(super) fn suggest_glob(line: &str) {
    let is_plain = !line.contains(['\'', '"', '[']);
    let pattern = line.split_whitespace().find(|it| it.contains('*'));
    if let Some(pattern) = pattern.filter(|_| is_plain) {
        output::tell(format_args!(
            "  `*` is ordinary text; for the names that match, write ...!{{glob {}}}",
            word(pattern)
        ));
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn rows_follow_wrapping_and_wide_characters() {
        for (text, expected) in [
            ("abc", 1),
            ("abcd", 2),
            ("abcde", 2),
            ("a\nb", 2),
            ("abc漢漢", 3),
        ] {
            assert_eq!(super::rows(text.chars(), 4), expected, "{text}");
        }
    }
}
