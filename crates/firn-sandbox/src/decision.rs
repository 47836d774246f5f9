//! What the sandbox decided about each call of a confined process tree.
//!
//! This is the one stream that explanations, audits and learning read. None of them judges again.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use firn_grant::internal::enforcer::{Access, Excluded, lossless};
use serde::{Deserialize, Serialize};

/// Whether this system can report its decisions. Elsewhere an observed launch is refused.
pub const CAN_OBSERVE: bool = cfg!(target_os = "linux");

/// Receives decisions, on a thread of its own. Repeats are mostly left out.
pub type Observer = Arc<dyn Fn(&Decision) + Send + Sync>;

/// One thing that a call asked for, and the answer. A rename asks for two.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Decision {
    /// The caller's executable, if that could be read.
    #[serde(with = "lossless")]
    pub program: Option<PathBuf>,
    pub request: Attempt,
    pub verdict: Verdict,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Attempt {
    File(FileUse, Location),
    Connect(SocketAddr),
    /// Take a port of the program's own choice.
    Serve(SocketAddr),
    AbstractSocket,
    /// Signal or change another process.
    Process,
    /// Go on running after the command has ended.
    Linger,
    /// Become the 32-bit program at this real path.
    Run32Bit(#[serde(with = "lossless")] PathBuf),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum FileUse {
    Read,
    /// Open it as a directory.
    List,
    /// Ask about a name, or make it the working directory.
    Look,
    /// Ask whether it may be written.
    AskToWrite,
    /// Change an object that is there.
    Write,
    /// Make a file by opening it.
    Create,
    /// Make a name in another way.
    Make,
    /// Give this name to the object at another real path, by a rename or a link.
    Receive(#[serde(with = "lossless")] PathBuf),
    /// Give the object a second name.
    Link,
    /// Remove the name, or rename it to another.
    Remove,
    Run,
    /// Reach a named socket.
    Connect,
}

impl FileUse {
    /// What the policy must grant for it.
    pub fn access(&self) -> Access {
        match self {
            Self::Read | Self::List | Self::Look => Access::Read,
            Self::Run => Access::Run,
            _ => Access::Write,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Location {
    /// Where the call led, or would have led had the envelope hidden nothing. Its last name is a
    /// link if the call does not follow one, or if the link is hidden and leads nowhere.
    #[serde(with = "lossless")]
    pub real: PathBuf,
    /// The program's own spelling, made absolute. `None` if it gave a descriptor.
    #[serde(with = "lossless")]
    pub spelled: Option<PathBuf>,
    /// What was there before the call. In an envelope, a denied file is never more than a `File`.
    pub found: Option<FileKind>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum FileKind {
    File,
    /// A regular file that somebody may execute.
    Program,
    Directory,
    Link,
    /// A device, a socket or a pipe.
    Special,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Verdict {
    /// No rule is in the way. The call may still fail, as it could unconfined, or under one of the
    /// limits that `docs/known-limits.md` gives for mounts and for Landlock's rules on running.
    Permitted(Permission),
    /// The call fails, but for two limits there: a directory on the way to an allowance lists the
    /// names on that way, and an allowance to run can move with its object.
    Refused(Rule),
    /// The call names nothing, so it would fail unconfined too.
    Absent,
}

/// The rule that permits a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Permission {
    /// An allowance covers it, or the policy leaves that axis open.
    Policy,
    /// It is a device, or a part of `/proc`, that every program gets.
    Floor,
    Scratch,
    /// It is the sandbox's own: a standard stream, a pipe, a terminal, a socket or a process.
    Own,
    /// The name can be seen, although the policy does not let its contents be read.
    Visible,
    /// It is a missing parent of a place to write.
    WayToPlace,
    /// The address is on the envelope's loopback, which is not the host's.
    OwnLoopback,
    /// The policy refuses the call, and firn fakes its result for a tool.
    Accommodation,
}

/// The rule that refuses a call.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Rule {
    /// No allowance covers it.
    Unlisted,
    /// The exclusion at this real path covers it.
    Excluded(Excluded, #[serde(with = "lossless")] PathBuf),
    /// A pattern under this real path matches it, or a link on the way to it.
    Matches(Excluded, #[serde(with = "lossless")] PathBuf),
    /// It would change, or bring into play, the file at this real path, which tools run later.
    RunsLater(#[serde(with = "lossless")] PathBuf),
    /// No program of this name may run.
    DeniedName,
    /// The name must stay as it is, since the exclusion at this real path is reached through it.
    LeadsToExclusion(#[serde(with = "lossless")] PathBuf),
    /// The same, for an allowance or the scratch.
    LeadsToPlace,
    /// The policy permits the object, but the envelope does not show the way that was taken to it.
    HiddenWay,
    /// Programs may not run from the scratch.
    ScratchProgram,
    /// The process, socket or kernel setting is not the sandbox's own.
    Outsider,
    Offline,
    /// A Managed network does not open this address.
    Unproxied,
    /// What a command leaves running is killed.
    EndsWithCommand,
    /// A process is killed at its first system call of another architecture.
    OtherArchitecture,
}

impl Rule {
    /// Whether it keeps in its place a name that may otherwise be written.
    pub fn pins(&self) -> bool {
        matches!(self, Self::LeadsToExclusion(_) | Self::LeadsToPlace)
    }
}
