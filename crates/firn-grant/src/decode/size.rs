//! Refusing a record that is too large, before anything is made of it.
//!
//! A few lines of a profile can compute millions of entries, and each would be looked up on the
//! disk, compared with others, and handed to the kernel.

use crate::complaint::Complaint;
use crate::data::Data;

const MOST_ENTRIES: usize = 20_000;
/// Of `env`, and of `secrets`. Their entries are tried one by one.
const MOST_NAMES: usize = 1_000;
/// Of an entry in `exec.allow` and one in `exec.deny`. A denied name is sought in each directory.
const MOST_PAIRS: usize = 250_000;
/// No system call takes a longer path.
const LONGEST_TEXT: usize = 4096;
const MOST_TEXT: usize = 2 << 20;

pub(super) fn check(record: &Data) -> Result<(), Complaint> {
    let size = Size::of(record);
    let has_too_many = |axis: &&str| {
        record
            .field(axis)
            .is_some_and(|it| Size::of(it).entries > MOST_NAMES)
    };
    let programs = |list| {
        let list = record.field("exec").and_then(|exec| exec.field(list));
        list.map_or(0, |list| Size::of(list).entries)
    };
    let (message, hint) = if size.entries > MOST_ENTRIES {
        (
            format!(
                "this grant has {} entries, and the limit is 20,000",
                size.entries
            ),
            "name a directory, a pattern or a domain that covers many of them",
        )
    } else if let Some(axis) = ["env", "secrets"].into_iter().find(has_too_many) {
        (
            format!("{axis} passes the limit of 1,000 entries"),
            "list only what the program needs; in env, * stands for any text",
        )
    } else if programs("allow") * programs("deny") > MOST_PAIRS {
        (
            "the entries of exec.allow, times those of exec.deny, pass the limit of 250,000"
                .to_owned(),
            "name a directory that covers many of them",
        )
    } else if size.longest > LONGEST_TEXT {
        (
            format!(
                "an entry of this grant has {} bytes, and the limit is 4,096",
                size.longest
            ),
            "give each path, name or pattern an entry of its own",
        )
    } else if size.text > MOST_TEXT {
        (
            "the text of this grant's entries passes the limit of 2 MiB".to_owned(),
            "name a directory or a pattern that covers many of them",
        )
    } else {
        return Ok(());
    };
    Err(Complaint::new(message, hint))
}

#[derive(Default)]
struct Size {
    /// The items of every list, at any depth.
    entries: usize,
    text: usize,
    longest: usize,
}

impl Size {
    fn of(value: &Data) -> Self {
        let (mut size, mut pending) = (Self::default(), vec![value]);
        while let Some(value) = pending.pop() {
            match value {
                Data::Unit | Data::Bool(_) | Data::Int(_) | Data::Float(_) => {}
                Data::String(text) => size.add(text),
                Data::List(items) => {
                    size.entries += items.len();
                    pending.extend(items);
                }
                Data::Record(fields) => pending.extend(fields.values()),
                Data::Tag(_, payload) => pending.extend(payload.as_deref()),
            }
        }
        size
    }

    fn add(&mut self, text: &str) {
        self.text += text.len();
        self.longest = self.longest.max(text.len());
    }
}
