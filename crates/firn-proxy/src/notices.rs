//! Telling the user about refusals without letting a looping client flood the terminal.

use std::collections::HashSet;
use std::io::Write;
use std::sync::Mutex;

use super::lock;
use super::refusal::NetRefusal;

const MOST_NOTICES: usize = 100;

/// Writes each distinct refusal once.
pub struct Notices<W>(Mutex<(W, HashSet<NetRefusal>)>);

impl<W: Write> Notices<W> {
    pub fn new(output: W) -> Self {
        Self(Mutex::new((output, HashSet::new())))
    }

    pub fn tell(&self, refusal: &NetRefusal) {
        let (output, told) = &mut *lock(&self.0);
        if told.len() > MOST_NOTICES || !told.insert(refusal.clone()) {
            return;
        }
        let line = if told.len() > MOST_NOTICES {
            format!(
                "firn: more than {MOST_NOTICES} destinations were refused; the rest are not shown\n"
            )
        } else {
            format!("firn: {refusal}\n")
        };
        // The refusal stands whether or not anybody is there to read about it.
        let _ = output.write_all(line.as_bytes());
    }
}
