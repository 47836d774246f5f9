//! The system calls that firn refuses or traps. One table gives the seccomp filter and the decoder,
//! so the filter traps nothing that the supervisor cannot read.

mod address;
mod arguments;
mod bpf;
mod call;
pub(super) mod door;
mod filter;
mod ipc;
mod messages;
mod owners;
mod question;
mod refusals;
mod socket_traps;
mod spelling;
mod table;
mod traps;

pub(super) use address::{Address, Destination};
pub(super) use arguments::{LONGEST_ATTRIBUTE, Memory};
#[cfg(test)]
pub(super) use call::Watch;
pub(super) use call::{
    CALL_NUMBER, Call, Change, DoorCall, GENERAL_REGISTERS, New, Open, ProcessCall, RawCall,
    SocketCall, TracingCall, Vectors, permissions,
};
pub(super) use filter::Filter;
pub(super) use ipc::{IpcCall, IpcKind, QueueCall, QueueShape, SystemVCall};
#[cfg(test)]
pub(super) use messages::Sending;
pub(super) use messages::{AddressRoom, Message, Room};
pub(super) use owners::{AccessList, AttributeQuery};
pub(super) use question::{Buffer, Question};
pub(super) use socket_traps::UDP_CORK;
pub(super) use spelling::{Spelled, Target};
pub(super) use table::{decode, is_never_performed, is_trapped};
pub(super) use traps::DRAFT_NUMBERS;
