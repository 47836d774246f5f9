//! The outer firn's end of the lines from one sandbox.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use firn_grant::internal::enforcer::SentStack;
use firn_grant::internal::messages::escaped;
use firn_process::ProcessInfo;
use rustix::io::Errno;
use rustix::net::sockopt;
use rustix::process::Pid;

use super::bequest::Bequest;
use super::credentials::sender_on;
use super::inner_launch;
use super::protocol::{LONGEST_VISIT, OuterPolicy, PATIENCE, Visit};
use crate::attendant::Attendant;
use crate::budget::WeakBudget;
use crate::linux::channel::Channel;
use crate::linux::clean_start::SpareKeepers;
use crate::linux::paths::Identity;
use crate::linux::sandbox::Sandbox;

/// The lines that a run has open at once, from all its sandboxes. So it is the greatest depth too.
pub(in crate::linux) const MOST_VISITORS: usize = 256;
const DESCRIPTORS_FOR_EACH: usize = 32;

/// What a sandbox keeps for the firns inside it.
#[derive(Default)]
pub(in crate::linux) struct Reception {
    pub(super) spare_keepers: SpareKeepers,
    /// By the numbers that inner firns have given them.
    pub(super) budgets: Mutex<HashMap<u64, WeakBudget>>,
    /// The variables that firn has set for the sandbox's proxy and loan, each with the value that
    /// it would have had, and the one that it has.
    pub(super) furnished: Mutex<BTreeMap<OsString, (Option<OsString>, OsString)>>,
}

impl Reception {
    pub(in crate::linux) fn note_furnished(
        &self,
        mut before: BTreeMap<OsString, OsString>,
        after: &BTreeMap<OsString, OsString>,
    ) {
        let changes = after.iter().filter_map(|(name, value)| {
            let before = before.remove(name);
            (before.as_ref() != Some(value)).then(|| (name.clone(), (before, value.clone())))
        });
        crate::lock(&self.furnished).extend(changes);
    }
}

/// Gives a program that has knocked its end of a new line.
pub(in crate::linux) fn receive(sandbox: Arc<Sandbox>) -> rustix::io::Result<OwnedFd> {
    let attendant = sandbox.attendant.clone().ok_or(Errno::NOSYS)?;
    let errno = |error: io::Error| Errno::from_io_error(&error).unwrap_or(Errno::IO);
    let (line, far) = Channel::pair().map_err(errno)?;
    sockopt::set_socket_passcred(&line, true)?;
    let line = Arc::new(line);
    let seat = attendant.sandboxes().seat(&line, MOST_VISITORS);
    let seat = seat.ok_or(Errno::AGAIN)?;
    firn_process::allow_descriptors((512 + DESCRIPTORS_FOR_EACH * seat.taken()) as u64);
    let attend = move || {
        let _ = serve(sandbox, &*attendant, &line);
        line.hang_up();
        drop(seat);
    };
    std::thread::Builder::new().spawn(attend).map_err(errno)?;
    Ok(far.into())
}

fn serve(sandbox: Arc<Sandbox>, attendant: &dyn Attendant, line: &Arc<Channel>) -> io::Result<()> {
    let sender = line.stirs_within(PATIENCE).then(|| sender_on(line.as_fd()));
    let sender = sender.flatten().ok_or(io::ErrorKind::TimedOut)?;
    let (visit, attached) = line.receive_from_stranger(LONGEST_VISIT, PATIENCE)?;
    match visit {
        Visit::Describe => {
            let policy = OuterPolicy {
                stack: SentStack::of(&sandbox.stack),
                scratch: Bequest::of(&sandbox)
                    .map(|it| it.scratch_as_seen())
                    .unwrap_or_default(),
            };
            drop(sandbox);
            line.send(&policy, &[])
        }
        Visit::Ask(petition) => {
            let stack = sandbox.stack.clone();
            drop((sandbox, attached));
            let is_gone = || line.stirs_within(Duration::ZERO);
            line.send(
                &attendant.ask(&stack, petition, asker(sender), &is_gone),
                &[],
            )
        }
        Visit::Announce => {
            sandbox
                .reception
                .spare_keepers
                .add(|| sandbox.keeper_beside());
            Ok(())
        }
        Visit::Launch(launch) => inner_launch::run(sandbox, attendant, line, *launch, attached),
    }
}

/// The name of the program that a question is from. firn itself only asks for its parent.
fn asker(sender: Pid) -> Option<String> {
    let program = |pid: Pid| format!("/proc/{}/exe", pid.as_raw_pid());
    let file = |link: &str| rustix::fs::stat(link).map(|it| Identity::of(&it));
    let asker = match file(&program(sender)) == file("/proc/self/exe") {
        true => ProcessInfo::of(sender.as_raw_pid())?.parent?,
        false => sender,
    };
    let path = std::fs::read_link(program(asker)).ok()?;
    path.file_name().map(escaped)
}
