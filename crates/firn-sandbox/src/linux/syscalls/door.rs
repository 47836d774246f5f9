//! The call by which a program reaches the firn outside its sandbox.
//!
//! It is a `prctl` that the kernel does not know. So it needs no name in the file system and no
//! variable, and the filter that catches it shows which sandbox it came from.

use rustix::io::Result;

use super::arguments::Reader;
use super::bpf::{Cases, Test};
use super::call::{Call, DoorCall, ProcessCall};
use super::traps;
use crate::linux::plan::Plan;

pub(in crate::linux) const DOOR: i32 = i32::from_be_bytes(*b"firn");
/// The second argument that only asks whether there is a door.
pub(in crate::linux) const LOOK: i32 = 0;
/// The one that asks for a line.
pub(in crate::linux) const KNOCK: i32 = 1;
/// The third argument, which names the protocol that the caller speaks.
pub(in crate::linux) const DOOR_VERSION: i32 = 1;

pub(super) fn prctl(plan: &Plan, call: &mut Cases) {
    if plan.has_door() {
        call.fail(&[Test::is(0, DOOR), Test::is(1, LOOK)], 0);
        call.trap(&[Test::is(0, DOOR), Test::is(1, KNOCK)]);
    }
    traps::dumpable(plan, call);
}

/// The keeper marks its own calls. Where the supervisor performs calls, no ruleset can be made in the first place.
pub(super) fn landlock(plan: &Plan, call: &mut Cases) {
    if plan.has_door() && !plan.performs() {
        call.trap(&[Test::is_not(2, DOOR)]);
    }
}

pub(super) fn decode_prctl(_: &Reader, [option, value, version, ..]: [u64; 6]) -> Result<Call> {
    Ok(match option as i32 {
        DOOR => Call::Door(DoorCall::Knock(version as i32)),
        libc::PR_SET_DUMPABLE => Call::Process(ProcessCall::Dumpable(Some(value != 0))),
        _ => Call::Process(ProcessCall::Dumpable(None)),
    })
}
