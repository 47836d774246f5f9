//! How much one check may read, over a source and all of its modules.
//!
//! The syntax tree, and whatever is made from it, grows with the parts and not with the bytes.

use crate::diagnostic::Result;
use crate::{Diagnostic, MAX_PARTS, MAX_SOURCE_BYTES};

const MAX_BYTES: usize = 2 * MAX_SOURCE_BYTES;
/// Finding a module asks the disk, about each name in its path.
const PARTS_PER_USE: usize = 100;
/// Nested blocks and errors make the parser look at the same text or name many times.
const LOOKS_PER_PART: usize = 64;

#[derive(Default)]
pub(crate) struct Budget {
    bytes: usize,
    parts: usize,
}

impl Budget {
    pub(crate) fn take_text(&mut self, text: &str) -> Result<()> {
        self.bytes += text.len();
        if self.bytes <= MAX_BYTES {
            return Ok(());
        }
        let limit = MAX_BYTES >> 20;
        let message = format!("this source and its modules pass the limit of {limit} MiB in all");
        Err(too_much(message))
    }

    pub(crate) fn take_parts(&mut self, parts: usize) -> Result<()> {
        self.parts += parts;
        if self.parts <= MAX_PARTS {
            return Ok(());
        }
        let note = format!(
            "each command, word and value is a part, and a `use` is {PARTS_PER_USE} and the length of its path"
        );
        Err(too_much("this source and its modules pass the limit of a million parts").note(note))
    }

    pub(crate) fn take_second_looks(&mut self, looks: usize) -> Result<()> {
        self.take_parts(looks / LOOKS_PER_PART)
    }

    pub(crate) fn take_use(&mut self, path: &str) -> Result<()> {
        self.take_parts(PARTS_PER_USE + path.len())
    }
}

fn too_much(message: impl Into<String>) -> Diagnostic {
    Diagnostic::fatal(message).help(
        "write a loop for what repeats; a script can keep bulk data in a file, and read it with from-json or from-lines",
    )
}
