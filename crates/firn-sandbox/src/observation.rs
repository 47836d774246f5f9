//! What a confined process tree attempts, for `--explain` and `learn`.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

/// Receives observations, on a thread of its own.
pub type Observer = Arc<dyn Fn(Observation) + Send + Sync>;

/// One attempt, permitted or not. Repeats are mostly left out.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Observation {
    pub program: PathBuf,
    pub attempt: Attempt,
}

/// Paths are absolute, as the program spelled them: links are not followed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Attempt {
    Read(PathBuf),
    List(PathBuf),
    /// Asked whether the name exists, or made it the working directory.
    Stat(PathBuf),
    /// Changed an object that was there.
    Write(PathBuf),
    /// Made a name, or put another object in its place.
    Make(PathBuf),
    Remove(PathBuf),
    Run(PathBuf),
    /// Ran a program that lies in the launch's private scratch.
    RunInScratch,
    Socket(PathBuf),
    /// The unspecified address stands for a socket that was refused before it had one.
    Connect(SocketAddr),
}
