//! What a confined process tree attempts, for `--explain` and `learn`.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

/// Whether this system can show what a program attempts. Elsewhere an observed launch is refused.
pub const CAN_OBSERVE: bool = cfg!(target_os = "linux");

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
    /// Found that the name exists, or made it the working directory.
    Stat(PathBuf),
    /// Looked for a name that is not there, or that the sandbox hides.
    Miss(PathBuf),
    /// Asked whether it may write there. If a mount said no, this is a `Write` instead.
    MayWrite(PathBuf),
    /// Changed an object that was there.
    Write(PathBuf),
    /// Made a file by opening it.
    Create(PathBuf),
    /// Made a name in another way, or put another object in its place.
    Make(PathBuf),
    Remove(PathBuf),
    /// Renamed or linked an object from beneath this directory to another place beneath it. That
    /// works only within one allowance.
    Cross(PathBuf),
    Run(PathBuf),
    /// Ran a program that lies in the launch's private scratch.
    RunInScratch,
    Socket(PathBuf),
    /// The unspecified address stands for a socket that was refused before it had one.
    Connect(SocketAddr),
    /// Took a port of its choice, or reached one that a Managed network opens.
    UsePort,
}
