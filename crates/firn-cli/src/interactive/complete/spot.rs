//! What kind of word the cursor is in. The line is unfinished, so this scans and does not parse.

use firn_grant::internal::schema::{GRANT, Holds, Payload, Table, Vocabulary};

#[derive(Debug, PartialEq)]
pub(super) enum Wanted {
    Command,
    /// After `^`, or as the payload of `` `name ``.
    Program,
    Variable,
    /// `None` outside a grant, where a list of any of its tags may be in the making.
    Tag(Option<Vocabulary>),
    Key(&'static Table),
    Path,
    Directory,
    Nothing,
}

#[derive(Debug, PartialEq)]
pub(super) struct Spot<'a> {
    pub(super) wanted: Wanted,
    /// Where the text to replace starts: at its opening quote, or after a `$` or backquote.
    pub(super) start: usize,
    /// What has been typed of it, without the quote.
    pub(super) typed: &'a str,
}

/// The top level, or an open `{` or `[`.
#[derive(Default)]
struct Frame<'a> {
    is_list: bool,
    /// The words of the current command, or of the current entry.
    words: Vec<&'a str>,
    /// The part of a grant that the brackets hold.
    holds: Option<Holds>,
}

impl Frame<'_> {
    /// The part of a grant that comes next.
    fn next_holds(&self) -> Option<Holds> {
        let key = self.words.first().and_then(|word| word.strip_suffix(':'));
        match (self.holds, key) {
            (Some(Holds::List(vocabulary)), _) => Some(Holds::One(vocabulary)),
            (Some(Holds::Table(table)), Some(key)) => Some(table.field(key)?.holds),
            (None, Some(key)) => Some(GRANT.field(key)?.holds),
            _ => (self.words.last() == Some(&"grant")).then_some(Holds::Table(&GRANT)),
        }
    }

    fn vocabulary(&self) -> Option<Vocabulary> {
        let Holds::One(outer) = self.next_holds()? else {
            return None;
        };
        match self
            .words
            .last()
            .and_then(|word| outer.payload(word.strip_prefix('`')?))
        {
            Some(Payload::Tag(inner)) => Some(inner),
            _ => Some(outer),
        }
    }

    fn wanted(&self) -> Wanted {
        match (&self.words[..], self.holds) {
            ([], Some(Holds::Table(table))) => Wanted::Key(table),
            ([.., "^" | "`name"], _) => Wanted::Program,
            _ if self.is_list => Wanted::Path,
            ([] | ["let", .., "="], _) => Wanted::Command,
            (["let", ..], _) if !self.words.contains(&"=") => Wanted::Nothing,
            (["cd"], _) => Wanted::Directory,
            _ => Wanted::Path,
        }
    }
}

/// `line` ends at the cursor.
pub(super) fn find(line: &str) -> Spot<'_> {
    let (mut frame, mut outer) = (Frame::default(), Vec::new());
    let mut start = 0;
    loop {
        let rest = &line[start..];
        let (length, is_open) = token(rest, frame.is_list);
        let word = &rest[..length];
        if is_open {
            return spot(&frame, start, word);
        }
        match word {
            "{" | "[" => {
                let is_list = word == "[";
                let inner = Frame {
                    is_list,
                    words: Vec::new(),
                    holds: frame.next_holds().filter(|_| is_list),
                };
                outer.push(std::mem::replace(&mut frame, inner));
            }
            "}" | "]" => {
                frame = outer.pop().unwrap_or_default();
                frame.words.push(word);
            }
            "," if frame.is_list => frame.words.clear(),
            "\n" | ";" | "|" | "?" if !frame.is_list => frame.words.clear(),
            _ if word.trim().is_empty() || word.starts_with('#') => {}
            _ => frame.words.push(word),
        }
        start += length;
    }
}

/// The length of the token that starts `rest`, and whether typing on would lengthen it.
fn token(rest: &str, in_list: bool) -> (usize, bool) {
    let ends_word =
        |c: char| c.is_whitespace() || "|{}[]$^!<>\"'`();".contains(c) || (in_list && c == ',');
    let mut escaped = false;
    let closes_double = |c: char| {
        let closes = c == '"' && !escaped;
        escaped = c == '\\' && !escaped;
        closes
    };
    let end = match rest.chars().next() {
        None => None,
        Some('\'') => rest[1..].find('\'').map(|at| at + 2),
        Some('"') => rest[1..].find(closes_double).map(|at| at + 2),
        Some('#') => rest.find('\n'),
        Some('$' | '`') => rest[1..].find(ends_word).map(|at| at + 1),
        Some(first) if ends_word(first) => Some(first.len_utf8()),
        Some(_) => rest.find(ends_word),
    };
    end.map_or((rest.len(), true), |end| (end, false))
}

fn spot<'a>(frame: &Frame<'_>, start: usize, word: &'a str) -> Spot<'a> {
    let dollar = word.rfind('$').filter(|_| word.starts_with(['$', '"']));
    let (wanted, skipped, typed) = match (word.chars().next(), dollar) {
        (_, Some(at)) => (Wanted::Variable, at + 1, &word[at + 1..]),
        (Some('`'), _) => (Wanted::Tag(frame.vocabulary()), 1, &word[1..]),
        (Some('\'' | '"'), _) if frame.wanted() == Wanted::Directory => {
            (Wanted::Directory, 0, &word[1..])
        }
        (Some('\'' | '"'), _) => (Wanted::Path, 0, &word[1..]),
        (Some('#'), _) => (Wanted::Nothing, 0, word),
        _ if word.contains('/') && frame.wanted() != Wanted::Directory => (Wanted::Path, 0, word),
        _ => (frame.wanted(), 0, word),
    };
    Spot {
        wanted,
        start: start + skipped,
        typed,
    }
}

#[cfg(test)]
mod tests {
    use firn_grant::internal::schema::FS;

    use super::Wanted::*;
    use super::*;

    #[test]
    fn the_text_before_the_cursor_says_what_is_wanted() {
        for (line, wanted, typed) in [
            ("", Command, ""),
            ("ls | gr", Command, "gr"),
            ("a ? b; let x = ca", Command, "ca"),
            ("for $xs { |x| ec", Command, "ec"),
            ("echo !{cw", Command, "cw"),
            ("^ec", Program, "ec"),
            ("./scr", Path, "./scr"),
            ("echo !{cwd} 'a | b' \"\\\"\" é", Path, "é"),
            ("cat <'my fi", Path, "my fi"),
            ("cd sr", Directory, "sr"),
            ("echo $[1 + $na", Variable, "na"),
            ("echo \"hi $na", Variable, "na"),
            ("let na", Nothing, "na"),
            ("ls # no", Nothing, "# no"),
            ("grant [ex", Key(&GRANT), "ex"),
            ("grant [net: `offline, fs: [read: [], wr", Key(&FS), "wr"),
            ("grant [net: `", Tag(Some(Vocabulary::Net)), ""),
            (
                "grant [fs: [deny: [`cwd a,\n `xdg",
                Tag(Some(Vocabulary::Exclusion)),
                "xdg",
            ),
            (
                "grant [exec: [deny: [`n",
                Tag(Some(Vocabulary::ExecTarget)),
                "n",
            ),
            (
                "grant [exec: [allow: [`dir `sy",
                Tag(Some(Vocabulary::DirTarget)),
                "sy",
            ),
            ("let p = [exec: [allow: [`name gi", Program, "gi"),
            ("let places = [`c", Tag(None), "c"),
        ] {
            let spot = find(line);
            assert_eq!((spot.wanted, spot.typed), (wanted, typed), "{line}");
        }
    }
}
