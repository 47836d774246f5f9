//! What a script can ask of a line editor.

use firn_grant::GrantStack;

use crate::value::Value;

/// The line editor of an interactive shell. The verbs have been checked before any call.
pub trait Editor: Send + Sync {
    /// The line being edited, and how many characters lie before the cursor.
    fn line(&self) -> (String, usize);
    /// The lines entered so far, oldest first.
    fn history(&self) -> Vec<String>;
    /// Replaces the line. The cursor is within it.
    fn set(&self, text: &str, cursor: usize);
    /// Inserts text at the cursor.
    fn insert(&self, text: &str);
    /// Enters the line once the running block has ended.
    fn accept(&self);
    /// Makes a key run a block, or says why it cannot.
    fn bind(&self, key: &str, block: Block) -> Result<(), String>;
}

/// A block that a script handed to the editor, for [`Session::force`](crate::Session::force).
#[derive(Clone)]
pub struct Block {
    pub(crate) code: Value,
    /// The grants that it was bound under, which it keeps.
    pub(crate) stack: GrantStack,
}
