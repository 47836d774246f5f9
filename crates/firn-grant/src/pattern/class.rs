//! What `[…]` and `?` stand for in a pattern. As in git, that is one byte.

use crate::complaint::Complaint;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct ByteClass([u128; 2]);

type Test = fn(&u8) -> bool;

const NAMED: [(&str, Test); 12] = [
    ("alnum", u8::is_ascii_alphanumeric),
    ("alpha", u8::is_ascii_alphabetic),
    ("blank", |byte| b" \t".contains(byte)),
    ("cntrl", u8::is_ascii_control),
    ("digit", u8::is_ascii_digit),
    ("graph", u8::is_ascii_graphic),
    ("lower", u8::is_ascii_lowercase),
    ("print", |byte| (b' '..=b'~').contains(byte)),
    ("punct", u8::is_ascii_punctuation),
    ("space", |byte| b" \t\n\r".contains(byte)),
    ("upper", u8::is_ascii_uppercase),
    ("xdigit", u8::is_ascii_hexdigit),
];

impl ByteClass {
    pub(super) const ANY: Self = Self([u128::MAX; 2]);

    /// Takes a class from `rest`, which starts after its `[`.
    pub(super) fn parse(rest: &mut &[u8]) -> Result<Self, Complaint> {
        let is_negated = matches!(rest.first(), Some(b'!' | b'^'));
        *rest = &rest[usize::from(is_negated)..];
        let mut class = Self([0; 2]);
        // The byte that a range would start from.
        let (mut previous, mut is_first) = (None, true);
        loop {
            let byte = next(rest)?;
            let leads_on = !matches!(rest.first(), None | Some(b']'));
            previous = match (byte, previous) {
                (b']', _) if !is_first => break,
                (b'-', Some(low)) if leads_on => {
                    let high = unescaped(next(rest)?, rest)?;
                    class.extend(low..=high);
                    None
                }
                (b'[', _) if let Some(test) = named(rest)? => {
                    class.extend((0..=u8::MAX).filter(test));
                    None
                }
                _ => {
                    let byte = unescaped(byte, rest)?;
                    class.extend([byte]);
                    Some(byte)
                }
            };
            is_first = false;
        }
        Ok(match is_negated {
            true => Self(class.0.map(|half| !half)),
            false => class,
        })
    }

    pub(super) fn contains(&self, byte: u8) -> bool {
        self.0[usize::from(byte >> 7)] >> (byte & 127) & 1 == 1
    }

    /// A member, and a letter if it has one.
    pub(super) fn example(&self) -> u8 {
        let mut bytes = (b'a'..=b'z').chain(b'!'..=u8::MAX);
        bytes
            .find(|byte| *byte != b'/' && self.contains(*byte))
            .unwrap_or(b'?')
    }

    fn extend(&mut self, bytes: impl IntoIterator<Item = u8>) {
        for byte in bytes {
            self.0[usize::from(byte >> 7)] |= 1 << (byte & 127);
        }
    }
}

fn next(rest: &mut &[u8]) -> Result<u8, Complaint> {
    rest.split_off_first().copied().ok_or_else(|| {
        Complaint::new(
            "the pattern has a [ that is never closed",
            r"add the ], or write \[ for the bracket itself",
        )
    })
}

fn unescaped(byte: u8, rest: &mut &[u8]) -> Result<u8, Complaint> {
    if byte == b'\\' { next(rest) } else { Ok(byte) }
}

/// Takes `:alpha:]` or its kind from `rest`, if it starts so.
fn named(rest: &mut &[u8]) -> Result<Option<Test>, Complaint> {
    let end = rest.iter().position(|byte| *byte == b']');
    let Some((end, [b':', name @ .., b':'])) = end.map(|end| (end, &rest[..end])) else {
        return Ok(None);
    };
    let Some((_, test)) = NAMED.iter().find(|(known, _)| known.as_bytes() == name) else {
        let known = NAMED.map(|(name, _)| name).join(", ");
        return Err(Complaint::new(
            "the pattern has a [:class:] that does not exist",
            format!("the classes are {known}"),
        ));
    };
    *rest = &rest[end + 1..];
    Ok(Some(*test))
}
