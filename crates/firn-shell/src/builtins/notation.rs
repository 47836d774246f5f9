//! How the numbers of a CSV file are written.

use crate::value::Value;

/// What stands before a number's decimals.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Notation {
    Point,
    Comma,
    /// No number of the file settles it.
    Either,
}

impl Notation {
    /// For a file with semicolons, which spreadsheets use where 1,5 is a number.
    pub(super) fn shown_by(rows: &[Value]) -> Self {
        let cells = rows
            .iter()
            .flat_map(Value::as_table)
            .flat_map(|row| row.values());
        let cells = cells.flat_map(Value::as_str).map(str::trim);
        let telling = cells.filter(|cell| !may_group_thousands(cell));
        let marks = telling.filter_map(|cell| Some(parts(cell)?.1));
        match marks.fold((false, false), |(point, comma), it| {
            (point || it == ".", comma || it == ",")
        }) {
            (true, false) => Self::Point,
            (false, true) => Self::Comma,
            _ => Self::Either,
        }
    }

    /// The cell as a script would write it, unless its mark could mean two things.
    pub(super) fn with_point(self, cell: &str) -> Option<String> {
        match (self, parts(cell)) {
            (Self::Point, _) | (_, None) => Some(cell.to_owned()),
            (Self::Comma, Some((_, ",", _))) => Some(cell.replace(',', ".")),
            _ => (!may_group_thousands(cell)).then(|| cell.replace(',', ".")),
        }
    }
}

/// 1,250 is a thousand times more in one country than in another, and so is 1.250.
pub(super) fn may_group_thousands(cell: &str) -> bool {
    parts(cell).is_some_and(|(high, _, low)| {
        matches!(high.len(), 1..=3) && !high.starts_with('0') && low.len() == 3
    })
}

/// The digits before a number's one mark, the mark, and the digits after it.
fn parts(cell: &str) -> Option<(&str, &str, &str)> {
    let digits = cell.trim_start_matches(['-', '+']);
    let (high, rest) = digits.split_at(digits.find(['.', ','])?);
    let (mark, low) = rest.split_at(1);
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|it| it.is_ascii_digit());
    (is_digits(high) && is_digits(low)).then_some((high, mark, low))
}
