//! Matching a path against many lines, at a cost that does not follow their number.
//!
//! Each line is filed under a piece of text that all its matches hold. One search of the path for
//! all those pieces then leaves a few lines to try.

use std::cmp::Reverse;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use foldhash::HashMap;

use super::line::Line;

/// Up to this many lines, trying each is quicker than building an index.
const FEW: usize = 16;

#[derive(Debug)]
pub(crate) struct Matcher {
    /// Each with the list that it is from, in the order written.
    lines: Vec<(usize, Line)>,
    /// The lines that are tried on every path.
    unfiled: Vec<usize>,
    /// The search, and the lines that are filed under each of its pieces.
    index: Option<(AhoCorasick, Vec<Vec<usize>>)>,
}

impl Matcher {
    /// An exception applies only within its own list.
    pub(crate) fn new(lists: impl Iterator<Item = impl Iterator<Item = Line>>) -> Self {
        let numbered = lists.enumerate();
        let lines: Vec<_> = numbered
            .flat_map(|(list, lines)| lines.map(move |line| (list, line)))
            .collect();
        let (mut unfiled, mut filed) = (Vec::new(), HashMap::<_, Vec<_>>::default());
        for (number, piece) in rarest_pieces(&lines).into_iter().enumerate() {
            match piece {
                Some(piece) => filed.entry(piece).or_default().push(number),
                None => unfiled.push(number),
            }
        }
        let (pieces, filed): (Vec<_>, Vec<_>) = filed.into_iter().unzip();
        let mut search = AhoCorasick::builder();
        search.kind(Some(AhoCorasickKind::ContiguousNFA));
        let index = (!pieces.is_empty()).then(|| search.prefilter(false).build(pieces).ok());
        let index = index.flatten().map(|search| (search, filed));
        if index.is_none() {
            unfiled = (0..lines.len()).collect();
        }
        Self {
            lines,
            unfiled,
            index,
        }
    }

    /// Whether a list excludes the object at the relative `path`, or a directory on the way to it.
    pub(crate) fn excludes(&self, path: &[u8], is_directory: bool) -> bool {
        let candidates = self.candidates(path);
        if candidates.is_empty() || path.is_empty() {
            return false;
        }
        let names: Vec<_> = path.split(|byte| *byte == b'/').collect();
        let mut lists = candidates.chunk_by(|a, b| self.lines[*a].0 == self.lines[*b].0);
        lists.any(|list| {
            (1..=names.len()).any(|depth| {
                let is_directory = is_directory || depth < names.len();
                let mut lines = list.iter().rev().map(|number| &self.lines[*number].1);
                let last = lines.find(|line| line.matches(&names[..depth], is_directory));
                last.is_some_and(|line| !line.is_exception)
            })
        })
    }

    /// The lines that could match `path` or one of its beginnings, in order.
    fn candidates(&self, path: &[u8]) -> Vec<usize> {
        let mut numbers = self.unfiled.clone();
        if let Some((search, filed)) = &self.index {
            let mut pieces: Vec<_> = (search.find_overlapping_iter(path))
                .map(|found| found.pattern().as_usize())
                .collect();
            pieces.sort_unstable();
            pieces.dedup();
            numbers.extend(pieces.into_iter().flat_map(|piece| &filed[piece]));
            numbers.sort_unstable();
        }
        numbers
    }
}

/// For each line, the piece that the fewest others share, and of those the longest.
fn rarest_pieces(lines: &[(usize, Line)]) -> Vec<Option<Vec<u8>>> {
    if lines.len() <= FEW {
        return Vec::new();
    }
    let pieces: Vec<_> = lines.iter().map(|(_, line)| line.literals()).collect();
    let mut sharers = HashMap::<&[u8], usize>::default();
    for piece in pieces.iter().flatten() {
        *sharers.entry(piece).or_default() += 1;
    }
    let rarity = |piece: &&Vec<u8>| (sharers[piece.as_slice()], Reverse(piece.len()));
    let rarest = pieces.iter().map(|own| own.iter().min_by_key(rarity));
    rarest.map(Option::<&_>::cloned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thousand_lines_leave_a_few_to_try() {
        for shape in ["*.ext{}", "secret-*-{}.pem", "dir{}/**/*.key", "name{}"] {
            let text = |number: usize| shape.replace("{}", &format!("{number:03}"));
            let line = |number| Line::parse(&text(number)).unwrap().into_iter();
            let matcher = Matcher::new((0..1000).map(line));
            let matched = text(417).replace("**", "a/b").replace('*', "x");
            assert_eq!(matcher.candidates(matched.as_bytes()), [417], "{shape}");
            assert!(matcher.excludes(matched.as_bytes(), false), "{shape}");
            assert_eq!(matcher.candidates(b"src/secret-a.pem"), [], "{shape}");
        }
    }

    #[test]
    fn many_stars_do_not_make_matching_explode() {
        let line = format!("{}{}b", "**/a*/".repeat(20), "a*".repeat(20));
        let matcher = Matcher::new([Line::parse(&line).unwrap().into_iter()].into_iter());
        let path = vec!["a".repeat(60); 60].join("/");
        assert!(!matcher.excludes(path.as_bytes(), false));
        assert!(matcher.excludes(format!("{path}b").as_bytes(), false));
    }
}
