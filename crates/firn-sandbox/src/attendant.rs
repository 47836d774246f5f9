//! The seam between a sandbox and the run that it belongs to.

use std::ffi::OsString;
use std::sync::Arc;
use std::time::Duration;

use firn_grant::GrantStack;
use firn_grant::internal::network::Destination;
use serde::{Deserialize, Serialize};

use crate::decision::Decision;
use crate::{Command, os};

/// Hears of each destination that the proxy has judged, and whether it was permitted.
pub type DestinationListener = Arc<dyn Fn(&Destination, bool) + Send + Sync>;

/// Answers for a run. Each `stack` is that of the sandbox concerned.
pub trait Attendant: Send + Sync {
    fn sandboxes(&self) -> &os::Sandboxes;

    /// Readies a launch that a firn inside has asked for, as it would one of its own.
    fn prepare(
        &self,
        command: &mut Command,
        stack: &GrantStack,
        listener: Option<DestinationListener>,
    );

    /// Puts a program's question to the user. It gives up early once the asker `is_gone`. The
    /// error is for the program to read.
    fn ask(
        &self,
        stack: &GrantStack,
        petition: Petition,
        program: Option<String>,
        is_gone: &dyn Fn() -> bool,
    ) -> Result<(), String>;

    /// The supervisor has refused something that is worth telling, whether or not it is observed.
    fn refused(&self, stack: &GrantStack, decision: &Decision);

    /// The sandbox had this to say on a terminal that is in raw mode. Returns whether the user
    /// will be told later.
    fn hold_back(&self, text: &str) -> bool;
}

/// What a program asks its user for. None of it can be trusted.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Petition {
    pub wish: Wish,
    pub reason: Option<String>,
    pub wait: Duration,
}

/// Paths are absolute.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Wish {
    Read(OsString),
    Write(OsString),
    /// `HOST[:PORT]`.
    Net(String),
}
