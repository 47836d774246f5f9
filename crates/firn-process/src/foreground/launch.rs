//! What standing in for a program needs to know of it.

use std::io;

use crate::{Change, Pid, Signal, Signaller};

/// A program that was started, perhaps beneath a process that looks after it.
pub trait Launch {
    /// The id of its topmost process.
    fn id(&self) -> u32;

    /// The program's own id.
    fn program_id(&self) -> Option<Pid>;

    fn signaller(&self) -> Signaller;

    /// Waits for the program to stop or end.
    fn wait_change(&mut self) -> io::Result<Change>;

    /// The program is in this process's group, and has stopped itself with `signal`. If it meant
    /// to stop the whole group and could not, this does so.
    fn spread_stop(&self, signal: Signal);

    /// The signal that the terminal last sent to a group of the launch's own.
    fn terminal_signal(&self) -> Option<Signal>;
}
