//! The programs that a script's `#!` line makes the kernel run.

use std::path::{Path, PathBuf};

use crate::path::{Node, Resolver, Walk, peek};
use crate::text::escaped;

/// Linux reads this much of a `#!` line, and follows this many of them.
const LINE_BYTES: usize = 256;
const MAX_DEPTH: usize = 5;

pub(crate) struct Interpreter {
    pub spelled: PathBuf,
    pub walk: Walk,
    /// Root owns both it and the script, so it needs no allowance.
    pub exempt: bool,
}

/// The interpreter of `program`, then that one's, and so on. Empty for a binary.
pub(crate) fn interpreters(program: &Walk, disk: &mut Resolver) -> Vec<Interpreter> {
    let mut chain: Vec<Interpreter> = Vec::new();
    while chain.len() < MAX_DEPTH {
        let script = chain.last().map_or(program, |last| &last.walk);
        let Some(spelled) = named_by(&script.real) else {
            break;
        };
        let walk = disk.resolve(&spelled);
        let exempt = script.is_root_owned() && walk.is_root_owned() && walk.is_program();
        chain.push(Interpreter {
            spelled,
            walk,
            exempt,
        });
    }
    chain
}

/// The same chain for the program at the absolute `path`, as the `#!` lines spell it.
pub fn interpreters_of(path: &Path) -> Vec<PathBuf> {
    let mut disk = Resolver::default();
    let chain = interpreters(&disk.resolve(path), &mut disk);
    chain.into_iter().map(|found| found.spelled).collect()
}

/// Why the script at the absolute `path` cannot start, if its `#!` line names nothing.
pub fn missing_interpreter(path: &Path) -> Option<String> {
    let mut disk = Resolver::default();
    let last = interpreters(&disk.resolve(path), &mut disk).pop();
    let missing = last.filter(|last| last.walk.node == Node::Missing)?.spelled;
    Some(match missing.to_string_lossy().ends_with('\r') {
        true => "its #! line ends in a carriage return, so save it with Unix line endings".into(),
        false => format!(
            "its interpreter {} does not exist; install that, or mend the #! line",
            escaped(&missing)
        ),
    })
}

/// The kernel then finds no `#!` line in the script at `path`.
pub fn has_byte_order_mark(path: &Path) -> bool {
    const MARK: &[u8] = "\u{feff}".as_bytes();
    peek(path, MARK.len()).is_some_and(|start| start == MARK)
}

/// A relative interpreter depends on the child's directory, so it is left to the kernel.
fn named_by(script: &Path) -> Option<PathBuf> {
    let start = peek(script, LINE_BYTES)?;
    let line = start
        .strip_prefix(b"#!")?
        .split(|byte| matches!(byte, b'\n' | 0))
        .next()?;
    let word = line
        .split(|byte| matches!(byte, b' ' | b'\t'))
        .find(|word| !word.is_empty())?;
    Some(PathBuf::from(str::from_utf8(word).ok()?)).filter(|path| path.is_absolute())
}
