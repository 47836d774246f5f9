//! Which trapped calls are the supervisor's to answer. Any other goes back to the kernel, and is
//! resolved only for an observer.

use crate::linux::accommodations::Accommodation;
use crate::linux::plan::{Guarantee, Plan};
use crate::linux::syscalls::{Call, Change, Destination, SocketCall};

pub(in crate::linux) fn must_answer(plan: &Plan, call: &Call) -> bool {
    let writes = plan.supervises(Guarantee::Writes);
    match call {
        Call::Open(_, open) if (open.writes() || open.creates()) && !open.only_locates() => writes,
        Call::Open(..) | Call::Watch(..) => {
            plan.supervises(Guarantee::Reads) || plan.rewrites_names()
        }
        Call::Make(..) | Call::Link { .. } | Call::Remove(..) | Call::Rename { .. } => writes,
        Call::Change(_, Change::Length(_)) if writes => true,
        Call::Change(_, Change::Mode(_) | Change::SetAttribute { .. }) if plan.holds_triggers() => {
            true
        }
        Call::Change(_, change) if plan.translates_owners() && change.may_name_strangers(plan) => {
            true
        }
        Call::Query(..) => true,
        Call::Change(..) => plan.supervises(Guarantee::Metadata),
        Call::Socket(SocketCall::Send(..)) => plan.shares_loopback() || plan.rewrites_names(),
        Call::Socket(SocketCall::Connect(_, to))
            if to.as_internet().is_some_and(|to| plan.leads(to)) =>
        {
            true
        }
        Call::AskFor(..) => {
            plan.judges_access() || plan.accommodates(Accommodation::WritableParent)
        }
        Call::Run(..) => plan.supervises(Guarantee::Programs) || plan.rewrites_names(),
        Call::Look(..) | Call::WorkingDirectory(_) => plan.rewrites_names(),
        Call::Close(_) | Call::OpenPeer(..) | Call::Tracing(_) | Call::Door(_) => false,
        Call::Socket(SocketCall::Bind(_, address) | SocketCall::Connect(_, address)) => {
            let is_named = matches!(address.destination(), Destination::Named(_));
            plan.guards_connections() || plan.keeps_sockets() || (is_named && writes)
        }
        Call::Umask(_) | Call::Socket(_) | Call::Process(_) | Call::Ipc(_) => true,
    }
}

/// Whether the answer to a call matters only once a name has been made in a double.
pub(in crate::linux) fn waits_on_doubles(plan: &Plan, call: &Call) -> bool {
    plan.has_namespaces()
        && match call {
            Call::Open(_, how) => {
                !how.writes() && !how.creates() && !plan.supervises(Guarantee::Reads)
            }
            Call::Look(..) | Call::WorkingDirectory(_) => true,
            _ => false,
        }
}
