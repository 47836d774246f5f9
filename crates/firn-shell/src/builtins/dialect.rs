//! Which character separates the cells of a CSV file.

use csv::{ByteRecord, Reader, ReaderBuilder};

use crate::error::{Error, Result};

const SEPARATORS: [(u8, &str); 3] = [(b',', "commas"), (b';', "semicolons"), (b'\t', "tabs")];

/// The separator, and the text without the words of a `sep=` line. Each one that might be the
/// separator is put to `admit` before anything is read with it. The script reads the `used` columns.
pub(super) fn of<'t>(
    text: &'t str,
    used: &[&str],
    admit: impl Fn(u8) -> Result<()>,
) -> Result<(u8, &'t str)> {
    let (first, rest) = text.split_at(text.find(['\r', '\n']).unwrap_or(text.len()));
    match declared(first) {
        Some([separator]) if *separator != b'"' => admit(*separator).map(|()| (*separator, rest)),
        Some(_) => Err(
            Error::new("the sep= line of the CSV does not name one character")
                .with_help("write sep=; or sep=, or put a tab after the equals sign"),
        ),
        None => Ok((guess(text, used, admit)?, text)),
    }
}

pub(super) fn reader<R: std::io::Read>(separator: u8, input: R) -> Reader<R> {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false);
    builder.flexible(true).from_reader(input)
}

pub(super) fn is_blank(record: &ByteRecord) -> bool {
    let is_space = |cell| String::from_utf8_lossy(cell).trim().is_empty();
    record.iter().all(is_space)
}

fn declared(line: &str) -> Option<&[u8]> {
    let unquoted = line.strip_prefix('"').and_then(|it| it.strip_suffix('"'));
    let (key, separator) = unquoted.unwrap_or(line).split_once('=')?;
    key.eq_ignore_ascii_case("sep")
        .then_some(separator.as_bytes())
}

/// Of those in the header, the one that gives every row as many cells.
fn guess(text: &str, used: &[&str], admit: impl Fn(u8) -> Result<()>) -> Result<u8> {
    let count = |separator| header(text).filter(|byte| *byte == separator).count();
    let mut found: Vec<_> = SEPARATORS
        .into_iter()
        .filter(|it| count(it.0) > 0)
        .collect();
    // If none fits, the commonest gives the most useful error.
    found.sort_by_key(|it| std::cmp::Reverse(count(it.0)));
    let commonest = found.first().map_or(b',', |it| it.0);
    admit(commonest)?;
    if found.len() > 1 {
        found.iter().try_for_each(|it| admit(it.0))?;
        found.retain(|it| fits(it.0, text));
    }
    match found[..] {
        [_, _, ..] if found.contains(&SEPARATORS[0]) && commas_give(used, text) => Ok(b','),
        [(_, one), (_, other), ..] => Err(Error::new(format!(
            "the CSV is ambiguous: both {one} and {other} divide every row alike"
        ))
        .with_help("add a first line that names the separator, such as sep=; or put the header's names in quotes")),
        [(separator, _)] => Ok(separator),
        [] => Ok(commonest),
    }
}

/// Commas are the standard, so a script that names their columns has said which it means.
fn commas_give(used: &[&str], text: &str) -> bool {
    let mut records = reader(b',', text.as_bytes()).into_records().flatten();
    let header = records
        .find(|it| !is_blank(it.as_byte_record()))
        .unwrap_or_default();
    !used.is_empty()
        && used
            .iter()
            .all(|name| header.iter().any(|it| it.trim() == *name))
}

/// What the first row that names anything has outside quotes.
fn header(text: &str) -> impl Iterator<Item = u8> {
    let is_padding = |c: char| c.is_whitespace() || matches!(c, ',' | ';');
    let padding = text.len() - text.trim_start_matches(is_padding).len();
    let start = text[..padding].rfind(['\r', '\n']).map_or(0, |at| at + 1);
    let (mut is_quoted, mut opens_cell) = (false, true);
    let outside = text[start..].bytes().filter(move |byte| {
        // A quote in the middle of a cell is text, as in 3" bolt.
        let is_quote = *byte == b'"' && (is_quoted || opens_cell);
        is_quoted ^= is_quote;
        opens_cell = is_quote || SEPARATORS.iter().any(|it| it.0 == *byte);
        !is_quoted
    });
    outside.take_while(|byte| !matches!(byte, b'\r' | b'\n'))
}

/// A header with no rows beneath it gives nothing to be unsure about, so only commas fit it.
fn fits(separator: u8, text: &str) -> bool {
    let records = reader(separator, text.as_bytes())
        .into_byte_records()
        .flatten();
    let mut lengths = records.filter(|it| !is_blank(it)).map(|it| it.len());
    let header = lengths.next();
    match lengths.next() {
        None => separator == b',',
        first => first == header && lengths.all(|length| Some(length) == header),
    }
}
